// Starts the page.

document.body.classList.add("live");
const tree = new Tree(JSON.parse(byId("payload").textContent));
byId("legend").append(...tree.legend.map(([colour, name]) => element("li", swatch(colour), name)));
const viewer = new Viewer(tree);
startForm(tree, viewer);
startRules(tree, viewer);

const actions = {
  unfold: () => viewer.unfoldLevel(),
  refold: () => {
    viewer.refold();
    byId("row").reset();
  },
  "zoom-in": () => viewer.viewport.zoom(1.25),
  "zoom-out": () => viewer.viewport.zoom(0.8),
  fit: () => viewer.viewport.show(viewer.size),
  "full-screen": () =>
    document.fullscreenElement
      ? document.exitFullscreen()
      : document.querySelector(".explorer").requestFullscreen(),
};
for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
byId("full-screen").hidden = !document.fullscreenEnabled;

// A phone's keyboard changes only the height, and must not move the tree.
let frameWidth = byId("viewport").clientWidth;
new ResizeObserver(() => {
  if (frameWidth === byId("viewport").clientWidth) return;
  frameWidth = byId("viewport").clientWidth;
  viewer.showTop();
}).observe(byId("viewport"));

// Starts the page.

document.body.classList.add("scripted");
const tree = new Tree(JSON.parse(byId("payload").textContent));
const viewer = new Viewer(tree, (node) => showPanel(tree, node));
startForm(tree, viewer);
const showLeaf = (leaf) => {
  viewer.light(new Map(tree.pathTo(leaf).map((node) => [node, 1])), [leaf]);
  viewer.select(leaf);
  byId("viewport").scrollIntoView({ block: "start" });
  viewer.boxes.get(leaf).card.scrollIntoView({ block: "nearest" });
};
startRules(tree, showLeaf);
// A segment's number leads to its leaf, whose panel can list every category of the rule.
for (const cell of document.querySelectorAll('#segments [data-head="Leaf"]')) {
  const leaf = Number(cell.textContent);
  if (tree.place.has(leaf)) cell.replaceChildren(button(".link", () => showLeaf(leaf), cell.textContent));
}

const actions = {
  unfold: () => viewer.unfoldLevel(),
  refold: () => (viewer.select(null), viewer.reset()),
  "zoom-in": () => viewer.viewport.zoom(1.25),
  "zoom-out": () => viewer.viewport.zoom(0.8),
  fit: () => viewer.viewport.show(viewer.size),
  "close-panel": () => viewer.select(null),
  "full-screen": () =>
    document.fullscreenElement
      ? document.exitFullscreen()
      : document.querySelector(".explorer").requestFullscreen(),
};
for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
byId("full-screen").hidden = !document.fullscreenEnabled;

// A phone's keyboard changes only the height, and must not move the tree. In print the frame has no width.
let frameWidth = byId("viewport").clientWidth;
new ResizeObserver(() => {
  const width = byId("viewport").clientWidth;
  if (!width || width === frameWidth) return;
  frameWidth = width;
  requestAnimationFrame(() => viewer.reset());
}).observe(byId("viewport"));

// The panel that tells of one node.

function panelLine(name, remark, value) {
  const named = element("span", name, element("small", remark));
  return element("div.line", named, element("b", value));
}

// `sides` holds the heights of the bars below the cut, and above it.
function histogram(sides) {
  const bars = (heights) =>
    heights.map((height) => {
      const made = element("i");
      made.style.height = `${height}%`;
      return made;
    });
  return element("div.histogram", ...bars(sides[0]), element("i.cut"), ...bars(sides[1]));
}

function showPanel(tree, node) {
  byId("panel").hidden = node === null;
  if (node === null) return;
  const { title, prediction = title, sides, spread, rivals } = tree.wordsOf(node),
    place = tree.place.get(node);
  const lines = (heading, listed, ...before) =>
    listed?.length ? [element("h4", heading), ...before, ...listed.map((line) => panelLine(...line))] : [];
  byId("panel-body").replaceChildren(
    element("h3", `${tree.isLeaf(node) ? "Leaf" : "Node"} ${node}`),
    element("h4", "Rule"),
    element("p", ...(node ? ruleElements(tree, node) : ["All rows"])),
    ...lines("Figures", [
      ["Predicts", tree.isLeaf(node) ? "" : "if the tree stopped here", prediction],
      ...tree.measures.map(({ name, meaning, texts, ranks }) => [name, meaning, texts[ranks[place]]]),
    ]),
    ...lines(`${title} on each side`, spread, sides ? histogram(sides) : ""),
    ...lines("The closest rival splits", rivals),
  );
  byId("splits-note").hidden = tree.isLeaf(node);
  // On a phone the panel lies under the tree.
  byId("panel").querySelector("h4 + p").scrollIntoView({ block: "nearest" });
}

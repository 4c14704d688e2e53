// Draws the part of the tree that is unfolded, and nothing else.

const BRANCHES_AT_ONCE = 14,
  MOST_CARDS = 1500,
  PATHS_OPENED = 12,
  THICKEST = 26,
  PRINT_WIDTH = 820,
  PRINT_HEIGHT = 660;

class Viewer {
  constructor(tree) {
    this.tree = tree;
    this.stage = byId("stage");
    this.viewport = new Viewport(byId("viewport"), this.stage);
    this.boxes = new Map(); // by node; the card for the rest of a wide split is under -1 - node
    this.reached = null;
    this.paths = [];
    this.refold();
    this.fitFrame();
    this.showTop();
  }

  refold() {
    this.opened = new Map(Object.entries(this.tree.opened).map(([node, children]) => [+node, children]));
    this.draw();
  }

  fitFrame() {
    const scale = Math.max(
      READABLE,
      Math.min(1, (this.viewport.frame.clientWidth - 2 * MARGIN) / this.size.width),
    );
    this.viewport.frame.style.setProperty("--height", `${this.size.height * scale + 2 * MARGIN}px`);
  }

  showTop() {
    this.viewport.show(this.size, READABLE, this.boxes.get(0));
  }

  // Open a node, or show more of its branches: the largest that are still hidden.
  open(node) {
    const { tree } = this,
      shown = new Set(
        this.opened.get(node) ?? [tree.firstChild[node] + Math.max(tree.missingBranch[node], 0)],
      );
    const hidden = tree
      .children(node)
      .filter((child) => !shown.has(child))
      .sort((a, b) => tree.rows[b] - tree.rows[a]);
    this.opened.set(node, ascending([...shown, ...hidden.slice(0, BRANCHES_AT_ONCE)]));
  }

  // Treat the lit paths as if the user had unfolded them, so that they can be folded too.
  keepPaths() {
    this.opened = this.drawn;
    this.paths = [];
  }

  unfoldLevel() {
    this.keepPaths();
    const folded = [...this.boxes.keys()].filter(
      (node) => this.tree.nChildren[node] > (this.opened.get(node)?.length ?? 0),
    );
    let cards = this.boxes.size;
    for (const node of folded.sort((a, b) => this.tree.rows[b] - this.tree.rows[a])) {
      if (cards >= MOST_CARDS) break;
      this.open(node);
      cards += this.opened.get(node).length;
    }
    this.draw();
    this.showTop();
  }

  toggle(key) {
    const node = key < 0 ? -1 - key : key,
      { x, top } = this.boxes.get(node);
    this.keepPaths();
    if (key < 0 || !this.opened.delete(node)) this.open(node);
    this.draw();
    const moved = this.boxes.get(node),
      { scale } = this.viewport;
    this.viewport.pan((x - moved.x) * scale, (top - moved.top) * scale);
  }

  // Light the `reached` nodes, and unfold the way to the first few `leaves`. Null puts the light out.
  light(reached, leaves = []) {
    this.reached = reached;
    this.paths = leaves.slice(0, PATHS_OPENED).map((leaf) => this.tree.pathTo(leaf));
    this.draw();
    if (!reached) return this.showTop();
    const lit = this.paths.flat().map((node) => this.boxes.get(node));
    const edge = (pick, measure) => lit.map(measure).reduce((a, b) => pick(a, b));
    const left = edge(Math.min, (box) => box.x - box.width / 2),
      right = edge(Math.max, (box) => box.x + box.width / 2);
    const area = { left, width: right - left, height: edge(Math.max, (box) => box.top + box.height) };
    // A small tree stays still while the user types.
    const { clientWidth, clientHeight } = this.viewport.frame;
    const fits = READABLE * this.size.width <= clientWidth && READABLE * this.size.height <= clientHeight;
    this.viewport.show(fits ? this.size : area, fits ? 0 : READABLE, this.boxes.get(leaves[0]));
  }

  // What the user unfolded, and the lit paths.
  unfolded() {
    const { tree } = this,
      drawn = new Map(this.opened);
    for (const child of this.paths.flatMap((path) => path.slice(1))) {
      const node = tree.parent[child],
        usual = tree.nChildren[node] <= BRANCHES_AT_ONCE ? tree.children(node) : [];
      drawn.set(node, ascending(new Set([...(drawn.get(node) ?? usual), child])));
    }
    return drawn;
  }

  makeBox(key) {
    const { tree } = this,
      card = key < 0 ? element("button.card.rest") : nodeCard(tree, key);
    const label = key > 0 ? answerLabel(tree, key) : element("div");
    const ribbon = coloured(
      document.createElementNS(byId("ribbons").namespaceURI, "path"),
      key < 0 ? tree.other : nodeColour(tree, key),
    );
    if (key < 0 || !tree.isLeaf(key)) {
      // The click that ends a drag is not meant for the card. A click made by keyboard has no `detail`.
      card.addEventListener("click", (event) => {
        if (!event.detail || !this.viewport.dragged) this.toggle(key);
      });
    }
    this.stage.append(label, card);
    byId("ribbons").append(ribbon);
    return { key, card, label, ribbon, rows: tree.rows[key] };
  }

  draw() {
    const { tree } = this,
      stale = this.boxes;
    this.boxes = new Map();
    this.drawn = this.unfolded();
    const add = (key) => {
      this.boxes.set(key, stale.get(key) ?? this.makeBox(key));
      stale.delete(key);
      return this.boxes.get(key);
    };
    add(0);
    let leaves = 0;
    for (const [key, box] of this.boxes) {
      const shown = this.drawn.get(key) ?? [],
        hidden = shown.length && tree.nChildren[key] - shown.length;
      box.children = shown.map(add);
      if (hidden) {
        const rest = add(-1 - key);
        rest.rows = Math.max(
          shown.reduce((left, child) => left - tree.rows[child], tree.rows[key]),
          0,
        );
        rest.card.replaceChildren(
          element("b", counted(hidden, "more branch", "more branches")),
          element("small", counted(rest.rows, "row", "rows")),
        );
        box.children.push(rest);
      }
      if (key >= 0 && tree.isLeaf(key)) leaves++;
      else box.card.setAttribute("aria-expanded", shown.length > 0);
    }
    for (const { card, label, ribbon } of stale.values())
      for (const part of [card, label, ribbon]) part.remove();
    const folded = tree.leaves[0] - leaves;
    byId("folded").textContent = folded
      ? `${whole(folded)} of ${whole(tree.leaves[0])} leaves are folded away.`
      : "";
    byId("unfold").disabled = !folded || this.boxes.size >= MOST_CARDS;
    this.place([...this.boxes.values()]);
  }

  place(boxes) {
    for (const box of boxes) {
      box.width = Math.max(box.card.offsetWidth, box.label.offsetWidth);
      box.height = box.card.offsetHeight;
      box.labelHeight = box.label.offsetHeight;
    }
    const { width, height } = (this.size = arrange(boxes));
    const printScale = Math.min(1, PRINT_WIDTH / width, PRINT_HEIGHT / height),
      { style } = this.viewport.frame;
    style.setProperty("--print-scale", printScale);
    style.setProperty("--print-width", `${width * printScale + MARGIN / 2}px`);
    style.setProperty("--print-height", `${height * printScale + MARGIN}px`);
    this.stage.classList.toggle("tracing", !!this.reached);
    const thickness = (box) => (THICKEST * box.rows) / this.tree.rows[0];
    for (const box of boxes) {
      const { card, label, ribbon } = box;
      card.style.left = label.style.left = `${box.x}px`;
      card.style.top = `${box.top}px`;
      label.style.top = `${box.top - STUB - box.labelHeight}px`;
      for (const part of [card, label, ribbon]) part.classList.toggle("lit", !!this.reached?.has(box.key));
      const share = this.reached?.get(box.key);
      card.dataset.share = share < 1 ? percent(share) : "";
      let start = box.x - thickness(box) / 2;
      for (const child of box.children) {
        const x = start + thickness(child) / 2,
          bend = (child.bendTop + child.bendBottom) / 2;
        start += thickness(child);
        child.ribbon.setAttribute(
          "d",
          `M${x} ${box.top + box.height - 2}V${child.bendTop}C${x} ${bend} ${child.x} ${bend} ${child.x} ${child.bendBottom}V${child.top + 2}`,
        );
        child.ribbon.style.setProperty("--thickness", `${thickness(child)}px`);
        child.ribbon.classList.toggle("empty", !child.rows);
      }
    }
  }
}

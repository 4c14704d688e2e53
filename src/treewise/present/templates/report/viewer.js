// Draws the part of the tree that is unfolded, and nothing else.

const MOST_CARDS = 1500,
  MOST_TRIALS = 40,
  PATHS_OPENED = 12,
  LEAF_DEPTH = 7, // the first view reaches no further for a leaf
  CARD_ROOM = 125,
  FOLD_HEIGHT = 10,
  THICKEST = 26;

const ascending = (numbers) => [...numbers].sort((a, b) => a - b);

class Viewer {
  constructor(tree, onSelect) {
    Object.assign(this, { tree, onSelect, stage: byId("stage"), reached: null, selected: null });
    this.viewport = new Viewport(byId("viewport"), this.stage);
    this.boxes = new Map(); // by node; the card for the rest of a wide split is under -1 - node
    this.opened = new Map(); // the children that are drawn under each open node
    this.reset();
  }

  largestFirst(nodes) {
    return [...nodes].sort((a, b) => this.tree.rows[b] - this.tree.rows[a]);
  }

  // Open the way to a large leaf, and then as much more as can be read without panning.
  reset() {
    const { tree, viewport } = this;
    viewport.frame.style.removeProperty("--height");
    viewport.frame.classList.remove("tall");
    const leaves = tree.numbers.filter((node) => tree.isLeaf(node) && tree.rows[node]);
    const near = this.largestFirst(
      leaves.slice(0, MOST_TRIALS).filter((leaf) => tree.pathTo(leaf).length <= LEAF_DEPTH + 1),
    );
    const inView = [...near, ...leaves.slice(0, 1)].find(
      (leaf) => (this.openOnly([leaf]), viewport.fits(this.size)),
    );
    // Where no leaf fits on the screen, the frame may grow to hold the nearest that fits across.
    // Failing that, one path is drawn without the cards beside it, which would be clipped.
    const fitsAcross = (leaf) => (this.openOnly([leaf]), viewport.fits({ ...this.size, height: 0 }));
    if (inView === undefined && !ascending(near).some(fitsAcross))
      this.openOnly((near.length ? ascending(near) : tree.wordedChildren(0)).slice(0, 1), near.length > 0);
    viewport.frame.classList.toggle("tall", inView === undefined && near.length > 0);
    const tried = new Set();
    for (let node; tried.size < MOST_TRIALS; tried.add(node)) {
      node = this.foldedNodes().find((folded) => !tried.has(folded) && !this.opened.has(folded));
      if (node === undefined) break;
      this.open(node);
      this.draw();
      if (viewport.fits(this.size)) continue;
      this.opened.delete(node);
      this.draw();
    }
    this.showTop();
  }

  // The frame grows with the tree, up to the height that the style sheet allows.
  fitFrame() {
    const { frame } = this.viewport;
    const scale = Math.max(READABLE, Math.min(1, (frame.clientWidth - 2 * MARGIN) / this.size.width));
    frame.style.setProperty("--height", `${this.size.height * scale + 2 * MARGIN + 4}px`);
  }

  showTop() {
    this.fitFrame();
    this.viewport.show(this.size, READABLE, this.boxes.get(0));
  }

  foldedNodes() {
    const isFolded = (node) =>
      node >= 0 && this.tree.wordedChildren(node).length > (this.opened.get(node)?.length ?? 0);
    return this.largestFirst([...this.boxes.keys()].filter(isFolded));
  }

  // Open a node, or show more of its branches: the largest that are still hidden, as many as fit across.
  open(node, wanted = []) {
    const shown = this.opened.get(node) ?? [],
      room = Math.max(2, Math.floor(this.viewport.frame.clientWidth / READABLE / CARD_ROOM));
    const hidden = this.largestFirst(
      this.tree.wordedChildren(node).filter((child) => !shown.includes(child)),
    );
    const added = [...new Set([...wanted, ...hidden])].slice(0, hidden.length > room ? room - 1 : room);
    this.opened.set(node, ascending([...shown, ...added]));
    return added;
  }

  openPaths(ends) {
    for (const child of ends.flatMap((end) => this.tree.pathTo(end).slice(1))) {
      const node = this.tree.parent[child];
      if (!this.tree.place.has(child)) continue;
      if (!this.opened.has(node) && !this.isCompact) this.open(node, [child]);
      else this.opened.set(node, ascending(new Set([...(this.opened.get(node) ?? []), child])));
    }
    this.draw();
  }

  // A compact drawing has nothing but the paths, with one line for each question.
  openOnly(ends, isCompact = false) {
    this.isCompact = isCompact;
    this.opened = new Map();
    this.openPaths(ends);
  }

  unfoldLevel() {
    this.isCompact = false;
    const added = [];
    for (const node of this.foldedNodes())
      if (this.boxes.size + added.length < MOST_CARDS) added.push(...this.open(node));
    this.draw();
    this.fitFrame();
    this.viewport.show(this.size, READABLE, this.boxes.get(added[0]));
  }

  // The node stays where it is on screen, unless that would leave its new children out of view.
  toggle(node, isOpening) {
    const { x, top } = this.boxes.get(node),
      added = isOpening ? this.open(node) : (this.opened.delete(node), []);
    this.draw();
    if (isOpening) this.fitFrame();
    const moved = this.boxes.get(node),
      { scale } = this.viewport;
    this.viewport.pan((x - moved.x) * scale, (top - moved.top) * scale);
    this.viewport.reveal(this.areaOf([node, ...added]), this.boxes.get(added[0]));
  }

  areaOf(keys) {
    const boxes = keys.map((key) => this.boxes.get(key));
    const least = (measure) => boxes.reduce((found, box) => Math.min(found, measure(box)), Infinity);
    const left = least((box) => box.x - box.width / 2),
      top = least((box) => box.top - box.labelHeight - STUB * !!box.key);
    const width = -least((box) => -box.x - box.width / 2) - left;
    return { left, top, width, height: -least((box) => -box.top - box.height) - top };
  }

  // Light the `reached` nodes, and unfold the way to the first few `ends`. Null puts the light out.
  light(reached, ends = []) {
    const { tree, viewport } = this;
    this.reached = reached;
    ends = ends.slice(0, PATHS_OPENED);
    if (!ends.length) return this.draw();
    // A small tree stays still while the user types. In a large one, the rest makes way for the path.
    viewport.frame.style.removeProperty("--height");
    const wasCompact = this.isCompact;
    this.isCompact = false;
    if (!wasCompact) this.openPaths(ends);
    if (wasCompact || !viewport.fits(this.size)) this.openOnly(ends);
    if (!viewport.fits(this.size)) this.openOnly(ends, true);
    this.fitFrame();
    const { x, top, height } = this.boxes.get(tree.pathTo(ends[0]).findLast((node) => this.boxes.has(node)));
    viewport.show(this.size, READABLE, { x, top: top + height });
  }

  select(node) {
    this.selected = node;
    for (const { key, card } of this.boxes.values()) card.setAttribute("aria-current", key === node);
    this.onSelect(node);
  }

  makeBox(key) {
    const { tree } = this,
      card = key < 0 ? element("button.card.folded") : nodeCard(tree, key);
    const label = key > 0 ? answerLabel(tree, key) : element("div");
    const ribbon = document.createElementNS(byId("ribbons").namespaceURI, "path");
    const fold = element("button.fold");
    const onClick = (target, action) => {
      // The click that ends a drag is not meant for the card. A click made by keyboard has no `detail`.
      target.addEventListener("click", (event) => (event.detail && this.viewport.dragged) || action());
      target.addEventListener("focus", () => {
        if (!target.matches(":focus-visible")) return;
        this.viewport.reveal(this.areaOf([key]));
        target.scrollIntoView({ block: "nearest" });
      });
    };
    onClick(card, () => (key < 0 ? this.toggle(-1 - key, true) : this.select(key)));
    onClick(fold, () => this.toggle(key, !this.opened.has(key)));
    this.stage.append(label, card, fold);
    byId("ribbons").append(coloured(ribbon, key < 0 ? tree.other : tree.wordsOf(key).colour));
    return { key, card, fold, label, ribbon, rows: tree.rows[key] };
  }

  draw() {
    const { tree } = this,
      stale = this.boxes;
    this.boxes = new Map();
    const add = (key) => {
      this.boxes.set(key, stale.get(key) ?? this.makeBox(key));
      stale.delete(key);
      return this.boxes.get(key);
    };
    add(0);
    this.stage.classList.toggle("compact", this.isCompact);
    let folded = tree.leaves[0];
    for (const [key, box] of this.boxes) {
      const shown = this.opened.get(key) ?? [];
      box.children = shown.map(add);
      if (!this.isCompact && shown.length && shown.length < tree.nChildren[key])
        box.children.push(this.describeRest(add(-1 - key), key));
      box.fold.hidden = this.isCompact || key < 0 || !tree.wordedChildren(key).length;
      if (key < 0) continue;
      if (tree.isLeaf(key)) folded--;
      box.card.classList.toggle("folded", !tree.isLeaf(key) && !shown.length);
      box.card.setAttribute("aria-current", key === this.selected);
      box.fold.textContent = shown.length ? "−" : `+ ${amount(tree.leaves[key])} leaves`;
      box.fold.setAttribute("aria-label", `${shown.length ? "Fold" : "Unfold"} node ${key}`);
      box.fold.setAttribute("aria-expanded", shown.length > 0);
    }
    for (const { card, fold, label, ribbon } of stale.values())
      for (const part of [card, fold, label, ribbon]) part.remove();
    byId("folded").textContent = folded
      ? `${amount(folded)} of ${amount(tree.leaves[0])} leaves are folded away. `
      : "";
    byId("unfold").disabled = !this.foldedNodes().length || this.boxes.size >= MOST_CARDS;
    this.place([...this.boxes.values()]);
  }

  describeRest(box, node) {
    const { tree } = this,
      shown = this.opened.get(node);
    box.rows = Math.max(
      shown.reduce((left, child) => left - tree.rows[child], tree.rows[node]),
      0,
    );
    box.card.disabled = shown.length === tree.wordedChildren(node).length;
    box.card.replaceChildren(
      element("b", counted(tree.nChildren[node] - shown.length, "more branch", "more branches")),
      element("small", counted(box.rows, "row", "rows")),
    );
    return box;
  }

  place(boxes) {
    for (const box of boxes) {
      box.width = Math.max(box.card.offsetWidth, box.label.offsetWidth, box.fold.offsetWidth);
      box.height = box.card.offsetHeight + (box.fold.hidden ? 0 : FOLD_HEIGHT);
      box.labelHeight = box.label.offsetHeight;
    }
    this.size = arrange(boxes, this.isCompact ? 2 : 18);
    this.stage.classList.toggle("tracing", !!this.reached);
    const thickness = (box) => (THICKEST * box.rows) / this.tree.rows[0];
    for (const box of boxes) {
      const { card, fold, label, ribbon } = box;
      card.style.left = fold.style.left = label.style.left = `${box.x}px`;
      card.style.top = `${box.top}px`;
      fold.style.top = `${box.top + box.height - FOLD_HEIGHT}px`;
      label.style.top = `${box.top - STUB - box.labelHeight}px`;
      const share = this.reached?.get(box.key);
      for (const part of [card, fold, label, ribbon]) part.classList.toggle("lit", share > 0);
      card.dataset.share = share < 1 ? percent(share) : "";
      let start = box.x - thickness(box) / 2;
      for (const child of box.children) {
        const x = start + thickness(child) / 2,
          bend = (child.bendTop + child.bendBottom) / 2;
        start += thickness(child);
        child.ribbon.setAttribute(
          "d",
          `M${x} ${box.top + box.height / 2}V${child.bendTop}C${x} ${bend} ${child.x} ${bend} ${child.x} ${child.bendBottom}V${child.top + 2}`,
        );
        child.ribbon.style.setProperty("--thickness", `${thickness(child)}px`);
        child.ribbon.classList.toggle("empty", !child.rows);
      }
    }
  }
}

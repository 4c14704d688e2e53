// The rules, a page at a time. The list is always made from the controls as they stand.

const RULES_A_PAGE = 20;

function ruleRow(tree, leaf, locate) {
  const { title, colour } = tree.wordsOf(leaf);
  const figures = tree.measures.map(({ name, texts, ranks }) => {
    const cell = element("td.tw-number", texts[ranks[tree.place.get(leaf)]]);
    cell.dataset.head = name;
    return cell;
  });
  const row = element(
    "tr",
    element("td.premise", ...ruleElements(tree, leaf)),
    element("td", swatch(colour), " ", element("b", title)),
    ...figures,
    element(
      "td",
      button("", () => locate(leaf), "Show"),
    ),
  );
  row.dataset.leaf = leaf;
  return row;
}

function startRules(tree, locate) {
  const leaves = tree.numbers.filter((node) => tree.isLeaf(node)),
    [search, choice, order] = ["rule-search", "rule-class", "rule-order"].map(byId);
  const keys = [
    { name: "Conditions", of: (leaf) => tree.rule(leaf).length },
    { name: "Prediction", of: (leaf) => (tree.regression ? tree.numberAt(leaf) : tree.label[leaf]) },
    ...tree.measures.map(({ name, ranks }) => ({ name, of: (leaf) => ranks[tree.place.get(leaf)] })),
  ];
  const texts = new Map();
  const textOf = (leaf) => {
    if (!texts.has(leaf))
      texts.set(
        leaf,
        [...tree.rule(leaf).map((phrase) => spelled(inFull(phrase))), tree.wordsOf(leaf).title]
          .join(" ")
          .toLowerCase(),
      );
    return texts.get(leaf);
  };
  let chosen, first;

  const turnTo = (start) => {
    first = start;
    const page = chosen.slice(first, first + RULES_A_PAGE),
      isPaged = page.length < chosen.length;
    byId("rule-rows").replaceChildren(...page.map((leaf) => ruleRow(tree, leaf, locate)));
    byId("rule-range").textContent =
      (isPaged ? `${amount(first + 1)} to ${amount(first + page.length)} of ` : "") +
      counted(chosen.length, "rule", "rules") +
      (chosen.length < leaves.length ? `, filtered from ${amount(leaves.length)}` : "");
    Object.assign(byId("rules-back"), { hidden: !isPaged, disabled: !first });
    Object.assign(byId("rules-on"), { hidden: !isPaged, disabled: first + page.length === chosen.length });
  };

  const update = () => {
    const wanted = search.value.toLowerCase().split(/\s+/).filter(Boolean),
      [at, direction] = order.value.split(" ");
    chosen = leaves
      .filter(
        (leaf) =>
          (!choice.value || tree.label[leaf] === +choice.value) &&
          wanted.every((word) => textOf(leaf).includes(word)),
      )
      .map((leaf) => [leaf, keys[at].of(leaf) * (direction === "ascending" ? 1 : -1)])
      .sort(([a, keyA], [b, keyB]) => keyA - keyB || tree.rows[b] - tree.rows[a])
      .map(([leaf]) => leaf);
    keys.forEach((_, i) =>
      byId("rule-heads").children[i].setAttribute("aria-sort", i === +at ? direction : "none"),
    );
    turnTo(0);
  };

  keys.forEach(({ name }, at) => {
    const [down, up] = [`${at} descending`, `${at} ascending`];
    order.append(
      new Option(`${name}, high to low`, down, name === "Rows", name === "Rows"),
      new Option(`${name}, low to high`, up),
    );
    const sort = () => ((order.value = order.value === down ? up : down), update());
    byId("rule-heads").append(
      element(at < 2 ? "th" : "th.tw-number", button(".link", sort, ["If", "Then"][at] ?? name)),
    );
  });
  byId("rule-heads").append(element("th"));
  if (!tree.regression)
    for (const label of ascending(new Set(leaves.map((leaf) => tree.label[leaf]))))
      choice.append(new Option(tree.classes[label], label));
  choice.hidden = choice.length < 3;
  for (const control of [search, choice, order]) control.addEventListener("input", update);
  // After Back, a browser may restore the controls without telling the script.
  addEventListener("pageshow", () => setTimeout(update));
  byId("rules-back").addEventListener("click", () => turnTo(first - RULES_A_PAGE));
  byId("rules-on").addEventListener("click", () => turnTo(first + RULES_A_PAGE));
  update();
}

// The rules, worded a page at a time.

const RULES_A_PAGE = 20,
  LISTED_IN_A_RULE = 30;

function ruleRow(tree, leaf, locate) {
  const clauses = mergedConditions(tree, leaf).flatMap((condition, position) => {
    const [main, aside] = clause(condition, LISTED_IN_A_RULE);
    return [
      position ? element("small.and", " AND ") : "",
      element("span.clause", main, element("small", aside && ` (${aside})`)),
    ];
  });
  const button = element("button", "Show");
  button.addEventListener("click", () => locate(leaf));
  const figures = [
    amount(tree.rows[leaf]),
    percent(tree.weight[leaf] / tree.weight[0]),
    tree.weight[leaf] ? quality(tree, leaf) : "-",
  ];
  const row = element(
    "tr",
    element("td.premise", ...(clauses.length ? clauses : ["always"])),
    element("td", element("span.chance", swatch(nodeColour(tree, leaf)), element("b", outcome(tree, leaf)))),
    ...figures.map((text) => element("td.number", text)),
    element("td.locate", button),
  );
  row.dataset.leaf = leaf;
  return row;
}

function startRules(tree, viewer) {
  const leaves = range(0, tree.size)
    .filter((node) => tree.isLeaf(node))
    .sort((a, b) => tree.rows[b] - tree.rows[a]);
  const choice = byId("rule-class");
  let chosen = leaves,
    first = 0;

  const locate = (leaf) => {
    byId("row").reset();
    viewer.light(new Map(tree.pathTo(leaf).map((node) => [node, 1])), [leaf]);
    byId("viewport").scrollIntoView({ block: "center" });
  };

  const turnTo = (start) => {
    first = start;
    const page = chosen.slice(first, first + RULES_A_PAGE);
    byId("rule-rows").replaceChildren(...page.map((leaf) => ruleRow(tree, leaf, locate)));
    const paged = page.length < chosen.length,
      all = counted(chosen.length, "rule", "rules");
    byId("rule-range").textContent = paged
      ? `${whole(first + 1)} to ${whole(first + page.length)} of ${all}`
      : all;
    Object.assign(byId("rules-back"), { hidden: !paged, disabled: !first });
    Object.assign(byId("rules-on"), { hidden: !paged, disabled: first + page.length === chosen.length });
  };

  if (tree.regression) byId("rule-quality").textContent = "Spread";
  else
    for (const label of ascending(new Set(leaves.map((leaf) => tree.label[leaf]))))
      choice.append(new Option(tree.classes[label], label));
  choice.hidden = choice.length < 3;
  choice.addEventListener("change", () => {
    chosen = choice.value ? leaves.filter((leaf) => tree.label[leaf] === +choice.value) : leaves;
    turnTo(0);
  });
  byId("rules-back").addEventListener("click", () => turnTo(first - RULES_A_PAGE));
  byId("rules-on").addEventListener("click", () => turnTo(first + RULES_A_PAGE));
  turnTo(0);
}

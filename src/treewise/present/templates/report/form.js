// The form in which a row's values are typed. It asks for the fields that the row's path needs.

const FEW_FIELDS = 8;

// One step of the row's path, in words.
function stepItem(tree, child, share, fields, row) {
  const parent = tree.parent[child],
    slot = tree.slot[parent],
    { name, fill, part: isPart, values } = tree.columns[slot];
  const { answer, exact } = tree.wordsOf(child),
    typed = fields[slot].text() && (isPart ? String(values[row[slot]] ?? row[slot]) : fields[slot].text());
  const isGap = Number.isNaN(row[slot]),
    part = share < 1 ? `${percent(share)} of the row follows` : "follows";
  const fact = !typed ? `is empty${fill === null ? "" : ` and counts as ${fill}`}` : `is ${typed}`;
  // "3 or fewer" would not be true of 3.2.
  const branch = exact && row[slot] % 1 ? exact : answer[0].replace(/ \*$/, "");
  return element(
    isGap ? "li.gap" : "li",
    element("b", name),
    ` ${fact}, so ${share < 1 ? part : `it ${part}`} “${branch}”.`,
  );
}

function showResult(tree, { value, label, leaves, reached }, fields, row, empty) {
  const [leaf] = leaves,
    words = leaves.length === 1 ? tree.wordsOf(leaf) : null;
  const number = () =>
    value[0].toLocaleString("en-US", {
      maximumFractionDigits: Math.min(tree.decimals + 3, 20),
      useGrouping: false,
    });
  const likeliest = [...tree.classes.keys()].filter((i) => value[i] > 0).sort((a, b) => value[b] - value[a]);
  const steps = [...reached].filter(([node]) => node && tree.place.has(node));
  const support =
    leaves.length > 1 ? `Gaps spread this row over ${amount(leaves.length)} leaves` : `Leaf ${leaf}`;
  const gaps = `${empty.join(", ")} ${empty.length > 1 ? "are" : "is"} empty, and the path needs ${empty.length > 1 ? "them" : "it"}`;
  coloured(byId("result"), tree.regression ? (words?.colour ?? "") : tree.colours[label]).replaceChildren(
    element("small", "Prediction"),
    Object.assign(element("b", tree.regression ? (words?.title ?? number()) : tree.classes[label]), {
      id: "prediction",
    }),
    ...likeliest
      .slice(0, tree.listedClasses)
      .map((i) =>
        element("span.chance", swatch(tree.colours[i]), element("span", tree.classes[i]), percent(value[i])),
      ),
    element("small", `${support}${words ? `: ${words.facts.join(", ")}` : ""}.`),
    empty.length ? element("p.gap", `${gaps}. An empty field counts as missing.`) : "",
    element(
      "ol",
      ...steps.slice(0, MOST_TRIALS).map(([node, share]) => stepItem(tree, node, share, fields, row)),
    ),
    element(
      "small",
      reached.size - 1 > Math.min(steps.length, MOST_TRIALS) ? "The path goes on beyond these steps." : "",
    ),
  );
  byId("result").dataset.value = JSON.stringify(value);
}

function showHint(text) {
  coloured(byId("result"), "").replaceChildren(element("small", text));
  delete byId("result").dataset.value;
}

function startForm(tree, viewer) {
  const form = byId("row"),
    showAll = byId("all-fields"),
    sources = tree.columns.map((column) => column.source ?? column),
    inputs = sources.filter((source, slot) => slot === sources.findIndex(({ name }) => name === source.name)),
    inputOf = sources.map((source) => inputs.findIndex(({ name }) => name === source.name)),
    fields = inputs.map((column, input) => fieldFor(column, tree.typing, `values-${input}`));
  // In the order in which the tree first asks, so that a new field seldom moves the one being typed in.
  for (const slot of new Set(tree.slot.filter((_, node) => !tree.isLeaf(node)).map((at) => inputOf[at]))) {
    const field = fields[slot],
      { name, fill } = inputs[slot];
    field.control.placeholder = fill === null ? "missing" : `counts as ${fill}`;
    field.control.dataset.column = name;
    field.remark = element("small");
    field.label = element(
      "label",
      element("span", name),
      field.control,
      field.suggestions ?? "",
      field.remark,
    );
    byId("fields").append(field.label);
  }
  showAll.defaultChecked = showAll.parentNode.hidden = fields.length <= FEW_FIELDS;

  let wasUsed = false;
  const update = () => {
    const readings = fields.map((field) => field.read()),
      row = tree.columns.map((column, slot) => partOf(column, readings[inputOf[slot]].value ?? NaN)),
      found = tree.predict(row);
    const asked = new Set(
      [...found.reached.keys()].filter((node) => !tree.isLeaf(node)).map((node) => inputOf[tree.slot[node]]),
    );
    const isBlank = !wasUsed && fields.length > 0 && fields.every((field) => !field.text()),
      isWrong = readings.some(({ complaint }) => complaint);
    fields.forEach(({ control, label, remark, text }, slot) => {
      const { complaint, note } = readings[slot];
      control.setAttribute("aria-invalid", !!complaint);
      remark.textContent = complaint ?? note ?? "";
      label.classList.toggle("asked", asked.has(slot));
      // While a value cannot be read the path is unknown, so the fields stay as they are.
      if (!isWrong)
        label.hidden = !(showAll.checked || asked.has(slot) || text() || control === document.activeElement);
    });
    const empty = [...asked].filter((slot) => !fields[slot].text()).map((slot) => inputs[slot].name);
    if (isWrong) showHint("Correct the marked value to get a prediction.");
    else if (isBlank) showHint("Type a row's values to light up its path. An empty field counts as missing.");
    else
      showResult(
        tree,
        found,
        inputOf.map((input) => fields[input]),
        row,
        empty,
      );
    if (isWrong || isBlank) viewer.light(null);
    else viewer.light(found.reached, found.leaves);
  };

  form.addEventListener("input", ({ target }) => ((wasUsed ||= target !== showAll), update()));
  form.addEventListener("submit", (event) => event.preventDefault());
  byId("clear").addEventListener("click", () => {
    for (const { control } of fields) control.value = "";
    wasUsed = false;
    update();
    viewer.reset();
  });
  addEventListener("pageshow", () => setTimeout(update));
  update();
}

// The form in which a row's values are typed.

const MOST_OPTIONS = 200,
  DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

// A field has a control, and read(), which gives an encoded value (NaN for a gap) or a complaint.
function fieldFor(column, slot) {
  if (column.kind !== "category") return orderedField(column);
  return column.values.length <= MOST_OPTIONS ? choiceField(column) : searchField(column, `values-${slot}`);
}

function orderedField({ kind }) {
  const control = element("input");
  if (kind !== "number")
    Object.assign(control, { type: kind === "date" ? "date" : "datetime-local", step: 1 });
  const read = () => {
    const text = control.value.trim();
    if (control.validity.badInput) return "Finish the date, or clear it.";
    if (!text) return NaN;
    if (kind === "number")
      return DECIMAL.test(text) && Number.isFinite(+text) ? +text : "Type a number, such as 1234.5.";
    return kind === "date" ? control.valueAsNumber / DAY : control.valueAsNumber * 1000;
  };
  return { control, read };
}

function choiceField({ values }) {
  const options = values.map((text, code) => Object.assign(new Option(text, code), { label: text }));
  const control = element(
    "select",
    new Option("(missing)", "missing"),
    ...options,
    new Option("(any other value)", "unseen"),
  );
  return { control, read: () => Number(control.value) };
}

function searchField({ values, numeric }, id) {
  const control = element("input"),
    suggestions = Object.assign(element("datalist"), { id });
  // The wording quotes a value that could mislead. It may be typed with or without the quotes.
  const bare = (text) =>
    text[0] === '"'
      ? text.slice(1, -1).replace(/\\(u[0-9a-f]{4}|[bfnrt\\"])/g, (escape) => JSON.parse(`"${escape}"`))
      : text;
  const codes = new Map([
    ...values.map((text, code) => [text, code]),
    ...values.map((text, code) => [bare(text), code]),
  ]);
  const suggest = () => {
    const typed = control.value.toLowerCase();
    suggestions.replaceChildren(
      ...values
        .filter((text) => text.toLowerCase().includes(typed))
        .slice(0, 50)
        .map((text) => new Option(text)),
    );
  };
  control.setAttribute("list", id);
  for (const type of ["focus", "input"]) control.addEventListener(type, suggest);
  const read = () => {
    const text = control.value,
      number = numeric && DECIMAL.test(text.trim()) ? showNumber(+text) : null;
    return (text ? (codes.get(text) ?? codes.get(number)) : NaN) ?? NaN;
  };
  return { control, read, suggestions };
}

function showResult(tree, { value, label, leaves }) {
  const result = byId("result"),
    [leaf] = leaves;
  const predicted = tree.regression ? predictedNumber(tree, value[0]) : tree.classes[label];
  const classes = tree.regression ? [] : largestClasses(value, 4);
  let support = tree.weight[leaf]
    ? `From ${counted(tree.rows[leaf], "training row", "training rows")}`
    : "No training row came here, so it predicts as its parent does";
  if (leaves.length > 1) support = `Gaps spread this row over ${whole(leaves.length)} leaves`;
  coloured(result, tree.regression ? scaleColour(tree, value[0]) : tree.colours[label]).replaceChildren(
    element("small", "Prediction"),
    Object.assign(element("b", predicted), { id: "prediction" }),
    shareBar(tree, value),
    ...classes.map((i) =>
      element("span.chance", swatch(tree.colours[i]), element("span", tree.classes[i]), percent(value[i])),
    ),
    element("small", `${support}.`),
  );
  result.dataset.value = JSON.stringify(value);
}

function showHint(text) {
  coloured(byId("result"), "").replaceChildren(element("small", text));
  delete byId("result").dataset.value;
}

function startForm(tree, viewer) {
  const form = byId("row"),
    fields = tree.columns.map(fieldFor);
  for (const slot of [...fields.keys()].sort((a, b) => tree.columns[b].gain - tree.columns[a].gain)) {
    const field = fields[slot],
      { name, fill } = tree.columns[slot];
    field.control.placeholder = fill === null ? "missing" : `missing (counts as ${fill})`;
    field.control.dataset.column = name;
    field.remark = element("small");
    field.label = byId("fields").appendChild(
      element("label", element("span", name), field.control, field.suggestions ?? "", field.remark),
    );
  }

  const mark = (row, asked) =>
    fields.forEach(({ control, label, remark, suggestions }, slot) => {
      const invalid = typeof row[slot] === "string",
        unseen = suggestions && control.value && Number.isNaN(row[slot]);
      control.setAttribute("aria-invalid", invalid);
      remark.textContent = invalid
        ? row[slot]
        : unseen
          ? "Not seen in training: it goes where a gap goes."
          : "";
      label.classList.toggle("asked", asked.has(slot));
    });

  const update = () => {
    const row = fields.map((field) => field.read());
    const found = row.some((value) => typeof value === "string") ? null : tree.predict(row);
    const questions = [...(found?.reached.keys() ?? [])].filter((node) => !tree.isLeaf(node));
    mark(row, new Set(questions.map((node) => tree.slot[node])));
    if (found) showResult(tree, found);
    else showHint("Correct the marked value to get a prediction.");
    viewer.light(found?.reached ?? null, found?.leaves);
  };

  const invite = () => {
    mark([], new Set());
    if (fields.length) showHint("Type a row's values to light up its path. An empty box is a missing value.");
    else showResult(tree, tree.predict([]));
  };

  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    update();
  });
  form.addEventListener("reset", () => {
    invite();
    viewer.light(null);
  });
  invite();
}

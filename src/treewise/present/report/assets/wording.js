// Conditions in words, built on demand. This follows treewise.tree.conditions and treewise.tree.wording.

const DAY = 86400000;
const formatter = (options) =>
  new Intl.NumberFormat("en-US", { roundingMode: "halfEven", ...options }).format;
const whole = formatter({ maximumFractionDigits: 0 });
const tenths = formatter({ maximumFractionDigits: 1 });
const amount = (count) => (count < 1 ? showNumber(+count.toPrecision(2)) : tenths(count));
const counted = (count, one, many) => `${amount(count)} ${amount(count) === "1" ? one : many}`;

function percent(share) {
  if (share > 1e-12 && share < 0.01) return "<1%";
  return share > 0.99 && share < 1 - 1e-12 ? ">99%" : `${whole(share * 100)}%`;
}

// Every digit, as Python writes a float.
function showNumber(number) {
  const size = Math.abs(number);
  return size && (size < 1e-4 || size >= 1e16)
    ? number.toExponential().replace(/([+-])(\d)$/, "$10$2")
    : String(number);
}

function showValue(column, encoded) {
  if (column.kind === "category") return column.values[encoded];
  if (column.kind === "number") return showNumber(encoded);
  if (column.kind === "date") return new Date(Math.floor(encoded) * DAY).toISOString().slice(0, 10);
  const micros = ((Math.floor(encoded) % 1e6) + 1e6) % 1e6;
  const seconds = new Date((Math.floor(encoded) - micros) / 1000)
    .toISOString()
    .slice(0, 19)
    .replace("T", " ");
  return micros ? `${seconds}.${String(micros).padStart(6, "0")}` : seconds;
}

function predictedNumber(tree, value) {
  const digits =
    value && tree.spread ? Math.max(6, 5 + Math.trunc(Math.log10(Math.abs(value) / tree.spread))) : 15;
  return showNumber(+value.toPrecision(Math.min(digits, 17)));
}

function roughNumber(tree, value) {
  if (tree.decimals > 8 || Math.abs(value) >= 1e15) return showNumber(+value.toPrecision(6));
  return (tree.rough ??= formatter({ maximumFractionDigits: tree.decimals }))(value);
}

function outcome(tree, node) {
  return tree.regression ? predictedNumber(tree, tree.value(node)[0]) : tree.classes[tree.label[node]];
}

// How sure a leaf is: the share of its rows that it gets right, or the spread of their values.
function quality(tree, node) {
  if (tree.regression) return `± ${roughNumber(tree, Math.sqrt(tree.impurity[node]))}`;
  return percent(tree.totals(node)[tree.label[node]] / tree.weight[node]);
}

// The condition on the branch into `node`: {low, high} on an ordered column, {codes, known} on categories.
function conditionOf(tree, node) {
  const parent = tree.parent[node],
    branch = node - tree.firstChild[parent],
    column = tree.column(parent);
  const missing = tree.missingBranch[parent],
    gapShare = missing === BLEND ? tree.share(node) : +(branch === missing);
  if (tree.split[parent] <= PRESENCE) {
    const cut = tree.split[parent] === THRESHOLD ? tree.threshold[parent] : Infinity;
    return { column, gapShare, low: branch ? cut : -Infinity, high: branch ? Infinity : cut };
  }
  if (tree.split[parent] === SUBSET) {
    const listed = range(tree.firstListed[parent], tree.firstListed[parent + 1]);
    const codes = listed.filter((i) => tree.listedBranch[i] === branch).map((i) => tree.listedCode[i]);
    return { column, gapShare, codes, known: new Set(listed.map((i) => tree.listedCode[i])) };
  }
  column.every ??= new Set(column.values.keys());
  return { column, gapShare, codes: branch < column.values.length ? [branch] : [], known: column.every };
}

function intersect(first, second) {
  const both = { ...first, gapShare: first.gapShare * second.gapShare };
  if (!first.codes)
    return { ...both, low: Math.max(first.low, second.low), high: Math.min(first.high, second.high) };
  const inSecond = new Set(second.codes),
    passing = new Set(first.codes.filter((code) => inSecond.has(code)));
  for (const [one, other] of [
    [first, second],
    [second, first],
  ]) {
    const unlisted = one.codes.filter((code) => !other.known.has(code));
    if (unlisted.length && other.gapShare > 0 && other.gapShare < 1) return null;
    if (other.gapShare) unlisted.forEach((code) => passing.add(code));
  }
  return { ...both, codes: ascending(passing), known: new Set([...first.known, ...second.known]) };
}

// The conditions on the way to `node`, joined by column wherever that is exact.
function mergedConditions(tree, node) {
  const merged = [];
  for (const step of tree.pathTo(node).slice(1)) {
    const condition = conditionOf(tree, step);
    let both = null;
    const position = merged.findIndex(
      (earlier) => earlier.column === condition.column && (both = intersect(earlier, condition)),
    );
    merged[position < 0 ? merged.length : position] = both ?? condition;
  }
  return merged;
}

const ascending = (codes) => [...codes].sort((a, b) => a - b);
const namesAll = ({ known, column }) => known.size === column.values.length;
const gapWords = (condition) =>
  !condition.codes ? "missing" : namesAll(condition) ? "missing or unseen" : "anything else";

function listing(column, codes, limit) {
  const shown = codes
    .slice(0, limit)
    .map((code) => column.values[code])
    .join(", ");
  return codes.length > limit ? `${shown} and ${whole(codes.length - limit)} more` : shown;
}

function bounds({ column, low, high }) {
  return [
    [">", low],
    ["<=", high],
  ]
    .filter(([, end]) => Number.isFinite(end))
    .map(([sign, end]) => `${sign} ${showValue(column, end)}`);
}

// Returns the main words, and the aside on gaps.
function withGaps(values, share, gaps) {
  if (share === 0) return [values || "(no value)", ""];
  if (share === 1) return values ? [values, `or ${gaps}`] : [gaps, ""];
  return values ? [values, `${percent(share)} if ${gaps}`] : [gaps, percent(share)];
}

// A branch's label beside its siblings.
function answer(condition, limit) {
  const { column, codes, low, high } = condition;
  const values = codes
    ? listing(column, codes, limit)
    : low < high
      ? bounds(condition).join(" and ") || "present"
      : "";
  return withGaps(values, condition.gapShare, gapWords(condition));
}

// A condition that stands alone, as in a rule.
function clause(condition, limit) {
  const { column, codes, known, gapShare, low, high } = condition,
    name = column.worded;
  let gaps = gapWords(condition),
    test = "";
  if (codes && gapShare && !namesAll(condition)) {
    if (gapShare === 1) {
      const passing = new Set(codes),
        others = ascending(known).filter((code) => !passing.has(code));
      const listed = listing(column, others, limit);
      return [`${name} ${others.length === 1 ? `!= ${listed}` : `is not one of {${listed}}`}`, "or missing"];
    }
    gaps = `missing or not one of {${listing(column, ascending(known), limit)}}`;
  }
  if (codes?.length) {
    const listed = listing(column, codes, limit);
    test = codes.length === 1 ? `${name} = ${listed}` : `${name} is one of {${listed}}`;
  } else if (low < high) {
    const ends = bounds(condition);
    test = `${ends.length === 2 ? `${showValue(column, low)} < ` : ""}${name} ${ends.at(-1) ?? "is present"}`;
  }
  const [main, aside] = withGaps(test, gapShare, gaps);
  return [test ? main : `${name} is ${main}`, aside];
}

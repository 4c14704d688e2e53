// The elements that stand for nodes. Users' words only ever become text nodes.

const byId = (id) => document.getElementById(id);

function element(name, ...children) {
  const [tag, ...classes] = name.split("."),
    made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children);
  return made;
}

function coloured(made, colour) {
  made.style.setProperty("--colour", colour);
  return made;
}

const swatch = (colour) => coloured(element("i.swatch"), colour);
const scalePosition = ({ range: [low, high] }, value) => (value - low) / (high - low || 1);

function scaleColour(tree, value) {
  const steps = Math.max(scalePosition(tree, value), 0) * (tree.scale.length - 1);
  const below = Math.min(Math.floor(steps), tree.scale.length - 2);
  return `color-mix(in srgb, ${tree.scale[below]}, ${tree.scale[below + 1]} ${Math.min(100 * (steps - below), 100).toFixed(1)}%)`;
}

function nodeColour(tree, node) {
  return tree.regression ? scaleColour(tree, tree.value(node)[0]) : tree.colours[tree.label[node]];
}

// A bar for class shares, or for where a number lies among the tree's predictions.
function shareBar(tree, values) {
  const parts = new Map();
  if (tree.regression) parts.set(scaleColour(tree, values[0]), 0.04 + 0.96 * scalePosition(tree, values[0]));
  else
    values.forEach(
      (share, i) => share && parts.set(tree.colours[i], share + (parts.get(tree.colours[i]) ?? 0)),
    );
  const bar = element("span.bar");
  for (const [colour, share] of [...parts].sort(([a], [b]) => (a === tree.other) - (b === tree.other))) {
    bar.appendChild(coloured(element("i"), colour)).style.width = `${100 * share}%`;
  }
  return bar;
}

function largestClasses(values, limit) {
  return [...values.keys()]
    .filter((i) => values[i] > 0)
    .sort((a, b) => values[b] - values[a])
    .slice(0, limit);
}

function nodeCard(tree, node) {
  const leaf = tree.isLeaf(node),
    weight = tree.weight[node],
    totals = tree.totals(node);
  const card = coloured(element(leaf ? "div.card.leaf" : "button.card"), nodeColour(tree, node));
  const title = leaf ? tree.leafPrefix + outcome(tree, node) : tree.column(node).name;
  const counts = tree.regression
    ? []
    : largestClasses(totals, tree.maxListed).map((i) => `${tree.classes[i]}: ${amount(totals[i])}`);
  card.title = [`Node ${node}: ${title}`, ...counts].join("\n");
  card.dataset.node = node;
  card.append(element("b", title));
  if (!weight) {
    card.classList.add("empty");
    card.append(element("small", "no training rows"));
    return card;
  }
  const facts = [counted(tree.rows[node], "row", "rows")];
  if (leaf) facts.push(quality(tree, node));
  else if (tree.regression) facts.push(`mean ${roughNumber(tree, totals[0])}`);
  card.append(
    shareBar(tree, tree.regression ? tree.value(node) : totals.map((total) => total / weight)),
    element("small", facts.join(" · ")),
  );
  if (tree.weighted) card.append(element("small", `weight ${amount(weight)}`));
  if (!leaf) card.append(element("span.more", `+ ${whole(tree.leaves[node])} leaves`));
  return card;
}

function answerLabel(tree, node) {
  const condition = conditionOf(tree, node),
    [values, aside] = answer(condition, tree.maxListed);
  const label = element(
    condition.codes ? "div.answer.listed" : "div.answer",
    element("span", values),
    element("small", aside),
  );
  label.title = answer(condition, 10 * tree.maxListed)[0];
  return label;
}

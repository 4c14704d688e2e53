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
const amount = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 }).format;
const counted = (count, one, many) => `${amount(count)} ${amount(count) === "1" ? one : many}`;

// Only for figures that depend on a typed row. Python words all the others.
function percent(share) {
  const text = `${(100 * share).toFixed(1)}%`;
  return text === "0.0%" && share > 1e-12
    ? "<0.1%"
    : text === "100.0%" && share < 1 - 1e-12
      ? ">99.9%"
      : text;
}

function button(name, action, ...children) {
  return Object.assign(element(`button${name}`, ...children), { type: "button", onclick: action });
}

function bar(parts) {
  const made = element("span.bar");
  for (const [colour, share] of parts)
    made.appendChild(coloured(element("i"), colour)).style.width = `${100 * share}%`;
  return made;
}

// A phrase is its main words and its aside; then, if they cut a list short, the two in full.
const inFull = (phrase) => phrase.slice(-2);
const spelled = ([main, aside]) => (aside ? `${main} (${aside})` : main);

function expandable(name, phrase) {
  const made = element(name);
  const show = (isFull) => {
    const [main, aside] = isFull ? inFull(phrase) : phrase;
    made.replaceChildren(main, element("small", aside && ` (${aside})`));
    if (phrase.length === 2) return;
    const toggle = () => (show(!isFull), made.lastChild.focus());
    made.append(" ", button(".link", toggle, isFull ? "show fewer" : "show all"));
  };
  show(false);
  return made;
}

function ruleElements(tree, node) {
  const clauses = tree.rule(node).map((phrase) => expandable("span.clause", phrase));
  return node ? clauses.flatMap((clause) => [element("small.and", " AND "), clause]).slice(1) : ["always"];
}

function nodeCard(tree, node) {
  const { title, facts, when_folded = [], colour, bar: parts } = tree.wordsOf(node);
  const card = element("button.card", element("b", title), parts ? bar(parts) : "");
  card.append(...facts.map((text) => element("small", text)));
  card.append(...when_folded.map((text) => element("small.when-folded", text)));
  card.classList.toggle("leaf", tree.isLeaf(node));
  card.classList.toggle("empty", !parts);
  card.dataset.node = node;
  return coloured(card, colour);
}

function answerLabel(tree, node) {
  const { answer, exact } = tree.wordsOf(node);
  const label = element("div.answer", element("span", answer[0]), element("small", answer[1]));
  label.title = exact ?? spelled(inFull(answer));
  return label;
}

// The tree's arrays and words, and a row's way down it, exactly as in treewise.tree.predict.

const THRESHOLD = 1,
  PRESENCE = 2,
  SUBSET = 3,
  BLEND = -1;

function unpack([small, large]) {
  const bytesOf = (base64) => {
    const text = atob(base64),
      bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    return bytes;
  };
  const values = new Float64Array(bytesOf(small)),
    others = new Float64Array(bytesOf(large).buffer);
  for (let i = 0, next = 0; i < values.length; i++) if (values[i] === 255) values[i] = others[next++];
  return values;
}

function startsOf(counts, first) {
  const starts = new Int32Array(counts.length + 1).fill(first);
  counts.forEach((count, i) => (starts[i + 1] = starts[i] + count));
  return starts;
}

const range = (start, end) => Array.from({ length: end - start }, (_, i) => start + i);

class Tree {
  constructor({ arrays, ...facts }) {
    Object.assign(this, facts);
    for (const [name, packed] of Object.entries(arrays)) this[name] = unpack(packed);
    this.size = this.split.length;
    this.regression = !this.classes.length;
    this.firstChild = startsOf(this.nChildren, 1);
    this.firstListed = startsOf(this.nListed, 0);
    this.firstValue = startsOf(this.nValues, 0);
    this.parent = new Int32Array(this.size);
    this.leaves = new Int32Array(this.size);
    for (let node = this.size - 1; node >= 0; node--) {
      this.leaves[node] = this.isLeaf(node) ? 1 : 0;
      for (let child = this.firstChild[node]; child < this.firstChild[node + 1]; child++) {
        this.parent[child] = node;
        this.leaves[node] += this.leaves[child];
      }
    }
    // A very large tree has words for only some of its nodes.
    this.place = new Map(this.numbers.map((node, place) => [node, place]));
  }

  isLeaf(node) {
    return !this.nChildren[node];
  }

  children(node) {
    return range(this.firstChild[node], this.firstChild[node + 1]);
  }

  numberAt(leaf) {
    return this.nValues[leaf] ? this.valueAmount[this.firstValue[leaf]] : 0;
  }

  wordsOf(node) {
    return this.words[this.place.get(node)];
  }

  wordedChildren(node) {
    return this.children(node).filter((child) => this.place.has(child));
  }

  // The clauses of a node's rule. Each step down adds one, or replaces the one on the same column.
  rule(node) {
    const clauses = [];
    for (const step of this.pathTo(node).slice(1)) {
      const [place, phrase] = this.wordsOf(step).clause;
      clauses[place] = phrase;
    }
    return clauses;
  }

  pathTo(node) {
    const path = [node];
    while (node) path.push((node = this.parent[node]));
    return path.reverse();
  }

  // The branch that an encoded value takes, or BLEND. A gap is NaN.
  branch(node, value) {
    if (Number.isNaN(value)) return this.missingBranch[node];
    if (this.split[node] === THRESHOLD) return value > this.threshold[node] ? 1 : 0;
    if (this.split[node] === PRESENCE) return 0;
    if (this.split[node] !== SUBSET) return value;
    const found = this.listedCode.subarray(this.firstListed[node], this.firstListed[node + 1]).indexOf(value);
    return found < 0 ? this.missingBranch[node] : this.listedBranch[this.firstListed[node] + found];
  }

  // `row` holds an encoded value for each of `columns`. `reached` maps nodes to the part of the row they get.
  predict(row) {
    const reached = new Map(),
      leaves = [],
      waiting = [[0, 1]];
    const value = new Array(this.classes.length || 1).fill(0);
    while (waiting.length) {
      const [node, share] = waiting.pop();
      reached.set(node, share);
      if (this.isLeaf(node)) {
        leaves.push(node);
        for (const i of range(this.firstValue[node], this.firstValue[node + 1]))
          value[this.valueClass[i]] += share * this.valueAmount[i];
        continue;
      }
      const branch = this.branch(node, row[this.slot[node]]);
      if (branch !== BLEND) waiting.push([this.firstChild[node] + branch, share]);
      else
        for (const child of this.children(node).reverse())
          if (this.share[child]) waiting.push([child, share * this.share[child]]);
    }
    leaves.sort((a, b) => reached.get(b) - reached.get(a));
    const label = this.regression ? null : leaves.length > 1 ? this.decide(value) : this.label[leaves[0]];
    return { reached, leaves, value, label };
  }

  decide(probabilities) {
    const scores = this.scoring
      ? probabilities.map((_, guess) =>
          probabilities.reduce((sum, p, truth) => sum + p * this.scoring[truth][guess], 0),
        )
      : probabilities;
    const best = scores.reduce((a, b) => Math.max(a, b));
    return scores.findIndex((score) => score >= best - this.tie);
  }
}

// The tree's arrays, and prediction exactly as treewise.tree.predict does it.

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
    this.weight ??= this.rows;
    this.size = this.split.length;
    this.regression = !this.classes.length;
    this.firstChild = startsOf(this.nChildren, 1);
    this.firstListed = startsOf(this.nListed, 0);
    this.firstTotal = startsOf(this.nTotals, 0);
    this.parent = new Int32Array(this.size);
    this.leaves = new Int32Array(this.size);
    this.childWeight = new Float64Array(this.size);
    for (let node = this.size - 1; node >= 0; node--) {
      this.leaves[node] = this.isLeaf(node) ? 1 : 0;
      for (let child = this.firstChild[node]; child < this.firstChild[node + 1]; child++) {
        this.parent[child] = node;
        this.leaves[node] += this.leaves[child];
        this.childWeight[node] += this.weight[child];
      }
    }
    this.values = new Map();
  }

  isLeaf(node) {
    return !this.nChildren[node];
  }

  children(node) {
    return range(this.firstChild[node], this.firstChild[node + 1]);
  }

  column(node) {
    return this.columns[this.slot[node]];
  }

  share(node) {
    return this.weight[node] / (this.childWeight[this.parent[node]] || 1);
  }

  pathTo(node) {
    const path = [node];
    while (node) path.push((node = this.parent[node]));
    return path.reverse();
  }

  // Weight by class, or for regression the mean target alone.
  totals(node) {
    const totals = new Array(this.classes.length || 1).fill(0);
    for (let i = this.firstTotal[node]; i < this.firstTotal[node + 1]; i++)
      totals[this.totalClass[i]] = this.totalAmount[i];
    return totals;
  }

  // What a node predicts: probabilities, or one number. Each is pulled toward its parent's.
  value(node) {
    const unknown = [];
    for (let above = node; !this.values.has(above); above = this.parent[above]) {
      unknown.push(above);
      if (!above) break;
    }
    for (const next of unknown.reverse()) {
      const weight = this.weight[next],
        stepwise = this.regression && this.shrinkage > 0 && next > 0,
        behind = stepwise ? this.weight[this.parent[next]] : weight,
        pull = weight ? this.shrinkage / (behind + this.shrinkage) : 1;
      const own = this.totals(next).map((total) => (this.regression ? total : total / (weight || 1)));
      const parents = next ? this.values.get(this.parent[next]) : own;
      this.values.set(
        next,
        stepwise
          ? [parents[0] + (1 - pull) * (own[0] - this.totals(this.parent[next])[0])]
          : own.map((value, i) => value + pull * (parents[i] - value)),
      );
    }
    return this.values.get(node);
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
        this.value(node).forEach((part, i) => (value[i] += share * part));
        continue;
      }
      const branch = this.branch(node, row[this.slot[node]]);
      if (branch !== BLEND) waiting.push([this.firstChild[node] + branch, share]);
      else
        for (const child of this.children(node).reverse())
          if (this.weight[child]) waiting.push([child, share * this.share(child)]);
    }
    leaves.sort((a, b) => reached.get(b) - reached.get(a));
    const label = this.regression ? null : leaves.length > 1 ? this.decide(value) : this.label[leaves[0]];
    return { reached, leaves, value, label };
  }

  decide(probabilities) {
    const largestOf = (numbers) => numbers.reduce((a, b) => Math.max(a, b));
    let scores = probabilities;
    if (this.costs) {
      const largest = largestOf(this.costs.map(largestOf));
      scores = scores.map((_, guess) =>
        probabilities.reduce((sum, p, truth) => sum - p * (this.costs[truth][guess] / largest), 0),
      );
    }
    const best = largestOf(scores);
    return scores.findIndex((score) => score >= best - this.tie);
  }
}

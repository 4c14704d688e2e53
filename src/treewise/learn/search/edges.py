"""Give a threshold that matters a bin edge of its own, so that binning costs no accuracy."""

from collections import defaultdict

import numpy as np

from treewise.arrays import Ints
from treewise.learn.search.graph import Option, SearchNode
from treewise.learn.search.objective import Objective
from treewise.learn.search.sample import SearchRows

# An exact threshold must gain this many times what luck would.
_LEAST_GAIN = 1.5


def with_exact_edges(sample: SearchRows, root: SearchNode, objective: Objective) -> SearchRows:
    """For each threshold of a greedy tree, try every other in the two bins beside it."""
    found = defaultdict(list)
    waiting = [(root, np.arange(len(sample)))]
    while waiting:
        node, rows = waiting.pop()
        for option in node.options:
            first, second = sample.table.divide(rows, option.column, option.goes_second)
            waiting += zip(option.children, (first, second), strict=True)
            if (edge := _better_edge(sample, option, first, second, objective)) is not None:
                found[option.column].append(edge)
    return sample.divided_at(found)


def _better_edge(
    sample: SearchRows, option: Option, first: Ints, second: Ints, objective: Objective
) -> float | None:
    bins, codes = sample.table.bins[option.column], sample.table.codes[option.column]
    if not bins.is_ordered or bins.is_exact:
        return None
    lower, upper = codes.take(first), codes.take(second)
    if not len(known := lower[lower < bins.gap]) or upper.min() == bins.gap:
        return None
    below, above = first[lower == known.max()], second[upper == upper.min()]
    near = np.append(below, above)
    near = near[np.argsort(sample.values[option.column][near], kind="stable")]
    values, moved = sample.values[option.column][near], np.cumsum(sample.amounts[near], axis=0)
    shift = (moved - moved[len(below) - 1]).T
    sums = option.children[0].sums[:, None] + shift, option.children[1].sums[:, None] - shift
    impurity = objective.impurity(sums[0]) + objective.impurity(sums[1])
    best = int(np.argmin(np.where(values[:-1] < values[1:], impurity[:-1], np.inf)))
    gain = impurity[len(below) - 1] - impurity[best]
    least = _LEAST_GAIN * objective.luck * (1 if objective.n_classes else 0.5)
    # Where a branch of one class ends, even a single row is no luck.
    is_boundary = objective.n_classes and min(objective.impurity(side[:, [best]])[0] for side in sums) < 1e-6
    return float(values[best]) if gain > (1e-6 if is_boundary else least) else None

"""Find two columns that matter only together, as in XOR. No single split shows them, so growth would not."""

import numpy as np

from treewise.learn.search.bins import exact
from treewise.learn.search.sample import SearchRows

# The pair must explain this share of the variance, and more than the luckiest of all the pairs would.
_LEAST_SHARE = 0.05
_MOST_ROWS = 5_000


def opening_cut(sample: SearchRows) -> tuple[int, int] | None:
    """A column and the last bin of its lower half, if it is one of such a pair."""
    rows = slice(None, None, -(-len(sample) // _MOST_ROWS))
    cuts, halves = [], []
    for column, (bins, codes) in enumerate(zip(sample.table.bins, sample.table.codes[:, rows], strict=True)):
        below = np.cumsum(np.bincount(codes)) / len(codes)
        middle = int(np.abs(below - 0.5).argmin())
        if (bins.is_ordered or bins.size == 2) and 0.2 < below[middle] < 0.8:
            cuts.append((column, middle))
            halves.append((codes > middle) * 2.0 - 1)
    if len(cuts) < 2:
        return None
    sides = np.array(halves)
    # Of several classes, the one that varies most stands for all.
    deviations = (sample.targets[rows] - sample.mean) * sample.weights[rows, None]
    target = exact(deviations[:, np.argmax((deviations**2).sum(axis=0))])
    total = max(float((target**2).sum()), 1e-12) * len(target)
    alone, together = (sides @ target) ** 2 / total, ((sides * target) @ sides.T) ** 2 / total
    together[together < 4 * np.maximum.outer(alone, alone)] = 0
    first = int(together.max(axis=1).argmax())
    by_luck = (4 * np.log(len(cuts)) + 10) / len(target)
    return cuts[first] if together[first].max() > max(_LEAST_SHARE, by_luck) else None

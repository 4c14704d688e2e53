"""Find the rows that are copies of one another, as opposed to alike by chance.

A *repeat* is a set of rows that are equal in every column that the tree is offered. A table of few values,
such as yes/no answers, is full of repeats, and new rows will repeat them too. Repeats are *copies* when
they agree on the target and chance cannot explain them, which shows in one of two ways:

- They are *isolated*. Chance that makes two rows equal makes many more nearly equal, however the columns
  depend on each other. Two wines that agree in all 11 measurements, when no other shares 4, are one wine.
- One size is *too common*. Chance that makes many pairs also leaves single rows and makes triples.

The verdict is on the whole table, and uses no random numbers.
"""

from collections.abc import Iterator

import numpy as np

from treewise.arrays import Array, Ints
from treewise.engine.source import Source

# A table with fewer different rows than this is a list of cases, and each is expected again.
_LEAST_DIFFERENT_ROWS = 20
# A row that makes up more of the table than this is a usual state, such as an account with no activity.
_LARGEST_SHARE = 0.1
# Copies that are a smaller share than this of every class cannot move a score.
_LEAST_SHARE = 0.02
# Copies differ in their target at most this often, compared with any two rows.
_MOST_DISAGREEMENT = 0.25
# Isolation is measured for this many repeats, against this many other rows.
_PROBES, _REFERENCES = 31, 2_000
_CELLS_AT_ONCE = 2**22
_ODD = np.uint64(0x9E3779B97F4A7C15)


def find_copies(source: Source, y: Array, has_classes: bool) -> Ints | None:
    """For each row, the position of the first row that it is a copy of, or its own. None without copies."""
    n_rows = len(y)
    hashes, repeats, sizes = _hash_rows(source, n_rows)
    n_single = n_rows - int(sizes.sum())
    unusual = repeats[sizes <= _LARGEST_SHARE * n_rows]
    if not len(unusual) or n_single + len(sizes) < _LEAST_DIFFERENT_ROWS:
        return None
    if not (_one_size_is_too_common(sizes, n_single) or _are_isolated(source, hashes, unusual)):
        return None
    _, first, position, counts = np.unique(hashes, return_index=True, return_inverse=True, return_counts=True)
    is_usual = (counts > _LARGEST_SHARE * n_rows)[position]
    original: Ints = np.where(is_usual, np.arange(n_rows), first[position])
    is_copy = original != np.arange(n_rows)
    classes = y if has_classes else np.zeros(n_rows, np.intp)
    if not (np.bincount(classes, is_copy) > _LEAST_SHARE * np.bincount(classes)).any():
        return None
    by_chance = 1 - np.square(np.unique(y, return_counts=True)[1] / n_rows).sum()
    return original if (y != y[original])[is_copy].mean() <= _MOST_DISAGREEMENT * by_chance else None


def _hash_rows(source: Source, n_rows: int) -> tuple[Array, Array, Ints]:
    """Each row's hash, then the hash and the size of each repeat.

    A row whose first columns are unique needs no more of them, so measurements cost a column or two.
    """
    every_hash = np.zeros(n_rows, np.uint64)
    rows, hashes, done, n_columns = None, every_hash, 0, len(source.schema.columns)
    while True:
        features = range(done, min(3 * done + 1, n_columns))
        for bits in _columns(source, features, rows, len(hashes)):
            hashes ^= bits
            hashes ^= hashes >> np.uint64(32)
            hashes *= _ODD
        if rows is not None:
            every_hash[rows] = hashes
        done, ordered = features.stop, np.sort(hashes)
        same = np.concatenate([[False], ordered[1:] == ordered[:-1], [False]])
        if done == n_columns or not same.any():
            starts, ends = np.flatnonzero(same[1:] != same[:-1]).reshape(-1, 2).T
            return every_hash, ordered[starts], ends - starts + 1
        # Finding which rows are unique takes a slower sort, which pays only when most of them are.
        if np.count_nonzero(same) < len(hashes) / 4:
            repeated = np.sort(np.argsort(hashes)[same[1:] | same[:-1]])
            rows, hashes = repeated if rows is None else rows[repeated], hashes[repeated]


def _columns(source: Source, features: range, rows: Ints | None, n_rows: int) -> Iterator[Array]:
    step = max(_CELLS_AT_ONCE // n_rows, 1)
    for start in range(0, len(features), step):
        yield from source.each_column(_bits, dict.fromkeys(features[start : start + step], (rows,))).values()


def _bits(values: Array, rows: Ints | None) -> Array:
    """Integers that are equal where the values are, gaps and the two zeros included."""
    numbers: Array = np.add(values if rows is None else values[rows], 0.0, dtype=np.float64)
    numbers[np.isnan(numbers)] = np.nan
    return numbers.view(np.uint64)


def _one_size_is_too_common(sizes: Ints, n_single: int) -> bool:
    """Among rows drawn independently from any distribution, k! f(k) is log-convex in k.

    Here f(k) is how many different rows are expected k times. So its neighbours put a bound on it.
    """
    seen = np.bincount(np.minimum(sizes, 7), minlength=8)
    seen[1] = n_single
    k = np.arange(2, 6)
    # A count of none may well have been expected to be three.
    bound = np.sqrt((seen[k - 1] + 3.0) * (seen[k + 1] + 3.0) * (k + 1) / k)
    is_many = k * seen[k] >= _LARGEST_SHARE * (n_single + sizes.sum())
    return bool((is_many & (seen[k] >= np.maximum(2.5 * bound, _LEAST_DIFFERENT_ROWS))).any())


def _are_isolated(source: Source, hashes: Array, repeats: Array) -> bool:
    """Whether most repeats are so far from every other row that chance would not have hit them twice.

    The distance to a row is the surprise, -log(share), of the repeat's values that the row lacks.
    """
    probes = _spread(repeats, _PROBES)
    references = _spread(np.arange(len(hashes)), _REFERENCES)
    rows = np.concatenate([[np.argmax(hashes == probe) for probe in probes], references])
    different, first = np.unique(hashes[rows], return_index=True)
    rows, at = rows[first], different.searchsorted(probes)
    distance = np.zeros((len(probes), len(rows)), np.float32)
    for bits in _columns(source, range(len(source.schema.columns)), rows, len(rows)):
        differs = bits[at, None] != bits
        shares = 1 - np.count_nonzero(differs, axis=1) / len(rows)
        distance -= differs * np.log(shares, dtype=np.float32)[:, None]
    distance[np.arange(len(probes)), at] = np.inf
    return bool(np.median(distance.min(axis=1)) > np.log(20 * len(references)))


def _spread(items: Array, most: int) -> Array:
    return items if len(items) <= most else items[np.arange(most) * len(items) // most]


def joined(groups: Ints, copies: Ints) -> Ints:
    """Codes that are equal for rows that a chain of groups and copies connects."""
    label = np.arange(groups.max() + 1)
    by_copy = np.unique(copies, return_index=True, return_inverse=True)
    one, other = groups, groups[by_copy[1][by_copy[2]]]
    while (apart := label[one] != label[other]).any():
        one, other = one[apart], other[apart]
        np.minimum.at(label, np.maximum(label[one], label[other]), np.minimum(label[one], label[other]))
        while (label != label[label]).any():
            label = label[label]
    units: Ints = label[groups]
    # Rows that many groups share, such as blank forms, can chain most of the table into one piece.
    return groups if np.bincount(units).max() > len(units) / 2 else units

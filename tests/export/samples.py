"""Random tables, random trees of every shape, and rows that probe a tree's edges."""

import numpy as np
import polars as pl

from treewise.table.schema import Column, Schema, Target
from treewise.tree import predict
from treewise.tree.loss import LOSSES
from treewise.tree.nodes import BLEND, Split, Tree

AWKWARD = (
    *("O'Brien", 'say "hi"', "C:\\New", "end\\", "a\\\nb", "two\nlines", "NULL", "'; DROP TABLE t; --"),
    *(
        "清晰",
        "a, b",
        "missing",
        "",
        " a",
        "a",
        "A",
        "a ",
        "{x}",
        "<b>x</b>",
        "%s",
        "${x}",
        "x AND y",
        "=1+1",
    ),
)
COLUMNS = (
    Column("select"),
    Column('the "size" (mm)'),
    Column("back\\slash`s [x]"),
    Column("纹理", "category", tuple(sorted(AWKWARD))),
    Column("it's\nthis", "category", ("1", "2", "x")),
    Column("scores", "category", (False, True)),
    Column("prediction", "category", (-1, 2, 30)),
    Column("v1", "category", (0.1, 0.1 + 0.2, 2.0)),
    Column("day", "date"),
    Column("when", "datetime"),
    Column("leaf", "time"),
    Column("wait", "duration"),
)
CLASSES = (("no", "yes"), (False, True), (-1, 0, 7), (0.5, 1.5, 2.5), tuple(sorted(AWKWARD[:9])), ())
_DTYPES = {
    "number": pl.Float64,
    "date": pl.Date,
    "datetime": pl.Datetime("us"),
    "time": pl.Time,
    "duration": pl.Duration("us"),
}
_UNSEEN = {str: ["never seen", "o'brien", "x "], bool: [], int: [5], float: [0.3]}


def random_value(rng, column):
    """An encoded value."""
    if column.is_category:
        return float(rng.integers(len(column.categories)))
    if column.kind == "number":
        return float(
            rng.choice([round(rng.normal(), 2), rng.normal(), rng.normal() * 10.0 ** rng.integers(-300, 300)])
        )
    if column.kind == "time":
        return float(rng.integers(1, 400) * rng.choice([6 * 10**7, 10**8 + 1]))
    if column.kind == "duration":
        return float(rng.integers(-400, 400) * rng.choice([10**6, 5 * 10**9 + 1]) / 1e6)
    return float(rng.integers(-400, 400) * (1 if column.kind == "date" else rng.choice([10**6, 10**11 + 1])))


def random_tree(seed, *, classes=("no", "yes"), blend=0.0, splits=25, columns=COLUMNS, chain=False):
    """A tree with every kind of split, whether or not training would grow it. `blend` of its splits blend."""
    rng = np.random.default_rng(seed)
    nodes, listed, waiting = [], [], 1
    while waiting:
        waiting -= 1
        if splits and (not waiting or (not chain and rng.random() < 0.5)):
            splits -= 1
            feature = rng.integers(len(columns))
            split, threshold, children, codes = _random_split(rng, columns[feature])
            missing = BLEND if rng.random() < blend else rng.integers(children)
            nodes.append((split, feature, threshold, children, missing, len(codes)))
            listed += codes
            waiting += children
        else:
            nodes.append((Split.LEAF, -1, 0.0, 0, 0, 0))
    structure = [*map(np.array, zip(*nodes, strict=True)), *np.array(listed, int).reshape(-1, 2).T.copy()]
    return _with_figures(rng, Schema(columns), Target("the target", classes), structure)


def _random_split(rng, column):
    if not column.is_category:
        if rng.random() < 0.15:
            return Split.PRESENCE, 0.0, 2, []
        return Split.THRESHOLD, random_value(rng, column), 2, []
    count = len(column.categories)
    if rng.random() < 0.3:
        return Split.MULTIWAY, 0.0, count + rng.integers(2), []
    codes = np.sort(rng.permutation(count)[: rng.integers(2, count + 1)])
    return Split.SUBSET, 0.0, 2, list(zip(codes, rng.permutation(len(codes)) % 2, strict=True))


def _with_figures(rng, schema, target, structure):
    """Small counts, so that ties and empty branches are common."""
    n_children, width = structure[3], max(len(target.classes), 1)
    parent = np.repeat(np.arange(len(n_children)), n_children)
    counts = rng.integers(3, size=(len(n_children), width)) * (rng.random((len(n_children), 1)) < 0.85) * 1.0
    counts[n_children > 0] = 0
    counts[np.append(True, np.diff(parent, append=-1) != 0) & (n_children == 0), 0] += 1
    for node in range(len(n_children) - 1, 0, -1):
        counts[parent[node - 1]] += counts[node]
    weight = counts.sum(axis=1)
    has_costs = width > 1 and rng.random() < 0.4
    return Tree(
        schema,
        target,
        LOSSES["gini" if target.classes else "squared_error"],
        *structure,
        rows=weight,
        weight=weight,
        totals=counts if target.classes else rng.normal(size=counts.shape),
        impurity=rng.random(len(weight)),
        shrinkage=float(rng.choice([0, 0, 1.5])),
        costs=rng.integers(1, 4, (width, width)) * (1 - np.eye(width)) if has_costs else None,
    )


def _frame(columns, cells):
    return pl.DataFrame(
        [pl.Series(c.name, values, _DTYPES.get(c.kind)) for c, values in zip(columns, cells, strict=True)]
    )


def training_table(seed, rows=90):
    """A mixed table with gaps, and a number that depends on it."""
    rng = np.random.default_rng(seed)
    encoded = np.array([[random_value(rng, column) for _ in range(rows)] for column in COLUMNS])
    encoded[:3] = encoded[:3].clip(-1e100, 1e100)
    gaps = rng.random(encoded.shape) < rng.choice([0, 0.1, 0.3], (len(COLUMNS), 1))
    cells = [
        [None if gap else column.decode(value) for value, gap in zip(values, absent, strict=True)]
        for column, values, absent in zip(COLUMNS, encoded, gaps, strict=True)
    ]
    effects = np.where(
        gaps, rng.normal(size=(len(COLUMNS), 1)), encoded > np.median(encoded, axis=1)[:, None]
    )
    return _frame(COLUMNS, cells), rng.normal(size=len(COLUMNS)) @ effects + rng.normal(size=rows) / 5


def probe_rows(tree, seed=0, rows=150):
    """Rows with gaps, NaN, unseen categories, and values on and next to each threshold."""
    rng, cells = np.random.default_rng(seed), []
    gap_rate = rng.choice([0, 0.1, 0.6], rows)
    for feature, column in enumerate(tree.schema.columns):
        cuts = np.append(tree.threshold[(tree.feature == feature) & (tree.split == Split.THRESHOLD)], 0.0)
        if column.is_category:
            pool = [*column.categories, *_UNSEEN[type(column.categories[0])]]
        elif column.kind == "number":
            pool = [
                *np.concatenate([cuts, np.nextafter(cuts, -np.inf), np.nextafter(cuts, np.inf)]).tolist(),
                np.nan,
            ]
        elif column.kind == "duration":
            pool = [column.decode(cut + step) for cut in cuts for step in (-1e-6, 0, 1e-6)]
        else:
            pool = [column.decode(cut + step) for cut in np.floor(cuts) for step in (-1, 0, 1)]
        picks = rng.integers(len(pool), size=rows)
        cells.append(
            [None if rng.random() < rate else pool[pick] for pick, rate in zip(picks, gap_rate, strict=True)]
        )
    return _frame(tree.schema.columns, cells)


def expected(tree, table):
    """What `predict` and `predict_proba` give."""
    features = predict.features_for(tree, table)
    encoded = predict.predict_encoded(tree, features)
    if tree.is_regression:
        return encoded.tolist(), None
    return [tree.classes[label] for label in encoded], predict.predict_value(tree, features)


def assert_agrees(tree, table, predictions, probabilities=None):
    labels, chances = expected(tree, table)
    if tree.is_regression and tree.blends:
        np.testing.assert_allclose(predictions, labels, rtol=1e-12, atol=1e-13 * np.abs(tree.value).max())
    else:
        assert list(predictions) == labels
    if probabilities is not None:
        np.testing.assert_allclose(np.array(probabilities, float), chances, rtol=0, atol=1e-13)

"""A limit on leaves, and the fast path for trees that have no limits."""

import inspect
import re

import numpy as np
import polars as pl
import pytest

import treewise as tw
from treewise.engine import criteria, search, thresholds
from treewise.engine.layout import Rules


def table(seed, sizes=(12, 5, 3, 2), n_rows=300):
    random = np.random.default_rng(seed)
    codes = random.integers(0, sizes, (n_rows, len(sizes)))
    signal = sum(random.normal(size=size)[codes[:, at]] * size for at, size in enumerate(sizes))
    return codes, signal + random.normal(size=n_rows)


def best_first_by_brute_force(codes, y, max_leaves):
    """The rows of each leaf, where each step makes the best split of all that still fit."""

    def squares(rows):
        return y[rows].var() * len(rows) if len(rows) else 0

    leaves = [np.arange(len(y))]
    while options := [
        (squares(rows) - sum(map(squares, parts)), at, parts)
        for at, rows in enumerate(leaves)
        for column in codes.T
        if len(set(column[rows])) > 1 and len(leaves) + column.max() <= max_leaves
        for parts in [[rows[column[rows] == code] for code in range(column.max() + 1)]]
    ]:
        _, at, parts = max(options, key=lambda option: option[0])
        leaves[at : at + 1] = parts
    return sorted(rows.tolist() for rows in leaves if len(rows))


@pytest.mark.usefixtures("both_ways")
@pytest.mark.parametrize("max_leaves", [2, 4, 10, 13, 15, 19, 27])
@pytest.mark.parametrize("seed", range(2))
def test_the_best_split_that_fits_is_made(seed, max_leaves):
    codes, y = table(seed)
    model = tw.TreeRegressor("id3", max_leaf_nodes=max_leaves, categorical_features="all").fit(codes, y)
    leaf = model.apply(codes)
    found = sorted(np.flatnonzero(leaf == number).tolist() for number in set(leaf))
    assert found == best_first_by_brute_force(codes, y, max_leaves)


def test_c45_passes_over_a_column_with_too_many_branches():
    wide = np.arange(600) % 12
    X = pl.DataFrame({"wide": wide.astype(str), "hint": (wide < 6) ^ (np.arange(600) % 5 == 0)})
    assert tw.TreeClassifier("c45").fit(X, wide < 6).tree_.used_features == (0,)
    assert tw.TreeClassifier("c45", max_leaf_nodes=10).fit(X, wide < 6).tree_.used_features == (1,)
    assert tw.steps(X, wide < 6, algorithm="c45", max_leaf_nodes=10).to_dict()["nodes"][0]["split"] == "hint"


def test_every_rule_that_the_threshold_search_reads_rules_out_the_fast_path():
    read = set(re.findall(r"rules\.(\w+)", inspect.getsource(thresholds) + inspect.getsource(criteria)))
    assert read and read.isdisjoint(search.UNREAD_BY_THRESHOLDS)
    plain = Rules(n_classes=2, entropy=False)
    assert search.is_plain(plain._replace(max_depth=3.0, entropy=True))
    for name in set(Rules._fields) - {"entropy", *search.UNREAD_BY_THRESHOLDS}:
        assert not search.is_plain(plain._replace(**{name: 7})), name

"""Every way of sending rows down a tree ends where a plain walk does."""

import numpy as np
import pytest
from tables import mixed_table

import treewise as tw
from treewise import jit
from treewise.tree import predict
from treewise.tree.nodes import BLEND, Split


def walk(tree, values):
    node = 0
    while not tree.is_leaf(node):
        value, branch = values[tree.feature[node]], tree.missing_branch[node]
        if value == value and tree.split[node] == Split.SUBSET:
            listed = slice(tree.first_listed[node], tree.first_listed[node] + tree.n_listed[node])
            branch = dict(zip(tree.listed_code[listed], tree.listed_branch[listed], strict=True)).get(
                value, branch
            )
        elif value == value and tree.split[node] == Split.MULTIWAY:
            branch = int(value)
        elif value == value:
            branch = int(tree.split[node] == Split.THRESHOLD and value > tree.threshold[node])
        if branch == BLEND:
            break
        node = tree.first_child[node] + branch
    return node


@pytest.mark.parametrize("spare_exits", [0, 30, 2**17])
@pytest.mark.parametrize("only_numbers", [False, True])
@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45"])
def test_rows_stop_where_a_walk_does(algorithm, only_numbers, spare_exits, monkeypatch):
    monkeypatch.setattr(predict, "_SPARE_EXITS", spare_exits)
    monkeypatch.setattr(predict, "_EXITS_A_NODE", 0)
    X, y = mixed_table(4, 600, 3, gaps=0.1)
    if only_numbers:
        X = np.random.default_rng(0).choice([-1e300, -2.5, 0, 1, 70, 1e300, np.nan], (600, 4))
    tree = tw.TreeClassifier(algorithm, prune="none").fit(X[:150], y[:150]).tree_
    features = predict.encode(X, tree.schema, range(len(tree.schema.columns)))
    expected = [walk(tree, row) for row in features.stack(range(len(tree.schema.columns))).T]
    for mode in ("never", "always"):
        monkeypatch.setattr(jit, "_forced", mode)
        assert predict.stops(tree, features).tolist() == expected
        assert predict.stops(tree, features.take(slice(200, 203))).tolist() == expected[200:203]

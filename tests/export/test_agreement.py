"""Every export, when executed, agrees with `predict` on every row."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from export.engines import run_dict
from export.samples import CLASSES, assert_agrees, probe_rows, random_tree

from treewise.table.schema import Column


def check(run, tree, rows=150):
    table = probe_rows(tree, rows=rows)
    assert_agrees(tree, table, *run(tree, table))


@pytest.mark.parametrize("blend", [0, 0.7])
@pytest.mark.parametrize("seed", range(len(CLASSES)))
def test_trees_of_every_shape(run, seed, blend):
    check(run, random_tree(seed, classes=CLASSES[seed], blend=blend, splits=16))


@pytest.mark.parametrize("seed", range(len(CLASSES)))
def test_dict(seed):
    check(run_dict, random_tree(seed, classes=CLASSES[seed]))


@pytest.mark.parametrize("classes", [("only",), ("a", "b"), ()])
def test_a_lone_leaf(run, classes):
    check(run, random_tree(0, classes=classes, splits=0), rows=30)


@pytest.mark.parametrize("blend", [0, 1])
def test_a_very_deep_tree(run, blend):
    tree = random_tree(1, classes=(), blend=blend, splits=1100, columns=(Column("x"),), chain=True)
    tree = replace(
        tree, split=tree.split.clip(max=1), threshold=np.arange(tree.n_nodes) * (tree.split > 0) / 7
    )
    assert tree.max_depth == 1100
    check(run, tree, rows=30)


def test_shares_too_small_for_a_float(run):
    tree = random_tree(3, classes=(), blend=1, splits=8, columns=(Column("x"), Column("y")), chain=True)
    weight = np.where(tree.n_children > 0, 1e-80, 1.0)
    tree = replace(tree, weight=weight, totals=tree.totals * 1e-200, shrinkage=0.0)
    check(run, tree, rows=40)


def test_integers_compare_as_float64(run):
    tree = random_tree(0, classes=(), splits=1, columns=(Column("x"),))
    tree = replace(tree, split=np.array([1, 0, 0]), threshold=np.array([2.0**53, 0, 0]))
    table = pl.DataFrame({"x": [2**53 - 1, 2**53, 2**53 + 1, 2**53 + 2, None]})
    assert_agrees(tree, table, *run(tree, table))

"""The brief wording says exactly which rows pass, and marks only real fallbacks."""

import re
from dataclasses import replace
from math import inf, nan

import numpy as np
import polars as pl
import pytest
from drawn_trees import mixed_table
from hypothesis import given, settings
from hypothesis import strategies as st

import treewise as tw
from treewise.table.schema import Column
from treewise.tree import predict, wording
from treewise.tree.conditions import Among, Interval, branch_conditions

LETTERS = Column("x", "category", tuple("abcdefghij"))
ROOMS = Column("x", whole=True)


def passes(words, value):
    """Read a clause as a person would. None is a gap, and "new" a category that training never saw."""
    main, _, aside = words.removesuffix(" *").partition(" (or ")
    if value is None:
        return bool(aside) or words.endswith("*") or main.startswith("x is missing")
    listed = set(re.findall(r"\b[a-j]\b", main))
    if "!=" in main or "not one of" in main:
        return value not in listed
    if value == "new":
        return "unseen" in words or words.endswith("*")
    return (value in listed) != ("any known value but" in main)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from("tsu"), min_size=10, max_size=10),
    st.sampled_from([0.0, 1.0]),
    st.booleans(),
    st.booleans(),
)
def test_a_clause_on_categories_is_exact(sides, gap_share, gaps_seen, brief):
    """Each category takes this branch, takes its sibling, or is unknown at the node."""
    sides[:2] = "ts"
    codes = tuple(code for code, side in enumerate(sides) if side == "t")
    known = frozenset(code for code, side in enumerate(sides) if side != "u")
    condition = Among(0, LETTERS, codes, known, gap_share, gaps_seen)
    words = wording.clause(condition, brief=brief)
    for value, encoded in [*zip(LETTERS.categories, range(10), strict=True), (None, nan), ("new", nan)]:
        assert passes(words, value) == condition.share_of(encoded), (words, value)
    assert not brief or len(re.findall(r"\b[a-j]\b", words)) <= 5


def test_the_shorter_side_is_named():
    all_but_one = Among(0, LETTERS, tuple(range(1, 10)), frozenset(range(10)), 1.0)
    assert wording.clause(all_but_one, 3, brief=True) == "x != a (or missing)"
    assert wording.answer(all_but_one, 3, brief=True) == "not a (or missing)"
    assert wording.answer(replace(all_but_one, gap_share=0), brief=True) == "any known value but a"


@pytest.mark.parametrize(
    ("column", "low", "high", "words"),
    [
        (ROOMS, -inf, 3.5, "x is 3 or fewer"),
        (replace(ROOMS, bounds=(1, 3)), -inf, 1.5, "x is 1 or less"),
        (replace(ROOMS, bounds=(-9, 9)), -inf, 3.5, "x is 3 or less"),
        (ROOMS, -inf, 2760.5, "x is 2760 or less"),
        (ROOMS, 3.5, inf, "x is 4 or more"),
        (ROOMS, 3, inf, "x is 4 or more"),
        (ROOMS, -2.5, 7, "x is -2 to 7"),
        (ROOMS, 2.5, 3.5, "x is 3"),
        (ROOMS, -inf, 2e17, "x <= 2e+17"),
        (Column("x"), -inf, 3.5, "x <= 3.5"),
        (replace(ROOMS, fill=3.2), -inf, 3.6, "x <= 3.6"),
    ],
)
def test_whole_numbers(column, low, high, words):
    assert wording.clause(Interval(0, column, low, high, 0), brief=True) == words


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
def test_gaps_are_worded_in_full_only_where_training_saw_some(algorithm, tmp_path):
    X, y, _ = mixed_table(3)
    X = X.with_columns(pl.col("kind").fill_null("p"))
    tw.TreeClassifier(algorithm).fit(X, y).save(tmp_path / "model.json")
    model = tw.load(tmp_path / "model.json")
    tree, met = model.tree_, set()
    for row, leaf in enumerate(predict.apply(tree, predict.features_for(tree, X))):
        met |= {node for node in tree.path_to(leaf)[:-1] if X[row, int(tree.feature[node])] is None}
    assert set(np.flatnonzero(tree.gaps_seen)) == met
    for node in np.flatnonzero(tree.n_children):
        words = [wording.answer(condition, brief=True) for condition in branch_conditions(tree, node)]
        assert sum(text.endswith(" *") for text in words) == (node not in met)
    top = tree.collapse(tree.depth >= 2)
    assert top.gaps_seen.tolist() == [node in met and not top.is_leaf(node) for node in range(top.n_nodes)]
    assert wording.FALLBACK_NOTE in model.export("text") and wording.FALLBACK_NOTE in model.export("rules")
    assert not model.rules()["conditions"].str.contains(r"\*|or fewer").any()

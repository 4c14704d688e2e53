"""The forms that people read: text, rules and their wording."""

import csv
import io
from dataclasses import replace
from datetime import date
from math import inf

import numpy as np
import polars as pl
import pytest
from export.samples import AWKWARD, random_tree

from treewise.errors import TreewiseError
from treewise.export.rules import rules, rules_table
from treewise.learn import training as train
from treewise.learn.parameters import Settings
from treewise.present.formats import export
from treewise.table.schema import Column, Target
from treewise.tree import wording
from treewise.tree.conditions import Among, Interval

COLOUR = Column("colour", "category", ("blue", "green", "grey", "red"))
LENGTH = Column("length")


def fitted(x, y, task="classification", weights=None, **settings):
    settings = Settings(**{"algorithm": "id3", **settings})
    return train.fit(pl.DataFrame(x), pl.Series("y", y), settings, task, sample_weight=weights).tree


def test_the_play_tennis_tree(examples):
    table = pl.read_csv(examples / "play-tennis.csv")
    assert export(fitted(table.drop("Play"), table["Play"]), "text").splitlines() == [
        "y  (14 rows, 35.7% No)",
        "├─ Outlook = Overcast → Yes  (4 rows, 0.0% No, 0x average)",
        "├─ Outlook = Rain *  (5 rows, 40.0% No, 1.1x average)",
        "│  ├─ Wind = Strong → No  (2 rows, 100.0% No, 2.8x average)",
        "│  └─ Wind = Weak * → Yes  (3 rows, 0.0% No, 0x average)",
        "└─ Outlook = Sunny  (5 rows, 60.0% No, 1.7x average)",
        "   ├─ Humidity = High * → No  (3 rows, 100.0% No, 2.8x average)",
        "   └─ Humidity = Normal → Yes  (2 rows, 0.0% No, 0x average)",
        "",
        wording.FALLBACK_NOTE,
    ]


def test_weights_fills_and_folded_levels_are_told():
    tree = fitted({"x": [1, 2, 3, None]}, ["a", "b", "a", "a"], weights=[2, 1, 1, 1], missing=-1)
    text = export(tree, "text", max_depth=1)
    assert "y  (4 rows, weight 5, 20.0% b)" in text
    assert "50.0% b, 2.5x average; 2 leaves not shown" in text
    assert "Missing values count as: x = -1." in text
    with pytest.raises(TreewiseError, match="max_depth"):
        export(tree, "text", max_depth=-1)


def test_an_empty_branch_says_so():
    tree = fitted({"a": [*"ppqqq"], "b": [*"xyxyz"]}, [0, 1, 2, 2, 2])
    assert "b = z → 0  (no rows: predicts as its parent does)" in export(tree, "text")
    assert rules_table(tree)["confidence"].null_count() == 1


def test_a_deep_tree_stays_narrow():
    lines = export(random_tree(0, splits=2400, chain=True, columns=(LENGTH,)), "text").splitlines()
    assert sum("→" in line for line in lines) == 2401
    assert sum("continued at node" in line for line in lines) == sum(
        line.startswith("Node") for line in lines
    )
    assert max(map(len, lines)) < 200


def test_large_predictions_keep_the_digits_that_differ():
    text = export(fitted({"x": [1, 2]}, [1e9 + 0.25, 1e9 + 0.5], "regression", algorithm="cart"), "text")
    assert "→ 1000000000.25 " in text


def test_rules_merge_conditions_and_give_support_and_confidence():
    tree = fitted({"length": [38, 40, 42, 42, 42, 44]}, [*"abbbac"], max_depth=2)
    assert (
        "IF length is 40 to 43 * THEN y = b  [support 67%: 4 rows; confidence 75%]"
        in export(tree, "rules").splitlines()
    )
    assert sum(rule.support for rule in rules(tree)) == pytest.approx(1)


def test_the_csv_of_rules_holds_no_formula():
    text = export(fitted({"=cmd": [1, 2]}, ["@a", "+"]), "rules-csv")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["prediction"] for row in rows] == ["'@a", "+"]
    assert all(row["conditions"].startswith("'=cmd") for row in rows)


@pytest.mark.parametrize(
    ("condition", "beside_siblings", "alone"),
    [
        (Interval(0, LENGTH, -inf, inf, 0), "present", "length is present"),
        (Interval(0, LENGTH, inf, inf, 1), "missing", "length is missing"),
        (Interval(0, LENGTH, 1, inf, 0.999), "> 1 (>99% if missing)", "length > 1 (>99% if missing)"),
        (Interval(0, Column("on", "date"), -inf, 1, 0), f"<= {date(1970, 1, 2)}", "on <= 1970-01-02"),
        (Among(0, COLOUR, (0, 3), frozenset({0, 1, 3}), 0), "blue, red", "colour is one of {blue, red}"),
        (
            Among(0, COLOUR, (1,), frozenset({0, 1, 3}), 1),
            "green (or anything else)",
            "colour is not one of {blue, red} (or missing)",
        ),
    ],
)
def test_wording(condition, beside_siblings, alone):
    assert (wording.answer(condition), wording.clause(condition)) == (beside_siblings, alone)


@pytest.mark.parametrize(
    "text", ["R&D", "<b>x</b>", "</script>", "C:\\New", "[red]", "$x$", "O'Brien", '5" nail']
)
def test_plain_text_appears_as_written(text):
    assert wording.name_text(text) == wording.value_text(Column("", "category", (text,)), 0) == text


def test_unclear_values_are_quoted():
    column = Column("", "category", ("", " a", "a, b", "missing", "two\nlines", "\x1b[31m", "a\\n, b"))
    assert [wording.value_text(column, code) for code in range(7)] == [
        *('""', '" a"', '"a, b"', '"missing"', r'"two\nlines"', r'"\u001b[31m"', r'"a\\n, b"')
    ]


@pytest.mark.parametrize("format", ["text", "rules", "mermaid"])
def test_line_breaks_in_names_add_no_lines(format):
    tree = random_tree(4, classes=tuple(sorted(AWKWARD)))
    tree = replace(tree, target=Target("a\nb", tree.classes), costs=None, shrinkage=0.0)
    expected = {"text": tree.n_nodes, "rules": np.sum(tree.n_children == 0), "mermaid": tree.n_nodes + 1}
    assert len(export(tree, format).splitlines()) == expected[format]

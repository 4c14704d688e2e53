"""One if/then rule for each leaf, as text and as a table."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from treewise.export.outline import paths
from treewise.export.text import confidence, tree_notes
from treewise.table.schema import Value, show_value
from treewise.tree import wording
from treewise.tree.conditions import Condition
from treewise.tree.model import tree_of
from treewise.tree.nodes import Tree
from treewise.words import percent

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Rule:
    leaf: int
    conditions: tuple[Condition, ...]  # all must hold; those on one column are merged
    prediction: Value
    rows: float  # training rows
    weight: float
    support: float  # its part of all the training weight
    confidence: float | None  # the part of its weight that it predicts right; None with no rows or classes

    def premise(self, max_listed: int | None = None, *, brief: bool = False) -> str:
        """The conditions in words."""
        return (
            " AND ".join(wording.clause(condition, max_listed, brief=brief) for condition in self.conditions)
            or "always"
        )


def rules(model: Any) -> Iterator[Rule]:
    """A rule for each leaf, in reading order."""
    tree = tree_of(model)
    for leaf, conditions in paths(tree):
        if not tree.is_leaf(leaf):
            continue
        weight = float(tree.true_weight[leaf])
        yield Rule(
            leaf,
            tuple(conditions),
            tree.prediction(leaf),
            float(tree.rows[leaf]),
            weight,
            support=weight / float(tree.true_weight[0]),
            confidence=confidence(tree, leaf) if weight and tree.classes else None,
        )


def to_rules(tree: Tree) -> str:
    """The rules as text, one a line."""
    target, lines = wording.name_text(tree.target.name), []
    for rule in rules(tree):
        figures = f"support {percent(rule.support, 0)}: {wording.rows_text(tree, rule.leaf)}"
        if rule.confidence is not None:
            figures += f"; confidence {percent(rule.confidence, 0)}"
        if rates := wording.rate_texts(tree, rule.leaf):
            figures += f"; {', '.join(rates)}"
        outcome = f"{target} = {wording.prediction_text(tree, rule.leaf)}"
        lines.append(f"IF {rule.premise(brief=True)} THEN {outcome}  [{figures}]")
    if notes := tree_notes(tree):
        lines += "", *notes
    return "\n".join(lines) + "\n"


def rules_table(model: Any) -> "pl.DataFrame":
    """A row for each rule, with nothing rounded. `leaf` is the number that `apply` gives a row."""
    import polars as pl

    tree = tree_of(model)
    found = list(rules(tree))
    leaves = np.array([rule.leaf for rule in found])
    rows = tree.rows[leaves]
    columns: dict[str, Any] = {
        "leaf": leaves,
        "conditions": [rule.premise() for rule in found],
        "prediction": pl.Series([rule.prediction for rule in found], strict=False),
        "rows": rows.astype(np.int64) if (rows == rows.round()).all() else rows,
    }
    if tree.is_weighted:
        columns["weight"] = tree.true_weight[leaves]
    columns["support"] = [rule.support for rule in found]
    if tree.classes:
        columns["confidence"] = pl.Series([rule.confidence for rule in found], dtype=pl.Float64)
        columns |= dict(zip(probability_names(tree), tree.value[leaves].T, strict=True))
    if tree.blends:
        columns["gap_shares"] = [json.dumps([test.gap_share for test in rule.conditions]) for rule in found]
    return pl.DataFrame(columns)


def to_rules_csv(tree: Tree) -> str:
    from treewise.files.write import table_csv

    return table_csv(rules_table(tree))


def probability_names(tree: Tree) -> list[str]:
    return [f"probability_{show_value(label)}" for label in tree.classes]

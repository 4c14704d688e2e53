"""Each column's best split of some rows, for a person to choose from or to set beside the tree's own."""

from dataclasses import replace
from math import inf
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from treewise.arrays import Floats
from treewise.engine.working import Growth
from treewise.tree import wording
from treewise.tree.conditions import branch_conditions
from treewise.tree.nodes import Split, Tree

_LISTED = 12
_COLUMNS: dict[str, Any] = {
    "column": pl.String,
    "split": pl.String,
    "threshold": pl.Float64,
    "gain": pl.Float64,
    "share": pl.Float64,
    "rows": pl.List(pl.Float64),
}


class BestSplit(NamedTuple):
    feature: int
    gain: float  # the fall in impurity
    stump: Tree  # the rows, split on this column alone

    @property
    def share(self) -> float:
        """The part of the impurity that the split removes."""
        return self.gain / (float(self.stump.impurity[0]) or 1)

    def in_words(self, max_listed: int) -> str:
        """What its first branch asks."""
        conditions = branch_conditions(self.stump, 0)
        if self.stump.split[0] == Split.MULTIWAY:
            return "a branch for each value"
        return str(wording.answer(replace(conditions[0], gap_share=0.0), max_listed, brief=True))


def best_splits(growth: Growth, most: int) -> tuple[list[BestSplit], Floats]:
    """The `most` best columns' splits, best first; and every column's `share`, NaN if it has no split.

    The limits on a leaf's size hold, and those on a tree's size do not.
    """
    rules = growth.rules._replace(gain_ratio=False, min_split=2, max_depth=inf, max_leaves=0)
    growth = replace(growth, rules=rules, sample=replace(growth.sample, first=()))
    if (search := growth.searches([0], 0, most).get(0)) is None or not search.stumps:
        return [], np.full(len(growth.source.schema.columns), np.nan)
    found = [BestSplit(at, float(search.gain[at]), stump) for at, stump in search.stumps.items()]
    found.sort(key=lambda split: (-round(split.share, 10), split.feature))
    return found, search.gain / (found[0].stump.impurity[0] or 1)


def as_table(splits: list[BestSplit]) -> pl.DataFrame:
    def row(split: BestSplit) -> tuple[object, ...]:
        stump, column = split.stump, split.stump.schema.columns[split.feature]
        threshold = (
            stump.threshold[0] if stump.split[0] == Split.THRESHOLD and column.kind == "number" else None
        )
        return (
            column.name,
            split.in_words(_LISTED),
            threshold,
            split.gain,
            split.share,
            stump.rows[1:].tolist(),
        )

    return pl.DataFrame(list(map(row, splits)), _COLUMNS, orient="row")

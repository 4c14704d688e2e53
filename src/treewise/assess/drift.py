"""Name the tested columns that have gone wrong since training.

A change is told only if it is large, touches several rows, and is beyond chance: the share of new rows
and the share of training rows must have intervals, three standard errors wide, that do not meet.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from treewise.arrays import Floats
from treewise.assess.units import wilson
from treewise.table.encode import Features
from treewise.table.schema import Column
from treewise.tree.nodes import BLEND, Split, Tree
from treewise.tree.remote import each_part
from treewise.words import percent

_STANDARD_ERRORS = 3.0
_FEWEST_ROWS = 5
# To show that something is absent takes more rows.
_FEWEST_FOR_ABSENCE = 20
# How far each share must rise.
_MORE_GAPS, _MORE_UNSEEN, _MORE_OUTSIDE, _BRANCH_SHARE = 0.1, 0.25, 0.2, 0.05


class ColumnCounts(NamedTuple):
    """What some rows hold, with an entry for each tested column."""

    n_rows: int
    blank: Floats  # gaps and unseen categories, which are encoded alike
    unseen: Floats
    outside: Floats  # values beyond the training range
    least: Floats
    greatest: Floats

    @staticmethod
    def of(tree: Tree, features: Features) -> "ColumnCounts":
        return ColumnCounts.joined(each_part(features, _count, (), tree)).with_unseen(tree, features)

    def with_unseen(self, tree: Tree, features: Features) -> "ColumnCounts":
        unseen = [features.unseen.get(tree.schema.names[feature], 0) for feature in tree.used_features]
        return self._replace(unseen=np.array(unseen, float))

    @staticmethod
    def joined(parts: Sequence["ColumnCounts"]) -> "ColumnCounts":
        n_rows, blank, unseen, outside, least, greatest = map(np.array, zip(*parts, strict=True))
        sums = (counts.sum(axis=0) for counts in (blank, unseen, outside))
        return ColumnCounts(int(n_rows.sum()), *sums, least.min(axis=0), greatest.max(axis=0))  # type: ignore[call-arg]


def _count(features: Features, tree: Tree) -> ColumnCounts:
    found = np.zeros((5, len(tree.used_features)))
    for slot, feature in enumerate(tree.used_features):
        values, bounds = features.column(feature), tree.schema.columns[feature].bounds
        known = values[~np.isnan(values)].astype(float, copy=False)
        outside = np.count_nonzero((known < bounds[0]) | (known > bounds[1])) if bounds else 0
        found[:, slot] = (
            len(values) - len(known),
            0,
            outside,
            known.min(initial=np.inf),
            known.max(initial=-np.inf),
        )
    return ColumnCounts(features.n_rows, *found)


def drift_notes(tree: Tree, counts: ColumnCounts) -> dict[str, str]:
    """A note for each column that has changed, by its name."""
    notes = {}
    for feature, *own in zip(tree.used_features, *counts[1:], strict=True):
        name = tree.schema.names[feature]
        if changes := list(_changes(tree, feature, counts.n_rows, *own)):
            notes[name] = f"{name!r} has changed since training: {'; '.join(changes)}. Check that column."
    return notes


def _changes(
    tree: Tree,
    feature: int,
    n_rows: int,
    blank: float,
    unseen: float,
    outside: float,
    least: float,
    greatest: float,
) -> Iterator[str]:
    column, gaps, trained = tree.schema.columns[feature], blank - unseen, float(tree.rows[0])
    filled, trained_filled = n_rows - gaps, max(trained * (1 - (column.gap_share or 0)), 1)
    if (usual := column.gap_share) is None:  # not recorded
        if not filled and n_rows >= _FEWEST_FOR_ABSENCE:
            yield "it is empty in every row"
    elif _has_risen(gaps, n_rows, usual, trained, min(_MORE_GAPS, (1 - usual) / 2)):
        yield f"it is empty in {percent(gaps / n_rows, 0)} of the rows, against {percent(usual, 0)} then"
    if column.is_category:
        # New rows bring new categories about as often as training had one just once, which is at most this.
        usual = min(len(column.categories) / trained_filled, 1)
        if _has_risen(unseen, filled, usual, trained_filled, min(_MORE_UNSEEN, (1 - usual) / 2)):
            yield f"{percent(unseen / filled, 0)} of its values are ones that training never saw"
    elif column.bounds and _has_risen(
        outside, filled, 2 / (trained_filled + 1), trained_filled, _MORE_OUTSIDE
    ):
        yield (
            f"{percent(outside / filled, 0)} of its values lie outside the training range, "
            f"{_span(column, *column.bounds)} (they run from {_span(column, least, greatest)})"
        )
    elif filled >= _FEWEST_FOR_ABSENCE:
        # A change of unit may leave every value inside a range that starts at zero.
        share, side = _largest_branch_out_of_reach(tree, feature, least, greatest)
        if _has_risen(share * trained, trained, 0, filled, _BRANCH_SHARE):
            yield (
                f"its values run only from {_span(column, least, greatest)}, "
                f"though {percent(share, 0)} or more of the training rows were {side}"
            )


def _has_risen(count: float, n: float, usual: float, n_usual: float, by: float) -> bool:
    if count < _FEWEST_ROWS or count / n < usual + by:
        return False
    return bool(wilson(count / n, n, _STANDARD_ERRORS)[0] > wilson(usual, n_usual, _STANDARD_ERRORS)[1])


def _largest_branch_out_of_reach(
    tree: Tree, feature: int, least: float, greatest: float
) -> tuple[float, str]:
    """The share of training rows whose value took them down a branch that no value in this range can take."""
    column = tree.schema.columns[feature]
    on_column = (tree.feature == feature) & (tree.split == Split.THRESHOLD)
    nodes = np.flatnonzero(on_column & ((tree.threshold >= greatest) | (tree.threshold < least)))
    if not len(nodes):
        return 0.0, ""
    branch = (tree.threshold[nodes] >= greatest).astype(int)
    takes_gaps = (tree.missing_branch[nodes] == branch) | (tree.missing_branch[nodes] == BLEND)
    gap_share = 1 if column.gap_share is None else column.gap_share
    shares = tree.rows[tree.first_child[nodes] + branch] / tree.rows[0] - gap_share * takes_gaps
    best = int(shares.argmax())
    side = f"{'above' if branch[best] else 'at most'} {column.show(tree.threshold[nodes[best]])}"
    return max(float(shares[best]), 0.0), side


def _span(column: Column, least: float, greatest: float) -> str:
    def show(value: float) -> str:
        if not np.isfinite(value):
            return str(value)
        return column.show(float(f"{value:.7g}") if column.kind == "number" and value % 1 else float(value))

    return f"{show(least)} to {show(greatest)}"

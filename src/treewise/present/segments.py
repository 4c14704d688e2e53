"""Segments as a table to keep, and as a person reads them."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from treewise.assess.drift import drift_notes
from treewise.assess.outcomes import (
    REWEIGHTED,
    align_target,
    class_of_interest,
    is_reweighted,
    no_known_class,
)
from treewise.assess.segments import FEWEST_ROWS, Placed, Segments
from treewise.errors import TreewiseError
from treewise.export.rules import Rule, rules
from treewise.keywords import option
from treewise.present.diagram.labels import MAX_LISTED, Labels
from treewise.present.diagram.palette import ACCENT, CONTRAST
from treewise.present.document import Bar, Block, Cell, Span, Table, aside, heading, remark
from treewise.table.labels import encode_groups, encode_weights
from treewise.tree import wording
from treewise.tree.model import Model, model_of
from treewise.tree.predict import features_for
from treewise.words import amount, percent, plural, times

_MOST_SHOWN = 30


def segments(
    model: Any, X: Any, y: Any = None, *, sample_weight: Any = None, groups: Any = None, positive: Any = None
) -> pl.DataFrame:
    """A row for each leaf: its rule, the rows of `X` that it gets and, given `y`, how they turned out.

    `predicted` and `observed` are the rate of the `positive` class, or the target's mean. Columns that have
    changed since training are named in warnings. docs/rates.md explains each column.
    """
    model = model_of(model)
    features = features_for(model.tree, X)
    if not (n_rows := features.n_rows):
        raise TreewiseError("There are no rows to divide into segments.")
    actual = None
    if y is not None:
        target, actual = align_target(model.tree.target, y, n_rows)
        if (known := len(model.tree.classes)) and actual.min() >= known:
            raise no_known_class(model.tree.target, target.classes[known:])
    weights, units = (
        encode_weights(sample_weight, n_rows),
        None if groups is None else encode_groups(groups, n_rows),
    )
    found = SegmentTable.of(model, Placed.of(model.tree, features), actual, weights, units, positive)
    for note in found.notes:
        warnings.warn(note, stacklevel=3)
    return found.frame()


@dataclass(frozen=True, eq=False)
class SegmentTable:
    figures: Segments
    notes: list[str]

    @staticmethod
    def of(
        model: Model, placed: Placed, actual: Any, weights: Any, units: Any, positive: Any = None
    ) -> "SegmentTable":
        tree = model.tree.with_positive(class_of_interest(model.tree, positive, actual))
        figures = Segments(tree, placed, None if actual is None else actual.astype(float), weights, units)
        notes = list(drift_notes(tree, placed.column_counts).values())
        if is_reweighted(model):
            notes.append(REWEIGHTED)
        elif actual is not None and not figures.can_compare:
            remedy = f"Give {option('sample_weight')} in both or in neither."
            notes.append(
                f"No leaf is marked as moved, because these rows are not weighted as in training. {remedy}"
            )
        return SegmentTable(figures, notes)

    @cached_property
    def moved(self) -> Any:
        """None where the rows cannot be compared with training's."""
        return self.figures.moved if self.figures.can_compare and REWEIGHTED not in self.notes else None

    @cached_property
    def _rules(self) -> list[Rule]:
        """The highest rate or value first; with several classes, class by class."""
        figures, predicted = self.figures, self.figures.predicted
        return sorted(
            rules(figures.tree), key=lambda rule: (figures.column[rule.leaf], -predicted[rule.leaf])
        )

    def frame(self) -> pl.DataFrame:
        """Nothing is rounded, and a figure that is undefined is null."""
        figures, tree = self.figures, self.figures.tree
        leaves = np.array([rule.leaf for rule in self._rules])
        columns: dict[str, Any] = {"leaf": leaves, "conditions": [rule.premise() for rule in self._rules]}
        if tree.classes:
            columns["prediction"] = pl.Series([rule.prediction for rule in self._rules], strict=False)
        by_node: dict[str, Any] = {
            "rows": figures.rows.astype(np.int64),
            "share": figures.share,
            "predicted": figures.predicted,
        }
        if figures.actual is not None:
            low, high = figures.interval
            by_node |= {"observed": figures.observed.mean, "low": low, "high": high, "lift": figures.lift}
            by_node["moved"] = np.zeros(tree.n_nodes, bool) if self.moved is None else self.moved
        by_node |= {
            "training_rows": tree.rows.astype(np.int64) if (tree.rows % 1 == 0).all() else tree.rows,
            "training_share": figures.training_share,
            "training_observed": figures.trained,
            "training_lift": figures.training_lift,
            "psi": figures.stability,
        }
        frame = pl.DataFrame(columns | {name: values[leaves] for name, values in by_node.items()}).fill_nan(
            None
        )
        if "moved" in by_node and self.moved is None:
            return frame.with_columns(moved=pl.lit(None, pl.Boolean))
        return frame

    def to_dict(self) -> dict[str, Any]:
        target, positive = self.figures.tree.target, self.figures.tree.target.positive
        return {
            "rows": len(self.figures.placed.leaf),
            "positive": None if positive is None else target.classes[positive],
            "psi": float(self.figures.stability.sum()),
            "stability": self.figures.shift,
            "segments": self.frame().to_dicts(),
        }

    @cached_property
    def shown(self) -> list[Rule]:
        """Of many leaves, those that have moved and those with the most rows, new or in training."""
        size = np.maximum(self.figures.share, self.figures.training_share) + (
            0 if self.moved is None else self.moved
        )
        kept = {rule.leaf for rule in sorted(self._rules, key=lambda rule: -size[rule.leaf])[:_MOST_SHOWN]}
        return [rule for rule in self._rules if rule.leaf in kept]

    def table(self, labels: Labels, for_page: bool = False, beside_training: bool = True) -> Table:
        """A page has room for the rule beside its figures, and for a bar."""
        figures, tree = self.figures, self.figures.tree
        show = percent if tree.classes else lambda value: labels.number(value) if value == value else "-"
        leaves = np.array([rule.leaf for rule in self.shown])
        columns: list[tuple[str, str, list[Cell]]] = []

        def add(name: str, values: Any, text: Any, style: str = "", align: str = ">") -> None:
            columns.append((name, align, [Span(text(value), style) for value in values[leaves]]))

        if for_page:
            columns.append(("If", "<", [rule.premise(MAX_LISTED, brief=True) for rule in self.shown]))
        add("Leaf", np.arange(tree.n_nodes), str)
        if tree.classes and tree.target.positive is None:
            add("Class", np.arange(tree.n_nodes), labels.prediction, align="<")
        add("Rows", figures.rows, amount)
        add("Share", figures.share, percent)
        if beside_training:
            add("Training share", figures.training_share, percent, "dim")
        if figures.actual is None:
            add("Predicted", figures.predicted, show)
            add("Lift", figures.training_lift, times)
        else:
            ends = np.column_stack(figures.interval)
            add("Rate" if tree.classes or tree.target.exposure else "Mean", figures.observed.mean, show)
            if for_page and tree.classes:
                columns.append(("", "<", self._bars(leaves)))
            add(
                "95% interval",
                ends,
                lambda end: "-" if np.isnan(end[0]) else f"{show(end[0])} to {show(end[1])}",
                "dim",
            )
            if beside_training:
                kind = "rate" if tree.classes or tree.target.exposure else tree.loss.value_name
                add(f"Training {kind}", figures.trained, show, "dim")
            add("Lift", figures.lift, times)
        if self.moved is not None and self.moved.any():
            add("", self.moved, lambda has_moved: "moved" * bool(has_moved), "bold red", "<")
        names, aligns, cells = zip(*columns, strict=True)
        return Table(names, list(zip(*cells, strict=True)), "".join(aligns))

    def _bars(self, leaves: Any) -> list[Cell]:
        (low, high), rate = self.figures.interval, self.figures.observed.mean
        scale = 1.25 * np.nanmax(rate[leaves], initial=0) or 1
        scale = min(scale, 1)
        return [
            Bar(
                [(CONTRAST if self.moved is not None and self.moved[leaf] else ACCENT, rate[leaf] / scale)],
                (low[leaf] / scale, min(high[leaf] / scale, 1)),
            )
            if rate[leaf] == rate[leaf]
            else ""
            for leaf in leaves
        ]

    def subject(self, labels: Labels, beside_training: bool = True) -> str:
        """What the outcomes are."""
        figures, tree = self.figures, self.figures.tree
        if tree.is_regression:
            unit = f" for one unit of {tree.target.exposure}" if tree.target.exposure else ""
            told = f"Figures are of {tree.target.name}{unit}"
        elif tree.target.positive is None:
            return "Each rate is that of the leaf's own class."
        else:
            told = f"Rates are of {labels.classes[tree.target.positive]}"
        show, column = percent if tree.classes else labels.number, figures.column[0]
        has_new = figures.actual is not None and beside_training
        new = f"{show(figures.overall[column])} over these rows, and " if has_new else ""
        return f"{told}: {new}{show(tree.own_value[0, column])} in training."

    def conclusions(self, beside_training: bool = True) -> Iterator[str]:
        if hidden := len(self._rules) - len(self.shown):
            yield f"{plural(hidden, 'smaller leaf is', 'smaller leaves are')} not shown."
        if not beside_training:
            return
        yield f"Population stability index {self.figures.stability.sum():.3f}: {self.figures.shift}."
        if self.moved is not None and (count := int(self.moved.sum())):
            leaves = plural(count, "leaf has", "leaves have")
            yield f"{leaves} moved since training, by more than chance explains."
        elif self.moved is not None and self.figures.observed.rows.max() >= FEWEST_ROWS:
            yield "No leaf differs from training by more than chance explains."

    def blocks(self, rows: str) -> Iterator[Block]:
        """`rows` says which rows these are."""
        labels = Labels(self.figures.tree)
        yield [heading("Segments"), Span(f" of {rows}")]
        yield from (remark(self.subject(labels)), "")
        yield self.table(labels)
        yield from ("", *self.conclusions(), "")
        yield heading("Rules")
        premises = [rule.premise(MAX_LISTED, brief=True) for rule in self.shown]
        width = max(len(str(rule.leaf)) for rule in self.shown)
        for rule, premise in zip(self.shown, premises, strict=True):
            yield [aside(f"  {rule.leaf:>{width}}  "), Span(premise)]
        if any(f" {wording.FALLBACK_MARK}" in premise for premise in premises):
            yield aside(wording.FALLBACK_NOTE)

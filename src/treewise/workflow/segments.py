"""Divide the rows of a file into a saved tree's segments, a batch at a time. True values may be absent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from treewise.arrays import Floats
from treewise.assess.outcomes import align_target, class_of_interest, no_known_class
from treewise.assess.segments import Placed
from treewise.errors import match_name
from treewise.files import Reading, ReadOptions
from treewise.files.intent import Intent
from treewise.present.segments import SegmentTable
from treewise.table.labels import as_rates, encode_groups, encode_weights
from treewise.table.schema import Value
from treewise.tree.model import Model
from treewise.tree.nodes import Tree
from treewise.tree.predict import features_for
from treewise.words import plural
from treewise.workflow import roles
from treewise.workflow.tables import Expected, Reader, name_of

_BATCH_ROWS = 2**18


class _PlacedBatch(NamedTuple):
    placed: Placed
    actual: Floats  # NaN where unknown
    new_labels: tuple[Value, ...]
    weights: pl.Series | None
    groups: pl.Series | None
    exposure: pl.Series | None


@dataclass(frozen=True, eq=False)
class _Placer:
    tree: Tree
    expected: Expected
    needs_target: bool
    source: str

    def __call__(self, reading: Reading, is_first: bool) -> _PlacedBatch:
        tree, expected, frame = self.tree, self.expected, reading.frame
        actual, new_labels = np.full(frame.height, np.nan), tuple[Value, ...]()
        if self.needs_target or match_name(expected.target.name, frame.columns):
            labels = frame[replace(expected, weight=None).labels(frame.columns, self.source)[0]]
            if len(known := labels.drop_nulls()):
                target, actual[labels.is_not_null().to_numpy()] = align_target(tree.target, known, len(known))
                new_labels = target.classes[len(tree.classes) :]
        weight = expected.weight and roles.find_column(
            expected.weight, frame.columns, f"to take weights from in {self.source}"
        )
        is_wanted = any(
            match_name(name or "", frame.columns) for name in (tree.target.exposure, expected.target.name)
        )
        exposure = expected.exposure_among(frame.columns, self.source) if is_wanted else None
        weights, groups, exposures = (
            frame[name] if name else None for name in (weight, expected.group_among(frame.columns), exposure)
        )
        return _PlacedBatch(
            Placed.of(tree, features_for(tree, frame)), actual, new_labels, weights, groups, exposures
        )


def segment_table(
    model: Model,
    source: str,
    files: ReadOptions,
    reader: Reader,
    target: str | None = None,
    weight: str | None = None,
    positive: Any = None,
) -> SegmentTable:
    """`target` names the true values, if not as in training. A row without one still counts in the shares."""
    tree, expected = model.tree, Expected.by(model)
    class_of_interest(tree, positive)  # a wrong name need not wait for the file
    truth = replace(expected.target, name=target or expected.target.name)
    expected = replace(expected, target=truth, weight=weight)
    intent = Intent(
        files, schema=expected.with_weights, model_target=truth, style=expected.style, batch_rows=_BATCH_ROWS
    )
    batches: list[_PlacedBatch] = []

    def keep(found: Iterator[_PlacedBatch]) -> None:
        batches[:] = found

    notes = reader.each_batch(source, intent, _Placer(tree, expected, bool(target), name_of(source)), keep)
    placed, actuals, new_labels, weight_parts, group_parts, exposures = zip(*batches, strict=True)
    actual, weights, units = np.concatenate(actuals), None, None
    unknown, n_rows = int(np.isnan(actual).sum()), len(actual)
    if unknown == n_rows:
        notes.append(f"There are no true values of {truth.name!r}, so nothing is observed.")
    elif tree.classes and np.nanmin(actual) >= len(tree.classes):
        raise no_known_class(truth, list(dict.fromkeys(label for part in new_labels for label in part)))
    elif unknown:
        notes.append(f"{truth.name!r} is empty in {plural(unknown, 'row')}, which count only in the shares.")
    if weight:
        column = _joined(weight_parts)
        roles.check_weights(column, pl.Series(np.zeros(n_rows)))
        weights = encode_weights(column, n_rows)
    if exposures[0] is not None:
        rates, weights = as_rates(np.nan_to_num(actual), weights, _joined(exposures))
        actual = np.where(np.isnan(actual), np.nan, rates)
    if group_parts[0] is not None:
        units = encode_groups(_joined(group_parts), n_rows)
    found = SegmentTable.of(
        model, Placed.joined(placed), None if unknown == n_rows else actual, weights, units, positive
    )
    return replace(found, notes=notes + found.notes)


def _joined(parts: Sequence[pl.Series]) -> pl.Series:
    """One batch may hold whole numbers where another has fractions."""
    return pl.concat([part.to_frame() for part in parts], how="vertical_relaxed").to_series()

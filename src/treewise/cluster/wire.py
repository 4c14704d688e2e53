"""Compact forms of what travels between the client and the workers."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from treewise.arrays import Array, Floats, Ints
from treewise.engine.criteria import ROUNDING
from treewise.engine.layout import COST, FINDING_FIELDS, MERIT, WEIGHT, Level, Rules

# A row-to-branch array as one bit a row for each mask: a row's branch is the OR of its masks.
# Two-way splits need a single plane.
Planes = dict[int, Array]


def pack_branches(branch: Array) -> Planes:
    planes, shared, largest = {}, np.iinfo(branch.dtype).max, int(branch.max())
    if largest == shared:
        is_shared = branch == shared
        planes[shared], branch = np.packbits(is_shared), branch * ~is_shared
        largest = int(branch.max())
    return planes | {1 << bit: np.packbits(branch & (1 << bit)) for bit in range(largest.bit_length())}


def merge_branches(parts: Iterable[Planes]) -> Planes:
    merged: Planes = {}
    for planes in parts:
        merged |= {mask: bits | merged.get(mask, 0) for mask, bits in planes.items()}
    return merged


def unpack_branches(planes: Planes, zeros: Array) -> Array:
    for mask, bits in planes.items():
        zeros |= np.unpackbits(bits, count=len(zeros)) * zeros.dtype.type(mask)
    return zeros


@dataclass(frozen=True, eq=False)
class BestFindings:
    """The findings of one shard that may be the best at their nodes. The others are not sent."""

    feature: Ints
    node: Ints
    fields: Floats

    @staticmethod
    def of(findings: Floats, owned: range, rules: Rules, level: Level) -> "BestFindings":
        merit = findings[MERIT, owned.start : owned.stop]
        may_be_best = merit > -np.inf
        if not rules.every_column:
            # The winner is the first column within rounding of the best, so it is that close to the best
            # here too, and beats every column before it. `slack` is at least `criteria.tolerance`.
            slack = ROUNDING * level.nodes[level.open[:, None], [WEIGHT, COST]].max(axis=1)
            best_so_far = np.maximum.accumulate(merit)
            may_be_best &= merit >= best_so_far[-1] - slack
            may_be_best[1:] &= merit[1:] > best_so_far[:-1]
        position, node = np.nonzero(may_be_best)
        feature = position + owned.start
        return BestFindings(feature.astype(np.int32), node.astype(np.int32), findings[:, feature, node])


def all_findings(parts: Iterable[BestFindings], n_columns: int, n_open: int) -> Floats:
    findings = np.zeros((FINDING_FIELDS, n_columns, n_open))
    findings[MERIT] = -np.inf
    for part in parts:
        findings[:, part.feature, part.node] = part.fields
    return findings


class PackedRows:
    """Row positions, or None for all rows. Those that ascend densely, as a fold's do, take a bit a row."""

    def __init__(self, rows: Ints | None) -> None:
        self._first: int | None = None
        self._data: Array | None = rows
        if rows is not None and 0 < len(rows) > (rows[-1] - rows[0]) / 64 and (rows[1:] > rows[:-1]).all():
            chosen = np.zeros(rows[-1] + 1 - rows[0], bool)
            chosen[rows - rows[0]] = True
            self._first, self._data = int(rows[0]), np.packbits(chosen)

    def unpack(self) -> Ints | None:
        if self._first is None or self._data is None:
            return self._data
        return np.flatnonzero(np.unpackbits(self._data).view(bool)) + self._first


def narrow(values: Array) -> Array:
    """Positions of classes in the smallest type that holds them. Other numbers stay as they are."""
    return values.astype(np.min_scalar_type(values.max(initial=0))) if values.dtype.kind == "i" else values

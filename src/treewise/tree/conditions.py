"""The one typed view of what a branch asks. Text, pictures, rules and code are all made from it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import floor, inf, isnan

from treewise.table.schema import Column
from treewise.tree.nodes import BLEND, Split, Tree


@dataclass(frozen=True)
class Interval:
    """`low < x <= high` on a number, date or time, in encoded units. An infinite end is no bound.

    With `low >= high` no value passes, which leaves "is missing".
    """

    feature: int
    column: Column
    low: float
    high: float
    gap_share: float  # how much of a row with a gap passes: 0, 1, or a fraction where gaps blend
    gaps_seen: bool = True  # False if training had no gap here, so that `gap_share` is only a fallback

    @property
    def takes_values(self) -> bool:
        return self.low < self.high

    def share_of(self, encoded: float) -> float:
        if isnan(encoded):
            return self.gap_share
        return float((self.low == -inf or self.low < encoded) and encoded <= self.high)


@dataclass(frozen=True)
class Among:
    """The category is one of `codes`. Anything outside `known` counts as a gap."""

    feature: int
    column: Column
    codes: tuple[int, ...]
    known: frozenset[int]  # the categories that this branch or a sibling names
    gap_share: float
    gaps_seen: bool = True

    @property
    def takes_values(self) -> bool:
        return bool(self.codes)

    def share_of(self, encoded: float) -> float:
        return float(encoded in self.codes) if encoded in self.known else self.gap_share


Condition = Interval | Among


def branch_conditions(tree: Tree, node: int) -> list[Condition]:
    """The condition on each of a node's branches, in the order of `tree.children(node)`."""
    if tree.is_leaf(node):
        return []
    feature, split, missing = int(tree.feature[node]), tree.split[node], tree.missing_branch[node]
    column, seen = tree.schema.columns[feature], bool(tree.gaps_seen[node])
    shares = [
        float(tree.share[child] if missing == BLEND else branch == missing)
        for branch, child in enumerate(tree.children(node))
    ]
    if split in (Split.THRESHOLD, Split.PRESENCE):
        cut = float(tree.threshold[node]) if split == Split.THRESHOLD else inf
        if column.kind in ("date", "datetime", "time") and cut < inf:
            cut = float(floor(cut))  # these are encoded whole, so this is the same test, on a real date
        return [
            Interval(feature, column, -inf, cut, shares[0], seen),
            Interval(feature, column, cut, inf, shares[1], seen),
        ]
    if split == Split.SUBSET:
        listed = slice(tree.first_listed[node], tree.first_listed[node] + tree.n_listed[node])
        codes, branches = tree.listed_code[listed], tree.listed_branch[listed]
        groups = [tuple(codes[branches == branch].tolist()) for branch in (0, 1)]
    else:
        groups = [(code,) if code < len(column.categories) else () for code in range(len(shares))]
    known = frozenset(code for group in groups for code in group)
    return [
        Among(feature, column, group, known, share, seen) for group, share in zip(groups, shares, strict=True)
    ]


def merge(conditions: Iterable[Condition], start: Iterable[Condition] = ()) -> list[Condition]:
    """Add conditions to the merged list `start`, joining those on one column wherever that is exact."""
    merged = list(start)
    for condition in conditions:
        for position, earlier in enumerate(merged):
            if earlier.feature == condition.feature and (both := _intersect(earlier, condition)):
                merged[position] = both
                break
        else:
            merged.append(condition)
    return merged


def _intersect(first: Condition, second: Condition) -> Condition | None:
    gap_share = first.gap_share * second.gap_share
    first = replace(first, gaps_seen=first.gaps_seen or second.gaps_seen)
    if isinstance(first, Interval):
        assert isinstance(second, Interval)
        low, high = max(first.low, second.low), min(first.high, second.high)
        return replace(first, low=low, high=high, gap_share=gap_share)
    assert isinstance(second, Among)
    passing = set(first.codes) & set(second.codes)
    for one, other in ((first, second), (second, first)):
        if unlisted := set(one.codes) - other.known:
            if 0 < other.gap_share < 1:
                return None  # these categories would pass in part, which one condition cannot say
            if other.gap_share:
                passing |= unlisted
    return replace(first, codes=tuple(sorted(passing)), known=first.known | second.known, gap_share=gap_share)

"""Predictions for encoded rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import log2
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from treewise import threads
from treewise.arrays import Array, Floats, Ints, spans
from treewise.table.encode import Features, encode
from treewise.tree import routing
from treewise.tree.nodes import BLEND, SHARE_STEPS, Split, Tree
from treewise.tree.remote import RemoteFeatures, RemoteRows, each_part

# Rows that are not already one float64 block are converted this many cells at a time, to stay in cache.
_CHUNK_CELLS = 2**16
_ROWS_A_THREAD = 20_000
# A process that keeps asking for single rows should soon get the compiled kernel.
_STEPS_A_CALL = 1_000
# NumPy moves a row down this many levels in the time of one of `jit`'s steps. Fewer rows than
# _FEW_ROWS are quicker one by one.
_LEVELS_A_STEP = 40
_FEW_ROWS = 4
# Category nodes get exits, from the root down, while these come to no more than so many for each node.
_EXITS_A_NODE, _SPARE_EXITS = 32, 2**17
_routes: WeakKeyDictionary[Tree, dict[bool, routing.Routes]] = WeakKeyDictionary()


class Visits(NamedTuple):
    """Parts of rows, and the leaves they end in. A row's parts are adjacent and sum to 1."""

    row: Ints
    leaf: Ints
    share: Floats


class Forecasts(NamedTuple):
    """Each row's class probabilities, as a line of `table`. Rows of one leaf share theirs."""

    table: Floats
    of_row: Ints

    @staticmethod
    def joined(parts: Sequence["Forecasts"]) -> "Forecasts":
        tables, of_rows, start = [], [], 0
        for table, of_row in parts:
            is_used = np.bincount(of_row, minlength=len(table)) > 0
            tables.append(table[is_used])
            of_rows.append((np.cumsum(is_used) - 1 + start)[of_row])
            start += len(tables[-1])
        return Forecasts(np.concatenate(tables), np.concatenate(of_rows))


def features_for(tree: Tree, table: Any) -> Features:
    """Encode the columns of `table` that the tree tests."""
    if isinstance(table, RemoteRows):
        return table.features_for(tree)
    return table if isinstance(table, Features) else encode(table, tree.schema, tree.used_features)


def predict_value(tree: Tree, features: Features, n_jobs: int | None = None) -> Floats:
    """(rows, classes) probabilities, or (rows, 1) numbers."""
    reached = stops(tree, features, n_jobs)
    values = tree.value.take(reached, axis=0)
    for rows, blended in _blend(tree, features, reached):
        values[rows] = blended
    return values


def forecast(tree: Tree, features: Features) -> Forecasts:
    """`predict_value`, in little room, wherever the rows are."""
    stopped, blended = zip(*each_part(features, _stops_and_blends, (), tree), strict=True)
    reached, tables = np.concatenate(stopped), [tree.value, *(table for part in blended for table in part)]
    rows = np.flatnonzero(tree.n_children[reached])
    reached[rows] = tree.n_nodes + np.arange(len(rows))
    return Forecasts.joined([Forecasts(np.concatenate(tables) if tables[1:] else tree.value, reached)])


def _stops_and_blends(features: Features, tree: Tree) -> tuple[Ints, list[Floats]]:
    reached = stops(tree, features)
    return reached, [values for _, values in _blend(tree, features, reached)]


def sorted_probabilities(tree: Tree, features: Features, n_jobs: int | None = None) -> Floats:
    """`predict_value`, with the classes sorted by label."""
    values, order = predict_value(tree, features, n_jobs), tree.target.sorted_classes
    return values if order == sorted(order) else values[:, order]


def predict_encoded(tree: Tree, features: Features, n_jobs: int | None = None) -> Array:
    """Each row's position in `tree.classes`, or its predicted number."""
    if isinstance(features, RemoteFeatures):
        return features.predicted
    if tree.is_regression:
        return predict_value(tree, features, n_jobs)[:, 0]
    reached = stops(tree, features, n_jobs)
    labels = tree.label.take(reached)
    for rows, blended in _blend(tree, features, reached):
        labels[rows] = tree.decide(blended)
    return labels


def apply(tree: Tree, features: Features, n_jobs: int | None = None) -> Ints:
    """Each row's leaf; for a blended row, the leaf that gets most of it."""
    reached = stops(tree, features, n_jobs)
    for row, leaf, share in _spread(tree, features, reached):
        order = np.lexsort((-np.rint(share * SHARE_STEPS), row))
        largest = order[_starts(row)]
        reached[row[largest]] = leaf[largest]
    return reached


def visits(tree: Tree, features: Features) -> Iterator[Visits]:
    """Every leaf that each row reaches, in batches: first the rows with one leaf, then the blended ones."""
    reached = stops(tree, features)
    at_leaf = np.flatnonzero(tree.n_children[reached] == 0)
    yield Visits(at_leaf, reached[at_leaf], np.ones(len(at_leaf)))
    yield from _spread(tree, features, reached)


def shares_reaching(features: Features, tree: Tree, node: int) -> Floats:
    """How much of each row reaches a node: the prediction of a tree that says 1 there and 0 elsewhere."""
    top = tree.collapse(tree.depth >= tree.depth[node])
    marks = (np.arange(top.n_nodes) == node)[:, None].astype(float)
    return predict_value(replace(top, stored_value=marks), features)[:, 0]


def stops(tree: Tree, features: Features, n_jobs: int | None = None) -> Ints:
    """For each row, its leaf, or the first node that blends it."""
    reached = np.zeros(features.n_rows, dtype=np.int64)
    if tree.n_nodes == 1:
        return reached
    is_few, levels = features.n_rows < _FEW_ROWS, min(tree.max_depth, 1.5 * log2(tree.n_leaves))
    routing.budget.spend(_STEPS_A_CALL if is_few else features.n_rows * levels / _LEVELS_A_STEP)
    in_numpy = not (is_few or routing.descend.compiled)

    def descend(part: range) -> None:
        group = np.zeros((3, routing.GROUP), np.int64)
        for rows, routes, cells, row_step, slot_step in _blocks(tree, features, part):
            if in_numpy:
                routing.descend_together(routes, cells, row_step, slot_step, reached[rows])
            else:
                routing.descend(routes, cells, row_step, slot_step, reached[rows], group)

    if features.n_rows < 2 * _ROWS_A_THREAD:
        descend(range(features.n_rows))
        return reached
    with threads.team(n_jobs, features.n_rows // _ROWS_A_THREAD) as team:
        edges = np.linspace(0, features.n_rows, team.size + 1).astype(int).tolist()
        team.map(descend, list(map(range, edges, edges[1:])))
    return reached


def _blocks(
    tree: Tree, features: Features, part: range
) -> Iterator[tuple[slice, routing.Routes, Floats, int, int]]:
    """The rows in `part`, a block at a time, laid out as the kernels need them."""
    data, used = features.data, tree.used_features
    by_row = not isinstance(data, dict) and not data.flags.f_contiguous and data.shape[1] <= 4 * len(used) + 8
    by_row = by_row or (features.n_rows == 1 and not isinstance(data, dict))
    routes = _cached_routes(tree, by_row)
    size = max(_CHUNK_CELLS // len(used), 1024)
    for start in range(part.start, part.stop, size):
        rows = slice(start, min(start + size, part.stop))
        if by_row:
            assert not isinstance(data, dict)
            cells, steps = np.ascontiguousarray(data[rows], np.float64).ravel(), (data.shape[1], 1)
        else:
            cells, steps = features.stack(used, rows).ravel(), (1, rows.stop - start)
        cells.flags.writeable = False  # one kernel then serves read-only input too
        yield rows, routes, cells, *steps


def _cached_routes(tree: Tree, all_columns: bool) -> routing.Routes:
    cached = _routes.setdefault(tree, {})
    if all_columns not in cached:
        cached[all_columns] = routes_of(
            tree, range(len(tree.schema.columns)) if all_columns else tree.used_features
        )
    return cached[all_columns]


def routes_of(tree: Tree, slots: Sequence[int]) -> routing.Routes:
    """The tree as kernels read it, for rows that hold the features in `slots` (ascending)."""
    steps = np.empty(tree.n_nodes, routing.STEP)
    on_categories = np.where(tree.split >= Split.SUBSET, np.nan, np.inf)
    steps["limit"] = np.where(tree.split == Split.THRESHOLD, tree.threshold, on_categories)
    child = np.where(tree.n_children > 0, tree.first_child, np.arange(tree.n_nodes))
    steps["way"] = 2 * child + (tree.missing_branch == 1)
    steps["slot"] = np.searchsorted(slots, tree.feature)
    first_listed = np.append(tree.first_listed, len(tree.listed_code))
    arrays = (tree.missing_branch, tree.n_children, first_listed, tree.listed_code, tree.listed_branch)
    missing, n_children, first, code, branch = (np.array(array, np.int64) for array in arrays)
    share = np.array(tree.share) if tree.blends else np.empty(0)
    return routing.Routes(steps, *_exits(tree, child), child, missing, n_children, first, code, branch, share)


def _exits(tree: Tree, child: Ints) -> tuple[Array, Array, Ints]:
    """`Routes.exits`, `exit_to` and `unlisted`."""
    on_categories, nodes = tree.split >= Split.SUBSET, np.arange(tree.n_nodes)
    if not (tree.blends or on_categories.any()):
        return np.empty(0, routing.EXITS), np.empty(0, np.uint32), nodes[:0]
    n_codes = (
        np.array([len(column.categories) for column in tree.schema.columns])[tree.feature] * on_categories
    )
    unlisted = on_categories & (np.cumsum(n_codes) > _EXITS_A_NODE * tree.n_nodes + _SPARE_EXITS)
    n_codes[unlisted] = 0
    sizes = 1 + np.maximum(n_codes, 2)
    first = np.cumsum(sizes) - sizes
    for_gaps = np.where((tree.missing_branch == BLEND) | unlisted, nodes, child + tree.missing_branch)
    exit_to = np.repeat(for_gaps.astype(np.uint32), sizes)
    in_order = np.flatnonzero((tree.split != Split.SUBSET) & ~unlisted)
    n_branches = np.where(on_categories, n_codes, tree.n_children)[in_order]
    exit_to[spans(first[in_order] + 1, n_branches)] = spans(child[in_order], n_branches)
    owner = np.repeat(nodes, tree.n_listed)
    kept = ~unlisted[owner]
    exit_to[(first[owner] + 1 + tree.listed_code)[kept]] = (child[owner] + tree.listed_branch)[kept]
    exits = np.empty(tree.n_nodes, routing.EXITS)
    exits["first"], exits["last_code"] = first, np.maximum(n_codes - 1, 0)
    return exits, exit_to, unlisted.astype(np.int64) if unlisted.any() else nodes[:0]


def _spread(tree: Tree, features: Features, reached: Ints) -> Iterator[Visits]:
    """The visits of the rows that stopped short of a leaf."""
    if not tree.blends:
        return
    blended = tree.n_children[reached] > 0
    if not blended.any():
        return
    waiting = (np.empty(tree.n_nodes, np.int64), np.empty(tree.n_nodes))
    room = tree.n_leaves + 2**16
    for block, *layout in _blocks(tree, features, range(features.n_rows)):
        rows = np.flatnonzero(blended[block])
        while len(rows):
            found = (np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room))
            done, count = routing.spread(*layout, rows, waiting, found)  # type: ignore[arg-type, call-arg]
            routing.budget.spend(3 * count)
            yield Visits(found[0][:count] + block.start, found[1][:count], found[2][:count])
            rows = rows[done:]


def _blend(tree: Tree, features: Features, reached: Ints) -> Iterator[tuple[Ints, Floats]]:
    for row, leaf, share in _spread(tree, features, reached):
        starts = _starts(row)
        yield row[starts], np.add.reduceat(tree.value[leaf] * share[:, None], starts)


def _starts(rows: Ints) -> Ints:
    return np.flatnonzero(np.diff(rows, prepend=-1))

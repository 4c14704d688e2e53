"""Compile the engine on two cores, the first time that it is needed.

Numba compiles one function at a time, and learns a kernel's types from its first call. So a second process
grows a stump on a made-up table, compiles some of the kernels that this calls, and leaves them in the cache.
"""

import sys
from typing import Any

import numpy as np

from treewise import jit, threads
from treewise.engine import branching, choosing, counted_search, search
from treewise.engine.counted_store import LEAST_ROWS, most_values
from treewise.engine.layout import FINDING_FIELDS, Level, Move, Rules
from treewise.engine.shard import Sample, Shard, is_cut
from treewise.table.encode import Features
from treewise.table.schema import Column, Schema

_KERNELS: dict[str, jit.Kernel[..., Any]] = {
    "plain": search.search_plain,
    "numbers": search.search_numbers,
    "categories": search.search_categories,
    "choose": choosing.choose,
    "sorted": branching.branch_sorted,
    "counted": counted_search.branch_counted,
}


def share_compiling(schema: Schema, rules: Rules, sample: Sample) -> None:
    """If this job is to compile the engine, hand about half of that work to another process."""
    if rules.needs_loss_search or not choosing.open_nodes.will_compile or threads.usable_cores() < 2:
        return
    is_weighted = sample.is_weighted(rules)
    most = most_values(rules, len(sample.y), is_weighted)
    sizes = [len(column.categories) for column in schema.columns if not is_cut(column, rules)]
    # This process keeps the search that comes first: the counted one, or else that of categories.
    names = ["choose", "sorted", "counted"] if most else ["choose", "sorted"]
    if len(sizes) < len(schema.columns):
        names.append("plain" if search.is_plain(rules) and not is_weighted else "numbers")
    if 0 < most <= max(sizes, default=0):
        names.append("categories")
    jit.compile_elsewhere([_KERNELS[name] for name in names], __name__, names)


def _rehearse(names: list[str]) -> None:
    jit.compile_only([_KERNELS[name] for name in names])
    rules, rows = Rules(n_classes=2, entropy=False, min_leaf=1 + ("numbers" in names)), np.arange(LEAST_ROWS)
    columns = (Column("sorted"), Column("counted"), Column("wide", "category", tuple(range(len(rows) // 4))))
    features = Features(Schema(columns), len(rows), {0: rows, 1: rows % 2, 2: rows % 3})
    shard = Shard(features, range(3), rules, Sample(None, rows % 2, None))
    none, first_child = np.zeros(1, np.int64), np.empty(2, np.int64)
    level = Level(shard.root(), none, np.array([0, len(rows)], np.int64))
    findings, two_way = np.empty((FINDING_FIELDS, 3, 1)), np.zeros(3, np.int64)
    shard.propose(Move(none, none, none, shard.no_branches()), level, findings)
    choosing.choose(rules, level, findings, two_way, two_way, -np.inf, first_child)
    shard.apply(level, first_child, np.zeros((2, level.nodes.shape[1])), shard.no_branches())


if __name__ == "__main__":
    _rehearse(sys.argv[1:])

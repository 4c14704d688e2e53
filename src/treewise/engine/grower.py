"""The level loop: Python runs once for each depth, never once for each node."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, log2

import numpy as np

from treewise import limits
from treewise.arrays import Floats, Ints
from treewise.engine import choosing
from treewise.engine.assemble import Grown, assemble
from treewise.engine.best_first import GainFloor, best_first
from treewise.engine.layout import WEIGHT, Level, Move, Rules, budget
from treewise.engine.shard import Sample, branch_type
from treewise.engine.source import Shards, Source
from treewise.table.schema import Schema, Target

# Called on each level, once its splits are chosen, with its findings.
Observer = Callable[[Shards, Level, Floats], None]

_STEPS_A_LEVEL = 100


@dataclass(frozen=True)
class Plan:
    """Everything that decides how a tree grows, apart from its rows."""

    rules: Rules
    max_depth: float = inf
    max_leaves: int | None = None
    least_decrease: float = 0.0  # in impurity, weighted by the node's share of all rows
    placement: str = "midpoint"  # where a threshold goes: "midpoint", "short" or "observed"


def expected_steps(n_rows: int, n_columns: int, plan: Plan) -> float:
    return n_rows * n_columns * (1 + min(plan.max_depth, log2(n_rows) * 0.75))


def grow(
    source: Source, target: Target, sample: Sample, plan: Plan, observer: Observer | None = None
) -> Grown:
    budget.foresee(expected_steps(len(sample.y), len(source.schema.columns), plan))
    with source.shards(plan.rules, sample) as shards:
        levels, listings = _grow_levels(shards, source.schema, plan, observer)
    del shards  # their memory is free before the tree takes its own
    grown = assemble(source, target, sample, plan.rules, plan.placement, levels, listings)
    return grown if plan.max_leaves is None else best_first(grown, plan.max_leaves)


def _grow_levels(
    shards: Shards, schema: Schema, plan: Plan, observer: Observer | None
) -> tuple[list[Floats], list[Ints]]:
    rules, nodes = plan.rules, shards.root()
    total_weight = float(nodes[0, WEIGHT])
    n_branches, averaged = describe_columns(schema, rules, total_weight)
    least_gain = plan.least_decrease * total_weight if plan.least_decrease else -inf
    floor = GainFloor(plan.max_leaves) if plan.max_leaves and not n_branches.any() else None
    max_depth = min(plan.max_depth, (plan.max_leaves or inf) - 1)

    levels, listings, n_nodes = [nodes], [], 1
    start = first_child = np.zeros(1, np.int64)
    branch = np.zeros(0, branch_type(rules, schema))
    while True:
        place, opened, next_start = np.empty((3, len(nodes) + 1), np.int64)
        n_open = choosing.open_nodes(rules, nodes, len(levels) <= max_depth, place, opened, next_start)
        if not n_open:
            break
        level = Level(nodes, opened[:n_open], next_start[: n_open + 1])
        budget.spend(_STEPS_A_LEVEL + int(level.start[-1]) * (len(n_branches) + 1))
        findings = shards.propose(Move(start, first_child, place, branch), level)
        start, first_child = level.start, np.empty(n_open + 1, np.int64)
        n_children = choosing.choose(rules, level, findings, n_branches, averaged, least_gain, first_child)
        if observer:
            observer(shards, level, findings)
        if not n_children:
            break
        if floor:
            least_gain = max(least_gain, floor.after(nodes))
        limits.check_tree_size(n_nodes + n_children, rules.n_classes)
        first_node, n_nodes = n_nodes - len(nodes), n_nodes + n_children
        nodes, branch, listed = shards.apply(level, first_child, n_children)
        levels.append(nodes)
        listings += [listing + np.array([first_node, 0, 0]) for listing in listed if len(listing)]
    return levels, listings


def describe_columns(schema: Schema, rules: Rules, total_weight: float) -> tuple[Ints, Ints]:
    """Each column's number of branches (0 for two-way), and whether it counts toward the average gain."""
    n_branches = np.zeros(len(schema.columns), np.int64)
    if rules.multiway:
        n_branches[:] = [len(column.categories) for column in schema.columns]
    # C4.5 keeps columns with very many values out of the average, unless there are no others.
    averaged = (n_branches < 0.3 * total_weight).astype(np.int64)
    return n_branches, averaged if averaged.any() else averaged + 1

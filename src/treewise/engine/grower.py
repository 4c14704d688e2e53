"""The level loop: Python runs once for each depth, never once for each node."""

from collections.abc import Callable
from dataclasses import replace
from math import inf, log2

import numpy as np

from treewise import limits
from treewise.arrays import Floats, Ints
from treewise.engine import choosing
from treewise.engine.assemble import Allowance, Grown, assemble
from treewise.engine.best_first import BranchLimit, GainFloor, best_first
from treewise.engine.first import FirstSplits
from treewise.engine.layout import WEIGHT, Level, Move, Rules, budget
from treewise.engine.shard import Sample, branch_type
from treewise.engine.source import Shards, Source
from treewise.table.schema import Schema, Target

# Called on each level, once its splits are chosen, with its findings.
Observer = Callable[[Shards, Level, Floats], None]

_STEPS_A_LEVEL = 100


def expected_steps(n_rows: int, n_columns: int, rules: Rules) -> float:
    return n_rows * n_columns * (1 + min(rules.max_depth, log2(n_rows) * 0.75))


def grow(
    source: Source, target: Target, sample: Sample, rules: Rules, observer: Observer | None = None
) -> Grown:
    allowance = Allowance(rules.max_leaves) if rules.max_leaves and rules.multiway else None
    while True:
        grown, limit = grow_within(allowance, source, target, sample, rules, observer)
        if not rules.max_leaves:
            return grown
        grown, allowance = best_first(grown, rules.max_leaves, limit.of_nodes() if limit else None)
        if allowance is None:
            return grown


def grow_within(
    allowance: Allowance | None,
    source: Source,
    target: Target,
    sample: Sample,
    rules: Rules,
    observer: Observer | None,
) -> tuple[Grown, BranchLimit | None]:
    """One run of the level loop. The tree may still have too many leaves."""
    budget.foresee(expected_steps(len(sample.y), len(source.schema.columns), rules))
    limit = BranchLimit(allowance) if allowance else None
    first = FirstSplits(sample.first) if sample.first else None
    with source.shards(rules, sample) as shards:
        levels, listings = _grow_levels(shards, source.schema, rules, first, limit, observer)
    del shards  # their memory is free before the tree takes its own
    return replace(assemble(source, target, sample, rules, levels, listings), allowance=allowance), limit


def _grow_levels(
    shards: Shards,
    schema: Schema,
    rules: Rules,
    first: FirstSplits | None,
    limit: BranchLimit | None,
    observer: Observer | None,
) -> tuple[list[Floats], list[Ints]]:
    nodes = shards.root()
    total_weight = float(nodes[0, WEIGHT])
    n_branches, averaged = describe_columns(schema, rules, total_weight)
    least_gain = rules.least_decrease * total_weight if rules.least_decrease else -inf
    floor = GainFloor(rules.max_leaves) if rules.max_leaves and not (n_branches.any() or first) else None
    max_depth = min(rules.max_depth, (rules.max_leaves or inf) - 1)

    levels, listings, n_nodes = [nodes], [], 1
    start = first_child = np.zeros(1, np.int64)
    branch = np.zeros(0, branch_type(rules, schema))
    open_nodes, choose = choosing.open_nodes.with_fixed_types(), choosing.choose.with_fixed_types()
    while True:
        place, opened, next_start = np.empty((3, len(nodes) + 1), np.int64)
        n_open = open_nodes(rules, nodes, len(levels) <= max_depth, place, opened, next_start)
        if not n_open:
            break
        level = Level(nodes, opened[:n_open], next_start[: n_open + 1])
        budget.spend(_STEPS_A_LEVEL + int(level.start[-1]) * (len(n_branches) + 1))
        findings = shards.propose(Move(start, first_child, place, branch), level)
        start, first_child = level.start, np.empty(n_open + 1, np.int64)
        if limit:
            limit.rule_out(findings, level, n_branches)
        n_children = choose(rules, level, findings, n_branches, averaged, least_gain, first_child)
        if first:
            n_children = first.overrule(level, findings, n_branches, first_child)
        if observer:
            observer(shards, level, findings)
        if not n_children:
            break
        if limit:
            limit.descend(nodes)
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

"""From a tree over bins to a tree over the table's own values."""

import numpy as np

from treewise.arrays import Ints
from treewise.engine.placement import place_thresholds
from treewise.learn.draft import HEAVIEST, Draft, DraftNode
from treewise.learn.search.graph import Option, Pick
from treewise.learn.search.sample import SearchRows
from treewise.table.schema import Column, Schema

# Up to this many rare categories are listed at a split. More than that are left to go where gaps go.
_MOST_RARE_LISTED = 30


def draft_of(tree: Pick, sample: SearchRows, schema: Schema) -> tuple[Draft, list[tuple[Pick, Ints]]]:
    """The draft, and for each of its nodes, in order, the pick and the real rows behind it."""
    draft = Draft(schema)
    waiting = [(draft.root, tree, np.arange(len(sample)))]
    for node, each, rows in waiting:
        if each.option:
            branches = sample.table.divide(rows, each.option.column, each.option.goes_second)
            sides = split_node(node, each.option, branches, sample, schema)
            waiting += [
                (child, each.children[side], branches[side])
                for child, side in zip(node.children, sides, strict=True)
            ]
    return draft, [(each, rows) for _, each, rows in waiting]


def split_node(
    node: DraftNode, option: Option, branches: tuple[Ints, Ints], sample: SearchRows, schema: Schema
) -> tuple[int, int]:
    """Make an option's split, and say which of the option's branches each of the node's is."""
    feature, bins = sample.features[option.column], sample.table.bins[option.column]
    values = [sample.values[option.column][rows] for rows in branches]
    known = [side[~np.isnan(side)] for side in values]
    saw_gaps = sum(map(len, known)) < sum(map(len, values))
    gap_side, sides = int(option.goes_second[bins.gap]), (0, 1)
    if not bins.is_ordered:
        listed = [np.unique(side) for side in known]
        is_rare = ~np.isin(listed[gap_side], bins.keys)
        if is_rare.sum() > _MOST_RARE_LISTED:
            listed[gap_side] = listed[gap_side][~is_rare]
        # The first category comes in the first branch, as it does in the greedy learner's trees.
        sides = sides if listed[0].min(initial=np.inf) < listed[1].min(initial=np.inf) else (1, 0)
        first, second = (listed[side].astype(int).tolist() for side in sides)
        node.split_subsets(feature, first, second, sides[gap_side] if saw_gaps or is_rare.any() else HEAVIEST)
    elif len(known[0]) and len(known[1]):
        threshold = _threshold(schema.columns[feature], known[0].max(), known[1].min())
        node.split_at(feature, threshold, gap_side if saw_gaps else HEAVIEST)
    else:
        node.split_presence(feature)
        sides = sides if gap_side else (1, 0)
    node.by_hand = option.is_forced
    return sides


def _threshold(column: Column, low: float, high: float) -> float:
    ends = np.array([low]), np.array([high])
    if column.is_category:
        return (low + high) / 2
    return float(
        (place_thresholds(*ends, short=True) if column.kind == "number" else column.cuts_between(*ends))[0]
    )

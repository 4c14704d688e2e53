"""Grow the top of a greedy tree again, to watch the nodes that the worksheet shows."""

from functools import cache

import numpy as np

from treewise.arrays import Ints
from treewise.engine.working import Search, stop_reason
from treewise.learn.dataset import Dataset
from treewise.learn.learner import Outcome
from treewise.learn.parameters import Settings
from treewise.learn.prune.decisions import CUT, KEEP, RAISE, Pruning
from treewise.table.conform import has_gaps
from treewise.table.encode import Features
from treewise.tree import wording
from treewise.tree.nodes import Tree
from treewise.tree.predict import features_for, shares_reaching
from treewise.workflow.steps.candidates import MOST_COLUMNS, MOST_LISTED, NodeRows, plain_conditions
from treewise.workflow.steps.figures import Decision, Estimate, Figures, Node, PruningStep, Tally
from treewise.workflow.steps.nodes import nodes_listed, nodes_to_work, path_words

# A pruning step with no more decisions than this shows them all, even at the nodes left out.
_DEFAULT_DECISIONS = 40
_SPLIT_FIELDS = ("feature", "threshold", "n_listed")
_ACTIONS = {KEEP: "keep", CUT: "cut", RAISE: "raise"}


class Collector:
    def __init__(self, data: Dataset, settings: Settings, outcome: Outcome) -> None:
        self.outcome, self._data, self._settings = outcome, data, settings
        assert self.outcome.growth and self.outcome.grown
        self._growth, self._grown = self.outcome.growth, self.outcome.grown
        self._tree, rows = self._grown.tree, self._growth.sample.rows
        everything = range(len(self._tree.schema.columns))
        self._features = self._growth.source.together(
            Features.take, everything, slice(None) if rows is None else rows
        )
        self._branches = cache(self._word_branches)

    def figures(self, node: int | None, depth: int | None) -> Figures:
        tree, grown, rules = self._tree, self._grown, self._growth.rules
        worked = nodes_to_work(tree, node, depth, len(tree.schema.columns))
        deepest = int(tree.depth[worked].max())
        searches = self._growth.searches(grown.number[worked].tolist(), deepest, MOST_COLUMNS)
        is_worked = np.isin(np.arange(tree.n_nodes), worked)
        return Figures(
            target=tree.target.name,
            classes=list(tree.classes),
            algorithm=self._settings.algorithm,
            criterion=tree.criterion,
            ranked_by="gain_ratio" if rules.gain_ratio else "gain",
            columns=list(tree.schema.names),
            notes=self._notes(),
            leaves_grown=tree.n_leaves,
            leaves=self.outcome.model.tree.n_leaves,
            splits_left_out=int(np.count_nonzero(tree.n_children[~is_worked])),
            nodes=[
                self._node(at, bool(is_worked[at]), searches.get(int(grown.number[at])))
                for at in nodes_listed(tree, worked)
            ],
            pruning=[
                self._pruning_step(pruning, worked, node is depth is None)
                for pruning in self.outcome.prunings
            ],
        )

    def _node(self, node: int, worked: bool, search: Search | None) -> Node:
        tree, names = self._tree, self._tree.schema.names
        candidates = []
        if search:
            rows = NodeRows.at(self._growth, self._features, tree, node)
            candidates = rows.candidates(search, not tree.is_leaf(node))
        return Node(
            **vars(Tally.of(tree, node)),
            node=node,
            depth=int(tree.depth[node]),
            path=path_words(tree, node, self._branches),
            prediction=tree.prediction(node),
            split=None if tree.is_leaf(node) else names[tree.feature[node]],
            stop=stop_reason(self._grown, self._growth.rules, node, search),
            children=list(tree.children(node)),
            worked=worked,
            tied_with=[names[feature] for feature in search.best[1:]] if search else [],
            average_gain=search.average_gain if search else None,
            candidates=candidates,
            columns_left_out=len(names) - len(candidates) if search else 0,
        )

    def _word_branches(self, tree: Tree, node: int) -> list[str]:
        gaps = has_gaps(self._features.column(int(tree.feature[node])))
        return [
            str(wording.sentence(condition, MOST_LISTED)) for condition in plain_conditions(tree, node, gaps)
        ]

    def _pruning_step(self, pruning: Pruning, worked: list[int], by_default: bool) -> PruningStep:
        tree, validation = pruning.before, None
        if self._data.validation is not None and pruning.measure.startswith("validation"):
            validation = features_for(tree, self._data.validation.X)
        number, is_same = _places_in(self._tree, tree)
        decisions, seen, raised = [], set(), set()
        show_all = by_default and len(pruning.node) <= _DEFAULT_DECISIONS
        shown = np.flatnonzero(np.isin(number[pruning.node], worked) | show_all).tolist()
        estimates = _estimates(pruning, set(shown))
        for index in shown:
            node, action = int(pruning.node[index]), int(pruning.action[index])
            decisions.append(
                Decision(
                    node=int(number[node]) if is_same[node] else None,
                    path=path_words(tree, node, self._branches),
                    split=None if node in raised else tree.schema.names[tree.feature[node]],
                    action=_ACTIONS[action],
                    as_leaf=float(pruning.as_leaf[index]),
                    as_split=float(pruning.as_split[index]),
                    as_raised=None if pruning.as_raised is None else float(pruning.as_raised[index]),
                    again=node in seen,
                    estimates=estimates.get(index, {}),
                    validation_rows=float(shares_reaching(validation, tree, node).sum())
                    if validation
                    else None,
                )
            )
            seen.add(node)
            if action == RAISE:
                raised.add(node)
        sizes, left_out = (tree.n_leaves, pruning.after.n_leaves), len(pruning.node) - len(decisions)
        confidence = None if pruning.trace is None else self._settings.resolved(tree.target.task).confidence
        return PruningStep(
            pruning.method, pruning.measure, *sizes, decisions, left_out, pruning.curve, confidence
        )

    def _notes(self) -> list[str]:
        tree, notes = self._tree, []
        if unused := len(self._data.y) - self._features.n_rows:
            notes.append(
                f"Rows held out for pruning, or of weight zero, take no part in growing: {unused:,}."
            )
        if tree.is_weighted:
            scaled = not np.isclose(tree.weight[0], self.outcome.model.tree.weight[0])
            notes.append(f"Each row counts by its weight{', scaled to average 1' if scaled else ''}.")
        if fills := [
            f"{wording.name_text(column.name)} = {wording.value_text(column, column.fill)}"
            for column in tree.schema.columns[:MOST_COLUMNS]
            if column.fill is not None
        ]:
            notes.append(f"Gaps are filled first: {', '.join(fills)}.")
        return notes


def _estimates(pruning: Pruning, wanted: set[int]) -> dict[int, dict[str, list[Estimate]]]:
    """The leaves behind the figures of some decisions, found by following the pruner's depth-first walk."""
    found: dict[int, dict[str, list[Estimate]]] = {}
    if pruning.trace is None:
        return found
    standing: list[Estimate] = []  # the leaves so far, and the splits above them that are still undecided
    place: dict[int, int] = {}
    starts = np.searchsorted(pruning.trace[:, 0], np.arange(len(pruning.node) + 1))
    for index, (decided, action) in enumerate(zip(pruning.node.tolist(), pruning.action, strict=True)):
        raised = []
        for _, node, *figures in pruning.trace[starts[index] : starts[index + 1]].tolist():
            if node < 0:
                raised.append(Estimate(*figures))
            else:
                place[int(node)] = len(standing)
                standing.append(Estimate(*figures))
        own, *below = standing[place[decided] :]
        standing[place[decided] :] = {KEEP: below, CUT: [own], RAISE: []}[action]
        if index in wanted:
            found[index] = {"as_leaf": [own], "as_split": below, "as_raised": raised}
    return found


def _places_in(grown: Tree, pruned: Tree) -> tuple[Ints, Ints]:
    """Each node's number in the grown tree, and whether it is that node or only lies below it, raised."""
    number, is_same = np.zeros(pruned.n_nodes, np.int64), np.ones(pruned.n_nodes, np.int8)
    for level in pruned.levels[1:]:
        parent = pruned.parent[level]
        above = number[parent]
        is_same[level] = is_same[parent] & np.all(
            [getattr(pruned, name)[parent] == getattr(grown, name)[above] for name in _SPLIT_FIELDS], axis=0
        )
        branch = np.arange(level.start, level.stop) - pruned.first_child[parent]
        number[level] = np.where(is_same[level], grown.first_child[above] + branch, above)
    return number, is_same

"""The figures of a worksheet for a tree that the default learner searched for."""

from dataclasses import replace

import numpy as np

from treewise.arrays import Ints
from treewise.learn.search.cuts import WEIGHT
from treewise.learn.search.drafting import draft_of
from treewise.learn.search.graph import Option, Pick, pick
from treewise.learn.search.learner import Searched
from treewise.tree import wording
from treewise.tree.nodes import Split, Tree
from treewise.workflow.steps.candidates import MOST_LISTED, plain_conditions, shown_value
from treewise.workflow.steps.figures import BranchTally, Candidate, Figures, Node, Size, Tally
from treewise.workflow.steps.nodes import nodes_listed, nodes_to_work, path_words

# About how many splits a node is given to choose from.
_RIVALS = 8


class SearchCollector:
    def __init__(self, outcome: Searched) -> None:
        assert outcome.found and outcome.job
        self._found, self._job, self._tree = outcome.found, outcome.job, outcome.model.tree
        self._schema, self._why_one_leaf = self._job.data.source.schema, outcome.model.why_one_leaf
        self._picks = draft_of(pick(self._found.root, self._found.leaves), self._found.sample, self._schema)[
            1
        ]
        self._weight = float(self._found.root.sums[WEIGHT])

    def figures(self, node: int | None, depth: int | None) -> Figures:
        tree = self._tree
        worked = nodes_to_work(tree, node, depth, _RIVALS)
        return Figures(
            target=tree.target.name,
            classes=list(tree.classes),
            algorithm="auto",
            criterion=tree.criterion,
            ranked_by="search",
            columns=list(tree.schema.names),
            notes=self._notes(),
            leaves_grown=tree.n_leaves,
            leaves=tree.n_leaves,
            splits_left_out=int(
                np.count_nonzero(tree.n_children) - np.count_nonzero(tree.n_children[worked])
            ),
            nodes=[self._node(at, at in worked) for at in nodes_listed(tree, worked)],
            pruning=[],
            sizes=self._sizes(),
        )

    def _node(self, node: int, worked: bool) -> Node:
        tree, is_leaf = self._tree, self._tree.is_leaf(node)
        each, rows = self._behind(node)
        options = each.node.options if worked and not is_leaf else []
        return Node(
            **vars(Tally.of(tree, node)),
            node=node,
            depth=int(tree.depth[node]),
            path=path_words(tree, node, self._branches),
            prediction=tree.prediction(node),
            split=None if is_leaf else tree.schema.names[tree.feature[node]],
            stop=None if not is_leaf else "pure" if not tree.impurity[node] else "not_worth_a_leaf",
            children=list(tree.children(node)),
            worked=worked,
            tied_with=[],
            average_gain=None,
            candidates=[self._candidate(each, option, rows) for option in options],
            columns_left_out=0,
        )

    def _behind(self, node: int) -> tuple[Pick, Ints]:
        """The search's node. The tree may have lost splits since, so it is found by its path."""
        at, first_child = 0, np.cumsum([1, *(len(each.children) for each, _ in self._picks)])
        for child in self._tree.path_to(node)[1:]:
            at = int(first_child[at] + child - self._tree.first_child[self._tree.parent[child]])
        return self._picks[at]

    def _branches(self, tree: Tree, node: int) -> list[str]:
        conditions = plain_conditions(tree, node, bool(tree.gaps_seen[node]))
        return [str(wording.sentence(condition, MOST_LISTED)) for condition in conditions]

    def _candidate(self, each: Pick, option: Option, rows: Ints) -> Candidate:
        sample, leaves = self._found.sample, tuple(Pick(child, 1) for child in option.children)
        draft, _ = draft_of(Pick(each.node, 2, option, leaves), sample, self._schema, rows)
        stump = self._job.refit(draft, self._job.data.take(np.unique(sample.rows[rows])))
        column = self._schema.columns[draft.root.feature]
        conditions = plain_conditions(stump, 0, bool(np.isnan(sample.values[option.column][rows]).any()))
        tallies = [
            BranchTally(
                **vars(Tally.of(stump, child)),
                branch=str(wording.answer(condition, MOST_LISTED)),
                share=float(stump.share[child]),
            )
            for child, condition in zip(stump.children(0), conditions, strict=True)
        ]
        after = sum(branch.share * branch.impurity for branch in tallies)
        losses = option.best[: each.leaves - 1]
        is_chosen = option is each.option
        candidate = Candidate(column.name, "chosen" if is_chosen else "beaten", branches=tallies, penalty=0.0)
        return replace(
            candidate,
            threshold=shown_value(column, stump.threshold[0]) if stump.split[0] == Split.THRESHOLD else None,
            impurity_after=after,
            gain=float(stump.impurity[0]) - after,
            score=(self._own_loss(each) - float(losses[-1] if is_chosen else losses.min())) / self._weight,
            leaves=each.leaves if is_chosen else int(losses.argmin()) + 2,
        )

    def _own_loss(self, each: Pick) -> float:
        return float(self._found.objective.loss(each.node.sums[:, None])[0])

    def _sizes(self) -> list[Size]:
        found = self._found
        saving = (self._own_loss(self._picks[0][0]) - found.losses) / self._weight
        prices, chosen = found.prices.of_sizes(found.losses) / self._weight, found.leaves
        wanted = {1, 2, chosen // 2, chosen - 1, chosen, chosen + 1, chosen * 3 // 2, 2 * chosen}
        most = min(len(saving), found.prices.most_leaves)
        return [
            Size(leaves, float(saving[leaves - 1]), float(prices[leaves - 1]), leaves == chosen)
            for leaves in sorted(wanted)
            if 0 < leaves <= most and (saving[leaves - 1] >= 0 or leaves == chosen)
        ]

    def _notes(self) -> list[str]:
        found, sample = self._found, self._found.sample
        loss = (
            "log loss, plus a weight on errors"
            if sample.n_classes
            else "half the squared error, over the variance"
        )
        notes = [f"The saving is the fall in the search's loss ({loss}), for each row of the table."]
        if found.teacher_share:
            extra = f", on these rows and {found.n_extra_rows:,} made from them" * bool(found.n_extra_rows)
            notes.append(
                f"That loss is {found.teacher_share:.0%} against the answers of a larger model{extra}, and "
                "the rest against the labels. It cannot be worked by hand. Counts and gains are of real rows."
            )
        if len(sample) < len(self._job.data):
            notes.append(f"The search, and the gains shown, used a sample of {len(sample):,} rows.")
        if found.objective.least_rows > 1:
            notes.append(f"A leaf needs at least {np.ceil(found.objective.least_rows):,.0f} rows.")
        if self._tree.is_weighted:
            notes.append("Each row counts by its weight.")
        if self._why_one_leaf:
            notes.append(f"The tree has one leaf, because {self._why_one_leaf}")
        return notes

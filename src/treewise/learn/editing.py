"""Edit a finished tree: split a node, collapse it, grow below it again, or re-estimate every figure.

An edit changes a `Draft` of the tree, and `refit` then counts the given rows at every node. So the figures
in one tree always come from one set of rows.
"""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from treewise.arrays import Array
from treewise.engine.assemble import route_gaps_to_fills
from treewise.engine.source import LocalSource
from treewise.errors import TreewiseError
from treewise.keywords import option
from treewise.learn import steering
from treewise.learn.candidates import BestSplit, best_splits
from treewise.learn.dataset import Dataset
from treewise.learn.draft import HEAVIEST, Draft, DraftNode
from treewise.learn.greedy import Grower, row_count
from treewise.learn.parameters import CRITERIA, PARAMETERS, Settings
from treewise.learn.refit import refit, rows_for, with_gaps_seen
from treewise.learn.training import LEARNERS, job_for, reweighted
from treewise.table.cells import as_levels, cells_of
from treewise.table.encode import Features, encode, encode_column, learn_column, locate
from treewise.table.frames import Frame
from treewise.table.ranges import with_ranges
from treewise.table.schema import Column
from treewise.tree.integrity import checked_node
from treewise.tree.model import Model
from treewise.tree.nodes import BLEND, Tree
from treewise.tree.predict import shares_reaching


def collapse(model: Model, node: int) -> Model:
    tree = model.tree
    if tree.is_leaf(checked_node(tree, node)):
        raise TreewiseError(f"Node {node} is a leaf already.")
    return model.with_tree(tree.collapse(np.arange(tree.n_nodes) == node))


def settings_of(model: Model) -> Settings:
    return Settings(**{name: value for name, value in model.settings.items() if name in PARAMETERS})


class Editor:
    """A model, and the rows to edit it with. Each edit returns a new model."""

    def __init__(self, model: Model, data: Dataset, settings: Settings) -> None:
        model = replace(model, tree=model.tree.without_unused_parts())
        old, given = model.tree, rows_for(model.tree, data)
        features = _encoded(old, given.X)
        data = replace(given, table=features, rows=None, table_copies=lambda: given.copies)
        data = data.with_source(LocalSource(features, settings.n_jobs))
        self._job, self._unit = job_for(data, _for_editing(settings, old), settled=old.used_features)
        self._model, self._schema = model, self._job.data.source.schema
        self._first = steering.by_name(settings, self._schema, old.target.name).first_splits
        # Any split on these could break their constraint.
        self._unusable = [
            column.name
            for column in self._schema.columns
            if column.direction and column.categories and not column.ordered
        ]
        self.tree = refit(replace(old, schema=self._schema, class_weights=None), self._job.data)

    @property
    def has_training_rows(self) -> bool:
        """Whether the rows give the counts and values that the tree has, as those it was grown on do."""
        new = reweighted(self.tree, self._unit)
        return bool(_have_same_rows(new, self._model.tree, np.arange(new.n_nodes)).all())

    def candidates(self, node: int) -> list[BestSplit]:
        grower = Grower(self._job)
        sample = grower.growth(self._rows_at(node)).sample
        return best_splits(replace(grower.growth(self._job.data), sample=sample), len(self._schema.columns))[
            0
        ]

    def split(self, node: int, column: str | int | None = None, at: Any = None) -> Model:
        """Without `column`, the node's own. Without `at`, the column's best split."""
        tree, rows, draft = self.tree, self._rows_at(node), Draft.of(self.tree)
        feature, nodes = self._feature(node, column), draft.nodes()
        if at is None:
            best = [found.stump for found in self.candidates(node) if found.feature == feature]
            if not best:
                raise TreewiseError(
                    f"{self._schema.names[feature]!r} cannot split node {node}: it or the target has one "
                    "value there, or the limits and constraints rule out every split."
                )
            new = Draft.of(best[0]).root
        else:
            new = self._chosen_split(feature, at, rows)
            if tree.feature[node] == feature and tree.n_children[node] == 2:  # the cut only moves
                new.children = nodes[node].children
        vars(nodes[node]).update(vars(new), by_hand=True)
        return self._finished(draft, nodes)

    def regrow(self, node: int) -> Model:
        """Splits set by hand stay, with those above them. The tree's own learner grows all the rest."""
        tree, draft = self.tree, Draft.of(self.tree)
        nodes, settings = draft.nodes(), self._job.settings
        tips = [
            below
            for below in tree.walk(checked_node(tree, node))
            if not tree.protected[below] and (below == node or tree.protected[tree.parent[below]])
        ]
        if (depth := settings.max_depth) is not None and all(tree.depth[tip] >= depth for tip in tips):
            raise TreewiseError(
                f"Nothing can grow below node {node}, because of {option('max_depth', depth)}."
            )
        tips = [tip for tip in tips if tree.weight[tip] or tip == node]
        spare = (settings.max_leaf_nodes or 0) - tree.collapse(
            np.isin(np.arange(tree.n_nodes), tips)
        ).n_leaves
        for done, tip in enumerate(tips):
            more_leaves = max(round(spare * tree.weight[tip] / (tree.weight[tips[done:]].sum() or 1)), 0)
            rows, limits = self._rows_at(tip), self._limits_below(tip, more_leaves)
            job = replace(self._job, data=rows, settings=replace(settings, **limits))
            grown = LEARNERS[settings.algorithm](job).model.tree
            vars(nodes[tip]).update(vars(Draft.of(grown).root))
            spare -= grown.n_leaves - 1
        return self._finished(draft, nodes)

    def refit(self) -> Model:
        return self._finished(Draft.of(self.tree), [])

    def _rows_at(self, node: int) -> Dataset:
        """A row that is shared among branches comes with the part of its weight that reaches the node."""
        if self._unusable:
            raise TreewiseError(
                f"The tree is monotone in {self._unusable[0]!r}, whose order was not saved because no split "
                f"tests it. Give it again with {option('ordered')}."
            )
        data, tree, node = self._job.data, self.tree, checked_node(self.tree, node)
        [shares] = data.source.each_part(shares_reaching, tree.used_features, data.positions, (), tree, node)
        if not len(reached := np.flatnonzero(shares)):
            raise TreewiseError(f"None of these rows reaches node {node}.")
        weights = shares if data.weights is None else shares * data.weights
        return replace(data, weights=None if (weights[reached] == 1).all() else weights).take(reached)

    def _feature(self, node: int, column: str | int | None) -> int:
        if column is None and self.tree.is_leaf(node):
            raise TreewiseError(f"Node {node} is a leaf, so name the column to split it on.")
        if column is None:
            return int(self.tree.feature[node])
        feature = self._schema.names.index(steering.find_name(column, self._schema.names, "column"))
        if self._schema.columns[feature].gap_share == 1:
            raise TreewiseError(f"These rows have no values of {self._schema.names[feature]!r}.")
        return feature

    def _chosen_split(self, feature: int, at: Any, rows: Dataset) -> DraftNode:
        """Gaps take the side that fits them better, and else the heavier one."""
        column, tried = self._schema.columns[feature], []
        values = rows.source.each_column(np.take, {feature: (rows.positions,)})[feature]
        sides = [HEAVIEST, 0, 1] if np.isnan(values).any() else [HEAVIEST]
        for side in [BLEND] if self._job.settings.missing == "fractional" else sides:
            draft = Draft(self._schema)
            if column.is_category:
                draft.root.split_subsets(feature, *_subsets(column, at), side)
            else:
                draft.root.split_at(feature, _threshold(column, at), side)
            tried.append(refit(draft, rows, self.tree.loss))
        if not (tried := [stump for stump in tried if stump.weight.all()]):
            raise TreewiseError(f"Splitting {column.name!r} at {at!r} puts all the node's rows on one side.")
        return Draft.of(min(tried, key=lambda stump: stump.impurity[1:] @ stump.weight[1:])).root

    def _limits_below(self, node: int, more_leaves: int) -> dict[str, Any]:
        """The settings that are relative to the whole tree, restated for the part below a node."""
        tree, settings, first = self.tree, self._job.settings, list(self._first or ())
        for above in tree.path_to(node)[:-1]:
            if tree.by_hand[above] and (name := self._schema.names[tree.feature[above]]) in first:
                del first[: first.index(name) + 1]
        limits: dict[str, Any] = {"first_splits": first or None}
        for name in ("min_samples_split", "min_samples_leaf"):
            limits[name] = row_count(getattr(settings, name), len(self._job.data))
        for name in ("min_weight_fraction_leaf", "min_impurity_decrease", "ccp_alpha"):
            if amount := getattr(settings, name):
                limits[name] = float(amount * tree.weight[0] / tree.weight[node])
        if settings.max_depth is not None:
            limits["max_depth"] = max(settings.max_depth - int(tree.depth[node]), 0)
        return limits | ({"max_leaf_nodes": 1 + more_leaves} if settings.max_leaf_nodes else {})

    def _finished(self, draft: Draft, old_nodes: list[DraftNode]) -> Model:
        old, data = self._model.tree, self._job.data
        tree = with_gaps_seen(route_gaps_to_fills(refit(draft, data, old.loss)), data)
        tree = replace(
            reweighted(tree, self._unit),
            target=old.target,
            shrinkage=old.shrinkage,
            prior=old.prior,
            costs=old.costs,
        )
        tree = tree.with_class_weights(self._job.class_weights).with_positive(old.target.positive)
        if (
            old.stored_value is not None
            and old_nodes
            and not self._job.is_monotone
            and self.has_training_rows
        ):
            # Where the edit changed nothing, a value that its learner chose stays.
            numbers = {id(node): number for number, node in enumerate(old_nodes)}
            was = np.array([numbers.get(id(node), -1) for node in draft.nodes()])
            is_same = (was >= 0) & _have_same_rows(tree, old, was)
            tree = tree.with_values(np.where(is_same[:, None], old.value[was], tree.value))
        return self._model.with_tree(tree.without_unused_parts())


def _have_same_rows(new: Tree, old: Tree, was: Array) -> Array:
    """For each node of `new`, whether its figures are those of the node of `old` that it `was`."""
    rounding = 1e-9 * float(np.abs(old.totals).max())
    same_totals = np.isclose(new.totals, old.totals[was], 0, rounding).all(axis=1)
    return np.isclose(new.rows, old.rows[was], 1e-9) & same_totals


def _encoded(tree: Tree, X: Any) -> Features:
    """A saved model has no categories for its untested columns, so they are learned again from `X`."""
    schema, frame = tree.schema, Frame(X, tree.schema.names)
    tested, columns = encode(X, schema, tree.used_features), list(schema.columns)
    values: dict[int, Array] = {}
    for feature, column in enumerate(columns):
        if feature in tree.used_features:
            values[feature] = tested.column(feature)
        elif schema.named and frame.names and column.name not in frame.names:
            values[feature] = np.full(frame.n_rows, np.nan)
        else:
            cells = frame.cells(locate(frame, schema, [feature])[0])
            if not column.is_category:
                columns[feature] = replace(column, fill=None)
            elif cells.ordered or not (column.ordered and column.categories):
                found = learn_column(cells, column.name, as_category=True)[0]
                has_order = found.ordered or (column.ordered and set(found.categories) <= {False, True})
                columns[feature] = replace(found, ordered=has_order, direction=column.direction)
            values[feature] = encode_column(cells, columns[feature])[0]
    columns = with_ranges(columns, list(values.values()))
    return Features(replace(schema, columns=tuple(columns)), frame.n_rows, values)


def _for_editing(settings: Settings, tree: Tree) -> Settings:
    """The tree's own loss, class weights, orders and directions hold, whatever the settings have become."""
    kept = {tree.target.name, *(tree.schema.names[feature] for feature in tree.used_features)}
    orders = (
        steering.by_name(replace(settings, first_splits=None), tree.schema, tree.target.name).ordered or {}
    )
    changes: dict[str, Any] = {"ordered": {name: orders[name] for name in orders.keys() - kept} or None}
    if CRITERIA[str(settings.resolved(tree.target.task).criterion)] != tree.loss.name:
        changes["criterion"] = tree.loss.name
    if tree.class_weights is not None:  # "balanced" would give other weights on other rows
        changes["class_weight"] = dict(zip(tree.classes, tree.class_weights.tolist(), strict=True))
    changes["quantile"] = getattr(tree.loss, "quantile", None)
    if not isinstance(settings.cv, Integral | None):  # such folds number the rows of the whole table
        changes |= {"cv": None, "prune": "cv"}
    return replace(settings, first_splits=None, monotonic_cst=None, **changes)


def _threshold(column: Column, at: Any) -> float:
    if isinstance(at, list | tuple) and len(at) == 1:
        [at] = at
    try:
        threshold = float(encode_column(cells_of(np.fromiter([at], object)), column)[0][0])
    except TreewiseError:
        threshold = np.nan
    if not np.isfinite(threshold) or isinstance(at, bool):
        raise TreewiseError(f"{option('at')} must be one {column.kind} for {column.name!r}; got {at!r}.")
    return threshold


def _subsets(column: Column, at: Any) -> tuple[list[int], list[int]]:
    """The categories in `at`, and the others. One level of an ordered column takes those below it along."""
    typed = as_levels(list(at) if isinstance(at, Iterable) and not isinstance(at, str) else [at])
    codes = steering.positions_among(typed, column.categories)
    if None in codes or not codes:
        wrong = f" has no category {typed[codes.index(None)]!r}" if codes else " needs some categories"
        raise TreewiseError(f"{column.name!r}{wrong}. It has {steering.quoted_values(column.categories)}.")
    chosen = {code for code in codes if code is not None}
    if column.ordered and len(codes) == 1:
        chosen = set(range(max(chosen) + 1))
    first, second = sorted(chosen), sorted(set(range(len(column.categories))) - chosen)
    first, second = (second, first) if column.ordered and 0 in second else (first, second)
    if column.direction and first[-1] >= len(first):
        raise TreewiseError(f"The tree is monotone in {column.name!r}, so it can only be cut at one level.")
    return first, second

"""Why a row gets its prediction: its path down the tree, in plain words."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from math import isnan
from typing import Any

import numpy as np

from treewise.arrays import Floats
from treewise.errors import TreewiseError
from treewise.present.document import Block, Cell, Span, Table, aside, column_heads, heading
from treewise.present.writers import Printable
from treewise.table.frames import Frame, as_frame_or_array
from treewise.table.schema import Value, show_value
from treewise.tree.conditions import Among, Condition, branch_conditions
from treewise.tree.model import tree_of
from treewise.tree.nodes import Tree
from treewise.tree.predict import features_for, predict_value
from treewise.tree.wording import answer, prediction_text, rate_texts, rows_text
from treewise.words import amount, figure, percent, plural

_MAX_PRINTED_ROWS = 10
_MAX_PRINTED_CLASSES = 5
_MAX_PRINTED_BLEND_STEPS = 40
_MAX_LISTED = 5
_MAX_HEADER_WIDTH = 40


@dataclass(frozen=True)
class Step:
    """One branch that a row takes."""

    node: int  # where the branch leads
    column: str
    value: str | None  # the row's value as text; None for a gap
    words: str
    share: float  # how much of the row gets here; below 1 after a blend


@dataclass(frozen=True, eq=False)
class RowPath:
    """A row's steps in reading order. Where branches blend, each is followed to its leaves in turn."""

    number: int
    steps: tuple[Step, ...]
    prediction: Value
    value: Floats  # the probability of each class, or the one predicted number


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Printable):
    tree: Tree
    paths: tuple[RowPath, ...]

    def blocks(self) -> Iterator[Block]:
        for position, path in enumerate(self.paths[:_MAX_PRINTED_ROWS]):
            if position:
                yield ""
            yield from _told(self.tree, path)
        if hidden := self.paths[_MAX_PRINTED_ROWS:]:
            yield from ("", f"See .paths for {plural(len(hidden), 'more row')}.")


def explain(tree: Any, X: Any, *, first_number: int = 1) -> Explanation:
    """The path of each row of `X`. Rows are numbered from `first_number`."""
    tree = tree_of(tree)
    X = as_frame_or_array(X, tree.schema.names)  # an Arrow stream can be read only once
    features, frame = features_for(tree, X), Frame(X, tree.schema.names)
    if not features.n_rows:
        raise TreewiseError("There is no row to explain.")
    values, conditions = predict_value(tree, features), cache(partial(branch_conditions, tree))
    own_cells = cache(frame.cells)
    positions = {name: position for position, name in enumerate(frame.names or ())}

    def read(row: int, feature: int) -> tuple[float, str | None]:
        column, encoded = tree.schema.columns[feature], float(features.column(feature)[row])
        if not isnan(encoded):
            return encoded, column.show(encoded)
        # Encoding turns an unseen category into a gap, so its text comes from the table itself.
        cells = own_cells(positions.get(column.input_name, tree.schema.input_of(feature)))
        if cells.gaps()[row]:
            return encoded, None
        own = cells.distinct[cells.data[row]] if cells.kind == "category" else cells.data[row].item()
        return encoded, show_value(own)

    paths = []
    for row, value in enumerate(values):
        prediction = float(value[0]) if tree.is_regression else tree.classes[tree.decide(value[None])[0]]
        steps = tuple(_steps(tree, conditions, partial(read, row)))
        paths.append(RowPath(first_number + row, steps, prediction, value))
    return Explanation(tree, tuple(paths))


def _steps(
    tree: Tree, conditions: Callable[[int], list[Condition]], read: Callable[[int], tuple[float, str | None]]
) -> Iterator[Step]:
    waiting = [Step(0, "", None, "", 1.0)]
    while waiting:
        step = waiting.pop()
        if step.node:
            yield step
        if tree.is_leaf(step.node):
            continue
        encoded, text = read(int(tree.feature[step.node]))
        for child, condition in zip(tree.children(step.node)[::-1], conditions(step.node)[::-1], strict=True):
            if share := condition.share_of(encoded):
                name, words = condition.column.name, _words(condition, encoded, text, share)
                waiting.append(Step(child, name, text, words, step.share * share))


def _words(condition: Condition, encoded: float, text: str | None, share: float) -> str:
    column = condition.column
    # "3 or fewer" would not be true of 3.2.
    brief = not (isinstance(condition, Among) or encoded % 1 > 0)
    values = (
        answer(replace(condition, gap_share=0), _MAX_LISTED, brief=brief) if condition.takes_values else ""
    )
    fact = f"{column.name} is {'missing' if text is None else text}"
    if isinstance(condition, Among) and encoded in condition.codes:
        return fact if len(condition.codes) == 1 else f"{fact}, which is one of {values}"
    if text is not None and not isinstance(condition, Among):
        return f"{fact}, which is {values}"
    if text is not None:
        fact += ", which training never saw" if isnan(encoded) else ", which no training row had here"
    if column.fill is not None and text is None:
        return f"{fact} and is filled with {column.show(column.fill)}, so it follows {values or 'the gaps'}"
    if share < 1:
        return f"{fact}, so {percent(share, 0)} of the row follows {values}"
    if not values:
        return fact if text is None else f"{fact}, so it counts as missing"
    return f"{fact}, so it follows {values}"


def _told(tree: Tree, path: RowPath) -> Iterator[Block]:
    scale = float(tree.spread[0])
    if tree.is_regression:
        names = ["Estimate" if tree.shrinkage else tree.loss.value_name.capitalize()]
        shown, verdict, remark = np.array([0]), figure(path.value[0], scale), ""
    else:
        label = tree.classes.index(path.prediction)
        rank = -np.maximum(path.value, tree.value[0]) - (np.arange(len(tree.classes)) == label)
        shown = np.sort(np.argsort(rank, kind="stable")[:_MAX_PRINTED_CLASSES])
        names = [show_value(tree.classes[position]) for position in shown]
        verdict, remark = show_value(path.prediction), f", with probability {percent(path.value[label])}"
        if tree.costs is not None:
            remark += " and the lowest expected cost"
        elif tree.class_weights is not None:
            remark += " and the highest after class weights"

    def line(words: str, node: int) -> list[Cell]:
        values = tree.value[node, shown]
        cells = [figure(value, scale) if tree.is_regression else percent(value, 0) for value in values]
        return [words, amount(tree.rows[node]), *cells]

    leaves = [step.node for step in path.steps if tree.is_leaf(step.node)] or [0]
    steps = path.steps[:_MAX_PRINTED_BLEND_STEPS] if len(leaves) > 1 else path.steps
    indent = "  " if len(leaves) > 1 else ""
    lines = [line("All training rows", 0)]
    lines += (line(indent * int(tree.depth[step.node] - 1) + step.words, step.node) for step in steps)
    heads, keyed = column_heads(names, _MAX_HEADER_WIDTH)
    yield [
        Span(f"Row {path.number:,}: {tree.target.name} is predicted to be "),
        heading(verdict),
        Span(f"{remark}."),
    ]
    yield from ("", Table(["", "Rows", *heads], lines, "<>" + ">" * len(heads)))
    if hidden := len(path.steps) - len(steps):
        yield aside(f"  and {plural(hidden, 'more step')}")
    if keyed != heads:
        yield from (aside(f"  {name}") for name in keyed)
    yield from ("", _support(tree, leaves))
    if tree.prior and path.steps:
        yield aside("Probabilities allow for up to one more row of each class, so none is quite 0 or 100%.")
    if tree.shrinkage and path.steps:
        yield aside("Each step's figures are smoothed toward those of the step before.")


def _support(tree: Tree, leaves: Sequence[int]) -> str:
    if len(leaves) > 1:
        rows = amount(tree.rows[leaves].sum())
        return (
            f"It blends {len(leaves):,} leaves, each by its share of the row. They hold {rows} training rows."
        )
    [leaf] = leaves
    if not tree.weight[leaf]:
        return "No training row reached this leaf, so it predicts as the node above it does."
    held = f"In training this leaf had {rows_text(tree, leaf)}"
    if tree.is_regression:
        own, spread = (
            figure(number, tree.spread[0]) for number in (tree.own_value[leaf, 0], tree.spread[leaf])
        )
        if tree.rows[leaf] <= 1:
            return f"{held}, whose value was {own}."
        return f"{held}: {tree.loss.value_name} {own}, {tree.loss.spread_name} {spread}."
    if tree.target.positive is not None:
        return f"{held}: {', '.join(rate_texts(tree, leaf))}."
    agreeing = percent(tree.own_value[leaf, tree.label[leaf]], 0)
    return f"{held}, {agreeing} of {'it' if tree.is_weighted else 'them'} {prediction_text(tree, leaf)}."

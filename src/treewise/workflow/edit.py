"""Edit a saved model with the rows of a file, and score it before and after."""

import io
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from treewise.assess.scores import Method
from treewise.errors import match_name
from treewise.files import ReadOptions, read
from treewise.files.style import Style
from treewise.learn.candidates import BestSplit
from treewise.learn.dataset import Dataset
from treewise.learn.editing import Editor
from treewise.learn.folds import held_out
from treewise.learn.parameters import Settings
from treewise.learn.refit import rows_for
from treewise.present.document import Block, Cell, Span, Table, aside, heading
from treewise.present.scorecard import Evaluation, metrics
from treewise.tree.model import Model
from treewise.tree.nodes import Tree
from treewise.tree.predict import features_for
from treewise.words import amount, figure, percent, plural
from treewise.workflow.division import holdout_wording
from treewise.workflow.tables import Expected, Reader, name_of
from treewise.workflow.train import read_later
from treewise.workflow.validate import DEFAULT_TEST_SIZE, score_rows

_MOST_CANDIDATES = 30
_MOST_BRANCHES = 4
_LISTED = 5


@dataclass(frozen=True, eq=False)
class Editing:
    """An editor, the rows that it works on, and those that an edit is scored on."""

    model: Model
    editor: Editor
    used: str  # describes the editor's rows
    scored: Dataset
    method: Method
    scored_rows: str  # describes them, with "{rows}" for their number
    notes: list[str]

    def evaluation(self, model: Model) -> Evaluation:
        features = features_for(model.tree, self.scored.X)
        return score_rows(model, self.scored, features, self.method, self.scored_rows)[0]

    def scores(self, edited: Model) -> Iterator[Block]:
        before, after = self.evaluation(self.model), self.evaluation(edited)
        then = {metric.name: metric.value for metric in metrics(before, None).items}
        rows: list[list[Cell]] = [
            [metric.name, then.get(metric.name, ""), metric.value] for metric in metrics(after, None).items
        ]
        rows.append(["Leaves", f"{self.model.tree.n_leaves:,}", f"{edited.tree.n_leaves:,}"])
        yield [heading("Scores"), Span(f" on {after.description}")]
        yield Table(["", "Before", "After"], rows, "<>>")
        if self.method == "training":
            yield aside(
                "The tree has seen these rows, so they flatter it. For honest scores, add --test FILE."
            )


def open_editing(
    model: Model,
    source: str,
    files: ReadOptions,
    settings: Settings,
    *,
    weight: str | None,
    test: str | None,
    all_rows: bool,
) -> Editing:
    """Given the training file, rows that `train` held out stay out, unless `all_rows` are wanted."""
    tree, name = model.tree, name_of(source)
    style = Style.of(model)
    expected = Expected(
        tree.schema.inputs, tree.target, style, weight or style.weight, needs_weight=bool(weight)
    )
    data, notes, units = _read(tree, source, files, expected)
    model = replace(model, reading=model.reading and model.reading | {"units": units | dict(style.units)})
    notes += [
        f"The order of {column.name!r} is not saved, as the tree does not test it. Give it with --ordered."
        for column, found in zip(tree.schema.columns, _is_ordered(tree, data, settings), strict=True)
        if column.ordered and not found and not all_rows
    ]
    editing = None
    for kept, held in () if all_rows else _likely_holdouts(data, round(tree.rows[0]), settings.random_state):
        if editing is None and (editor := Editor(model, kept, settings)).has_training_rows:
            used = f"the {plural(len(kept), 'row')} of {name} that the tree was grown on"
            editing = Editing(model, editor, used, held, "holdout", holdout_wording(data, held), notes)
    if editing is None:
        editor, used = Editor(model, data, settings), f"all {plural(len(data), 'row')} of {name}"
        editing = Editing(model, editor, used, data, "training", f"the {{rows}} of {name}", notes)
    if test is None:
        return editing
    others, more = read_later(Reader(), test, files, replace(expected, needs_weight=False))
    rows = f"{{rows}} of {name_of(test)}"
    return replace(editing, scored=others, method="test-file", scored_rows=rows, notes=notes + more)


def _likely_holdouts(data: Dataset, n_kept: int, seed: Any) -> Iterator[tuple[Dataset, Dataset]]:
    """The ways in which `train` may have kept so many rows. A model does not say what share was asked for."""
    if n_kept >= len(data):
        return
    share = 1 - n_kept / len(data)
    for asked in dict.fromkeys((DEFAULT_TEST_SIZE, share, round(share * 20) / 20, round(share, 2))):
        if 0 < asked < 1 and len((fold := held_out(data, asked, seed))[0]) == n_kept:
            yield data.take(fold[0]), data.take(fold[1])


def _read(
    tree: Tree, source: str, files: ReadOptions, expected: Expected
) -> tuple[Dataset, list[str], dict[str, str]]:
    """The rows, notes, and each column's unit.

    The model has no categories to read its untested columns by, so those are read as in training.
    """
    piped = sys.stdin.buffer.read() if source == "-" else None
    first, second = (source if piped is None else io.BytesIO(piped) for _ in range(2))
    style = expected.style
    later = read(first, files, schema=expected.with_weights, model_target=tree.target, style=style)
    frame, names = later.frame, later.frame.columns
    unknown = {
        column.name for column in expected.schema.columns if column.is_category and not column.categories
    }
    unknown |= {style.time} if style.time and style.time not in tree.schema.names else set()
    options = replace(style.completed(files), names=files.names if files.header else tuple(names))
    options = replace(
        options, decimal=files.decimal or style.decimal, date_order=files.date_order or style.date_order
    )
    fresh = read(second, options, target=tree.target.name)
    if fresh.frame.shape == frame.shape:
        renamed = (column.alias(name) for column, name in zip(fresh.frame, names, strict=True))
        frame = frame.with_columns(column for column in renamed if column.name in unknown)
    rows, notes = expected.labelled(frame, name_of(source))
    offered = [column for column in expected.schema.columns if column.name in names]
    time = rows.X[name] if style.time and (name := match_name(style.time, names)) else None
    rows = replace(rows, X=rows.X[[column.name for column in offered]], time=time)
    data = rows.dataset(categorical=[column.name for column in offered if column.is_category])
    return rows_for(tree, data), later.notes + notes, dict(fresh.style.units)


def _is_ordered(tree: Tree, data: Dataset, settings: Settings) -> Iterator[bool]:
    types = data.table.schema
    for column in tree.schema.columns:
        is_given = column.name in (settings.ordered or {}) or column.name not in types
        yield is_given or bool(column.categories) or hasattr(types[column.name], "categories")


def candidate_blocks(tree: Tree, node: int, splits: list[BestSplit], used: str) -> Iterator[Block]:
    yield [heading("Best splits"), Span(f" of node {node}, which has {amount(tree.rows[node])} of {used}")]
    if not splits:
        yield "No column can split it."
        return
    rows: list[list[Cell]] = [
        [
            tree.schema.names[split.feature],
            split.in_words(_LISTED),
            figure(split.gain),
            percent(split.share),
            " / ".join(map(amount, split.stump.rows[1:])) if split.stump.n_leaves <= _MOST_BRANCHES else "",
            aside("tested here" if tree.feature[node] == split.feature else ""),
        ]
        for split in splits[:_MOST_CANDIDATES]
    ]
    yield Table(["Column", "First branch", "Gain", "Share", "Rows", ""], rows, "<<>>><")
    if hidden := len(splits) - len(rows):
        yield aside(f"  and {plural(hidden, 'weaker column')}")
    yield aside(f"A gain is the fall in the node's {tree.loss.impurity_name}. Take one with --split COL.")

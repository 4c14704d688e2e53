"""Get the tables that a job is given, from files or from memory, with a role for each column.

A *training table* decides the types of its columns. A *later table* (to test, prune or predict) is read
as the training table was: with its `Schema` and its `Style`.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from treewise.arrays import Array, Ints
from treewise.errors import TreewiseError, match_name
from treewise.files import ColumnReport, Reading, ReadOptions, read
from treewise.files.batches import read_in_batches
from treewise.files.intent import Intent
from treewise.files.reading import report_on
from treewise.files.style import Style
from treewise.keywords import option
from treewise.learn.dataset import Dataset
from treewise.table.frames import Frame, as_frame_or_array, refuse_repeats, take_rows
from treewise.table.labels import encode_target, find_class, target_cells
from treewise.table.schema import Column, Schema, Target, Value, show_value
from treewise.table.weights import nested_costs
from treewise.tree.model import Model
from treewise.workflow import roles

R = TypeVar("R")
_ISO_DATE = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?$"

_NO_AND_YES = {("no", "yes"), ("n", "y"), ("false", "true"), ("f", "t"), ("0", "1")}


@dataclass(frozen=True)
class Expected:
    """What training decided about a later table."""

    schema: Schema
    target: Target
    style: Style
    weight: str | None = None
    needs_weight: bool = True

    @staticmethod
    def by(model: Model) -> "Expected":
        """Only the columns that the tree tests: whatever the others hold in a new file does not matter."""
        tree = model.tree
        tested = replace(tree.schema, columns=tuple(tree.schema.columns[at] for at in tree.used_inputs))
        return Expected(tested, tree.target, Style.of(model))

    @property
    def with_weights(self) -> Schema:
        """The columns to read, with the weights and the exposure as numbers."""
        known = (*self.schema.names, self.target.name)
        wanted = dict.fromkeys(filter(None, (self.weight, self.target.exposure)))
        more = [Column(name) for name in wanted if not match_name(name, known)]
        return replace(self.schema, columns=(*self.schema.columns, *more)) if more else self.schema

    def exposure_among(self, names: Sequence[str], source: str) -> str | None:
        name = self.target.exposure
        return name and roles.find_column(name, names, f"to take the exposure from in {source}")

    def labels(self, names: Sequence[str], source: str) -> tuple[str, str | None]:
        """The target and the weights, as a table with these columns names them."""
        target = roles.find_column(self.target.name, names, f"with the true values in {source}")
        if self.weight is None or not (self.needs_weight or match_name(self.weight, names)):
            return target, None
        return target, roles.find_column(self.weight, names, f"to take weights from in {source}")

    def group_among(self, names: Sequence[str]) -> str | None:
        """The column of groups, if training had one and this table has it too. Intervals allow for it."""
        return self.style.group and match_name(self.style.group, names)

    def labelled(self, frame: pl.DataFrame, source: str) -> tuple[roles.Selection, list[str]]:
        """The rows whose true values are known, and notes on them."""
        target, weight = self.labels(frame.columns, source)
        if weight is not None:
            roles.check_weights(frame[weight], frame[target])
        group = self.group_among(frame.columns)
        decided = roles.Roles(target, frame.columns, weight, self.target.task, [], {}, group)
        rows = replace(decided, exposure=self.exposure_among(frame.columns, source)).apply(frame)
        unweighted = self.weight is not None and weight is None
        return rows, rows.notes + unweighted * [
            f"There is no column {self.weight!r}, so each row counts once."
        ]


@dataclass(frozen=True, eq=False)
class TrainingTable:
    selection: roles.Selection
    reading_notes: list[str]
    describe_columns: Callable[[], list[ColumnReport]]
    asked_categorical: Sequence[str]
    file_style: Style

    @property
    def notes(self) -> list[str]:
        return self.reading_notes + self.selection.notes

    @cached_property
    def target(self) -> Target:
        y, decided = self.selection.y, self.selection.roles
        return replace(encode_target(y, decided.task, len(y))[0], exposure=decided.exposure)

    @property
    def style(self) -> Style:
        decided = self.selection.roles
        unused = (*decided.left_out, *filter(None, [decided.weight, decided.exposure]))
        return replace(
            self.file_style,
            target=decided.target,
            unused=unused,
            weight=decided.weight,
            group=decided.group,
            time=decided.time,
        )

    def parameters(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Fields of Settings, with columns and classes named as this table names them."""
        offered = set(self.selection.roles.features)
        categorical = [name for name in self.asked_categorical if name in offered]
        found = {**given, "categorical_features": categorical or None}
        if isinstance(listed := found.get("costs"), list | tuple):  # as the command takes them
            triples = [listed] if listed and not isinstance(listed[0], list | tuple) else listed
            found["costs"] = {tuple(triple[:-1]): triple[-1] for triple in triples} or None
        for keyword in ("class_weight", "costs"):
            if found.get(keyword) is not None and not self.target.classes:
                raise TreewiseError(
                    f"{option(keyword)} needs classes, and this is a regression. See {option('task')}."
                )
            found[keyword] = self._by_class(nested_costs(found.get(keyword) or None), keyword)
        if found.get("monotonic_cst") is not None and found.get("positive") is None:
            found["positive"] = self._rising_class(found.get("ordered"))
        return {name: value for name, value in found.items() if value is not None}

    def _rising_class(self, orders: Any) -> Value | None:
        """The class that "up" is toward: the later of two that have an order, and otherwise the rarer."""
        classes, y = self.target.classes, self.selection.y
        words = tuple(str(label).lower() for label in classes)
        if len(classes) != 2 or not isinstance(classes[0], str) or words in _NO_AND_YES:
            return None  # the greater label, as in scikit-learn
        if isinstance(orders, Mapping) and (name := match_name(self.target.name, list(map(str, orders)))):
            return find_class(list(orders[name])[-1], classes, "ordered")
        codes = encode_target(y, "classification", len(y))[1]
        return classes[
            int(target_cells(y, len(y)).ordered or np.average(codes, weights=self.selection.weights) <= 0.5)
        ]

    def _by_class(self, entries: Any, keyword: str) -> Any:
        if not isinstance(entries, Mapping):
            return entries
        return {
            find_class(name, self.target.classes, keyword): self._by_class(entry, keyword)
            for name, entry in entries.items()
        }

    def expected(self, schema: Schema) -> Expected:
        return Expected(schema, self.target, self.style, self.selection.roles.weight, needs_weight=False)


class Reader:
    """Reads tables in this process. A subclass reads them on a cluster."""

    def training(self, source: Any, columns: roles.ColumnChoices, files: ReadOptions) -> TrainingTable:
        if not is_file(source):
            return _from_memory(source, columns)
        reading = read(source, files, target=columns.target, categorical=columns.categorical)
        selection = roles.decide(reading.frame, columns).apply(reading.frame)
        return TrainingTable(
            selection, reading.notes, lambda: reading.columns, reading.categorical, reading.style
        )

    def labelled(self, source: Any, files: ReadOptions, expected: Expected) -> tuple[Dataset, list[str]]:
        """The rows of a later table whose true values are known, and notes on reading them."""
        if not is_file(source):
            table, view = _with_polars_view(source)
            rows, notes = expected.labelled(view, name_of(source))
            return _as_given(rows, table, view).dataset(), notes
        reading = read(
            source, files, schema=expected.with_weights, model_target=expected.target, style=expected.style
        )
        rows, notes = expected.labelled(reading.frame, name_of(source))
        return rows.dataset(), reading.notes + notes

    def each_batch(
        self,
        source: str,
        intent: Intent,
        work: Callable[[Reading, bool], R],
        use: Callable[[Iterator[R]], None],
    ) -> list[str]:
        """Pass `work(batch, is_first)` for each batch of a file's rows to `use`, and return the notes.

        `use` may be called a second time, and must then discard what it made of the first.
        """
        return read_in_batches(
            source, intent, lambda batches: use(work(batch, not at) for at, batch in enumerate(batches))
        )


def is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) or callable(getattr(type(source), "read", None))


def path_of(source: Any) -> str | None:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


def name_of(source: Any) -> str:
    return "standard input" if (path := path_of(source)) == "-" else path or "the table"


def _from_memory(source: Any, columns: roles.ColumnChoices) -> TrainingTable:
    table, view = _with_polars_view(source)
    names = view.columns
    if dates := _dates_in_text(view, columns):
        table, view = _with_polars_view(_with_columns(table, names, dates))
    selection = _as_given(roles.decide(view, columns).apply(view), table, view)
    if "all" in columns.categorical and "all" not in names:
        categorical = selection.roles.features
    else:
        categorical = [
            roles.find_column(name, names, "to treat as categorical") for name in columns.categorical
        ]
    style = Style.stored(getattr(source, "treewise_reading", None), names)
    return TrainingTable(
        selection,
        [f"Column {name!r}: read its text as dates." for name in dates],
        lambda: [report_on(one, one.name in categorical, ()) for one in view],
        categorical,
        style,
    )


def _dates_in_text(view: pl.DataFrame, columns: roles.ColumnChoices) -> dict[str, Array]:
    """Columns of ISO dates. Taken for names, they would hide from the scores that rows come in order."""
    as_text = {match_name(name, view.columns) for name in (columns.target, *columns.categorical)}
    found = {}
    for text in view.select(pl.selectors.string()):
        is_free = text.name not in as_text and "all" not in columns.categorical
        if is_free and text.count() and text.str.contains(_ISO_DATE).all():
            with suppress(ValueError):  # a day that no calendar has
                unit = "D" if text.str.len_bytes().max() == len("2024-01-31") else "us"
                found[text.name] = np.array(text.to_list(), f"datetime64[{unit}]")
    return found


def _with_columns(table: Any, names: list[str], columns: dict[str, Array]) -> Any:
    """A copy of a table from `as_frame_or_array`, with some columns replaced."""
    if hasattr(table, "iloc"):
        return table.set_axis(names, axis=1).assign(**columns)
    frame = nw.from_native(table, eager_only=True)
    new = (nw.new_series(*column, backend=frame.implementation) for column in columns.items())
    return frame.with_columns(*new).to_native()


def _with_polars_view(source: Any) -> tuple[Any, pl.DataFrame]:
    """A table of any library, and its values in Polars, where the roles of its columns are decided."""
    table = as_frame_or_array(source)
    frame = Frame(table)
    if frame.names is None:
        raise TreewiseError(
            "The table's columns need names. For an array, use TreeClassifier or TreeRegressor."
        )
    refuse_repeats(frame.names, frame.names)
    columns = {}
    for position, name in enumerate(frame.names):
        cells = frame.cells(position)
        if cells.kind == "category":
            texts = pl.Series([*map(show_value, cells.distinct), None], dtype=pl.String)
            columns[name] = texts.gather(cells.data)
            continue
        values = pl.Series(cells.data, nan_to_null=True)
        if cells.kind in _TICKS:
            dtype, ticks = _TICKS[cells.kind]
            values = (values * ticks).cast(pl.Int64, strict=False).cast(dtype)
        elif values.dtype.is_float() and (values.cast(pl.Int64, strict=False).eq_missing(values)).all():
            values = values.cast(pl.Int64)  # as a file's whole numbers are, gaps or not
        columns[name] = values
    return table, pl.DataFrame(columns)


# For each kind of moment, its Polars type, and that type's ticks in one encoded unit.
_TICKS: dict[str, tuple[Any, int]] = {
    "date": (pl.Date, 1),
    "datetime": (pl.Datetime("us"), 1),
    "time": (pl.Time, 1000),
    "duration": (pl.Duration("us"), 10**6),
}


def _as_given(selection: roles.Selection, table: Any, view: pl.DataFrame) -> roles.Selection:
    """The same rows and columns of the user's own table, so that the tree is the one `fit` would grow."""
    decided, position = selection.roles, {name: at for at, name in enumerate(view.columns)}
    rows = np.flatnonzero(view[decided.target].is_not_null())
    X = getattr(table, "iloc", table)[:, [position[name] for name in decided.features]]
    X = X if len(rows) == len(view) else take_rows(X, rows)
    # The view has lost the order of a column's categories, and the last digits of a long identifier.
    y, groups, time = (
        None if name is None else _own_column(table, position[name], name, rows)
        for name in (decided.target, decided.group, decided.time)
    )
    return replace(selection, X=X, y=y, groups=groups, time=time)


def _own_column(table: Any, position: int, name: str, rows: Ints) -> Any:
    column = table.iloc[:, position].rename(name) if hasattr(table, "iloc") else table[name]
    column = column.to_polars().alias(name) if hasattr(column, "to_polars") else column  # from Arrow
    return column if len(rows) == len(column) else take_rows(column, rows)

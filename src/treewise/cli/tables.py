"""Read the tables that commands are given."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any

from cyclopts import Parameter

from treewise.cli.options import READING, ColumnOptions, CommonOptions
from treewise.errors import TreewiseError
from treewise.files import ColumnReport, Reading, ReadOptions, read
from treewise.files.style import Style
from treewise.learn.parameters import Settings
from treewise.table.encode import encode_training
from treewise.table.labels import encode_target
from treewise.table.schema import Schema, Target
from treewise.tree.model import Model
from treewise.tree.nodes import Tree
from treewise.workflow import roles
from treewise.workflow.sample import Sample


@Parameter(name="*", group=READING)
@dataclass(frozen=True)
class FileOptions(ReadOptions):
    sheet: Annotated[str | None, Parameter(metavar="NAME")] = None
    header: Annotated[bool, Parameter(negative="--no-header")] = True
    gaps: Annotated[tuple[str, ...] | None, Parameter(allow_leading_hyphen=True, metavar="TEXT")] = None


DEFAULT_FILES = FileOptions()


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table that is ready to grow a tree on."""

    reading: Reading
    selection: roles.Selection

    @property
    def notes(self) -> list[str]:
        return self.reading.notes + self.selection.notes

    @property
    def columns(self) -> list[ColumnReport]:
        return self.reading.columns

    @property
    def weight(self) -> str | None:
        return None if self.selection.weights is None else self.selection.weights.name

    @cached_property
    def sample(self) -> Sample:
        return Sample.of(self.selection.X, self.selection.y, self.selection.weights)

    @cached_property
    def categorical(self) -> list[str]:
        offered = set(self.selection.X.columns)
        return [name for name in self.reading.categorical if name in offered]

    @cached_property
    def schema(self) -> Schema:
        return encode_training(self.selection.X, self.categorical).schema

    @cached_property
    def target(self) -> Target:
        return encode_target(self.selection.y, self.selection.task, len(self.selection.y))[0]

    @property
    def style(self) -> Style:
        unused = (*self.selection.left_out, *filter(None, [self.weight]))
        return replace(self.reading.style, target=self.selection.y.name, unused=unused)

    def parameters(self, options: CommonOptions) -> dict[str, Any]:
        """Fields of Settings."""
        parameters = options.parameters(self.target.classes)
        for name, value in parameters.items():
            try:
                Settings(**{name: value}).check()
            except TreewiseError as error:
                raise TreewiseError(str(error).replace(name, f"--{name.replace('_', '-')}", 1)) from None
        return parameters | {"categorical_features": self.categorical or None}

    def load_like(self, source: str, files: ReadOptions) -> tuple[Sample, list[str]]:
        """Another file of the same kind of rows, with weights if it too has them; and notes on reading it."""
        try:
            reading = read(source, files, schema=self.schema, model_target=self.target, style=self.style)
        except TreewiseError as error:
            raise TreewiseError(str(error) if source in str(error) else f"{source}: {error}") from None
        return labelled(reading, source, self.target.name, self.weight, optional=True)


def asked_categorical(categorical: tuple[str, ...]) -> tuple[str, ...]:
    return ("all",) if "all" in categorical else categorical


def read_training(
    source: str, files: ReadOptions, target: str | None, categorical: tuple[str, ...]
) -> Reading:
    return read(source, files, target=target, categorical=asked_categorical(categorical))


def load_dataset(source: str, columns: ColumnOptions, files: ReadOptions) -> Dataset:
    reading = read_training(source, files, columns.target, columns.categorical)
    return Dataset(reading, roles.select(reading.frame, **columns.roles))


def label_columns(
    names: list[str], source: str, target: str, weight: str | None, optional: bool
) -> tuple[str, str | None]:
    """The target and the weights as a file names them. It may lack `optional` weights."""
    target = roles.find_column(target, names, f"with the true values in {source}")
    if weight is None or (optional and weight not in names):
        return target, None
    return target, roles.find_column(weight, names, f"to take weights from in {source}")


def labelled(
    reading: Reading, source: str, target: str, weight: str | None, optional: bool = False
) -> tuple[Sample, list[str]]:
    """The rows whose true values are known, and notes on reading them."""
    name, found = label_columns(reading.frame.columns, source, target, weight, optional)
    rows, notes = roles.rows_with_target(reading.frame, name)
    if weight is not None and found is None:
        notes.append(f"There is no column {weight!r}, so each row counts once.")
    return Sample.of(rows, rows[name], None if found is None else rows[found]), reading.notes + notes


def style_of(model: Model) -> Style:
    return Style.stored(model.reading, model.tree.schema.names)


def tested_schema(tree: Tree) -> Schema:
    """The columns that the tree tests. Whatever the others hold in a new file, it does not matter."""
    return Schema(tuple(tree.schema.columns[feature] for feature in tree.used_features), tree.schema.named)

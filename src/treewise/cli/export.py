"""`treewise export`."""

import sys
from typing import Annotated, Literal

from cyclopts import Parameter

from treewise.cli import terminal
from treewise.cli.options import ModelFile, OutFile, Whole
from treewise.errors import TreewiseError
from treewise.export import DIALECTS
from treewise.output import check_outputs, write_output
from treewise.present import formats
from treewise.tree.modelfile import load_model


def export(
    model: ModelFile,
    /,
    *,
    format: Annotated[str, Parameter(choices=formats.FORMATS)],
    out: OutFile = None,
    dialect: Annotated[str | None, Parameter(choices=DIALECTS)] = None,
    table: str | None = None,
    probabilities: Annotated[bool | None, Parameter(alias="--proba")] = None,
    leaf: bool | None = None,
    column: Annotated[list[str] | None, Parameter(negative="")] = None,
    case: Literal["lower", "upper"] | None = None,
    max_depth: Whole | None = None,
    max_listed: Whole | None = None,
    gaps: bool | None = None,
) -> None:
    """
    Parameters
    ----------
    format
        The form to write.
    out
        The file to write. By default it goes to standard output.
    dialect
        For sql: the database.
    table
        For sql: write a whole query on this table, in place of one expression.
    probabilities
        For sql: write a whole query that also gives each class's probability.
    leaf
        For sql: write a whole query that also gives each row's leaf number.
    column
        For sql: what your table calls a column, as NAME=ITS_NAME. Repeat it for more.
    case
        For sql: the case of the names in your database. PostgreSQL's are lower unless made in quotes.
    max_depth
        For text, dot and mermaid: the levels to show.
    max_listed
        For text and mermaid: the most categories to name on a branch.
    gaps
        For dict: also say where missing values go.
    """
    if out is None and format == "onnx" and sys.stdout.isatty():
        raise TreewiseError("ONNX is not text. Add --out model.onnx.")
    check_outputs([out] if out else [], [model])
    options = {
        "dialect": dialect,
        "table": table,
        "probabilities": probabilities,
        "leaf": leaf,
        "columns": column and dict(map(_name_pair, column)),
        "case": case,
        "max_depth": max_depth,
        "max_listed": max_listed,
        "gaps": gaps,
    }
    given = {name: value for name, value in options.items() if value is not None}
    written = formats.export(load_model(model), format, **given)
    content = written if isinstance(written, bytes) else (written.removesuffix("\n") + "\n").encode()
    if out is None:
        terminal.show_file(content)
    else:
        write_output(out, content)
        terminal.wrote(out)


def _name_pair(text: str) -> tuple[str, str]:
    name, equals, stored = text.rpartition("=")
    if not equals:
        raise TreewiseError(f"--column takes NAME=ITS_NAME, not {text!r}.")
    return name, stored

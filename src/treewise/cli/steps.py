"""`treewise steps`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from treewise.cli import terminal
from treewise.cli.options import (
    COLUMNS,
    OUTPUT,
    PRUNING,
    ColumnNames,
    Data,
    Json,
    TreeOptions,
    Whole,
)
from treewise.cli.tables import DEFAULT_FILES, ColumnOptions, FileOptions
from treewise.errors import TreewiseError
from treewise.keywords import renamed
from treewise.output import check_outputs, write_output
from treewise.present.writers import lay_out
from treewise.workflow.roles import find_column
from treewise.workflow.steps import steps as work_out
from treewise.workflow.steps.worksheet import FORMATS, format_for
from treewise.workflow.tables import Reader
from treewise.workflow.train import read_later


def steps(
    data: Data,
    /,
    *,
    columns: ColumnOptions,
    column: Annotated[ColumnNames, Parameter(group=COLUMNS)] = (),
    node: Annotated[Whole | None, Parameter(group=OUTPUT)] = None,
    depth: Annotated[Whole | None, Parameter(group=OUTPUT)] = None,
    format: Annotated[str | None, Parameter(choices=FORMATS, group=OUTPUT)] = None,
    json: Json = False,
    out: Annotated[Path | None, Parameter(metavar="FILE", group=OUTPUT)] = None,
    validation: Annotated[str | None, Parameter(metavar="FILE", group=PRUNING)] = None,
    tree: TreeOptions = TreeOptions(),  # noqa: B008
    files: FileOptions = DEFAULT_FILES,
) -> None:
    """
    Parameters
    ----------
    column
        Split only on this column. May be repeated; a tie goes to the first.
    node
        Show only this node. The root is 0.
    depth
        Show this many levels below the root, or below --node. By default, as many as stay readable.
    format
        By default text, or what the name of --out implies.
    out
        The file to write: .html, .md, .json or .txt.
    validation
        For --prune holdout and early: the file of rows to prune against.
    """
    if json and format not in (None, "json"):
        raise TreewiseError("Give --json or --format, not both.")
    format = "json" if json else format or (format_for(out) if out else "text")
    columns.refuse_exposure("steps")
    check_outputs([out] if out else [], [data, validation])
    with terminal.progress() as progress, renamed(cv="prune_cv"):
        progress("Reading", None)
        table = Reader().training(data, columns.for_parameters(tree.given()), files)
        selection, notes, parameters = table.selection, table.notes, table.parameters(tree.given())
        if validation is not None:
            schema = selection.dataset(categorical=parameters.get("categorical_features")).source.schema
            held, more = read_later(Reader(), validation, files, table.expected(schema))
            notes, parameters = (
                notes + more,
                parameters | {"X_val": held.X, "y_val": held.labels, "sample_weight_val": held.weights},
            )
        terminal.notes(notes)
        sheet = work_out(
            selection.X,
            selection.y,
            columns=[find_column(name, selection.X.columns, "to split on") for name in column] or None,
            node=node,
            depth=depth,
            task=selection.roles.task,
            sample_weight=selection.weights,
            groups=selection.groups,
            time=selection.time,
            progress=partial(progress, "Growing"),
            **parameters,
        )
    if out is not None:
        write_output(out, sheet.export(format))
        terminal.wrote(out)
    elif format == "text":
        terminal.show(lay_out(sheet.blocks(), terminal.width()))
    else:
        terminal.show_file(sheet.export(format).encode())

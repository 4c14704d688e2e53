"""`treewise inspect`."""

from typing import Annotated

from cyclopts import Parameter

from treewise.cli import terminal
from treewise.cli.options import COLUMNS, ColumnNames, Data, Json, Name
from treewise.cli.tables import DEFAULT_FILES, FileOptions
from treewise.workflow.inspect import inspect_file


def inspect(
    data: Data,
    /,
    *,
    target: Annotated[Name | None, Parameter(group=COLUMNS)] = None,
    categorical: Annotated[ColumnNames, Parameter(group=COLUMNS)] = (),
    json: Json = False,
    files: FileOptions = DEFAULT_FILES,
) -> None:
    """
    Parameters
    ----------
    target
        Also say what train would decide with this column as the target.
    categorical
        Treat this column's numbers as categories, or give "all". May be repeated.
    """
    with terminal.progress() as progress:
        progress("Reading", None)
        inspection = inspect_file(data, files, target, categorical)
    if json:
        terminal.show_json(inspection.to_dict())
    else:
        terminal.show(inspection.blocks())

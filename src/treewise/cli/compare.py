"""`treewise compare`."""

from functools import partial
from typing import Annotated

from cyclopts import Parameter

from treewise.cli import terminal
from treewise.cli.options import SCORING, CommonOptions, Data, Folds, Json
from treewise.cli.tables import DEFAULT_FILES, ColumnOptions, FileOptions
from treewise.workflow.compare import compare as compare_algorithms
from treewise.workflow.tables import Reader


def compare(
    data: Data,
    /,
    *,
    columns: ColumnOptions,
    cv: Annotated[Folds | None, Parameter(group=SCORING)] = None,
    optimal: bool = False,
    time_limit: Annotated[float | None, Parameter(metavar="SECONDS")] = None,
    json: Json = False,
    common: CommonOptions = CommonOptions(),  # noqa: B008
    files: FileOptions = DEFAULT_FILES,
) -> None:
    """
    Parameters
    ----------
    cv
        The number of folds; by default 5.
    optimal
        Also score the optimal tree, of depth 3 unless you give --max-depth.
    time_limit
        The seconds that the optimal search may take on each fold; by default 60.
    """
    columns.refuse_exposure("compare")
    with terminal.progress() as progress:
        progress("Reading", None)
        table = Reader().training(data, columns, files)
        parameters, selection = table.parameters(common.given()), table.selection
        terminal.notes(table.notes)
        comparison = compare_algorithms(
            selection.X,
            selection.y,
            cv=cv,
            task=selection.roles.task,
            sample_weight=selection.weights,
            groups=selection.groups,
            time=selection.time,
            keep=columns.keep,
            optimal=optimal,
            time_limit=time_limit,
            progress=partial(progress, "Comparing"),
            **parameters,
        )
    if json:
        terminal.show_json(comparison.to_dict() | {"notes": table.notes + comparison.notes})
    else:
        terminal.show(comparison.blocks())

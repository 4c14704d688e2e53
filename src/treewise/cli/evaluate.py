"""`treewise evaluate`."""

from typing import Annotated

from cyclopts import Parameter

from treewise.cli import terminal
from treewise.cli.options import COLUMNS, Data, Json, ModelFile, Name, Positive
from treewise.cli.tables import DEFAULT_FILES, NO_CLUSTER, ClusterOptions, FileOptions
from treewise.present.scorecard import scorecard
from treewise.tree.modelfile import load_model
from treewise.workflow.saved import evaluate_table


def evaluate(
    model: ModelFile,
    data: Data,
    /,
    *,
    target: Annotated[Name | None, Parameter(group=COLUMNS)] = None,
    weight: Annotated[Name | None, Parameter(group=COLUMNS)] = None,
    positive: Positive = None,
    json: Json = False,
    files: FileOptions = DEFAULT_FILES,
    cluster: ClusterOptions = NO_CLUSTER,
) -> None:
    """
    Parameters
    ----------
    target
        The column of true values, if it is not named as it was in training.
    weight
        The column that holds each row's weight.
    """
    loaded = load_model(model)
    with terminal.progress() as progress, cluster.reader(data) as reader:
        progress("Scoring", None)
        evaluation, notes = evaluate_table(loaded, data, files, reader, target, weight, positive)
    terminal.notes(notes)
    if json:
        terminal.show_json(evaluation.to_dict() | {"notes": notes})
    else:
        terminal.show(scorecard(evaluation))

"""`treewise evaluate`."""

from dataclasses import replace
from typing import Annotated

from cyclopts import Parameter

from treewise.cli import terminal
from treewise.cli.cluster import NO_CLUSTER, ClusterOptions, hold_labelled
from treewise.cli.options import COLUMNS, Data, Json, ModelFile, Name
from treewise.cli.tables import DEFAULT_FILES, FileOptions, labelled, style_of, tested_schema
from treewise.files import read
from treewise.tree.modelfile import load_model
from treewise.workflow.validate import score_sample


def evaluate(
    model: ModelFile,
    data: Data,
    /,
    *,
    target: Annotated[Name | None, Parameter(group=COLUMNS)] = None,
    weight: Annotated[Name | None, Parameter(group=COLUMNS)] = None,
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
    truth = replace(loaded.tree.target, name=target or loaded.tree.target.name)
    style = style_of(loaded)
    with terminal.progress() as progress, cluster.pool(data) as pool:
        progress("Scoring", None)
        schema, source = tested_schema(loaded.tree), "standard input" if data == "-" else data
        if pool:
            sample, notes = hold_labelled(pool, data, files, style, schema, truth, weight)
        else:
            reading = read(data, files, schema=schema, model_target=truth, style=style)
            sample, notes = labelled(reading, source, truth.name, weight)
        evaluation, remarks = score_sample(loaded, sample, "given", f"{{rows}} of {source}")
    terminal.notes(notes + remarks)
    if json:
        terminal.show_json(evaluation.to_dict() | {"notes": notes + remarks})
    else:
        terminal.show(evaluation.blocks())

"""`treewise predict`."""

from typing import Annotated

from cyclopts import Parameter

from treewise.cli import terminal
from treewise.cli.options import OUTPUT, Data, ModelFile, OutFile
from treewise.cli.tables import DEFAULT_FILES, NO_CLUSTER, ClusterOptions, FileOptions
from treewise.files.parquet import matching_files
from treewise.output import check_outputs
from treewise.tree.modelfile import load_model
from treewise.workflow.predict import Predictor


def predict(
    model: ModelFile,
    data: Data,
    /,
    *,
    out: Annotated[OutFile, Parameter(group=OUTPUT)] = None,
    proba: Annotated[bool, Parameter(group=OUTPUT)] = False,
    leaf: Annotated[bool, Parameter(group=OUTPUT)] = False,
    files: FileOptions = DEFAULT_FILES,
    cluster: ClusterOptions = NO_CLUSTER,
) -> None:
    """
    Parameters
    ----------
    out
        The .csv or .parquet file to write. By default, CSV goes to standard output.
    proba
        Add a column with the probability of each class.
    leaf
        Add a column with the number of the row's leaf, as segments lists it.
    """
    check_outputs([out] if out else [], (model, data, *matching_files(data)))
    predictor = Predictor(load_model(model), files, out, proba, leaf)
    # Rows that go to a terminal must not run into the bar.
    with (
        cluster.reader(data) as reader,
        terminal.progress(shown=bool(out) or not terminal.width()) as progress,
    ):
        progress("Predicting", None)
        notes = predictor.run(data, reader, terminal.show_file)
    terminal.notes(notes)
    if out:
        terminal.wrote(out)

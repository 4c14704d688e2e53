"""`treewise segments`."""

from typing import Annotated

from cyclopts import Parameter

from treewise.cli import terminal
from treewise.cli.options import COLUMNS, OUTPUT, Data, Json, ModelFile, Name, Positive
from treewise.cli.tables import DEFAULT_FILES, NO_CLUSTER, ClusterOptions, FileOptions
from treewise.errors import TreewiseError
from treewise.files.parquet import matching_files
from treewise.files.write import table_csv
from treewise.output import check_outputs, write_output
from treewise.tree.modelfile import load_model
from treewise.words import plural
from treewise.workflow.segments import segment_table
from treewise.workflow.tables import name_of

_OTHER_FORMATS = (".xlsx", ".xls", ".parquet", ".arff", ".json", ".tsv", ".gz", ".html")


def segments(
    model: ModelFile,
    data: Data,
    /,
    *,
    target: Annotated[Name | None, Parameter(group=COLUMNS)] = None,
    weight: Annotated[Name | None, Parameter(group=COLUMNS)] = None,
    positive: Positive = None,
    out: Annotated[str | None, Parameter(group=OUTPUT, metavar="FILE", allow_leading_hyphen=True)] = None,
    json: Json = False,
    files: FileOptions = DEFAULT_FILES,
    cluster: ClusterOptions = NO_CLUSTER,
) -> None:
    """
    Parameters
    ----------
    target
        The column of true values, if it is not named as it was in training. A file may have none.
    weight
        The column that holds each row's weight.
    out
        Write every segment, unrounded, to this CSV file; or with -, to standard output.
    """
    if out == "-" and json:
        raise TreewiseError("Give only one of --out - and --json.")
    if out and out.lower().endswith(_OTHER_FORMATS):
        raise TreewiseError(f"Segments are written as CSV, so {out} would mislead. End it in .csv.")
    check_outputs([] if out in (None, "-") else [str(out)], (model, data, *matching_files(data)))
    loaded = load_model(model)
    with terminal.progress() as progress, cluster.reader(data) as reader:
        progress("Reading", None)
        found = segment_table(loaded, data, files, reader, target, weight, positive)
    terminal.notes(found.notes)
    if out == "-":
        terminal.show_file(table_csv(found.frame()).encode())
        return
    if out is not None:
        write_output(out, table_csv(found.frame()).encode())
    if json:
        terminal.show_json(found.to_dict() | {"notes": found.notes})
    else:
        terminal.show(found.blocks(f"{plural(len(found.figures.placed.leaf), 'row')} of {name_of(data)}"))
    if out is not None:
        terminal.wrote(out)

"""`treewise explain`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from treewise.cli import terminal
from treewise.cli.options import OUTPUT, Data, ModelFile, Whole
from treewise.cli.show import draw
from treewise.cli.tables import DEFAULT_FILES, FileOptions
from treewise.output import check_outputs
from treewise.present.document import aside
from treewise.present.explain import explain as explain_rows
from treewise.tree.modelfile import load_model
from treewise.workflow.saved import read_row


def explain(
    model: ModelFile,
    data: Data,
    /,
    *,
    row: Annotated[Whole, Parameter(metavar="N")] = 1,
    out: Annotated[Path | None, Parameter(group=OUTPUT, metavar="FILE")] = None,
    files: FileOptions = DEFAULT_FILES,
) -> None:
    """
    Parameters
    ----------
    row
        The row to explain. Row 1 is the first under the header.
    out
        Also draw the row's path, as .svg, .png or .pdf.
    """
    check_outputs([out] if out else [], (model, data))
    loaded = load_model(model)
    tree = loaded.tree
    chosen, notes = read_row(loaded, data, files, row)
    terminal.notes(notes)
    explanation = explain_rows(tree, chosen, first_number=row)
    if out:
        draw(tree, out, row=chosen)
    terminal.show([*explanation.blocks(), aside("Row 1 is the first row under the header.")])

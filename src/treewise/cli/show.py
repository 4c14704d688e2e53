"""`treewise show`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from treewise.cli import terminal
from treewise.cli.options import ModelFile, Whole
from treewise.errors import TreewiseError
from treewise.output import check_outputs, write_output
from treewise.tree.modelfile import load_model
from treewise.tree.nodes import Tree
from treewise.workflow import summary


def show(
    model: ModelFile,
    /,
    *,
    out: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    max_depth: Whole | None = None,
    node: Whole | None = None,
) -> None:
    """
    Parameters
    ----------
    out
        Draw the tree in this .svg, .png or .pdf file.
    max_depth
        The levels to show. By default text has them all, and a picture as many as stay readable.
    node
        With --out: draw only the part under this node.
    """
    if out is None and node is not None:
        raise TreewiseError("--node chooses the part of a picture. Add --out tree.svg.")
    check_outputs([out] if out else [], [model])
    tree = load_model(model).tree
    if out is None:
        terminal.show(summary.whole_tree(tree, terminal.width(), max_depth))
    else:
        draw(tree, out, max_depth=max_depth, root=node or 0)


def draw(tree: Tree, out: Path, **options: Any) -> None:
    from treewise.present.draw.picture import plot_tree

    format = out.suffix.lower().removeprefix(".")
    if format not in ("svg", "png", "pdf"):
        raise TreewiseError(f"--out must end in .svg, .png or .pdf, and {out.name} does not.")
    write_output(out, getattr(plot_tree(tree, **options), format))
    terminal.wrote(out)

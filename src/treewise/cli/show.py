"""`treewise show`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from treewise.cli import terminal
from treewise.cli.options import ColumnNames, ModelFile, Whole
from treewise.errors import TreewiseError
from treewise.keywords import renamed
from treewise.output import check_outputs, write_output
from treewise.present.document import remark
from treewise.present.learner_notes import learner_notes
from treewise.table.schema import show_value
from treewise.tree.modelfile import load_model
from treewise.tree.nodes import Tree
from treewise.workflow import summary


def show(
    model: ModelFile,
    /,
    *,
    out: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    max_depth: Whole | None = None,
    node_ids: bool = False,
    node: Whole | None = None,
    direction: Literal["down", "right"] | None = None,
    class_name: Annotated[ColumnNames, Parameter(metavar="CLASS=NAME")] = (),
    colour: Annotated[ColumnNames, Parameter(alias="--color", metavar="CLASS=COLOUR")] = (),
) -> None:
    """
    Parameters
    ----------
    out
        Draw the tree in this .svg, .png or .pdf file.
    max_depth
        The levels to show. By default text has them all, and a picture as many as stay readable.
    node_ids
        Show each node's number, as edit takes it.
    node
        With --out: draw only the part under this node.
    direction
        With --out: the way that the tree runs. By default down.
    class_name
        With --out: your own name for a class, as in 1=Survived. May be repeated.
    colour
        With --out: a class's colour, as in 1=teal or 1=#008080. May be repeated.
    """
    for flag, value in (
        ("node", node),
        ("direction", direction),
        ("class-name", class_name),
        ("colour", colour),
    ):
        if out is None and value not in (None, ()):
            raise TreewiseError(f"--{flag} is for a picture. Add --out tree.svg.")
    check_outputs([out] if out else [], [model])
    loaded = load_model(model)
    tree = loaded.tree
    if out is None:
        terminal.show(summary.whole_tree(tree, terminal.width(), max_depth, node_ids))
        terminal.show(map(remark, learner_notes(loaded)))
    else:
        look = {"class_names": _by_class(tree, class_name), "colours": _by_class(tree, colour)}
        with renamed(class_names="class_name", colours="colour"):
            draw(
                tree,
                out,
                max_depth=max_depth,
                node_ids=node_ids,
                root=node or 0,
                direction=direction or "down",
                **look,
            )


def _by_class(tree: Tree, pairs: ColumnNames) -> dict[str, str] | None:
    """Each CLASS=VALUE. A class may itself hold "=", as <=50K does."""
    labels, found = sorted(map(show_value, tree.classes), key=len, reverse=True), {}
    for pair in pairs:
        label = next((label for label in labels if pair.startswith(f"{label}=")), pair.rpartition("=")[0])
        if "=" not in pair:
            raise TreewiseError(f"Write a class, then =, then its name or colour; got {pair!r}.")
        found[label] = pair[len(label) + 1 :]
    return found or None


def draw(tree: Tree, out: Path, **options: Any) -> None:
    from treewise.present.draw.picture import plot_tree

    format = out.suffix.lower().removeprefix(".")
    if format not in ("svg", "png", "pdf"):
        raise TreewiseError(f"--out must end in .svg, .png or .pdf, and {out.name} does not.")
    write_output(out, getattr(plot_tree(tree, **options), format))
    terminal.wrote(out)

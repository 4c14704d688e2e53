"""`treewise edit`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from treewise.cli import terminal
from treewise.cli.options import (
    COLUMNS,
    OUTPUT,
    SCORING,
    ColumnNames,
    Data,
    ModelFile,
    Name,
    Whole,
    listed,
    orders,
)
from treewise.cli.tables import DEFAULT_FILES, FileOptions
from treewise.errors import TreewiseError, match_name
from treewise.keywords import renamed
from treewise.learn import editing
from treewise.output import check_outputs, write_output
from treewise.table.schema import show_value
from treewise.tree.modelfile import dumps, load_model
from treewise.tree.nodes import Tree
from treewise.workflow import summary
from treewise.workflow.edit import candidate_blocks, open_editing

_EDITS = Group("Edits", sort_key=0)
_Switch = Annotated[bool, Parameter(group=_EDITS)]


def edit(
    model: ModelFile,
    data: Data,
    /,
    *,
    node: Annotated[Whole | None, Parameter(group=_EDITS, metavar="N")] = None,
    list: _Switch = False,
    split: Annotated[Name | None, Parameter(group=_EDITS)] = None,
    at: Annotated[Name | None, Parameter(group=_EDITS, metavar="V")] = None,
    collapse: _Switch = False,
    regrow: _Switch = False,
    refit: _Switch = False,
    out: Annotated[Path | None, Parameter(group=OUTPUT, metavar="FILE")] = None,
    test: Annotated[str | None, Parameter(group=SCORING, metavar="FILE")] = None,
    weight: Annotated[Name | None, Parameter(group=COLUMNS)] = None,
    ordered: Annotated[ColumnNames, Parameter(group=COLUMNS, metavar="COL=A,B,C")] = (),
    files: FileOptions = DEFAULT_FILES,
) -> None:
    """
    Parameters
    ----------
    node
        The node to edit. To see the numbers: treewise show MODEL --node-ids.
    list
        List each column's best split of the node.
    split
        Split the node on this column.
    at
        With --split: the threshold, or the categories A,B of one branch. By default, the best.
    collapse
        Make the node a leaf.
    regrow
        Grow the tree again from the node down. Splits set by hand stay.
    refit
        Keep every split, and take the counts and predictions from DATA.
    out
        The model file to write. Without it, the edited tree is only shown.
    test
        Score the tree on this file.
    weight
        The column that holds each row's weight. By default, the one in training.
    ordered
        The categories of a column that the tree does not test yet, from low to high. May be repeated.
    """
    if list + (split is not None) + collapse + regrow + refit != 1:
        raise TreewiseError("Give one of --list, --split COL, --collapse, --regrow and --refit.")
    if refit == (node is not None):
        raise TreewiseError(
            "--refit is for the whole tree. Leave out --node."
            if refit
            else f"Say which node, with --node N. To see the numbers: treewise show {model} --node-ids"
        )
    if at is not None and split is None:
        raise TreewiseError("--at needs --split COL.")
    if list and (out or test):
        raise TreewiseError(f"--list changes nothing, so leave out {'--out' if out else '--test'}.")
    check_outputs([out] if out else [], [model, data, test])
    loaded, node = load_model(model), node or 0
    settings = editing.settings_of(loaded)
    if given := orders(ordered):
        settings = replace(settings, ordered=(settings.ordered or {}) | given)
    with terminal.progress() as progress, renamed(column="split"):
        progress("Reading", None)
        work = open_editing(loaded, data, files, settings, weight=weight, test=test, all_rows=refit)
        terminal.notes(work.notes)
        progress("Editing", None)
        editor = work.editor
        if list:
            splits = editor.candidates(node)
        elif split is not None:
            edited = editor.split(node, split, None if at is None else _values(editor.tree, split, at))
        elif collapse:
            edited = editing.collapse(work.model, node)
        else:
            edited = editor.refit() if refit else editor.regrow(node)
    if list:
        terminal.show(candidate_blocks(editor.tree, node, splits, work.used))
        return
    if out is not None:
        write_output(out, dumps(edited))
    see_all = f"treewise show {out} --node-ids" if out else "save it with --out, and use treewise show"
    terminal.show(summary.brief_tree(edited.tree, terminal.width(), see_all, node_ids=True))
    counted = [] if collapse else [f"Every count and prediction comes from {work.used}.", ""]
    terminal.show(["", *counted, *work.scores(edited)])
    if out is None:
        terminal.notes(["Nothing was saved. To keep this tree, add --out edited.json."])
    else:
        terminal.wrote(out)


def _values(tree: Tree, column: str, typed: str) -> str | list[str]:
    """A list only for categories, and then only if the text is not itself one of them."""
    name = match_name(column, tree.schema.names)
    categories = next((one.categories for one in tree.schema.columns if one.name == name), ())
    return listed(typed) if categories and typed not in map(show_value, categories) else typed

"""`treewise prune`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from treewise.cli import terminal
from treewise.cli.options import ModelFile, Whole
from treewise.errors import TreewiseError
from treewise.learn.prune.complexity import prune_to
from treewise.output import check_outputs, write_output
from treewise.tree.modelfile import dumps, load_model
from treewise.workflow import summary


def prune(
    model: ModelFile,
    /,
    *,
    leaves: Annotated[Whole | None, Parameter(validator=validators.Number(gte=1), metavar="N")] = None,
    alpha: Annotated[float | None, Parameter(alias="--ccp-alpha", validator=validators.Number(gte=0))] = None,
    out: Annotated[Path | None, Parameter(metavar="FILE")] = None,
) -> None:
    """
    Parameters
    ----------
    leaves
        Keep at most this many leaves. Without this or --alpha, the sizes on offer are listed.
    alpha
        Prune at this cost for each leaf.
    out
        The model file to write. Without it, the pruned tree is only shown.
    """
    sizes_given = (leaves is not None) + (alpha is not None)
    if sizes_given > 1 or (out and not sizes_given):
        raise TreewiseError("Give either --leaves or --alpha.")
    check_outputs([out] if out else [], [model])
    loaded = load_model(model)
    if not sizes_given:
        terminal.show(summary.pruning_sizes(loaded.tree))
        return
    pruned = loaded.with_tree(prune_to(loaded.tree, alpha=alpha, leaves=leaves))
    if out is None:
        terminal.show(summary.whole_tree(pruned.tree, terminal.width()))
        terminal.notes(["Nothing was saved. To keep this tree, add --out pruned.json."])
    else:
        write_output(out, dumps(pruned))
        terminal.show(summary.brief_tree(pruned.tree, terminal.width(), f"treewise show {out}"))
        terminal.wrote(out)

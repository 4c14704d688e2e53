"""`treewise prune`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
from cyclopts import Parameter, validators

from treewise.cli import summary, terminal
from treewise.cli.options import ModelFile, Whole
from treewise.errors import TreewiseError
from treewise.learn.prune.complexity import prune_to, pruning_curve
from treewise.output import check_outputs, write_output
from treewise.present.document import Block, Cell, Table, aside, heading
from treewise.tree.model import Model
from treewise.tree.modelfile import dumps, load_model
from treewise.words import figure

_MAX_SIZES = 30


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
        terminal.show(_sizes(loaded))
        return
    pruned = Model(prune_to(loaded.tree, alpha=alpha, leaves=leaves), loaded.settings, reading=loaded.reading)
    if out is None:
        terminal.show(summary.whole_tree(pruned.tree, terminal.width()))
        terminal.notes(["Nothing was saved. To keep this tree, add --out pruned.json."])
    else:
        write_output(out, dumps(pruned))
        terminal.show(summary.brief_tree(pruned.tree, terminal.width(), out))
        terminal.wrote(out)


def _sizes(model: Model) -> Iterator[Block]:
    curve = pruning_curve(model.tree)
    count = len(curve.leaves)
    # Small trees differ most from one another, so the list thins out towards the large ones.
    from_end = np.unique(np.geomspace(1, count, _MAX_SIZES).round().astype(int))
    shown = range(count) if count <= _MAX_SIZES else (count - from_end)[::-1].tolist()
    rows: list[list[Cell]] = [
        [
            f"{curve.leaves[size]:,}",
            _alpha_within(curve.alphas[size : size + 2]),
            figure(curve.training_error[size]),
        ]
        for size in shown
    ]
    yield heading("Sizes that this tree can be pruned to")
    yield Table(["Leaves", "Alpha", f"Training {curve.measure}"], rows, ">>>")
    if len(rows) < count:
        yield aside(f"  and {count - len(rows):,} sizes between these")
    yield aside("Choose one with --leaves or --alpha, and score it on new rows with treewise evaluate.")


def _alpha_within(bounds: tuple[float, ...]) -> str:
    """A short alpha that gives this size when typed back; rounding the least one down would not."""
    low, high = bounds[0], bounds[1] if bounds[1:] else 1.1 * bounds[0]
    texts = (f"{(low + high) / 2 if low else 0:.{digits}g}" for digits in range(2, 18))
    return next((text for text in texts if low <= float(text) < high), repr(low))

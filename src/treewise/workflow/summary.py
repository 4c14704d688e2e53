"""A tree, its importances and the sizes that it can be pruned to, as lines of text."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from rich.cells import cell_len

from treewise.assess.importance import gain_importances, shuffle_measure
from treewise.assess.scores import Scores
from treewise.export import text
from treewise.keywords import option
from treewise.present.document import Block, Cell, Line, Span, Table, aside, heading
from treewise.tree import wording
from treewise.tree.nodes import Tree
from treewise.words import figure, percent, plural

_BRIEF_LINES = 40
_BRIEF_DEPTH = 8
_BRIEF_LISTED = 8
# Piped lines have their outcomes aligned only while that keeps them within this width.
_PIPED_WIDTH = 160
_MAX_IMPORTANCES = 10
_MAX_SIZES = 30
_BAR_WIDTH = 20
# The terminal's own colours suit both dark and light backgrounds.
_CLASS_COLOURS = ("blue", "yellow", "green", "magenta", "cyan", "red")


def whole_tree(
    tree: Tree, width: int | None, max_depth: int | None = None, node_ids: bool = False
) -> Iterator[Block]:
    lines = list(text.tree_lines(tree, max_depth, node_ids=node_ids))
    yield from _titled(tree, lines, width)


def brief_tree(tree: Tree, width: int | None, see_all: str, node_ids: bool = False) -> Iterator[Block]:
    """As many whole levels as fit on a screen."""
    depth = max(sum(level.stop <= _BRIEF_LINES for level in tree.levels[: _BRIEF_DEPTH + 1]) - 1, 1)
    lines = list(islice(text.tree_lines(tree, depth, _BRIEF_LISTED, node_ids), _BRIEF_LINES))
    yield from _titled(tree, lines, width)
    if folded := tree.n_nodes - len({line.node for line in lines}):
        yield aside(f"{folded:,} of {tree.n_nodes:,} nodes are folded. To see all: {see_all}")


def _titled(tree: Tree, lines: Sequence[text.TreeLine], width: int | None) -> Iterator[Block]:
    size = f"{plural(tree.n_leaves, 'leaf', 'leaves')}, depth {tree.max_depth}"
    yield [heading("Tree"), Span(f" of {size}, grown on {plural(round(tree.rows[0]), 'row')}")]
    yield from _coloured(tree, lines, width)
    yield from map(aside, text.tree_notes(tree))


def _coloured(tree: Tree, lines: Sequence[text.TreeLine], width: int | None) -> Iterator[Line]:
    """Outcomes go in one column if there is room; else after each condition, or failing that under it."""
    asked = [cell_len(line.guide + line.condition) for line in lines]
    opened = set(tree.parent[[line.node for line in lines]].tolist())
    outcomes = ["" if line.node in opened else _outcome(tree, line) for line in lines]
    asked_width, outcome_width = max(asked), max(map(cell_len, outcomes))
    aligned = asked_width + outcome_width + 2 + max(len(line.detail) for line in lines) <= (
        width or _PIPED_WIDTH
    )
    for line, used, outcome in zip(lines, asked, outcomes, strict=True):
        colour = _CLASS_COLOURS[0 if tree.is_regression else tree.label[line.node] % len(_CLASS_COLOURS)]
        start = [aside(line.guide), Span(line.condition, "" if line.guide else "bold")]
        before, after = (asked_width - used, outcome_width - cell_len(outcome)) if aligned else (0, 0)
        end = [
            Span(" " * before),
            Span(outcome, f"bold {colour}" if line.outcome else ""),
            aside(f"{' ' * after}  {line.detail}"),
        ]
        if width and outcome and used + cell_len(f"{outcome}  {line.detail}") > width:
            yield start
            start = [aside(line.guide.replace("├─", "│ ").replace("└─", "  "))]
        yield start + end


def _outcome(tree: Tree, line: text.TreeLine) -> str:
    """A leaf's prediction, or the gist of a folded node."""
    if line.outcome:
        return text.ARROW + line.outcome
    if tree.is_regression:
        return f" … about {wording.prediction_text(tree, line.node)}"
    return f" … mostly {wording.name_text(tree.classes[tree.true_totals[line.node].argmax()])}"


def other_sizes(tree: Tree, others: Sequence[tuple[int, Scores]]) -> Iterator[Block]:
    leads = {leaves: scores.lead for leaves, scores in others if leaves != tree.n_leaves}
    if leads:
        name = next(iter(leads.values())).name
        sizes = [
            f"{lead.show(lead.value)} with {plural(leaves, 'leaf', 'leaves')}"
            for leaves, lead in leads.items()
        ]
        yield aside(f"The {name} would be {' and '.join(sizes)}. {option('max_leaf_nodes')} sets the size.")


def importances(tree: Tree, permutation: dict[str, float] | None) -> Iterator[Block]:
    if not tree.used_features:
        return
    gains, names, score = gain_importances(tree), tree.schema.names, shuffle_measure(tree)
    ranked = sorted(tree.used_inputs, key=lambda feature: -gains[feature])
    rows: list[list[Cell]] = []
    for feature in ranked[:_MAX_IMPORTANCES]:
        bar = Span("█" * round(gains[feature] * _BAR_WIDTH), "blue")
        lost = (permutation or {}).get(names[feature], np.nan)
        shuffled = percent(lost) if score == "accuracy" else figure(lost, 1)
        rows.append([names[feature], percent(gains[feature]), bar, shuffled if permutation else ""])
    measure = f"{score[0].upper()}{score[1:]} lost if shuffled"
    yield from ("", heading("Feature importances"))
    yield Table(["Column", "Gain", "", measure if permutation else ""], rows, "<><>")
    if hidden := ranked[_MAX_IMPORTANCES:]:
        yield aside(
            f"  and {plural(len(hidden), 'more column')}, with {percent(gains[hidden].sum())} of the gain"
        )


def pruning_sizes(tree: Tree) -> Iterator[Block]:
    from treewise.learn.prune.complexity import pruning_curve

    curve = pruning_curve(tree)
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

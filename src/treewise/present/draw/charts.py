"""Charts that take and return matplotlib axes. Without axes, each makes a pyplot figure of its own."""

from typing import TYPE_CHECKING, Any

import numpy as np

from treewise.arrays import Ints
from treewise.assess.importance import gain_importances
from treewise.errors import TreewiseError
from treewise.present.diagram import palette
from treewise.present.diagram.typeset import ems, shorten, wrap
from treewise.present.draw.canvas import axes_for, literal, name_axes, width_of
from treewise.present.scorecard import Evaluation
from treewise.table.schema import Task, show_value
from treewise.tree.loss import Poisson
from treewise.tree.model import model_of, tree_of
from treewise.words import figure, percent, plural

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_CLASSES = 30
POOLED = "The rarest classes are pooled, so the last cell holds mistakes among them too."
_MAX_POINTS = 1500
_MARKED_SIZES = 40
LEGEND: dict[str, Any] = {"fontsize": 9, "frameon": False, "columnspacing": 1.2, "labelcolor": palette.INK}


def plot_confusion(evaluation: Evaluation, ax: "Axes | None" = None, shares: bool = False) -> "Axes":
    """A heat map with true classes in rows: of counts, or of each row's `shares`."""
    from matplotlib.colors import LinearSegmentedColormap

    require_task(evaluation, "classification", "plot_predictions")
    labels, counts, kept = confusion_shown(evaluation)
    size = len(labels)
    cells = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1) if shares else counts
    few = size <= 6
    names = ["\n".join(wrap(label, 12, 3)) if few else shorten(label, 20) for label in labels]
    widest = max(ems(line) for name in names for line in name.split("\n")) * 9.5 / 72
    texts = {value: percent(value, 0) if shares else f"{value:,}" for value in np.unique(cells).tolist()}
    font_size = 13 if few else 9
    side = max(3.2 / size, 0.3, (ems(max(texts.values(), key=len)) + 0.8) * font_size / 72)
    side = max(side, widest + 0.12, 4.2 / max(size, 2)) if size <= 4 else side
    crowded = widest > width_of(ax, size * side, widest) / size
    ax = axes_for(ax, size * side, size * min(side, max(3.2 / size, 0.3)), margins=(widest + 0.6, 1.6))

    darkest = 1 if shares else largest_count(counts, kept)
    # Any count at all is darker than none.
    depth = np.where(cells > 0, 0.1 + 0.9 * np.minimum(cells / darkest, 1), 0)
    blues = LinearSegmentedColormap.from_list("blues", palette.HEAT)
    edges = np.arange(size + 1) - 0.5
    ax.pcolormesh(
        edges, edges, depth, cmap=blues, vmin=0, vmax=1, edgecolors="white", linewidth=2 if few else 0.5
    )
    ax.set_ylim(size - 0.5, -0.5)
    for true, predicted in np.argwhere((cells > 0) | few):
        value = cells[true, predicted].item()
        colour = "white" if depth[true, predicted] > 0.55 else palette.INK if value else palette.MUTED
        look = {"color": colour, "fontsize": font_size, "in_layout": False}
        ax.text(predicted, true, texts[value], look, ha="center", va="center")

    target = shorten(evaluation.target, 24)
    properties = literal(ax, [*names, target, evaluation.description])
    slanted: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks(range(size), names, **properties, **slanted)
    ax.set_yticks(range(size), names, **properties)
    ax.tick_params(length=0, pad=6)
    ax.spines[:].set_visible(False)
    title = scored_title(f"Accuracy {percent(evaluation.accuracy)}", evaluation, size * side)
    across = f"Predicted {target}" + (f"\n{POOLED}" if len(kept) < size else "")
    name_axes(ax, title, across, f"True {target}", properties)
    return ax


def confusion_shown(evaluation: Evaluation) -> tuple[list[str], Ints, Ints]:
    """The names and counts to show, and the classes that have a row. Past 30, the rarest share the last."""
    labels, counts = [show_value(label) for label in evaluation.classes], evaluation.confusion
    if len(labels) <= _MAX_CLASSES:
        return labels, counts, np.arange(len(labels))
    kept = np.sort(np.argsort(-evaluation.support, kind="stable")[: _MAX_CLASSES - 1])
    rows = np.vstack([counts[kept], counts.sum(axis=0) - counts[kept].sum(axis=0)])
    pooled = np.column_stack([rows[:, kept], rows.sum(axis=1) - rows[:, kept].sum(axis=1)])
    return [*(labels[position] for position in kept), f"({len(labels) - len(kept):,} others)"], pooled, kept


def largest_count(counts: Ints, kept: Ints) -> int:
    """The count that gets the darkest shade. The pool of rare classes would make all the rest pale."""
    return max(int(counts[: len(kept), : len(kept)].max()), 1)


def plot_importances(model: Any, ax: "Axes | None" = None, top: int = 20) -> "Axes":
    """Bars for the `top` columns, by their share of the impurity that the splits remove."""
    tree = tree_of(model)
    gains = gain_importances(tree)
    order = np.argsort(-gains, kind="stable")[:top]
    names = [shorten(tree.schema.names[feature], 22) for feature in order]
    ax = axes_for(ax, 4.2, 0.32 * len(order) + 0.2, margins=(max(map(ems, names), default=0) / 7 + 0.3, 1))
    bars = ax.barh(range(len(order)), gains[order], height=0.66, color=palette.ACCENT)
    ax.bar_label(
        bars, [percent(gain, 0) for gain in gains[order]], padding=4, fontsize=9.5, color=palette.MUTED
    )
    ax.set_yticks(range(len(order)), names, **literal(ax, names))
    ax.set(xticks=[], xlim=(0, 1.15 * (gains.max() or 1)), ylim=(len(order) - 0.4, -0.6))
    ax.tick_params(length=0)
    ax.spines["bottom"].set_visible(False)
    part = f" (top {len(order)} of {len(gains):,})" if len(order) < len(gains) else ""
    name_axes(ax, f"Column importance{part}", "Share of the impurity that the splits remove", "", {})
    return ax


def plot_pruning(model: Any, ax: "Axes | None" = None) -> "Axes":
    """Error against the number of leaves, with the size of the model's own tree marked."""
    from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

    from treewise.learn.prune.complexity import pruning_curve

    model = model_of(model)
    curve = model.curve or pruning_curve(model.tree)
    leaves = np.array(curve.leaves)
    ax = axes_for(ax, 5.6, 2.7)
    dots: dict[str, Any] = {"marker": "o", "markersize": 3.5} if len(leaves) <= _MARKED_SIZES else {}
    ax.plot(leaves, curve.training_error, color=palette.OTHER, label="Training", **dots)
    errors = np.array(curve.validation_error or curve.training_error)
    if curve.validation_error:
        ax.plot(leaves, errors, color=palette.ACCENT, label="Cross-validated ± 1 SE", **dots)
        band = np.array(curve.standard_error)
        ax.fill_between(leaves, errors - band, errors + band, color=palette.ACCENT, alpha=0.14, linewidth=0)
    size = model.tree.n_leaves
    chosen = f"This tree: {plural(size, 'leaf', 'leaves')}"
    ax.axvline(size, color=palette.CONTRAST, linewidth=1.2, linestyle=(0, (4, 3)), label=chosen)
    if leaves.max() > _MARKED_SIZES:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if leaves.max() < 2000 else (1,)))
        ax.xaxis.set_minor_locator(NullLocator())
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
    if curve.measure == "error rate":
        ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.set_ylim(bottom=0)
    ax.grid(axis="y", color=palette.TRACK)
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0.3, borderpad=0, **LEGEND)
    measure = curve.measure[:1].upper() + curve.measure[1:]
    name_axes(ax, "Error against tree size", "Leaves", measure, {}, title_gap=26)
    return ax


def plot_predictions(evaluation: Evaluation, ax: "Axes | None" = None) -> "Axes":
    """Predicted against true values. Many rows are shown by a fixed sample of them.

    One row's count says little, so for a Poisson tree a dot is all the rows that have one prediction.
    """
    require_task(evaluation, "regression", "plot_confusion")
    actual, predicted = evaluation.actual, evaluation.predicted
    if evaluation.loss_name == Poisson.score_name:
        predicted, alike = np.unique(predicted, return_inverse=True)
        actual = np.bincount(alike, evaluation.shares * actual) / np.bincount(alike, evaluation.shares)
    low, high = min(actual.min(), predicted.min()), max(actual.max(), predicted.max())
    title = scored_title(f"{evaluation.lead.name} {figure(evaluation.lead.value, 1)}", evaluation, 4)
    if len(actual) > _MAX_POINTS:
        sample = np.random.default_rng(0).choice(len(actual), _MAX_POINTS, replace=False)
        actual, predicted = actual[sample], predicted[sample]
        title += f"\n(a random {_MAX_POINTS:,} are drawn)"
    ax = axes_for(ax, 4, 4)
    ax.plot(
        [low, high],
        [low, high],
        color=palette.MUTED,
        linewidth=1,
        linestyle=(0, (4, 3)),
        label="Exactly right",
    )
    size, alpha = (5.5, 0.6) if len(actual) < 300 else (4, 0.3)
    ax.plot(actual, predicted, "o", color=palette.ACCENT, markersize=size, markeredgewidth=0, alpha=alpha)
    ax.locator_params(nbins=5, steps=[1, 2, 5, 10])
    ax.set_aspect("equal")
    ax.grid(color=palette.TRACK)
    ax.legend(loc="lower right", **LEGEND)
    target = shorten(evaluation.target, 24)
    name_axes(ax, title, f"True {target}", f"Predicted {target}", literal(ax, [target, title]))
    return ax


def scored_title(score: str, evaluation: Evaluation, inches: float) -> str:
    """A score and the rows that it came from, on one line if they fit."""
    rows, room = f"on {evaluation.description}", inches * 72 / 11
    return (" " if ems(f"{score} {rows}") <= room else "\n").join(
        [score, "\n".join(wrap(rows, max(room, 21), 4))]
    )


def require_task(evaluation: Any, task: Task, otherwise: str) -> None:
    if not isinstance(evaluation, Evaluation):
        raise TreewiseError(f"Expected the result of evaluate(model, X, y), got {type(evaluation).__name__}.")
    if evaluation.task != task:
        raise TreewiseError(f"This chart is for {task}. For {evaluation.task}, use {otherwise}.")

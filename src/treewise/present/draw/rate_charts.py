"""Charts of how well a tree ranks its class of interest, and of whether its probabilities come true."""

from typing import TYPE_CHECKING, Any

import numpy as np

from treewise.arrays import Floats
from treewise.assess.rates import Ranking
from treewise.assess.units import effective_rows, wilson
from treewise.errors import TreewiseError
from treewise.present.diagram import palette
from treewise.present.diagram.typeset import shorten
from treewise.present.draw.canvas import axes_for, literal, name_axes
from treewise.present.draw.charts import LEGEND, require_task, scored_title
from treewise.present.scorecard import Evaluation, positive_title
from treewise.words import figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_INCHES = 3.0
_MOST_MARKED, _MOST_DRAWN, _MOST_BANDS = 40, 1000, 10
_GUIDE: dict[str, Any] = {"color": palette.MUTED, "linewidth": 1, "linestyle": (0, (4, 3))}


def plot_roc(evaluation: Evaluation, ax: "Axes | None" = None) -> "Axes":
    """At each cut-off, the share of the class of interest that is caught against the share of other rows."""
    found, title = _ranking(evaluation).cutoffs(), shorten(positive_title(evaluation), 14)
    ax = _curve(ax, found["false_alarms"], found["caught"])
    heading = f"ROC curve: AUC {figure(evaluation.auc, 1)}"
    return _finish(ax, evaluation, heading, "Other rows flagged", f"{title}: share caught", "lower right")


def plot_gains(evaluation: Evaluation, ax: "Axes | None" = None) -> "Axes":
    """The share of the class of interest that is caught by flagging the likeliest rows first."""
    ranking = _ranking(evaluation)
    found, title = ranking.cutoffs(), shorten(positive_title(evaluation), 14)
    ax = _curve(ax, found["share_flagged"], found["caught"])
    ax.plot(
        [0, found["precision"][-1], 1], [0, 1, 1], color=palette.OTHER, linewidth=1, label="Perfect", zorder=1
    )
    return _finish(
        ax, evaluation, "Gains", "Rows flagged, likeliest first", f"{title}: share caught", "lower right"
    )


def plot_calibration(evaluation: Evaluation, ax: "Axes | None" = None) -> "Axes":
    """The observed rate, with its 95% interval, against the predicted one. Many are pooled in ten bands."""
    ranking, title = _ranking(evaluation, needs_both=False), shorten(positive_title(evaluation), 14)
    weight, band = ranking.positives + ranking.negatives, np.arange(len(ranking.rows))
    if len(band) > _MOST_BANDS:
        # Bands of equal weight would pool the few risky rows, which matter most, with safe ones.
        mass = weight + weight * ranking.probability / (weight @ ranking.probability)
        band = np.unique(((np.cumsum(mass) - mass / 2) / mass.sum() * _MOST_BANDS) // 1, return_inverse=True)[
            1
        ]
    total, rows = np.bincount(band, weight), np.bincount(band, ranking.rows)
    predicted, observed = (
        np.bincount(band, part) / total for part in (weight * ranking.probability, ranking.positives)
    )
    low, high = wilson(observed, rows * _evenness(evaluation))
    top = min(1.25 * max(predicted.max(), observed.max(), np.median(high)), 1)
    ax = axes_for(ax, _INCHES, _INCHES)
    ax.plot([0, top], [0, top], label="As predicted", **_GUIDE)
    ax.vlines(predicted, low, high, color=palette.ACCENT, alpha=0.4, linewidth=1.5, label="95% interval")
    ax.plot(predicted, observed, "o", color=palette.ACCENT, markersize=5)
    return _finish(
        ax, evaluation, "Calibration", "Predicted probability", f"{title}: observed rate", "best", top
    )


def _ranking(evaluation: Evaluation, needs_both: bool = True) -> Ranking:
    require_task(evaluation, "classification", "plot_predictions")
    ranking = evaluation.ranking
    if needs_both and not evaluation.can_rank:
        raise TreewiseError(
            f"This chart needs rows that are {positive_title(evaluation)} and rows that are not."
        )
    return ranking


def _curve(ax: "Axes | None", x: Floats, y: Floats) -> "Axes":
    ax = axes_for(ax, _INCHES, _INCHES)
    x, y = np.append(0, x), np.append(0, y)
    # Corners closer together than a pixel only make the file larger.
    drawn = np.unique(np.ceil((x + y) * _MOST_DRAWN / 2), return_index=True)[1]
    dots: dict[str, Any] = {"marker": "o", "markersize": 3.5} if len(x) <= _MOST_MARKED else {}
    ax.plot(x[drawn], y[drawn], color=palette.ACCENT, label="This tree", **dots)
    ax.plot([0, 1], [0, 1], label="Chance", zorder=1, **_GUIDE)
    return ax


def _finish(
    ax: "Axes", evaluation: Evaluation, heading: str, x: str, y: str, corner: Any, top: float = 1
) -> "Axes":
    limits = (-0.02 * top, 1.02 * top)
    ax.set(xlim=limits, ylim=limits, aspect="equal")
    ax.locator_params(nbins=6, steps=[1, 2, 5, 10])
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.grid(color=palette.TRACK)
    ax.legend(loc=corner, **LEGEND)
    title = scored_title(heading, evaluation, _INCHES)
    name_axes(ax, title, x, y, literal(ax, [title, y]))
    return ax


def _evenness(evaluation: Evaluation) -> float:
    """How much of an independent row each row is worth, given their weights and groups."""
    rates = evaluation.rates
    assert rates is not None
    is_positive = 1.0 * (rates.actual == rates.positive)
    return effective_rows(is_positive, rates.weights, rates.units) / evaluation.rows

"""Treewise turns a table into one decision tree that a person can read, check and deploy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from treewise.api import train as train
    from treewise.errors import TreewiseError as TreewiseError
    from treewise.estimators import TreeClassifier as TreeClassifier
    from treewise.estimators import TreeRegressor as TreeRegressor
    from treewise.estimators import from_sklearn as from_sklearn
    from treewise.estimators import load as load
    from treewise.files import read_table as read_table
    from treewise.present.draw.charts import plot_confusion as plot_confusion
    from treewise.present.draw.charts import plot_importances as plot_importances
    from treewise.present.draw.charts import plot_predictions as plot_predictions
    from treewise.present.draw.charts import plot_pruning as plot_pruning
    from treewise.present.draw.picture import plot as plot
    from treewise.present.draw.rate_charts import plot_calibration as plot_calibration
    from treewise.present.draw.rate_charts import plot_gains as plot_gains
    from treewise.present.draw.rate_charts import plot_roc as plot_roc
    from treewise.present.report import write_report as write_report
    from treewise.present.scorecard import Evaluation as Evaluation
    from treewise.scoring import evaluate as evaluate
    from treewise.scoring import permutation_importances as permutation_importances
    from treewise.scoring import segments as segments
    from treewise.workflow.compare import compare as compare
    from treewise.workflow.measures import entropy as entropy
    from treewise.workflow.measures import gain_ratio as gain_ratio
    from treewise.workflow.measures import gini as gini
    from treewise.workflow.measures import information_gain as information_gain
    from treewise.workflow.steps import steps as steps

__version__ = "0.2.0"

# Names load on first use: scikit-learn alone takes over a second to import.
_HOMES = {
    "train": "api",
    "from_sklearn": "estimators",
    "load": "estimators",
    "TreeRegressor": "estimators",
    "TreeClassifier": "estimators",
    "Evaluation": "present.scorecard",
    "TreewiseError": "errors",
    "compare": "workflow.compare",
    "evaluate": "scoring",
    "permutation_importances": "scoring",
    "segments": "scoring",
    "plot": "present.draw.picture",
    "plot_confusion": "present.draw.charts",
    "plot_importances": "present.draw.charts",
    "plot_predictions": "present.draw.charts",
    "plot_pruning": "present.draw.charts",
    "plot_calibration": "present.draw.rate_charts",
    "plot_gains": "present.draw.rate_charts",
    "plot_roc": "present.draw.rate_charts",
    "read_table": "files",
    "entropy": "workflow.measures",
    "gain_ratio": "workflow.measures",
    "gini": "workflow.measures",
    "information_gain": "workflow.measures",
    "steps": "workflow.steps",
    "write_report": "present.report",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'treewise' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"treewise.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})

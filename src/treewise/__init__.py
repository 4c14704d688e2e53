"""Treewise turns a table into one decision tree that a person can read, check and deploy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from treewise.assess.importance import permutation_importances as permutation_importances
    from treewise.assess.scores import Evaluation as Evaluation
    from treewise.assess.scores import evaluate as evaluate
    from treewise.draw.charts import plot_confusion as plot_confusion
    from treewise.draw.charts import plot_importances as plot_importances
    from treewise.draw.charts import plot_predictions as plot_predictions
    from treewise.draw.charts import plot_pruning as plot_pruning
    from treewise.draw.picture import plot as plot
    from treewise.errors import TreewiseError as TreewiseError
    from treewise.estimators import TreeClassifier as TreeClassifier
    from treewise.estimators import TreeRegressor as TreeRegressor
    from treewise.estimators import from_sklearn as from_sklearn
    from treewise.estimators import load as load
    from treewise.report import write_report as write_report
    from treewise.study.compare import compare as compare
    from treewise.study.measures import entropy as entropy
    from treewise.study.measures import gain_ratio as gain_ratio
    from treewise.study.measures import gini as gini
    from treewise.study.measures import information_gain as information_gain
    from treewise.study.steps import steps as steps
    from treewise.table.read import read_table as read_table

__version__ = "0.1.0"

# Names load on first use: scikit-learn alone takes over a second to import.
_HOMES = {
    "from_sklearn": "estimators",
    "load": "estimators",
    "TreeRegressor": "estimators",
    "TreeClassifier": "estimators",
    "Evaluation": "assess.scores",
    "TreewiseError": "errors",
    "compare": "study.compare",
    "evaluate": "assess.scores",
    "permutation_importances": "assess.importance",
    "plot": "draw.picture",
    "plot_confusion": "draw.charts",
    "plot_importances": "draw.charts",
    "plot_predictions": "draw.charts",
    "plot_pruning": "draw.charts",
    "read_table": "table.read",
    "entropy": "study.measures",
    "gain_ratio": "study.measures",
    "gini": "study.measures",
    "information_gain": "study.measures",
    "steps": "study.steps",
    "write_report": "report",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'treewise' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"treewise.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})

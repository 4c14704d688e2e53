"""Everything a user can set, and what each algorithm makes of it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Settings:
    """The estimators' parameters. None leaves a choice to the algorithm."""

    algorithm: str = "auto"  # "auto", "id3", "c45", "cart"
    criterion: str | None = None  # "entropy", "gini", "gain_ratio", "squared_error"
    category_split: str | None = None  # "multiway", "subset"
    missing: str | float | None = None  # "learn", "fractional", "median", "mean", "mode", or a constant
    prune: str | None = None  # "none", "cv", "pessimistic", "holdout", "early"
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_impurity_decrease: float = 0.0
    min_cases: float | None = None  # C4.5's least weight in two branches; 2 for c45
    ccp_alpha: float | None = None
    cv: Any = None  # a count, a splitter or explicit folds, for prune="cv"
    cv_rule: str | None = None  # "best", "1se"
    confidence: float = 0.25  # for prune="pessimistic"
    subtree_raising: bool = True
    validation_fraction: float = 0.25  # for "holdout" and "early" when no validation rows are given
    shrinkage: float | None = None
    class_weight: Any = None  # "balanced" or {class: weight}
    costs: Any = None  # {true class: {predicted class: cost}}
    categorical_features: Any = None
    n_jobs: int | None = None
    random_state: Any = 0

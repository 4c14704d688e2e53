"""Everything a user can set, and the values that each setting takes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any

from treewise.errors import TreewiseError, suggestion


@dataclass(frozen=True)
class Settings:
    """The estimators' parameters. None leaves a choice to the algorithm."""

    algorithm: str = "auto"
    criterion: str | None = None
    category_split: str | None = None
    missing: str | float | None = None
    prune: str | None = None
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    min_cases: float | None = None
    ccp_alpha: float | None = None
    cv: Any = None
    cv_rule: str | None = None
    confidence: float = 0.25
    subtree_raising: bool = True
    validation_fraction: float = 0.25
    shrinkage: float | None = None
    class_weight: Any = None
    costs: Any = None
    categorical_features: Any = None
    n_jobs: int | None = None
    random_state: Any = 0

    def check(self) -> None:
        """Raise TreewiseError for the first setting that has a value it cannot take."""
        for name, (allowed, wording) in _ALLOWED.items():
            value = getattr(self, name)
            if value is not getattr(Settings, name) and not allowed(value):
                hint = suggestion(value, CHOICES.get(name, ())) if isinstance(value, str) else ""
                raise TreewiseError(f"{name} must be {wording}; got {value!r}.{hint}")

    def as_plain(self) -> dict[str, Any]:
        """The settings as JSON values. Folds and random generators are not kept."""
        plain = {name: _plain(getattr(self, name)) for name in _NAMES}
        plain["costs"] = _plain(nested_costs(self.costs))
        return plain | {name: None for name in ("cv", "random_state") if not isinstance(plain[name], int)}


CHOICES = {
    "algorithm": ("auto", "id3", "c45", "cart"),
    "criterion": ("entropy", "gini", "gain_ratio", "log_loss", "squared_error"),
    "category_split": ("multiway", "subset"),
    "missing": ("learn", "fractional", "median", "mean", "mode"),
    "prune": ("none", "cv", "pessimistic", "holdout", "early"),
    "cv_rule": ("best", "1se", "lean"),
}
_NAMES = tuple(field.name for field in fields(Settings))
_Rule = tuple[Callable[[Any], bool], str]


def nested_costs(costs: Any) -> Any:
    """`{(true, predicted): cost}` as `{true: {predicted: cost}}`. Anything else stays as it is."""
    if isinstance(costs, Mapping) and all(isinstance(key, tuple) and len(key) == 2 for key in costs):
        return {true: {key[1]: cost for key, cost in costs.items() if key[0] == true} for true, _ in costs}
    return costs


def _plain(value: Any) -> Any:
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return value.tolist()
    return [_plain(item) for item in value] if isinstance(value, list | tuple | set | range) else None


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and isfinite(value)


def _one_of(name: str) -> _Rule:
    return (
        lambda value: isinstance(value, str) and value in CHOICES[name],
        f"one of {', '.join(CHOICES[name])}",
    )


def _whole(least: float, most: float = 2**62) -> _Rule:
    return (
        lambda value: isinstance(value, Integral) and _is_number(value) and least <= int(value) <= most,
        f"a whole number, {least} or more",
    )


def _between(low: float, high: float, wording: str) -> _Rule:
    return lambda value: _is_number(value) and low < value <= high, wording


def _either(*rules: _Rule) -> _Rule:
    return lambda value: any(allowed(value) for allowed, _ in rules), ", or ".join(
        wording for _, wording in rules
    )


_NOT_NEGATIVE: _Rule = (lambda value: _is_number(value) and value >= 0, "a number, 0 or more")
_SHARE: _Rule = (lambda value: isinstance(value, float) and 0 < value <= 1, "a share of the rows, up to 1.0")
_ALLOWED: dict[str, _Rule] = {name: _one_of(name) for name in CHOICES} | {
    "missing": _either(_one_of("missing"), _between(-inf, inf, "a number to fill gaps with")),
    "max_depth": _whole(0),
    "max_leaf_nodes": _whole(1),
    "min_samples_split": _either(_whole(2), _SHARE),
    "min_samples_leaf": _either(_whole(1), _SHARE),
    "min_weight_fraction_leaf": _between(-1e-300, 0.5, "from 0 to 0.5"),
    "min_impurity_decrease": _NOT_NEGATIVE,
    "min_cases": _NOT_NEGATIVE,
    "ccp_alpha": _NOT_NEGATIVE,
    "cv": _either(
        _whole(2),
        (lambda value: hasattr(value, "get_n_splits"), "a splitter"),
        (lambda value: isinstance(value, Iterable) and not isinstance(value, str), "a list of folds"),
    ),
    "confidence": _between(1e-12, 0.5, "above 0 and at most 0.5"),
    "subtree_raising": (lambda value: value in (True, False), "True or False"),
    "validation_fraction": _between(0, 1 - 1e-12, "between 0 and 1"),
    "shrinkage": _NOT_NEGATIVE,
    "n_jobs": (
        lambda value: _whole(-1024, 1024)[0](value) and value != 0,
        "a number of threads, or -1 for all cores",
    ),
    "random_state": (
        lambda value: value is None or _whole(0, 2**32 - 1)[0](value) or hasattr(value, "rand"),
        "a whole number from 0 to 4294967295",
    ),
}

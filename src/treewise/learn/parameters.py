"""The parameter table: everything a user can set, declared once.

Each field of `Settings` gives a parameter's name, type, default, range, help, flags, and what it
applies to. The estimators, the command's options and the docs are built from it, or tested against it.
"""

# ruff: noqa: RUF009 (`_declare` returns a dataclass field)

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any, Literal

from treewise.errors import TreewiseError, suggestion
from treewise.keywords import option
from treewise.table.schema import Task
from treewise.table.weights import nested_costs

_ALGORITHM_CHOOSES = ("criterion", "category_split", "missing", "prune", "min_cases", "shrinkage", "cv_rule")
# What each algorithm makes of those parameters where they are None.
ALGORITHMS: dict[str, dict[str, Any]] = {
    name: dict(zip(_ALGORITHM_CHOOSES, choices, strict=True))
    for name, choices in {
        "auto": ("gain_ratio", "subset", "learn", "cv", 0, 0, "lean"),
        "id3": ("entropy", "multiway", "learn", "none", 0, 0, "best"),
        "c45": ("gain_ratio", "multiway", "fractional", "pessimistic", 2, 0, "best"),
        "cart": ("gini", "subset", "learn", "none", 0, 0, "best"),
        "optimal": ("gini", "subset", "learn", "none", 0, 0, "best"),
    }.items()
}
ALGORITHMS["auto"] |= {"calendar": True}
ALGORITHMS["optimal"] |= {"max_depth": 3, "time_limit": 60.0}
# A proof holds only for limits that the search knows, so `optimal` refuses any parameter that is not here.
_OPTIMAL_TAKES_ANY = {
    *("algorithm", "max_depth", "max_leaf_nodes", "min_samples_leaf", "time_limit", "ccp_alpha", "cv"),
    *("class_weight", "costs", "positive", "categorical_features", "ordered", "calendar"),
    *("n_jobs", "random_state"),
}
_OPTIMAL_TAKES: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(_OPTIMAL_TAKES_ANY, lambda value: True),
    "criterion": lambda value: value == "squared_error",
    "category_split": lambda value: value == "subset",
    "missing": lambda value: value != "fractional",
    "prune": lambda value: value in ("none", "cv"),
    "cv_rule": lambda value: value in ("best", "1se"),
    "shrinkage": lambda value: value == 0,
}
_EVERY_ALGORITHM: dict[str, Any] = {"confidence": 0.25, "subtree_raising": True, "validation_fraction": 0.25}
NUMBER_CRITERIA = ("squared_error", "poisson", "absolute_error", "quantile")
# The loss that each criterion measures.
CRITERIA = {
    "entropy": "entropy",
    "gini": "gini",
    "gain_ratio": "entropy",
    "log_loss": "entropy",
    **{name: name for name in NUMBER_CRITERIA},
}


@dataclass(frozen=True)
class Accepts:
    """The values that a parameter takes. `kind` tells the command how to read one."""

    kind: Literal["choice", "whole", "number", "rows", "switch", "fill", "label", "other"]
    allows: Callable[[Any], bool]
    wording: str
    choices: tuple[str, ...] = ()

    def or_else(self, allows: Callable[[Any], bool], wording: str, **changes: Any) -> "Accepts":
        def either(value: Any) -> bool:
            return self.allows(value) or allows(value)

        return replace(self, allows=either, wording=f"{self.wording}, or {wording}", **changes)


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Any
    group: str  # its heading in the command's help
    accepts: Accepts
    help: str
    flags: tuple[str, ...] = ()  # the first is the one that messages name
    common: bool = False  # `compare` takes it, since it means the same to every tree there
    algorithms: tuple[str, ...] = ()  # if any, the only ones that take it
    methods: tuple[str, ...] = ()  # if any, the values of `prune` that use it; it switches on the first
    task: Task | None = None  # the only task that takes it


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and isfinite(value)


def _one_of(*choices: str) -> Accepts:
    wording = f"one of {', '.join(choices)}"
    return Accepts("choice", lambda value: isinstance(value, str) and value in choices, wording, choices)


def _whole(least: int, most: int = 2**62, wording: str = "") -> Accepts:
    def allows(value: Any) -> bool:
        return isinstance(value, Integral) and _is_number(value) and least <= int(value) <= most

    return Accepts("whole", allows, wording or f"a whole number, {least} or more")


def _number(within: Callable[[float], bool], wording: str) -> Accepts:
    return Accepts("number", lambda value: _is_number(value) and within(value), wording)


def _rows(least: int) -> Accepts:
    return _whole(least).or_else(
        lambda value: isinstance(value, float) and 0 < value <= 1,
        "a share of the rows, up to 1.0",
        kind="rows",
    )


_NOT_NEGATIVE = _number(lambda value: 0 <= value < inf, "a number, 0 or more")
_CHECKED_WITH_THE_TABLE = Accepts("other", lambda value: True, "")
_SWITCH = Accepts("switch", lambda value: value in (True, False), "True or False")
_BY_COLUMN = Accepts("other", lambda value: isinstance(value, Mapping), "a dict by column")
_FILL = _one_of("learn", "fractional", "median", "mean", "mode").or_else(
    _is_number, "a number to fill gaps with", kind="fill"
)
_FOLDS = _whole(2).or_else(
    lambda value: (
        hasattr(value, "get_n_splits") or (isinstance(value, Iterable) and not isinstance(value, str))
    ),
    "a splitter, or a list of folds",
)
_THREADS = _whole(1, 1024, "a number of threads").or_else(_whole(-1024, -1).allows, "-1 for all cores")
_SEED = replace(
    _whole(0, wording="a whole number from 0 to 4294967295"),
    allows=lambda value: value is None or _whole(0, 2**32 - 1).allows(value) or hasattr(value, "rand"),
)


def _declare(default: Any, group: str, accepts: Accepts, help: str, **more: Any) -> Any:
    return field(default=default, metadata={"group": group, "accepts": accepts, "help": help, **more})


@dataclass(frozen=True)
class Settings:
    """A value for each parameter. None leaves a choice to the algorithm, which `resolved` makes."""

    # fmt: off
    algorithm: str = _declare(
        "auto", "Tree", _one_of(*ALGORITHMS),
        "How the tree is grown.")
    criterion: str | None = _declare(
        None, "Tree", _one_of(*CRITERIA),
        "How splits are scored.")
    quantile: float | None = _declare(
        None, "Tree", _number(lambda value: 0 < value < 1, "between 0 and 1"),
        "Predict this quantile of the target, such as 0.9.", task="regression")
    category_split: str | None = _declare(
        None, "Tree", _one_of("multiway", "subset"),
        "A branch for each category, or two groups.")
    missing: str | float | None = _declare(
        None, "Tree", _FILL,
        "learn, fractional, median, mean, mode, or a number to fill gaps with.")
    prune: str | None = _declare(
        None, "Pruning", _one_of("none", "cv", "pessimistic", "holdout", "early"),
        "By default cv for auto, pessimistic for c45, and otherwise none.")
    max_depth: int | None = _declare(
        None, "Limits", _whole(0),
        "The most questions on a path; 3 for optimal.", common=True)
    max_leaf_nodes: int | None = _declare(
        None, "Limits", _whole(1),
        "The most leaves.",
        flags=("--max-leaf-nodes", "--max-leaves"), common=True)
    min_samples_split: int | float = _declare(
        2, "Limits", _rows(2),
        "The fewest rows in a node that is split: a count, or a share below 1.", common=True)
    min_samples_leaf: int | float = _declare(
        1, "Limits", _rows(1),
        "The fewest rows in a leaf: a count, or a share below 1.", common=True)
    min_weight_fraction_leaf: float = _declare(
        0.0, "Limits", _number(lambda value: 0 <= value <= 0.5, "from 0 to 0.5"),
        "The least share of the total weight in a leaf.", common=True)
    min_impurity_decrease: float = _declare(
        0.0, "Limits", _NOT_NEGATIVE,
        "The least gain of a split, times its node's share of the rows.")
    min_cases: float | None = _declare(
        None, "Limits", _NOT_NEGATIVE,
        "The least weight in two branches; 2 for c45.")
    time_limit: float | None = _declare(
        None, "Limits", _number(lambda value: value > 0, "a number of seconds above 0"),
        "Seconds for optimal's search (usually 60).",
        algorithms=("optimal",))
    ccp_alpha: float | None = _declare(
        None, "Pruning", _NOT_NEGATIVE,
        "Prune at this cost for each leaf, in place of the algorithm's own pruning.",
        methods=("none", "pessimistic", "holdout", "early"))
    cv: Any = _declare(
        None, "Pruning", _FOLDS,
        "The number of folds that choose the size.",
        flags=("--prune-cv",), methods=("cv",))
    cv_rule: str | None = _declare(
        None, "Pruning", _one_of("best", "1se", "lean"),
        "How the folds choose the size.",
        methods=("cv",))
    confidence: float | None = _declare(
        None, "Pruning", _number(lambda value: 1e-12 < value <= 0.5, "above 0 and at most 0.5"),
        "Prune pessimistically at this confidence (usually 0.25). Lower prunes more.",
        methods=("pessimistic",), task="classification")
    subtree_raising: bool | None = _declare(
        None, "Pruning", _SWITCH,
        "Whether pessimistic pruning may replace a node by its largest branch, as it usually does.",
        methods=("pessimistic",), task="classification")
    validation_fraction: float | None = _declare(
        None, "Pruning", _number(lambda value: 0 < value <= 1 - 1e-12, "between 0 and 1"),
        "The share of training rows that holdout and early pruning set aside (usually 0.25).",
        methods=("holdout", "early"))
    shrinkage: float | None = _declare(
        None, "Tree", _NOT_NEGATIVE,
        "How many rows' worth of its parent's prediction is mixed into each node's.")
    class_weight: Any = _declare(
        None, "Weights and costs", _CHECKED_WITH_THE_TABLE,
        'A weight for some classes, or "balanced".', common=True, task="classification")
    costs: Any = _declare(
        None, "Weights and costs", _CHECKED_WITH_THE_TABLE,
        "The cost of each kind of mistake, by true and then predicted class. Others cost 1.",
        flags=("--cost",), task="classification")
    positive: Any = _declare(
        None, "Scoring", Accepts("label", lambda value: True, ""),
        "The class of interest. By default, the rarer of two.",
        common=True, task="classification")
    categorical_features: Any = _declare(
        None, "Columns", _CHECKED_WITH_THE_TABLE,
        'Number columns to treat as categories, or "all".', flags=("--categorical",), common=True)
    ordered: Any = _declare(
        None, "Steering", _BY_COLUMN,
        "For some columns or the target, their categories from low to high.")
    monotonic_cst: Any = _declare(
        None, "Steering", _CHECKED_WITH_THE_TABLE,
        "By column: 1 if predictions may only rise with it, -1 if only fall.", flags=("--monotone",))
    first_splits: Any = _declare(
        None, "Steering", _CHECKED_WITH_THE_TABLE,
        "Columns to split on first, in order. Pruning keeps these splits.", flags=("--first-split",))
    calendar: bool | None = _declare(
        None, "Steering", _SWITCH,
        "Try a date's weekday, month and hour (auto does).")
    n_jobs: int | None = _declare(
        None, "Limits", _THREADS,
        "Threads. By default, all that pay.",
        flags=("--n-jobs", "--jobs"), common=True)
    random_state: Any = _declare(
        0, "Scoring", _SEED,
        "Decides which rows are held out.", flags=("--seed",), common=True)
    # fmt: on

    @cached_property
    def changed(self) -> list[Parameter]:
        """The parameters that do not have their default."""
        return [
            parameter
            for name, parameter in PARAMETERS.items()
            if (value := getattr(self, name)) is not parameter.default
            and not (type(value) is type(parameter.default) and value == parameter.default)
        ]

    def check(self) -> None:
        """Refuse the first setting that has a value it cannot take, or that would have no effect."""
        for parameter in self.changed:
            name, value, accepts = parameter.name, getattr(self, parameter.name), parameter.accepts
            if not accepts.allows(value):
                hint = suggestion(value, accepts.choices) if isinstance(value, str) else ""
                raise TreewiseError(f"{option(name)} must be {accepts.wording}; got {value!r}.{hint}")
            if parameter.algorithms and self.algorithm not in parameter.algorithms:
                chosen = option("algorithm", self.algorithm)
                raise TreewiseError(f"{option(parameter.name)} does not apply to {chosen}. Leave it out.")
            if self.algorithm == "optimal" and not _OPTIMAL_TAKES.get(name, lambda value: False)(value):
                raise TreewiseError(
                    f"{option(name, value)} does not apply to {option('algorithm', 'optimal')}, which finds "
                    "the binary tree of least error. Leave it out."
                )
        self._pruning_asked_for()

    def resolved(self, task: Task) -> "Settings":
        """These settings, checked, with the algorithm's choices in place of None."""
        self.check()
        for parameter in self.changed:
            if parameter.task not in (None, task):
                raise TreewiseError(f"{option(parameter.name)} does not apply to {task}.")
        chosen = _EVERY_ALGORITHM | ALGORITHMS[self.algorithm]
        if task == "regression":
            chosen["criterion"] = "squared_error" if self.quantile is None else "quantile"
            chosen["prune"] = "cv" if chosen["prune"] == "pessimistic" else chosen["prune"]
        chosen["prune"] = self._pruning_asked_for() or chosen["prune"]
        settings = replace(
            self, **{name: value for name, value in chosen.items() if getattr(self, name) is None}
        )
        if (settings.criterion in NUMBER_CRITERIA) != (task == "regression"):
            raise TreewiseError(f"{option('criterion', settings.criterion)} does not apply to {task}.")
        if settings.prune == "pessimistic" and task == "regression":
            raise TreewiseError(
                f"{option('prune', 'pessimistic')} counts wrong classes, so it does not apply to regression."
            )
        if (settings.criterion == "quantile") != (self.quantile is not None):
            raise TreewiseError(
                f"{option('criterion', 'quantile')} and {option('quantile')} go together, "
                f"as in {option('quantile', 0.9)}."
            )
        settings._check_two_way()
        return settings

    def _check_two_way(self) -> None:
        """The search for the other losses and for constraints makes two branches, and keeps rows whole."""
        if self.criterion in NUMBER_CRITERIA[1:]:
            asked = option("criterion", self.criterion)
        elif self.monotonic_cst is not None:
            asked = option("monotonic_cst")
        else:
            return
        for name, refused, instead in (
            ("category_split", "multiway", "subset"),
            ("missing", "fractional", "learn"),
        ):
            if getattr(self, name) == refused:
                raise TreewiseError(
                    f"{asked} cannot be used with {option(name, refused)}. "
                    f"Give {option(name, instead)}, as auto and cart have it."
                )

    def _pruning_asked_for(self) -> str | None:
        """`prune`, or else the method that the other settings belong to."""
        methods, asked_by = ([self.prune], option("prune", self.prune)) if self.prune else (None, "")
        for parameter in self.changed:
            if not parameter.methods:
                continue
            methods = [method for method in parameter.methods if methods is None or method in methods]
            if not methods:
                raise TreewiseError(
                    f"{option(parameter.name)} cannot be used with {asked_by}, "
                    "which asks for another way to prune. Give one or the other."
                )
            asked_by = asked_by if self.prune else option(parameter.name)
        return methods[0] if methods else None

    def as_plain(self) -> dict[str, Any]:
        """The settings as JSON values. Folds and random generators are not kept."""
        plain = _DEFAULTS | {each.name: _plain(getattr(self, each.name)) for each in self.changed}
        plain["costs"] = _plain(nested_costs(self.costs))
        return plain | {name: None for name in ("cv", "random_state") if not isinstance(plain[name], int)}


PARAMETERS: dict[str, Parameter] = {
    each.name: Parameter(
        each.name, each.default, **{"flags": (f"--{each.name.replace('_', '-')}",), **each.metadata}
    )
    for each in fields(Settings)
}
_DEFAULTS = {name: parameter.default for name, parameter in PARAMETERS.items()}


def _plain(value: Any) -> Any:
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return value.tolist()
    return [_plain(item) for item in value] if isinstance(value, list | tuple | set | range) else None

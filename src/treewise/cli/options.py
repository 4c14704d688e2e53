"""Groups of options that commands share."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from math import isnan
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter, Token, validators

from treewise.errors import TreewiseError, suggestion
from treewise.learn.parameters import Settings
from treewise.table.encode import match_categories
from treewise.table.schema import Task, Value, show_value

COLUMNS, SCORING, OUTPUT, TREE, LIMITS, PRUNING, WEIGHTS, READING, CLUSTER = (
    Group(title, sort_key=rank)
    for rank, title in enumerate(
        (
            "Columns",
            "Scoring",
            "Output",
            "Tree",
            "Limits",
            "Pruning",
            "Weights and costs",
            "Reading files",
            "Cluster",
        ),
        1,
    )
)


def _whole(_: type, tokens: Sequence[Token]) -> int:
    """Left to itself, cyclopts would round 2.7."""
    try:
        return int(tokens[0].value)
    except ValueError:
        raise ValueError(f"it must be a whole number, not {tokens[0].value!r}.") from None


def _count_or_share(_: type, tokens: Sequence[Token]) -> float:
    text = tokens[0].value
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise ValueError(f"it must be a count or a share, not {text!r}.") from None


def _file_unless_dash(_: type, tokens: Sequence[Token]) -> Path | None:
    return None if tokens[0].value == "-" else Path(tokens[0].value)


Whole = Annotated[int, Parameter(converter=_whole)]
_Rows = Annotated[float, Parameter(converter=_count_or_share, metavar="ROWS", group=LIMITS)]
# A name in a table may well start with a hyphen, and so may the "-" that means standard input.
_NAME = Parameter(allow_leading_hyphen=True, metavar="COL")
Name = Annotated[str, _NAME]
Names = Annotated[tuple[str, ...], _NAME]
Data = Annotated[
    str,
    Parameter(help="A CSV, TSV, xlsx, Parquet or ARFF file, 'many/*.parquet', or - for standard input."),
]
ModelFile = Annotated[Path, Parameter(help="A model.json written by train.")]
OutFile = Annotated[Path | None, Parameter(converter=_file_unless_dash, metavar="FILE")]
Json = Annotated[bool, Parameter(help="Print one JSON object in place of the text.", group=OUTPUT)]
Folds = Annotated[Whole, Parameter(validator=validators.Number(gte=2), metavar="K")]


@Parameter(name="*", group=COLUMNS)
@dataclass(frozen=True)
class ColumnOptions:
    target: Name
    """The column to predict."""
    task: Task | None = None
    """By default, inferred from the target."""
    drop: Names = ()
    """Leave this column out. May be repeated."""
    keep: Names = ()
    """Use this column although it seems only to identify rows. May be repeated."""
    categorical: Names = ()
    """Treat this column's numbers as categories, or give "all". May be repeated."""
    weight: Annotated[Name | None, Parameter(group=WEIGHTS)] = None
    """The column that holds each row's weight."""

    @property
    def roles(self) -> dict[str, Any]:
        """The arguments of `table.roles.select`."""
        return {name: getattr(self, name) for name in ("target", "drop", "keep", "weight", "task")}


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class CommonOptions:
    """What every algorithm takes, scikit-learn's tree included. Fields are named as in Settings."""

    max_depth: Annotated[Whole | None, Parameter(group=LIMITS)] = None
    """The most questions on a path."""
    max_leaf_nodes: Annotated[Whole | None, Parameter(alias="--max-leaves", group=LIMITS)] = None
    """The most leaves. The best splits are made first."""
    min_samples_split: _Rows = Settings.min_samples_split
    """The fewest rows in a node that is split: a count, or a share below 1."""
    min_samples_leaf: _Rows = Settings.min_samples_leaf
    """The fewest rows in a leaf: a count, or a share below 1."""
    min_weight_fraction_leaf: Annotated[float, Parameter(group=LIMITS)] = Settings.min_weight_fraction_leaf
    """The least share of the total weight in a leaf."""
    class_weight: Annotated[Names, Parameter(group=WEIGHTS, metavar="CLASS=WEIGHT")] = ()
    """The weight of a class, as in yes=3. May be repeated. Or give "balanced"."""
    random_state: Annotated[
        Whole, Parameter(name="--seed", group=SCORING, validator=validators.Number(gte=0, lt=2**32))
    ] = Settings.random_state
    """Decides which rows are held out."""
    n_jobs: Annotated[Whole | None, Parameter(alias="--jobs", group=LIMITS)] = None
    """The number of threads. By default, every core where that pays."""

    def parameters(self, classes: Sequence[Value]) -> dict[str, Any]:
        """The fields of Settings that these options give, for a target with these classes."""
        given = {field.name: getattr(self, field.name) for field in fields(self)}
        return given | {"class_weight": _class_weights(self.class_weight, classes)}


@Parameter(name="*", group=PRUNING)
@dataclass(frozen=True, kw_only=True)
class TreeOptions(CommonOptions):
    algorithm: Annotated[Literal["auto", "id3", "c45", "cart"], Parameter(group=TREE)] = "auto"
    """Sets the defaults for the criterion, the splits, missing values and pruning."""
    criterion: Annotated[
        Literal["entropy", "gini", "gain_ratio", "squared_error"] | None, Parameter(group=TREE)
    ] = None
    """How splits are scored."""
    category_split: Annotated[Literal["multiway", "subset"] | None, Parameter(group=TREE)] = None
    """A branch for each category, or two groups of categories."""
    missing: Annotated[str | None, Parameter(group=TREE, metavar="HOW")] = None
    """learn, fractional, median, mean, mode, or a number to fill gaps with."""
    shrinkage: Annotated[float | None, Parameter(group=TREE)] = None
    """How many rows' worth of its parent's prediction is mixed into each node's."""
    min_impurity_decrease: Annotated[float, Parameter(group=LIMITS)] = Settings.min_impurity_decrease
    """The least gain of a split, times its node's share of the rows."""
    min_cases: Annotated[float | None, Parameter(group=LIMITS)] = None
    """The least weight that two branches must each have; 2 for c45."""
    prune: Literal["none", "cv", "pessimistic", "holdout", "early"] | None = None
    """By default cv for auto, pessimistic for c45, and otherwise none."""
    ccp_alpha: float | None = None
    """Prune at this cost for each leaf, in place of the algorithm's own pruning."""
    prune_cv: Folds | None = None
    """The folds of the training rows that --prune cv uses."""
    cv_rule: Literal["best", "1se", "lean"] | None = None
    """Keep the best size, the smallest within a standard error of it, or (as auto does) price the size."""
    confidence: float | None = Settings.confidence
    """For --prune pessimistic: lower prunes more."""
    subtree_raising: Annotated[bool | None, Parameter(negative="--no-subtree-raising")] = (
        Settings.subtree_raising
    )
    """For --prune pessimistic: let a node's largest branch replace it."""
    validation_fraction: float | None = Settings.validation_fraction
    """For --prune holdout and early: the share of training rows that is set aside."""
    cost: Annotated[
        tuple[tuple[str, str, float], ...],
        Parameter(group=WEIGHTS, allow_leading_hyphen=True, metavar="TRUE PREDICTED COST"),
    ] = ()
    """The cost of one kind of mistake, as in: --cost sick well 5. Others cost 1. May be repeated."""

    def parameters(self, classes: Sequence[Value]) -> dict[str, Any]:
        given = super().parameters(classes)
        costs: dict[Value, dict[Value, float]] = {}
        for true, predicted, cost in given.pop("cost"):
            row = costs.setdefault(_find_class(true, classes, "--cost"), {})
            row[_find_class(predicted, classes, "--cost")] = cost
        with suppress(TypeError, ValueError):
            given["missing"] = float(given["missing"])
        given["cv"] = given.pop("prune_cv")
        return given | {"costs": costs or None}


def _class_weights(typed: Sequence[str], classes: Sequence[Value]) -> dict[Value, float] | str | None:
    if list(typed) == ["balanced"]:
        return "balanced"
    weights = {}
    for text in typed:
        name, _, number = text.rpartition("=")
        try:
            weight = float(number if name else "")
        except ValueError:
            raise TreewiseError(
                f"--class-weight takes CLASS=WEIGHT, such as yes=3, or the one word balanced; not {text!r}."
            ) from None
        weights[_find_class(name, classes, "--class-weight")] = weight
    return weights or None


def _find_class(typed: str, classes: Sequence[Value], option: str) -> Value:
    if not classes:
        raise TreewiseError(f"{option} needs classes, and this is a regression. See --task.")
    [position] = match_categories([typed], classes)
    if not isnan(position):
        return classes[int(position)]
    names = [show_value(label) for label in classes]
    # A file's TRUE is text, and a user who types true means it.
    if len(alike := [label for label in classes if str(label).casefold() == typed.casefold()]) == 1:
        return alike[0]
    listed = f" The classes are {', '.join(map(repr, names[:12]))}{', ...' if names[12:] else '.'}"
    raise TreewiseError(f"{option}: there is no class {typed!r}.{suggestion(typed, names) or listed}")

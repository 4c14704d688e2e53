"""Groups of options that commands share. The workflow's own classes hold their defaults, help and checks."""

import csv
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter, Token

from treewise.errors import TreewiseError
from treewise.learn import parameters

_TITLES = "Columns,Scoring,Output,Tree,Limits,Pruning,Weights and costs,Steering,Reading files,Cluster"
GROUPS = {title: Group(title, sort_key=rank) for rank, title in enumerate(_TITLES.split(","), 1)}
COLUMNS, SCORING, OUTPUT, TREE, LIMITS, PRUNING, WEIGHTS, STEERING, READING, CLUSTER = GROUPS.values()


def _whole(_: type, tokens: Sequence[Token]) -> int:
    """Left to itself, cyclopts would round 2.7."""
    try:
        return int(tokens[0].value)
    except ValueError:
        raise ValueError(f"it must be a whole number, not {tokens[0].value!r}.") from None


def _number_or_word(_: type, tokens: Sequence[Token]) -> Any:
    """The parameter table checks the value."""
    for parse in (int, float):
        with suppress(ValueError):
            return parse(tokens[0].value)
    return tokens[0].value


def _file_unless_dash(_: type, tokens: Sequence[Token]) -> Path | None:
    return None if tokens[0].value == "-" else Path(tokens[0].value)


Whole = Annotated[int, Parameter(converter=_whole)]
# A name in a table may well start with a hyphen, and so may the "-" that means standard input.
_NAME = Parameter(allow_leading_hyphen=True, metavar="COL")
Name = Annotated[str, _NAME]
ColumnNames = Annotated[tuple[str, ...], _NAME]
Data = Annotated[
    str,
    Parameter(help="A table such as CSV, xlsx, Parquet or JSON, 'many/*.parquet', or - for standard input."),
]
ModelFile = Annotated[Path, Parameter(help="A model.json written by train.")]
OutFile = Annotated[Path | None, Parameter(converter=_file_unless_dash, metavar="FILE")]
Json = Annotated[bool, Parameter(help="Print one JSON object in place of the text.", group=OUTPUT)]
Positive = Annotated[
    str | None,
    Parameter(
        help="The class of interest. By default, the model's own.",
        group=SCORING,
        metavar="CLASS",
        allow_leading_hyphen=True,
    ),
]
Folds = Annotated[Whole, Parameter(metavar="K")]


@dataclass(frozen=True)
class SettingOptions:
    """A field for each of some parameters in the parameter table."""

    def given(self) -> dict[str, Any]:
        """Fields of Settings. Classes are still named as they were typed."""
        return {
            name: _PARSERS[name](value) if name in _PARSERS else value for name, value in vars(self).items()
        }


def _class_weights(typed: Sequence[str]) -> dict[str, float] | str | None:
    if list(typed) == ["balanced"]:
        return "balanced"
    weights = {}
    for text in typed:
        name, _, number = text.rpartition("=")
        try:
            weights[name] = float(number if name else "")
        except ValueError:
            raise TreewiseError(
                f"--class-weight takes CLASS=WEIGHT, such as yes=3, or the one word balanced; not {text!r}."
            ) from None
    return weights or None


def orders(typed: Sequence[str]) -> dict[str, list[str]] | None:
    """A level that holds a comma is put in double quotes, as in CSV."""
    found = {}
    for text in typed:
        name, _, levels = text.partition("=")
        if not (name and levels):
            raise TreewiseError(f"--ordered takes COL=A,B,C, such as risk=low,medium,high; not {text!r}.")
        found[name] = listed(levels)
    return found or None


def listed(text: str) -> list[str]:
    return [item.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for item in row]


def _directions(typed: Sequence[str]) -> dict[str, int] | None:
    found = {}
    for text in typed:
        name, _, way = text.rpartition("=")
        found[name] = {"up": 1, "down": -1, "1": 1, "-1": -1}.get(way.strip().lower(), 0)
        if not (name and found[name]):
            raise TreewiseError(f"--monotone takes COL=up or COL=down, not {text!r}.")
    return found or None


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "class_weight": _class_weights,
    "ordered": orders,
    "monotonic_cst": _directions,
    "first_splits": lambda typed: list(typed) or None,
}
# How each kind of parameter is typed: its type, and more for cyclopts.
_KINDS: dict[str, tuple[Any, dict[str, Any]]] = {
    "choice": (str, {"metavar": "CHOICE"}),
    "whole": (int, {"converter": _whole}),
    "number": (float, {}),
    "rows": (float, {"converter": _number_or_word, "metavar": "ROWS"}),
    "fill": (str, {"converter": _number_or_word, "metavar": "HOW"}),
    "switch": (bool, {}),
    "label": (str, {"metavar": "CLASS", "allow_leading_hyphen": True}),
}
# Parameters that are dicts in Python are repeated options here.
_REPEATED: dict[str, tuple[Any, str, str]] = {
    "class_weight": (
        str,
        "CLASS=WEIGHT",
        'The weight of a class, as in yes=3. May be repeated. Or give "balanced".',
    ),
    "costs": (
        tuple[str, str, float],
        "TRUE PREDICTED COST",
        "The cost of one kind of mistake, as in: --cost sick well 5. Others cost 1. May be repeated.",
    ),
    "ordered": (str, "COL=A,B,C", "A column's categories, from low to high. May be repeated."),
    "monotonic_cst": (
        str,
        "COL=up|down",
        "The only way that the prediction may go as COL rises. May be repeated.",
    ),
    "first_splits": (str, "COL", "Split on this column first. May be repeated."),
}


def _field(parameter: parameters.Parameter) -> tuple[str, Any, Any]:
    shared = Parameter(name=parameter.flags, group=GROUPS[parameter.group], help=parameter.help)
    if parameter.name in _REPEATED:
        item, metavar, help = _REPEATED[parameter.name]
        own = Parameter(metavar=metavar, help=help, allow_leading_hyphen=True)
        return parameter.name, Annotated[tuple[item, ...], shared, own], ()  # type: ignore[valid-type]
    kind, more = _KINDS[parameter.accepts.kind]
    if parameter.accepts.kind == "choice":
        more = more | {"choices": parameter.accepts.choices}
    elif kind is bool:
        more = {"negative": parameter.flags[0].replace("--", "--no-", 1)}
    return parameter.name, Annotated[kind | None, shared, Parameter(**more)], parameter.default


def _options(name: str, only_common: bool) -> Any:
    fields = [
        _field(parameter)
        for parameter in parameters.PARAMETERS.values()
        if parameter.group != "Columns" and (parameter.common or not only_common)  # see `ColumnOptions`
    ]
    options = make_dataclass(name, fields, bases=(SettingOptions,), frozen=True)
    options.__module__ = __name__  # cyclopts does not look inside the standard library's classes
    return Parameter(name="*")(options)


if TYPE_CHECKING:
    CommonOptions = SettingOptions
    TreeOptions = SettingOptions
else:
    CommonOptions, TreeOptions = _options("CommonOptions", True), _options("TreeOptions", False)

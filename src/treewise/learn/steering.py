"""Match what a user says of particular columns, such as their order, with the table."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from treewise.arrays import Array
from treewise.errors import TreewiseError, match_name, suggestion
from treewise.keywords import option
from treewise.learn.dataset import Dataset
from treewise.learn.parameters import Settings
from treewise.limits import MAX_ORDERED_LEVELS
from treewise.table import calendar
from treewise.table.cells import as_levels
from treewise.table.encode import match_categories
from treewise.table.labels import find_positive
from treewise.table.schema import Column, Schema, Value, show_value
from treewise.tree.nodes import Tree
from treewise.words import listing

_LISTED = 8
_WAYS = {"up": 1, "down": -1}


def find_name(given: Any, names: Sequence[str], keyword: str) -> str:
    """The column that a name or a position means."""
    if isinstance(given, Integral) and not isinstance(given, bool) and 0 <= int(given) < len(names):
        return names[int(given)]
    if isinstance(given, str) and (name := match_name(given, names)) is not None:
        return name
    hint = suggestion(str(given), names) or f" Its columns are {quoted_values(names)}."
    raise TreewiseError(f"{option(keyword)} names {given!r}, which the tree is not offered.{hint}")


def quoted_values(values: Sequence[Value]) -> str:
    return listing([repr(show_value(value)) for value in values[:_LISTED]], _LISTED, len(values))


def positions_among(typed: Sequence[Value], values: Sequence[Value]) -> list[int | None]:
    """Where each typed value is among `values`, if need be ignoring case and spacing."""
    texts = {show_value(value): position for position, value in enumerate(values)}
    return [
        int(position) if position == position else texts.get(match_name(show_value(one), texts))  # type: ignore[arg-type]
        for one, position in zip(typed, match_categories(typed, values), strict=True)
    ]


def with_calendar_parts(data: Dataset, settings: Settings) -> Dataset:
    """A date that must be monotone offers none, since they go round."""
    source = data.source
    if source.schema.all_numbers or not settings.resolved(data.target.task).calendar:
        return data
    columns, names = source.schema.columns, source.schema.inputs.names
    monotone = {} if settings.monotonic_cst is None else _directions(settings.monotonic_cst, names)
    dates = {
        feature: (column,)
        for feature, column in enumerate(columns)
        if column.kind in ("date", "datetime") and not (column.direction or column.name in monotone)
    }
    found = source.each_column(calendar.parts_of, dates).values() if dates else ()
    barred = () if data.offers_month else (data.time_name, "month")
    parts = [
        part
        for own in found
        for part in own
        if part.name not in source.schema.names and part.derived != barred
    ]
    return (
        data.with_source(source.conformed(replace(source.schema, columns=(*columns, *parts))))
        if parts
        else data
    )


def without_time(data: Dataset) -> Dataset:
    """Empty the time's column, if only its calendar parts are to be offered. They must be there already."""
    if data.offers_time:
        return data
    schema = data.source.schema
    # As a category column with no categories, its values all become gaps.
    emptied = tuple(
        Column(one.name, "category") if one.name == data.time_name else one for one in schema.columns
    )
    return data.with_source(data.source.conformed(replace(schema, columns=emptied)).conformed(schema))


def by_name(settings: Settings, schema: Schema, target: str) -> Settings:
    """The settings, with each column named as the table names it."""
    names, found = schema.inputs.names, dict[str, Any]()
    if settings.ordered is not None:
        found["ordered"] = {
            find_name(key, (*names, target), "ordered"): _levels(key, levels)
            for key, levels in settings.ordered.items()
        }
    if settings.monotonic_cst is not None:
        found["monotonic_cst"] = _directions(settings.monotonic_cst, names) or None
    if (first := settings.first_splits) is not None:
        first = [first] if isinstance(first, str) or not isinstance(first, Iterable) else first
        if isinstance(first, Set | Mapping):
            raise TreewiseError(f"{option('first_splits')} must be a list of columns; got {first!r}.")
        first = found["first_splits"] = [find_name(column, schema.names, "first_splits") for column in first]
        for keyword, least in (("max_depth", len(first)), ("max_leaf_nodes", len(first) + 1)):
            if (limit := getattr(settings, keyword)) is not None and limit < least:
                raise TreewiseError(
                    f"{option(keyword, limit)} leaves no room for {option('first_splits', first)}. "
                    f"Make it at least {least}."
                )
    return replace(settings, **found) if found else settings


def _directions(given: Any, names: Sequence[str]) -> dict[str, int]:
    """From a dict, or from scikit-learn's list with an entry for each column."""
    if not hasattr(given, "items"):
        listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str | Set) else []
        if len(listed) != len(names):
            raise TreewiseError(
                f"{option('monotonic_cst')} must be a dict by column, or a list with 1, 0 or -1 for each of "
                f"the {len(names):,} columns; got {given!r}."
            )
        given = dict(zip(names, listed, strict=True))
    given = {key: _WAYS.get(way, way) if isinstance(way, str) else way for key, way in given.items()}
    for key, direction in given.items():
        if not (isinstance(direction, Real) and direction in (-1, 0, 1)):
            raise TreewiseError(
                f"{option('monotonic_cst')} must be 1, 0 or -1 for {key!r}; got {direction!r}."
            )
    found = {find_name(key, names, "monotonic_cst"): int(direction) for key, direction in given.items()}
    return {name: direction for name, direction in found.items() if direction}


def with_directions(data: Dataset, settings: Settings) -> Dataset:
    """Directions speak of the `positive` class or, as in scikit-learn, the greater label."""
    if not (directions := settings.monotonic_cst):
        return data
    source, target = data.source, data.target
    if len(target.classes) > 2:
        raise TreewiseError(
            f"{option('monotonic_cst')} needs two classes or a number to predict, "
            f"and {target.name!r} has {len(target.classes):,} classes."
        )
    rising = (
        target.sorted_classes[-1:]
        if settings.positive is None
        else [find_positive(settings.positive, target)]
    )
    sign, columns = -1 if rising == [0] else 1, []
    for column in source.schema.columns:
        if column.name in directions and column.is_category and not column.ordered:
            if not set(column.categories) <= {False, True}:
                raise TreewiseError(
                    f"{option('monotonic_cst')} names {column.name!r}, whose categories have no order. "
                    f"Give them one with {option('ordered')}."
                )
            column = replace(column, ordered=True)
        columns.append(replace(column, direction=sign * directions.get(column.name, 0)))
    return data.with_source(source.conformed(replace(source.schema, columns=tuple(columns))))


def _levels(column: Any, given: Any) -> list[Value]:
    is_list = isinstance(given, Iterable) and not isinstance(given, str | Set)
    levels = list(as_levels(list(given))) if is_list else []
    if not 1 < len(levels) == len(set(levels)) <= MAX_ORDERED_LEVELS:
        raise TreewiseError(
            f"{option('ordered')} must list from 2 to {MAX_ORDERED_LEVELS:,} levels of {column!r}, "
            f"from low to high and each once; got {given!r}."
        )
    return levels


def with_ordered_target(data: Dataset, settings: Settings) -> Dataset:
    """The same rows, with their classes in the order that the settings give, if they give one."""
    target = data.target
    for key, given in (settings.ordered or {}).items():
        if isinstance(key, str) and match_name(key, [target.name]) and key not in data.source.schema.names:
            if not target.classes:
                raise TreewiseError(f"{option('ordered')} is for classes, and {target.name!r} is a number.")
            levels = _in_order(target.name, target.classes, _levels(key, given))
            classes = tuple(level for level in levels if level in target.classes)
            positive = None if target.positive is None else classes.index(target.classes[target.positive])
            return data.with_classes(replace(target, classes=classes, positive=positive))
    return data


def with_ordered_columns(data: Dataset, settings: Settings) -> Dataset:
    """`settings` is from `by_name`."""
    source, orders = data.source, settings.ordered or {}
    columns = list(source.schema.columns)
    named = [feature for feature, column in enumerate(columns) if column.name in orders]
    for feature, present in source.each_column(_present, {at: (columns[at],) for at in named}).items():
        column = columns[feature]
        levels = _in_order(column.name, present, orders[column.name])
        columns[feature] = Column(
            column.name,
            "category",
            levels,
            ordered=True,
            direction=column.direction,
            gap_share=column.gap_share,
        )
    return (
        data.with_source(source.conformed(replace(source.schema, columns=tuple(columns)))) if named else data
    )


def _present(values: Array, column: Column) -> list[Value]:
    distinct = np.unique(values[~np.isnan(values)]).tolist()
    if column.is_category:
        return [column.categories[int(code)] for code in distinct]
    if column.kind != "number":
        raise TreewiseError(
            f"{option('ordered')} is for categories, and {column.name!r} holds {column.kind}s."
        )
    return [int(value) if column.whole else value for value in distinct]


def _in_order(name: str, present: Sequence[Value], levels: Sequence[Value]) -> tuple[Value, ...]:
    """The levels, spelled as the table spells them. They must include all that are present."""
    positions = positions_among(levels, present)
    if absent := [value for position, value in enumerate(present) if position not in positions]:
        raise TreewiseError(
            f"{name!r} holds {quoted_values(absent)}, which {option('ordered')} does not list. "
            "List every level, from low to high."
        )
    try:
        spelled = tuple(
            _like(present, level) if position is None else present[position]
            for level, position in zip(levels, positions, strict=True)
        )
    except ValueError:
        raise TreewiseError(f"{name!r} holds numbers, and {option('ordered')} lists text for it.") from None
    if len(set(spelled)) < len(spelled):
        raise TreewiseError(f"{option('ordered')} lists a level of {name!r} twice.")
    return spelled


def _like(present: Sequence[Value], level: Value) -> Value:
    """A level that no row has, in the type of those that are present."""
    if not present or isinstance(present[0], str):
        return show_value(level) if present else level
    if isinstance(present[0], bool):
        return not present[0]
    return int(number) if (number := float(level)).is_integer() else number


def check_first_split(tree: Tree, settings: Settings) -> None:
    """Lower down, a column may have nothing left to split. At the root that is a mistake."""
    first = settings.first_splits
    if (
        first
        and tree.impurity[0]
        and not (tree.n_nodes > 1 and tree.schema.names[tree.feature[0]] == first[0])
    ):
        raise TreewiseError(
            f"{option('first_splits')} names {first[0]!r}, which cannot split these rows: "
            "it has one value, or the limits and constraints rule out every split on it."
        )

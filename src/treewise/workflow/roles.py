"""Give each column its role: the target, the weight, the group, the time, a feature, or left out.

`decide` gives the roles, and `Roles.apply` then takes the columns.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, get_args

import polars as pl

from treewise.errors import TreewiseError, match_name, suggestion
from treewise.keywords import option
from treewise.learn.dataset import Dataset
from treewise.learn.parameters import NUMBER_CRITERIA
from treewise.table.labels import target_cells
from treewise.table.schema import Task
from treewise.workflow.clues import (
    GroupRank,
    counts_rows,
    give_aways,
    group_rank,
    identifier_reason,
    infer_task,
    may_name_groups,
)

_NAMES_SHOWN = 12


@dataclass(frozen=True)
class ColumnChoices:
    """What the user says about the columns.

    Parameters
    ----------
    target
        The column to predict.
    task
        By default, inferred from the target.
    drop
        Leave this column out. May be repeated.
    keep
        Use this column as it is, although it seems to identify rows or to date them. May be repeated.
    categorical
        Treat this column's numbers as categories, or give "all". May be repeated.
    weight
        The column that holds each row's weight.
    exposure
        Predict counts for one unit of this column.
    group
        Hold out whole groups, such as each patient's visits.
    time
        Score on the latest rows by this column.
    """

    target: str
    task: Task | None = None
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    exposure: str | None = None

    def __post_init__(self) -> None:
        for keyword in ("drop", "keep", "categorical"):
            given = getattr(self, keyword)
            many = isinstance(given, Iterable) and not isinstance(given, str)
            object.__setattr__(
                self, keyword, () if given is None else tuple(map(str, given if many else [given]))
            )
        for keyword in ("target", "group", "time", "weight", "exposure"):
            name = getattr(self, keyword)
            if not isinstance(name, str) and (name is not None or keyword == "target"):
                raise TreewiseError(
                    f"{option(keyword)} must be the name of a column, not a {type(name).__name__}."
                )

    def for_parameters(self, parameters: Mapping[str, Any]) -> "ColumnChoices":
        """Counts look like classes, so an exposure or a criterion for numbers settles the task."""
        is_number = parameters.get("criterion") in NUMBER_CRITERIA or parameters.get("quantile") is not None
        return (
            replace(self, task="regression") if self.task is None and (is_number or self.exposure) else self
        )

    def refuse_exposure(self, command: str) -> None:
        if self.exposure is not None:
            raise TreewiseError(
                f"{command} does not take {option('exposure')}. Use train for a Poisson tree."
            )


@dataclass(frozen=True)
class Roles:
    target: str
    features: list[str]
    weight: str | None
    task: Task
    notes: list[str]
    left_out: dict[str, str]  # the reason for each column that the tree is not offered
    group: str | None = None
    time: str | None = None
    exposure: str | None = None

    def apply(self, frame: pl.DataFrame) -> "Selection":
        rows, notes = rows_with_target(frame, self.target)
        weights, groups, time, exposure = (
            None if name is None else rows[name]
            for name in (self.weight, self.group, self.time, self.exposure)
        )
        return Selection(
            rows[self.features], rows[self.target], weights, self, notes + self.notes, groups, time, exposure
        )


@dataclass(frozen=True, eq=False)
class Selection:
    """The rows whose target is known, split by role."""

    X: Any  # a table in memory, or a `RemoteTable`
    y: Any
    weights: pl.Series | None
    roles: Roles
    notes: list[str]
    groups: Any = None
    time: Any = None
    exposure: pl.Series | None = None

    def dataset(self, **options: Any) -> Dataset:
        data = Dataset.of(self.X, self.y, self.roles.task, self.weights, **options)
        return data.per_unit_of(self.exposure).divided_by(self.groups, self.time)


class ColumnChecks(NamedTuple):
    identifiers: dict[str, str]  # each with its reason
    counters: list[str]
    give_aways: list[str]
    groups: dict[str, GroupRank]  # identifiers that repeat

    def for_later_rows(self, time: str, n_rows: int) -> "ColumnChecks":
        """Later rows come from the same stores and products, so an id of those is an ordinary column."""
        lasting = {
            name for name, rank in self.groups.items() if not rank.is_person and rank.distinct < n_rows / 4
        }
        return self._replace(
            identifiers={name: why for name, why in self.identifiers.items() if name not in lasting},
            groups={name: rank for name, rank in self.groups.items() if name not in (*lasting, time)},
        )

    @staticmethod
    def merged(parts: Sequence["ColumnChecks"]) -> "ColumnChecks":
        return ColumnChecks(
            {name: reason for part in parts for name, reason in part.identifiers.items()},
            [name for part in parts for name in part.counters],
            [name for part in parts for name in part.give_aways],
            {name: rank for part in parts for name, rank in part.groups.items()},
        )


class RemoteColumns(Protocol):
    """A table whose columns, apart from the target and the weights, are on a cluster."""

    names: list[str]

    def examine(self, names: Sequence[str], kept: Collection[str], task: Task) -> ColumnChecks: ...


def examine(columns: pl.DataFrame, labels: pl.Series, kept: Collection[str], task: Task) -> ColumnChecks:
    """What is doubtful about each column. The verdict on one does not depend on the others."""
    free = [column for column in columns if column.name not in kept]
    identifiers = {column.name: reason for column in free if (reason := identifier_reason(column))}
    usable = [name for name in columns.columns if name not in identifiers]
    return ColumnChecks(
        identifiers,
        [column.name for column in free if counts_rows(column)],
        give_aways(columns[usable], labels, task) if usable else [],
        {column.name: rank for column in free if (rank := group_rank(column))},
    )


def find_labels(names: Sequence[str], choices: ColumnChoices) -> tuple[str, str | None]:
    target, weight = find_column(choices.target, names, "to predict"), choices.weight
    return target, None if weight is None else find_column(weight, names, "to take weights from")


def decide(frame: pl.DataFrame, choices: ColumnChoices, remote: RemoteColumns | None = None) -> Roles:
    """Each column's role, with a note for each thing that was decided."""
    names = frame.columns if remote is None else remote.names
    target, weight = find_labels(names, choices)
    dropped = {find_column(name, names, "to drop") for name in choices.drop}
    kept = {find_column(name, names, "to keep") for name in choices.keep}
    if target in dropped or target == weight:
        raise TreewiseError(f"{target!r} is the target, so it cannot also be dropped or be the weight.")
    if both := dropped & kept:
        raise TreewiseError(
            f"{min(both)!r} is given to both {option('drop')} and {option('keep')}. Choose one."
        )
    group, time = (
        None if name is None else find_column(name, names, purpose)
        for name, purpose in ((choices.group, "to group rows by"), (choices.time, "to take the time from"))
    )
    exposure = choices.exposure and find_column(choices.exposure, names, "to take the exposure from")
    if target in (group, time, exposure):
        raise TreewiseError(f"{target!r} is the target, so it cannot also be the group, time or exposure.")
    if weight is not None:
        check_weights(frame[weight], frame[target])
    rows, _ = rows_with_target(frame, target)
    task, notes = _choose_task(rows[target], choices.task)

    offered = [name for name in names if name not in (target, weight, exposure) and name not in dropped]
    # Dropping a patient's id does not make their visits independent.
    examined = [name for name in names if name in dropped and name != weight and may_name_groups(name)]
    examined = offered + (examined if group is None else [])
    if not offered:
        checks = ColumnChecks({}, [], [], {})
    elif remote is None:
        checks = examine(rows[examined], rows[target], kept, task)
    else:
        checks = remote.examine(examined, kept, task)
    if time is not None:
        checks = checks.for_later_rows(time, rows.height)
    if (
        found := None if group else max(checks.groups, key=checks.groups.__getitem__, default=None)
    ) is not None:
        group = found
        remedy = (
            "If the rows are unrelated, rename it"
            if found in dropped
            else f"To use it as an ordinary column, pass {option('keep', [found])}"
        )
        notes.append(
            f"Left out {found!r}, and took it as the group: it identifies rows that belong together "
            f"({checks.groups[found].distinct:,} different values in {rows.height:,} rows). Each group is "
            f"held out whole, so the scores are for new ones. {remedy}."
        )
    left_out, features = {}, []
    for name in names:
        if name in (target, weight, exposure):
            continue
        if name in dropped:
            left_out[name] = "dropped as asked"
        elif name == group and name not in kept:
            left_out[name] = "it identifies groups of rows, which are held out whole"
        elif name == time and name in checks.identifiers:
            left_out[name] = "it gives the order of the rows"
        elif reason := checks.identifiers.get(name):
            left_out[name] = reason
            notes.append(f"Left out {name!r}: {reason}. To use it, pass {option('keep', [name])}.")
        else:
            features.append(name)
            if name in checks.counters and name != time:
                notes.append(
                    f"{name!r} goes up by one in every row, and is used as a measurement. "
                    f"If it only numbers the rows, pass {option('drop', [name])}."
                )
    if not features:
        reasons = "".join(f" {name!r}: {reason}." for name, reason in list(left_out.items())[:_NAMES_SHOWN])
        remedy = (
            f"Bring one back with {option('keep')}, or drop fewer."
            if left_out
            else f"Is the {option('delimiter')} right?"
        )
        raise TreewiseError(f"No column is left to predict {target!r} from.{reasons} {remedy}")
    notes += [
        f"{name!r} gives the target away: alone, it predicts {target!r} almost perfectly. "
        f"If it would not be known when predicting, pass {option('drop', [name])}."
        for name in checks.give_aways
        if name in features
    ]
    return Roles(target, features, weight, task, notes, left_out, group, time, exposure)


def find_column(name: str, names: Sequence[str], purpose: str) -> str:
    """`name` as the table spells it; otherwise an error that suggests the nearest."""
    if (found := match_name(name, names)) is not None:
        return found
    listed = ", ".join(map(repr, names[:_NAMES_SHOWN])) + (", ..." if len(names) > _NAMES_SHOWN else ".")
    hint = suggestion(name, names) or f" The columns are {listed}"
    raise TreewiseError(f"There is no column {name!r} {purpose}.{hint}")


def rows_with_target(frame: pl.DataFrame, target: str) -> tuple[pl.DataFrame, list[str]]:
    """The rows whose target is known, and a note that counts the others."""
    labels = frame[target]
    gaps = labels.null_count()
    if gaps == frame.height:
        raise TreewiseError(f"The target {target!r} is empty in every row.")
    if not gaps:
        return frame, []
    note = f"Left out {gaps:,} of {frame.height:,} rows, because the target {target!r} is missing there."
    return frame.filter(labels.is_not_null()), [note]


def _choose_task(labels: pl.Series, task: Task | None) -> tuple[Task, list[str]]:
    task = task and task_of(labels, task)
    if not labels.dtype.is_numeric():
        if task == "regression":
            raise TreewiseError(
                f"Regression needs numbers, but {labels.name!r} holds values such as {str(labels[0])!r}."
            )
        return "classification", []
    if task is not None:
        return task, []
    task, reason = infer_task(labels)
    other = "regression" if task == "classification" else "classification"
    return task, [
        f"Chose {task}, because {labels.name!r} {reason}. To change that, pass {option('task', other)}."
    ]


def check_weights(weights: pl.Series, labels: pl.Series) -> None:
    if not weights.dtype.is_numeric():
        raise TreewiseError(f"Weights must be numbers, and {weights.name!r} holds something else.")
    valid = ((weights >= 0) & weights.is_finite()).fill_null(False)
    if len(bad := (~valid & labels.is_not_null()).arg_true()):
        value = weights[bad[0]]
        raise TreewiseError(
            f"A weight must not be negative, missing or infinite, but {weights.name!r} is "
            f"{'missing' if value is None else value} in row {bad[0] + 1:,}."
        )


def task_of(y: Any, task: Task | None = None) -> Task:
    """`task`, checked, or else the one that `train` would choose for this target."""
    if task not in (None, *get_args(Task)):
        raise TreewiseError(f"{option('task')} must be classification or regression, not {task!r}.")
    if task is not None:
        return task
    cells = target_cells(y, len(y) if hasattr(y, "__len__") else 0)
    if cells.kind != "number":
        return "classification"
    return infer_task(pl.Series(str(getattr(y, "name", "")), cells.data))[0]

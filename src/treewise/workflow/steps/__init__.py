"""The worksheet: the arithmetic behind each split and each pruning decision."""

from collections.abc import Iterable
from dataclasses import fields, replace
from numbers import Integral
from typing import Any

from treewise.errors import TreewiseError, suggestion
from treewise.keywords import option
from treewise.learn.folds import Progress
from treewise.learn.parameters import NUMBER_CRITERIA, Settings
from treewise.learn.search.learner import Searched
from treewise.learn.training import train, training_set
from treewise.table.encode import Features, encode_training
from treewise.table.schema import Schema, Task
from treewise.workflow.roles import task_of
from treewise.workflow.steps.collect import Collector
from treewise.workflow.steps.searched import SearchCollector
from treewise.workflow.steps.worksheet import Worksheet

_PARAMETERS = [field.name for field in fields(Settings)]
_NOT_WORKED = ("first_splits", "monotonic_cst", "quantile")


def steps(
    X: Any,
    y: Any,
    algorithm: str = "auto",
    *,
    columns: Iterable[str | int] | None = None,
    node: int | None = None,
    depth: int | None = None,
    task: Task | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    X_val: Any = None,
    y_val: Any = None,
    sample_weight_val: Any = None,
    progress: Progress | None = None,
    **parameters: Any,
) -> Worksheet:
    """Grow a tree on all the rows, and show the working.

    `columns` (names or positions) are the only ones the tree may use; a tie goes to the first.
    `node` shows that node alone. `depth` shows that many levels below it, or below the root; by default,
    as many as stay readable. `task` is inferred unless given. `parameters` are the estimators'.
    Pruning keeps `groups` together, and goes forward in `time`.
    """
    for name in parameters.keys() - _PARAMETERS:
        raise TreewiseError(f"steps has no parameter {name!r}.{suggestion(name, [*_PARAMETERS, 'columns'])}")
    for name, value in (("node", node), ("depth", depth)):
        if value is not None and not (isinstance(value, Integral) and value >= 0):
            raise TreewiseError(f"The {name} must be a whole number, 0 or more; got {value!r}.")
    if (X_val is None) != (y_val is None):
        raise TreewiseError("Give both X_val and y_val, or neither.")
    settings = Settings(algorithm, **parameters)
    if algorithm == "optimal":
        raise TreewiseError(
            f"steps shows splits chosen one at a time, which {option('algorithm', algorithm)} does not do."
        )
    for parameter in settings.changed:
        if parameter.name in _NOT_WORKED or (
            parameter.name == "criterion" and settings.criterion in NUMBER_CRITERIA[1:]
        ):
            raise TreewiseError(
                f"steps shows only entropy, Gini and variance, with no constraints. "
                f"Leave out {option(parameter.name)}."
            )
    features = encode_training(X, settings.categorical_features)
    if columns is not None:
        features = _only(features, [columns] if isinstance(columns, str | int) else list(columns))
    validation = None if X_val is None else (X_val, y_val, sample_weight_val)
    if validation and columns is not None and not features.schema.named:
        raise TreewiseError("With validation rows, choose columns by name, or take them out of both tables.")
    data = training_set(features, y, settings, task_of(y, task), sample_weight, validation)
    data = data.divided_by(groups, time)
    outcome = train(data, settings, progress, show_working=True)
    collector = (
        SearchCollector(outcome) if isinstance(outcome, Searched) else Collector(data, settings, outcome)
    )
    return Worksheet(collector.figures(node, depth), outcome.model.tree)


def _only(features: Features, wanted: list[str | int]) -> Features:
    names = features.schema.names
    positions: dict[Any, int] = {key: at for at, name in enumerate(names) for key in (at, name)}
    for key in wanted:
        if key not in positions:
            raise TreewiseError(f"There is no column {key!r} to split on.{suggestion(str(key), names)}")
    if not (chosen := list(dict.fromkeys(positions[key] for key in wanted))):
        raise TreewiseError("Choose at least one column.")
    schema = Schema(tuple(features.schema.columns[at] for at in chosen), features.schema.named)
    return replace(features, schema=schema, data=dict(enumerate(map(features.column, chosen))))

"""`tw.train`: all that `treewise train` does, from Python."""

import os
from dataclasses import fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

from treewise.cluster.reader import open_reader
from treewise.errors import TreewiseError, suggestion
from treewise.files import ReadOptions
from treewise.learn.parameters import PARAMETERS
from treewise.workflow.roles import ColumnChoices
from treewise.workflow.tables import is_file
from treewise.workflow.train import Scoring, Trained, check_folder, train_table

if TYPE_CHECKING:
    from treewise.estimators import TreeClassifier, TreeRegressor

# Each parameter goes by its own name and by those of its flags, unless another option has that name.
_PARAMETER_OF = {
    keyword.removeprefix("--").replace("-", "_"): name
    for name, parameter in PARAMETERS.items()
    for keyword in (name, *parameter.flags)
}


class TrainingResult(Trained):
    """What `train` returns: `model`, `evaluation`, `notes`, `left_out`, `save(out)` and `to_dict()`."""

    @cached_property
    def model(self) -> "TreeClassifier | TreeRegressor":
        """The fitted estimator."""
        from treewise.estimators import from_model

        return from_model(self.validated.model)


def train(
    data: Any,
    target: str,
    *,
    out: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    **options: Any,
) -> TrainingResult:
    """Grow a tree that predicts the column `target`, and score it on rows that it did not learn from.

    Parameters
    ----------
    data
        A path, an open file, or a table with named columns.
    out
        A folder to write the model, the pictures and the report into. By default nothing is written.
    scheduler, workers
        Read Parquet files and train on a Dask cluster: the one at this address, or so many new processes.
    **options
        The command's options, with underscores for hyphens.
        Columns: task, drop, keep, categorical, weight, exposure.
        Scoring: test, test_size, cv, validation, group, time, seed. `test` and `validation` are
        paths or tables.
        The tree: any parameter of TreeClassifier, such as algorithm or max_depth. Its cv is prune_cv here.
        Reading: any option of read_table, such as sheet or gaps.
    """

    def taken(kind: Any) -> dict[str, Any]:
        known.extend(field.name for field in fields(kind))
        return {name: options.pop(name) for name in known if name in options}

    known: list[str] = []
    if "categorical_features" in options:
        _give(options, "categorical", options.pop("categorical_features"))
    if "no_header" in options:
        _give(options, "header", not options.pop("no_header"))
    columns = ColumnChoices(target, **taken(ColumnChoices))
    scoring, reading = Scoring(**taken(Scoring)), taken(ReadOptions)
    if reading and not any(map(is_file, (data, scoring.test, scoring.validation))):
        raise TreewiseError(f"{min(reading)} applies to a file, and this is a table. Give it to read_table.")
    parameters = _parameters(options, known)
    if out is not None:
        check_folder(out, scoring.inputs(data))
    with open_reader(data, scheduler, workers) as reader:
        trained = train_table(data, columns, scoring, parameters, ReadOptions(**reading), reader)
        result = TrainingResult(**vars(trained))
        if scheduler or workers:
            result.files  # noqa: B018 (made while the cluster still holds the rows)
    if out is not None:
        result.save(out)
    return result


def _parameters(options: dict[str, Any], other_keywords: list[str]) -> dict[str, Any]:
    parameters: dict[str, Any] = {}
    for keyword, value in options.items():
        if (name := _PARAMETER_OF.get(keyword)) is None:
            hint = suggestion(keyword, [*other_keywords, *_PARAMETER_OF, "out", "scheduler", "workers"])
            raise TreewiseError(f"train has no option {keyword!r}.{hint}")
        _give(parameters, name, value)
    return parameters


def _give(options: dict[str, Any], name: str, value: Any) -> None:
    if name in options:
        raise TreewiseError(f"{name} was given twice, under two names. Give it once.")
    options[name] = value

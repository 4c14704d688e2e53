"""The tables of a job, read and held by a Dask cluster. Dask loads only once one is asked for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from treewise.cluster import require_dask
from treewise.errors import TreewiseError
from treewise.files import ReadOptions
from treewise.files.intent import Intent
from treewise.files.parquet import matching_files
from treewise.files.reading import Reading
from treewise.files.style import Style
from treewise.keywords import option
from treewise.learn.dataset import Dataset
from treewise.workflow import roles
from treewise.workflow.tables import Expected, Reader, TrainingTable, path_of

if TYPE_CHECKING:
    from treewise.cluster.pool import WorkerPool

R = TypeVar("R")


@contextmanager
def open_reader(data: Any, scheduler: str | None = None, workers: int | None = None) -> Iterator[Reader]:
    """A reader on the cluster at `scheduler`, on one of so many new `workers`, or else in this process."""
    if scheduler is None and workers is None:
        yield Reader()
        return
    if scheduler is not None and workers is not None:
        raise TreewiseError(f"Give only one of {option('scheduler')} and {option('workers')}.")
    if workers is not None and not (isinstance(workers, int) and workers >= 1):
        raise TreewiseError(f"{option('workers')} must be a whole number, 1 or more; got {workers!r}.")
    if (path := path_of(data)) is None:
        raise TreewiseError("A cluster reads Parquet files. Give their path in place of a table.")
    require_dask()
    from treewise.cluster.connect import connect
    from treewise.cluster.pool import WorkerPool
    from treewise.cluster.reading import parquet_files

    parquet_files(path)  # a wrong path need not wait for a cluster
    with connect(scheduler, workers) as client:
        yield ClusterReader(WorkerPool(client))


@dataclass(frozen=True)
class ClusterReader(Reader):
    """Only the target, the weights, the exposure, the groups and the time come to this process."""

    pool: "WorkerPool"

    def training(self, source: Any, columns: roles.ColumnChoices, files: ReadOptions) -> TrainingTable:
        from treewise.cluster.reading import ClusterReading

        table = ClusterReading(self.pool, str(source), Intent(files, columns.target, columns.categorical))
        labels = table.labels(*roles.find_labels(table.names, columns))
        decided = roles.decide(labels, columns, remote=table)
        for name in {decided.group, decided.time, decided.exposure} - {*labels.columns}:
            labels = labels if name is None else labels.with_columns(table.fetch(name))
        table.describe_the_rest()
        selection = replace(decided, features=[]).apply(labels)
        selection = replace(selection, X=table.hold(decided.features), roles=decided)
        style = Style.given(files, table.names)
        return TrainingTable(selection, table.notes, lambda: table.columns, table.categorical, style)

    def labelled(self, source: Any, files: ReadOptions, expected: Expected) -> tuple[Dataset, list[str]]:
        from treewise.cluster.reading import ClusterReading

        path = path_of(source)
        if path is None or not (matching_files(path) or Path(path).suffix.lower() == ".parquet"):
            return super().labelled(source, files, expected)
        intent = Intent(
            files, schema=expected.with_weights, model_target=expected.target, style=expected.style
        )
        table = ClusterReading(self.pool, path, intent)
        labels = table.labels(*expected.labels(table.names, path))
        for name in filter(
            None, (expected.group_among(table.names), expected.exposure_among(table.names, path))
        ):
            labels = labels.with_columns(table.fetch(name))
        present = [name for name in expected.schema.names if name in table.names]
        table.load(present)
        rows, notes = expected.labelled(labels, path)
        return replace(rows, X=table.hold(present)).dataset(), table.notes + notes

    def each_batch(
        self,
        source: str,
        intent: Intent,
        work: Callable[[Reading, bool], R],
        use: Callable[[Iterator[R]], None],
    ) -> list[str]:
        from treewise.cluster.predicting import each_partition

        notes = dict[str, None]()
        use(each_partition(self.pool, source, intent, work, notes))
        return list(notes)

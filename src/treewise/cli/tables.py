"""The options of the commands that read a table."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from treewise.cli.options import CLUSTER, COLUMNS, READING, SCORING, WEIGHTS, ColumnNames, Name, Whole
from treewise.cluster.reader import open_reader
from treewise.files import ReadOptions
from treewise.workflow.roles import ColumnChoices
from treewise.workflow.tables import Reader


@Parameter(name="*", group=COLUMNS)
@dataclass(frozen=True)
class ColumnOptions(ColumnChoices):
    target: Name
    drop: ColumnNames = ()
    keep: ColumnNames = ()
    categorical: ColumnNames = ()
    weight: Annotated[Name | None, Parameter(group=WEIGHTS)] = None
    exposure: Annotated[Name | None, Parameter(group=WEIGHTS)] = None
    group: Annotated[Name | None, Parameter(group=SCORING)] = None
    time: Annotated[Name | None, Parameter(group=SCORING)] = None


@Parameter(name="*", group=READING)
@dataclass(frozen=True)
class FileOptions(ReadOptions):
    sheet: Annotated[str | None, Parameter(metavar="NAME")] = None
    header: Annotated[bool, Parameter(negative="--no-header")] = True
    names: Annotated[str | None, Parameter(allow_leading_hyphen=True, metavar="A,B,C")] = None  # type: ignore[assignment]
    gaps: Annotated[tuple[str, ...] | None, Parameter(allow_leading_hyphen=True, metavar="TEXT")] = None


@Parameter(name="*", group=CLUSTER)
@dataclass(frozen=True)
class ClusterOptions:
    scheduler: Annotated[str | None, Parameter(metavar="ADDRESS")] = None
    """Work on the Dask cluster at this address, such as tcp://host:8786. DATA must be Parquet."""
    workers: Annotated[Whole | None, Parameter(metavar="N")] = None
    """Start a cluster of N processes on this machine, and work on that. DATA must be Parquet."""

    def reader(self, data: str) -> AbstractContextManager[Reader]:
        return open_reader(data, self.scheduler, self.workers)


DEFAULT_FILES, NO_CLUSTER = FileOptions(), ClusterOptions()

"""--scheduler and --workers: the tables of a command, read and held by a Dask cluster."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import polars as pl
from cyclopts import Parameter, validators

from treewise.cli.options import CLUSTER, ColumnOptions, Whole
from treewise.cli.tables import Dataset, asked_categorical, label_columns, labelled
from treewise.errors import TreewiseError
from treewise.files import ColumnReport, Reading, ReadOptions
from treewise.files.intent import Intent
from treewise.files.parquet import matching_files
from treewise.files.style import Style
from treewise.table.remote import cluster_module
from treewise.table.schema import Schema, Target
from treewise.workflow import roles
from treewise.workflow.sample import Sample

if TYPE_CHECKING:
    from treewise.cluster.pool import WorkerPool


@Parameter(name="*", group=CLUSTER)
@dataclass(frozen=True)
class ClusterOptions:
    scheduler: Annotated[str | None, Parameter(metavar="ADDRESS")] = None
    """Work on the Dask cluster at this address, such as tcp://host:8786. DATA must be Parquet."""
    workers: Annotated[Whole | None, Parameter(validator=validators.Number(gte=1), metavar="N")] = None
    """Start a cluster of N processes on this machine, and work on that. DATA must be Parquet."""

    def __post_init__(self) -> None:
        if self.scheduler is not None and self.workers is not None:
            raise TreewiseError("Give only one of --scheduler and --workers.")

    @contextmanager
    def pool(self, data: str) -> Iterator["WorkerPool | None"]:
        """The cluster's workers, or None to work in this process."""
        if self.scheduler is None and self.workers is None:
            yield None
            return
        cluster_module("reading").parquet_files(data)  # a wrong path need not wait for a cluster
        with cluster_module("connect").connect(self.scheduler, self.workers) as client:
            yield cluster_module("pool").WorkerPool(client)


NO_CLUSTER = ClusterOptions()


@dataclass(frozen=True, eq=False)
class _HeldDataset(Dataset):
    """`reading` has only the target and the weights, and `selection.X` is on the cluster."""

    pool: "WorkerPool"
    reports: list[ColumnReport]

    @property
    def columns(self) -> list[ColumnReport]:
        return self.reports

    @cached_property
    def schema(self) -> Schema:
        schema: Schema = self.sample.X.source(self.categorical).schema
        return schema

    def load_like(self, source: str, files: ReadOptions) -> tuple[Sample, list[str]]:
        if not matching_files(source) and Path(source).suffix.lower() != ".parquet":
            return super().load_like(source, files)
        return hold_labelled(
            self.pool, source, files, self.style, self.schema, self.target, self.weight, optional=True
        )


def hold_dataset(pool: "WorkerPool", source: str, columns: ColumnOptions, files: ReadOptions) -> Dataset:
    """As `load_dataset`."""
    from treewise.cluster.reading import ClusterReading

    intent = Intent(files, columns.target, asked_categorical(columns.categorical))
    table = ClusterReading(pool, source, intent)
    labels = table.labels(*roles.find_labels(table.names, columns.target, columns.weight))
    decided = roles.decide(labels, **columns.roles, remote=table)
    table.describe_the_rest()
    selection = replace(replace(decided, features=[]).apply(labels), X=table.hold(decided.features))
    style = Style.given(files, table.names)
    reading = replace(_reading(labels, table.notes, table.categorical), style=style)
    return _HeldDataset(reading, selection, pool, table.columns)


def hold_labelled(
    pool: "WorkerPool",
    source: str,
    files: ReadOptions,
    style: Style,
    schema: Schema,
    target: Target,
    weight: str | None,
    optional: bool = False,
) -> tuple[Sample, list[str]]:
    """As `read` for a model, and then `labelled`."""
    from treewise.cluster.reading import ClusterReading

    table = ClusterReading(pool, source, Intent(files, schema=schema, model_target=target, style=style))
    labels = table.labels(*label_columns(table.names, source, target.name, weight, optional))
    present = [name for name in schema.names if name in table.names]
    table.load(present)
    sample, notes = labelled(_reading(labels, table.notes), source, target.name, weight, optional)
    return replace(sample, X=table.hold(present)), notes


def _reading(labels: pl.DataFrame, notes: list[str], categorical: Sequence[str] = ()) -> Reading:
    return Reading(labels, notes, [], {}, tuple(categorical), labels.columns, lambda: labels)

"""A table that stays on a cluster. Training and scoring take it in place of one in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, TypeVar

from treewise.arrays import Array, Ints
from treewise.errors import TreewiseError
from treewise.table.encode import Categorical, Features

R = TypeVar("R")


class RemoteTable(ABC):
    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, rows: Ints) -> "RemoteTable": ...

    @abstractmethod
    def source(self, categorical: Categorical) -> Any:
        """Learn the schema, and return the `grow.source.Source` to train on."""

    @abstractmethod
    def features_for(self, tree: Any) -> "RemoteFeatures": ...


@dataclass(frozen=True, eq=False, kw_only=True)
class RemoteFeatures(Features, ABC):
    """Rows that were encoded for one tree, and predicted, where they are. `stack` fetches a few of them."""

    predicted: Array

    @abstractmethod
    def each_part(self, function: Callable[..., R], per_row: Sequence[Array], *arguments: Any) -> list[R]:
        """Call `function(features, *per_row, *arguments)` on consecutive parts of the rows."""


def cluster_module(name: str) -> Any:
    """A module of the optional `cluster` package, loaded when a Dask table or a cluster option turns up."""
    try:
        return import_module(f"treewise.cluster.{name}")
    except ImportError as error:
        raise TreewiseError(
            f"Working on a cluster needs Dask ({error}). Install it with: pip install 'treewise[cluster]'"
        ) from None

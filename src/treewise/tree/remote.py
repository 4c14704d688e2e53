"""Rows that stay on a cluster. Prediction and scoring take them in place of a table in memory.

The cluster implements these classes, and a front chooses it. Training needs `engine.source.RemoteTable`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from treewise.arrays import Array
from treewise.table.encode import Features
from treewise.tree.nodes import Tree

R = TypeVar("R")


@dataclass(frozen=True, eq=False, kw_only=True)
class RemoteFeatures(Features, ABC):
    """Rows that were encoded for one tree, and predicted, where they are. `stack` fetches a few of them."""

    predicted: Array

    @abstractmethod
    def each_part(self, function: Callable[..., R], per_row: Sequence[Array], *arguments: object) -> list[R]:
        """Call `function(features, *per_row, *arguments)` on consecutive parts of the rows."""


def each_part(
    features: Features, function: Callable[..., R], per_row: Sequence[Array], *arguments: object
) -> list[R]:
    """As `RemoteFeatures.each_part`. Rows in memory are one part."""
    if isinstance(features, RemoteFeatures):
        return features.each_part(function, per_row, *arguments)
    return [function(features, *per_row, *arguments)]


class RemoteRows(ABC):
    @abstractmethod
    def features_for(self, tree: Tree) -> RemoteFeatures: ...

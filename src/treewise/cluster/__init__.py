"""Grow the same tree on a Dask cluster, where each worker holds a share of the columns."""

from treewise.errors import TreewiseError

try:
    import distributed  # noqa: F401
    import pyarrow  # noqa: F401
except ImportError as error:
    raise TreewiseError(
        f"Working on a cluster needs Dask ({error}). Install it with: pip install 'treewise[cluster]'"
    ) from None

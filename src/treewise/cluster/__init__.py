"""Grow the same tree on a Dask cluster, where each worker holds a share of the columns."""

from importlib.util import find_spec

from treewise.errors import TreewiseError


def require_dask() -> None:
    """Call this before importing any module here but `reader`."""
    for package in ("dask", "distributed", "pandas", "pyarrow"):
        if not find_spec(package):
            raise TreewiseError(
                f"Working on a cluster needs Dask, and {package} is not installed. "
                "Install it with: pip install 'treewise[cluster]'"
            )

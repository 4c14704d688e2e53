"""Grow the same tree on a Dask cluster, where each worker holds a share of the columns."""

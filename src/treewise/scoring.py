"""The front for scores: a Dask DataFrame is scored on its cluster, and any other table here."""

from functools import update_wrapper
from typing import Any

import polars as pl

from treewise.assess import importance
from treewise.assess.outcomes import per_unit
from treewise.cluster import require_dask
from treewise.present import scorecard
from treewise.present import segments as segment_tables
from treewise.table.frames import is_dask
from treewise.threads import refuse_forked_polars
from treewise.tree.model import tree_of


def evaluate(model: Any, X: Any, y: Any, **options: Any) -> scorecard.Evaluation:
    return scorecard.evaluate(model, _rows(X), **_truth(model, y, **options))


def segments(model: Any, X: Any, y: Any = None, **options: Any) -> pl.DataFrame:
    refuse_forked_polars()
    return segment_tables.segments(model, _rows(X), **_truth(model, y, **options))


def permutation_importances(tree: Any, X: Any, y: Any, **options: Any) -> dict[str, float]:
    return importance.permutation_importances(tree, _rows(X), **_truth(tree, y, **options))


# `help` shows the text and the options of the functions that do the work.
update_wrapper(evaluate, scorecard.evaluate, assigned=["__doc__"])
update_wrapper(segments, segment_tables.segments, assigned=["__doc__"])
update_wrapper(permutation_importances, importance.permutation_importances, assigned=["__doc__"])


def _truth(
    model: Any, y: Any, sample_weight: Any = None, exposure: Any = None, **options: Any
) -> dict[str, Any]:
    y, sample_weight = per_unit(tree_of(model), y, sample_weight, exposure)
    return {"y": y, "sample_weight": sample_weight, **options}


def _rows(X: Any) -> Any:
    if not is_dask(X):
        return X
    require_dask()
    from treewise.cluster.frames import DaskRows

    return DaskRows(X)

"""One tree from each learner, on two threads. Each one's own data preparation is part of its fit."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from shapes import Table
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treewise as tw

THREADS = 2


def treewise(table: Table, depth: int | None, algorithm: str = "cart", **settings: Any) -> Any:
    kind = tw.TreeRegressor if table.regression else tw.TreeClassifier
    return kind(algorithm, max_depth=depth, **settings).fit(table.X, table.y, table.weights)


def scikit_learn(table: Table, depth: int | None, **settings: Any) -> Any:
    """Categories go in as their codes, which is the encoding that it fits fastest."""
    X = (
        table.X.assign(**{name: table.X[name].cat.codes for name in table.categorical})
        if table.categorical
        else table.X
    )
    kind = DecisionTreeRegressor if table.regression else DecisionTreeClassifier
    return kind(max_depth=depth, random_state=0, **settings).fit(X, table.y, table.weights)


def ydf_cart(table: Table, depth: int | None) -> Any:
    import ydf

    frame = pd.DataFrame(table.X if table.categorical else np.asarray(table.X))
    columns = {
        str(name): np.asarray(column.astype(str), "S") if name in table.categorical else column.to_numpy()
        for name, column in frame.items()
    }
    columns |= {"y": table.y} | ({} if table.weights is None else {"w": table.weights})
    return ydf.CartLearner(
        label="y",
        weights=None if table.weights is None else "w",
        task=ydf.Task.REGRESSION if table.regression else ydf.Task.CLASSIFICATION,
        max_depth=-1 if depth is None else depth + 1,
        min_examples=1,
        validation_ratio=0.0,
        num_threads=THREADS,
    ).train(columns, verbose=0)


def _boosters_objective(table: Table, binary: str, squared: str) -> str | None:
    """None for more than two classes, where a booster grows a tree for each class and not one tree."""
    return squared if table.regression else binary if table.y.max() < 2 else None


def lightgbm_tree(table: Table, depth: int | None) -> Any:
    import lightgbm

    if not (objective := _boosters_objective(table, "binary", "l2")):
        return None
    settings = {
        "objective": objective,
        "max_depth": depth or -1,
        "num_leaves": 2**depth if depth else min(len(table.y), 131_072),
        "min_data_in_leaf": 1,
        "min_sum_hessian_in_leaf": 1e-9,
        "num_threads": THREADS,
        "histogram_pool_size": 4096,
        "verbose": -1,
    }
    return lightgbm.train(
        settings, lightgbm.Dataset(table.X, table.y, weight=table.weights), num_boost_round=1
    )


def _xgboost_tree(method: str) -> Callable[[Table, int | None], Any]:
    def fit(table: Table, depth: int | None) -> Any:
        import xgboost

        objective = _boosters_objective(table, "binary:logistic", "reg:squarederror")
        if not objective or (method == "exact" and table.categorical):
            return None
        settings = {
            "objective": objective,
            "tree_method": method,
            "max_depth": depth or 1000,
            "min_child_weight": 0,
            "lambda": 0,
            "nthread": THREADS,
        }
        matrix = xgboost.QuantileDMatrix if method == "hist" else xgboost.DMatrix
        data = matrix(table.X, table.y, weight=table.weights, nthread=THREADS, enable_categorical=True)
        return xgboost.train(settings, data, num_boost_round=1)

    return fit


PEERS = {
    "YDF": ydf_cart,
    "LightGBM": lightgbm_tree,
    "XGBoost hist": _xgboost_tree("hist"),
    "XGBoost exact": _xgboost_tree("exact"),
}

"""Steered trees are the same on a cluster as here."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from tables import assert_same_tree, mixed_table

import treewise as tw

ORDER = {"more": ["m3", "m0", "unseen", "m1", "m5", "m2", "m4"], "tied": [4, 3, 2, 1, 0]}


def tables():
    X, y = mixed_table(0, 240, 0)
    frame = X.to_pandas()
    frame["few"] = pd.Categorical(frame["few"], ["f2", "f0", "f9", "f1"], ordered=True)
    frame.insert(0, "day", pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(240) * 3, "D"))
    return frame, pd.Series(np.exp(y / 2) + 3 * (frame["day"].dt.day_of_week > 4), name="y")


@pytest.mark.parametrize(
    "settings",
    [
        {"ordered": ORDER, "first_splits": ["more", "few"], "missing": "median"},
        {"criterion": "absolute_error", "first_splits": ["tied"]},
        {"monotonic_cst": {"smooth": 1, "few": -1}, "first_splits": ["weekday of day"]},
        {"criterion": "poisson"},
    ],
    ids=str,
)
def test_the_tree_is_the_local_one(client, settings):
    X, y = tables()
    years = pd.Series(np.arange(240) % 3 + 1.0) if settings.get("criterion") == "poisson" else None
    far_X, far_y, far_years = (part if part is None else dd.from_pandas(part, 3) for part in (X, y, years))
    model = tw.TreeRegressor("cart", calendar=True, max_depth=4, **settings)
    local = model.fit(X, y, exposure=years).tree_
    remote = model.fit(far_X, far_y, exposure=far_years).tree_
    assert remote.schema == local.schema and "weekday of day" in local.schema.names
    assert_same_tree(remote, local)
    np.testing.assert_array_equal(model.predict(far_X).compute(), model.predict(X))
    assert (
        tw.evaluate(model, far_X, far_y, exposure=far_years).mae
        == tw.evaluate(model, X, y, exposure=years).mae
    )
    with pytest.raises(tw.TreewiseError, match="Editing does not run on a cluster"):
        model.refit(far_X, far_y)


def test_train_takes_an_exposure_from_parquet(client, tmp_path):
    X, y = tables()
    X.assign(y=y, years=np.arange(240) % 3 + 1.0).to_parquet(path := tmp_path / "rows.parquet")
    options = {
        "target": "y",
        "exposure": "years",
        "test": path,
        "algorithm": "cart",
        "max_depth": 3,
        "calendar": True,
    }
    local, remote = tw.train(path, **options), tw.train(path, scheduler=client.scheduler.address, **options)
    assert remote.to_dict() == local.to_dict() and remote.files == local.files

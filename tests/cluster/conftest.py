from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from tables import mixed_table

from treewise.cluster import table
from treewise.cluster.connect import connect


@pytest.fixture(scope="package")
def cluster():
    with connect(workers=2) as client:
        yield client


@pytest.fixture
def client(cluster, monkeypatch):
    """The shared cluster as the current client, with parts so small that every table has several."""
    monkeypatch.setattr(table, "PART_CELLS", 700)
    cluster.wait_for_workers(2, timeout=60)
    with cluster.as_current():
        yield cluster


@pytest.fixture(scope="package")
def files(tmp_path_factory):
    """A pattern for three awkward Parquet files."""
    folder, n_rows = tmp_path_factory.mktemp("files"), 450
    random = np.random.default_rng(0)
    X, y = mixed_table(1, n_rows, n_classes=3)
    days = [date(2020, 1, 1) + timedelta(days=int(day)) for day in y * 40 + random.integers(0, 99, n_rows)]
    whole = X.with_columns(
        customer_id=np.arange(n_rows),
        day=pl.Series(days),
        typed_day=pl.Series([f"{day:%d/%m/%Y}" for day in random.permutation(days)]),
        price=pl.Series(
            [f"{price:.2f}".replace(".", ",") for price in 4 * random.random(n_rows) + y]
        ).scatter(7, "NA"),
        code=pl.Series(random.choice(["DE", "FR", "NA", "IT"], n_rows)),
        town=pl.Series([f"town {row // 150}{label}" for row, label in enumerate(random.permutation(y))]),
        flag=random.random(n_rows) < 0.2 + 0.2 * y,
        nested=pl.Series([[1]] * n_rows),
        w=random.integers(0, 4, n_rows),
        amount=pl.Series(y + random.normal(size=n_rows)),
        y=pl.Series([f"c{label}" for label in y]).scatter([3, 200, 449], None),
    )
    casts = ({"tied": pl.Int32, "few": pl.Categorical}, {"day": pl.Datetime("ms"), "noise": pl.Float32}, {})
    for number, part, cast in zip((1, 2, 10), whole.iter_slices(150), casts, strict=True):
        part = part.cast(cast) if cast else part.select(reversed(part.columns))
        part.write_parquet(folder / f"part-{number}.parquet")
    return str(folder / "*.parquet")

"""The report's form takes a raw date for a tree that tests its parts."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

import treewise as tw


def test_one_field_serves_a_date_and_its_parts(open_report):
    X = pl.DataFrame({"when": [datetime(2024, 1, 1) + timedelta(hours=7 * step) for step in range(1500)]})
    when = X["when"].dt
    y = [100, 10, 1] @ np.array([when.weekday() > 5, when.month().is_in([12, 1]), when.hour() < 9])
    page = open_report(tw.TreeRegressor("cart", calendar=True).fit(X, y), X, y)
    field = page.locator("[data-column]")
    assert field.count() == 1
    for typed, wanted in (("2031-01-04T08:59", 111), ("1969-12-31T09:00", 10), ("2031-06-08T23:59", 100)):
        field.fill(typed)
        assert page.locator("#result").get_attribute("data-value") == f"[{wanted}]"

"""The weekday, month and hour of a date."""

from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest

import treewise as tw
from treewise.table.calendar import part_values
from treewise.table.schema import EPOCH, MICROSECOND

DAYS = [date(2021, 1, 1) + timedelta(days) for days in range(800)]
HOURS = [datetime(2024, 3, 1) + timedelta(minutes=37 * step) for step in range(800)]


def test_parts_are_those_of_pythons_dates():
    moments = [datetime(1, 1, 1) + timedelta(hours=20_011 * step) for step in range(4000)]
    encoded = np.array([*((moment - EPOCH) // MICROSECOND for moment in moments), np.nan])
    for part, of in (
        ("weekday", datetime.weekday),
        ("month", lambda m: m.month - 1),
        ("hour", lambda m: m.hour),
    ):
        np.testing.assert_array_equal(part_values(encoded, part), [*map(of, moments), np.nan])


@pytest.mark.parametrize(
    "settings", [{}, {"algorithm": "cart", "calendar": True, "missing": "median"}], ids=str
)
@pytest.mark.parametrize(
    ("moments", "rule", "words"),
    [
        (DAYS, lambda day: day.weekday() > 4, "day is Saturday or Sunday"),
        (DAYS, lambda day: day.month in (12, 1, 2), "day is in December to February"),
        (HOURS, lambda moment: moment.hour < 9, "day is from 00:00 to 08:59"),
    ],
)
def test_a_part_that_earns_a_split_is_used_on_the_raw_date(moments, rule, words, settings, tmp_path):
    X = pl.DataFrame({"day": moments, "noise": np.random.default_rng(0).random(800)})
    tw.TreeClassifier(**settings).fit(X, list(map(rule, moments))).save(tmp_path / "model.json")
    model = tw.load(tmp_path / "model.json")
    assert model.get_n_leaves() == 2 and words in model.export("text")
    later = [moment + timedelta(days=1001) for moment in moments]
    assert model.predict(pd.DataFrame({"day": later})).tolist() == list(map(rule, later))
    assert model.predict({"day": later[0].isoformat()})[0] == rule(later[0])
    assert model.feature_names_in_.tolist() == ["day", "noise"]
    assert model.feature_importances_.tolist() == [1, 0]
    assert tw.permutation_importances(model, X, list(map(rule, moments))).keys() == {"day", "noise"}
    assert " of day is missing" in str(model.explain(pl.DataFrame({"day": [None]})))


def test_a_zoned_time_is_taken_in_utc():
    X = pd.DataFrame({"day": [moment.replace(tzinfo=UTC) for moment in HOURS]})
    model = tw.TreeClassifier().fit(X, X["day"].dt.hour < 9)
    assert model.predict({"day": datetime(2025, 1, 1, 12, tzinfo=timezone(timedelta(hours=9)))})[0]


@pytest.mark.parametrize(
    "settings", [{"algorithm": "cart"}, {"calendar": False}, {"monotonic_cst": [1]}], ids=str
)
def test_where_parts_are_not_offered(settings):
    model = tw.TreeClassifier(**settings).fit(
        pl.DataFrame({"day": DAYS}), [day.weekday() > 4 for day in DAYS]
    )
    assert model.tree_.schema.names == ("day",)


def test_a_loaded_tree_can_be_split_on_a_part_that_it_did_not_test(tmp_path):
    X, y = pl.DataFrame({"day": DAYS}), [day.weekday() > 4 for day in DAYS]
    tw.TreeClassifier().fit(X, y).save(tmp_path / "model.json")
    model = tw.load(tmp_path / "model.json")
    assert model.candidates(0, X, y)["column"][0] == "weekday of day"
    edited = model.split(0, X, y, "month of day", ["May", "July"])
    assert (edited.apply(X) == 1).tolist() == [day.month in (5, 7) for day in DAYS]
    assert edited.tree_.schema.names == ("day", "month of day")

"""Times, durations, periods and long integers keep their meaning in every library."""

import multiprocessing
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treewise as tw
from treewise.table.conform import describe
from treewise.table.encode import encode, encode_training
from treewise.table.frames import take_rows
from treewise.table.schema import Column, Schema


class Stream:
    """Offers nothing but the Arrow stream."""

    def __init__(self, table):
        self._table = table

    def __arrow_c_stream__(self, requested_schema=None):
        return self._table.__arrow_c_stream__(requested_schema)


HOLDERS = {
    "dict": lambda values: {"x": values},
    "records": lambda values: [{"x": value} for value in values],
    "objects": lambda values: pd.DataFrame({"x": pd.Series(values, dtype=object)}),
    "nullable": lambda values: pd.DataFrame({"x": pd.array(values)}),
    "pandas on arrow": lambda values: pa.table({"x": values}).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda values: pl.DataFrame({"x": values}),
    "lazy": lambda values: pl.LazyFrame({"x": values}),
    "arrow": lambda values: pa.table({"x": values}),
    "chunks": lambda values: pa.concat_tables([(table := pa.table({"x": values}))[:1], table[1:]]),
    "stream": lambda values: Stream(pa.table({"x": values})),
}
LONG = 2**60
# Each kind's values, and what they are encoded as.
COLUMNS = [
    ("time", [time(17), None, time(9, 30, 0, 5)], [61_200e6, np.nan, 34_200e6 + 5]),
    ("duration", [timedelta(days=2), None, timedelta(seconds=-1.5)], [172_800, np.nan, -1.5]),
    ("date", [date(1970, 1, 3), None, date(1969, 12, 31)], [2, np.nan, -1]),
    ("datetime", [datetime(1970, 1, 1, 1), None, datetime(1970, 1, 1)], [3600e6, np.nan, 0]),
    ("datetime", [datetime(1970, 1, 1, 1, tzinfo=UTC), None], [3600e6, np.nan]),
    ("number", [3, None, -1], [3, np.nan, -1]),
    ("number", [Decimal("0.25"), None, Decimal("2.50")], [0.25, np.nan, 2.5]),
    ("category", ["b", None, "a"], [1, np.nan, 0]),
    ("category", [True, None, False], [1, np.nan, 0]),
]


@pytest.fixture(params=HOLDERS)
def hold(request):
    return HOLDERS[request.param]


@pytest.mark.parametrize(("kind", "values", "encoded"), COLUMNS)
def test_every_holder_gives_the_same_column(hold, kind, values, encoded):
    features = encode_training(hold(values))
    assert features.schema.columns[0].kind == kind
    np.testing.assert_array_equal(features.column(0), encoded)
    np.testing.assert_array_equal(encode(hold(values), features.schema, [0]).column(0), encoded)
    for value, expected in zip(values, encoded, strict=True):
        alone = encode(hold([value]), features.schema, [0])
        np.testing.assert_array_equal(alone.column(0), [expected])
        assert not alone.unseen


def test_long_integers_stay_apart_beside_a_gap(hold):
    values, y = [LONG, LONG + 1, None, LONG + 2], list("abcd")
    model = tw.TreeClassifier("cart", categorical_features="all").fit(hold(values), y)
    assert model.tree_.schema.columns[0].categories == (LONG, LONG + 1, LONG + 2)
    assert model.predict(hold(values)).tolist() == y
    assert model.predict(hold([LONG + 1])).tolist() == ["b"]


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ([time(8), time(8, 59), time(9, 1, 1), time(23)], "09:00:00"),
        ([time(hour, tzinfo=timezone(timedelta(hours=2))) for hour in (3, 4, 6, 1)], "03:00:00"),
        (pd.to_timedelta(["-1h", "1D", "2D 1s", "9D"]), "1 day 12:00:00"),
        (pd.to_timedelta([-9, -4, -1, 5], "ms"), "-00:00:00.0025"),
        (pd.to_timedelta([0, 100, 300, 400], "ns"), "00:00:00.0000002"),
        (pd.period_range("2019Q4", periods=4, freq="Q"), "2020-02-15"),
        (pd.period_range("1500", periods=4, freq="Y"), "1501-07-02"),
        (pd.period_range("2020-01-01", periods=4, freq="h"), "2020-01-01 01:30:00"),
    ],
)
def test_thresholds_are_shown_in_the_column_s_own_terms(values, shown, tmp_path):
    X, y = pd.DataFrame({"x": values}), list("aabb")
    tw.TreeClassifier("cart").fit(X, y).save(tmp_path / "model.json")
    model = tw.load(tmp_path / "model.json")
    assert model.tree_.schema.columns[0].show(model.tree_.threshold[0]) == shown
    assert model.predict(X).tolist() == y
    assert [model.predict(X[row : row + 1])[0] for row in range(4)] == y


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.integers(-(10**15), 10**15), st.integers(1, 10**7))
def test_a_duration_threshold_is_a_whole_microsecond_between_its_neighbours(low, gap):
    column = Column("x", "duration")
    cut = column.cuts_between(np.array([low / 1e6]), np.array([(low + gap) / 1e6]))[0]
    assert timedelta(microseconds=low) <= column.decode(cut) < timedelta(microseconds=low + gap)
    assert column.decode(cut).total_seconds() == cut


@pytest.mark.parametrize(
    ("column", "values", "encoded"),
    [
        (Column("x", "category", ("09:00:00", "17:30:00")), [time(17, 30), time(9), time(1)], [1, 0, np.nan]),
        (Column("x", "category", ("17:30", "9:00")), [time(17, 30), time(9)], [0, 1]),
        (
            Column("x", "category", ("2020Q1", "2020Q2")),
            pd.period_range("2020Q1", "2020Q2", freq="Q"),
            [0, 1],
        ),
        (Column("x", "number"), pd.to_timedelta(["1h", "1500ms"]), [3600, 1.5]),
        (Column("x", "category", (1.5, 3600.0)), pd.to_timedelta(["1h", "1500ms"]), [1, 0]),
        (Column("x", "category", (float(LONG),)), pd.array([LONG + 1, None]), [0, np.nan]),
        (Column("x", "time"), ["09:30", None], [34_200e6, np.nan]),
    ],
)
def test_columns_of_another_kind_take_the_values_that_mean_the_same(column, values, encoded):
    X = pd.DataFrame({"x": values})
    np.testing.assert_array_equal(encode(X, Schema((column,)), [0]).column(0), encoded)
    np.testing.assert_array_equal(encode(X[:1], Schema((column,)), [0]).column(0), encoded[:1])


def test_periods_are_ordered_in_arrow_too():
    X = pd.DataFrame({"x": pd.period_range("2020-01", periods=3, freq="M")})
    assert encode_training(pa.table(X)).schema == encode_training(X).schema
    on_ordinals = Schema((Column("x", "number"),))
    assert encode(pa.table(X), on_ordinals, [0]).column(0).tolist() == [600, 601, 602]


@pytest.mark.parametrize("wrap", [lambda table: table, Stream, pa.Table.to_reader])
@pytest.mark.parametrize("name", [None, "id"])
def test_the_saved_index_is_no_column(wrap, name):
    table = pa.table(pd.DataFrame({"x": [1, 2, 3]}, index=pd.Index([7, 2, 5], name=name)))
    assert encode_training(wrap(table)).schema.names == ("x",)
    tested = Schema((Column(table.column_names[1]),))
    assert encode(wrap(table), tested, [0]).column(0).tolist() == [7, 2, 5]


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"x": pd.Categorical(["b", None, "new", "a"], ["unused", "new", "b", "a"])}),
        pl.DataFrame({"x": ["b", None, "new", "a"]}, {"x": pl.Categorical}),
        pa.table(
            {
                "x": pa.chunked_array(
                    [pa.array(part).dictionary_encode() for part in (["b", None], ["new", "a"])]
                )
            }
        ),
    ],
)
def test_declared_levels_are_matched_by_name(X):
    assert encode_training(X).schema.columns[0].categories == ("a", "b", "new")
    schema = Schema((Column("x", "category", ("a", "b")),))
    features = encode(X, schema, [0])
    np.testing.assert_array_equal(features.column(0), [1, np.nan, np.nan, 0])
    assert features.unseen == encode(X[2:3], schema, [0]).unseen == {"x": 1}
    assert encode(X[:0], schema, [0]).n_rows == 0


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, pd.DataFrame])
@pytest.mark.parametrize("n_rows", [7, 20_001])
def test_ranges_are_those_of_the_rows(layout, n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 5)) * 100
    X[:, 1:3] = X[:, 1:3].round()
    X[-1, 2], X[::3, 1], X[-2, 3], X[:, 4] = 1e6 + 0.5, np.nan, np.nan, np.nan
    columns = encode_training(layout(X)).schema.columns
    assert [column.bounds for column in columns] == [
        *zip(np.nanmin(X[:, :4], 0), np.nanmax(X[:, :4], 0), strict=True),
        None,
    ]
    assert [column.gap_share for column in columns] == np.isnan(X).mean(0).tolist()
    assert [column.whole for column in columns] == [False, True, False, False, False]


def test_ranges_leave_out_rows_that_do_not_train():
    features = encode_training({"x": [1, 2, None, 99.5]})
    column = features.schema.columns[0]
    seen = describe(features.column(0), column, np.array([0, 1]), None, None)
    assert seen == replace(column, bounds=(1, 2), gap_share=0, whole=True)


def _fit_and_predict(X, y, answers):
    model = tw.TreeClassifier("cart", max_depth=2).fit(X, y)
    with pytest.raises(tw.TreewiseError, match="spawn"):
        take_rows(X, np.arange(5))
    with pytest.raises(tw.TreewiseError, match="spawn"):
        tw.read_table("any.csv")
    with pytest.raises(tw.TreewiseError, match="spawn"):
        tw.segments(model, X, y)
    answers.put((model.tree_.schema, model.predict(X).tolist()))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_fits_and_predicts_a_polars_table(examples):
    table = pl.concat([tw.read_table(examples / "penguins.csv")] * 5)
    X, y, context = table.drop("Species"), table["Species"], multiprocessing.get_context("fork")
    answers = context.Queue()
    worker = context.Process(target=_fit_and_predict, args=(X, y, answers), daemon=True)
    worker.start()
    try:
        model = tw.TreeClassifier("cart", max_depth=2).fit(X, y)
        assert answers.get(timeout=120) == (model.tree_.schema, model.predict(X).tolist())
    finally:
        worker.kill()


def test_a_stream_that_can_be_read_once_is_explained():
    table = pa.table({"x": [1, 2, 3, 4]})
    model = tw.TreeClassifier("cart").fit(table.to_reader(), list("aabb"))
    assert "x is 4" in str(model.explain(table[3:].to_reader()))

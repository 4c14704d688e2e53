"""Every kind of table gives the same columns, and new rows find them again."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import treewise as tw

LABELS = ["a", "a", "b", "b"]
DAYS = pd.date_range("2020-01-01", periods=4)


def grown(X, **settings):
    return tw.TreeClassifier("cart", **settings).fit(X, LABELS)


@pytest.mark.parametrize("trained", [[0, 1], [1, 0]])
@pytest.mark.parametrize("given", [[0, 1], [1, 0]])
def test_integer_column_labels_match_by_name(trained, given):
    X = pd.DataFrame({0: [1, 2, 3, 4], 1: [0, 0, 0, 0]})
    assert grown(X[trained]).predict(X[given]).tolist() == LABELS


@pytest.mark.parametrize("orient", ["records", "list", "series"])
def test_nan_among_text_is_a_gap_in_dicts(orient):
    X = pd.DataFrame({"word": ["x", np.nan, "y", "y"], "size": [1, 2, np.nan, 4]}).astype({"word": object})
    assert grown(X.to_dict(orient)).tree_.schema == grown(X).tree_.schema


def test_dicts_can_be_divided_into_folds():
    rows = [{"word": word, "size": size} for size, word in enumerate("xy" * 10)]
    assert "100.0%" in str(tw.compare(rows, list("ab" * 10)))


def test_one_row_by_name():
    X = pd.DataFrame({"other": ["x"] * 4, "size": [1, 2, 3, 4]})
    for row in (X.iloc[3], {"size": 4}, [{"size": 4}]):
        assert grown(X).predict(row).tolist() == ["b"]
        assert "size is 4" in str(grown(X).explain(row))


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"n": pd.arrays.SparseArray([1, 2, 3, 4])}),
        pl.DataFrame({"n": pl.Series([1, 2, 3, 4], dtype=pl.Int128)}),
        np.array([(1, "x"), (2, "x"), (3, "x"), (4, "x")], [("n", "i4"), ("s", "U1")]),
        {7: range(1, 5)},
    ],
)
def test_unusual_holders_of_numbers(X):
    model = grown(X)
    assert model.tree_.threshold[0] == 2.5
    assert model.predict(X).tolist() == LABELS


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (list(DAYS.date), DAYS),
        (DAYS, list(DAYS.date)),
        (pd.Categorical(DAYS.tz_localize("Asia/Tokyo")), DAYS.tz_localize("Asia/Tokyo")),
    ],
)
def test_dates_as_categories_match_however_they_are_held(trained, given):
    model = grown(pd.DataFrame({"day": trained}), categorical_features="all")
    assert model.predict(pd.DataFrame({"day": given})).tolist() == LABELS


def test_nanosecond_scalars_are_times():
    rows = [[day, "x"] for day in DAYS.to_numpy().astype("datetime64[ns]")]
    assert "x0 <= 2020-01-02 12:00:00" in grown({"x0": [row[0] for row in rows]}).export("text")


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pa.table([[1, 2, 3, 4]] * 2, names=["a", "a"]), "Two columns are called 'a'"),
        ({"a": [1, 2, 3, 4], "b": [1, 2]}, "same number of values"),
        (pd.DataFrame({"a": [[1], [1], [2], [2]]}), "Each cell"),
        ("penguins.csv", "read_table"),
    ],
)
def test_bad_tables_are_named(X, message):
    with pytest.raises(tw.TreewiseError, match=message):
        grown(X)


def test_dates_are_not_a_regression_target():
    with pytest.raises(tw.TreewiseError, match="holds dates"):
        tw.TreeRegressor().fit([[1], [2]], [date(2020, 1, 1), date(2021, 1, 1)])


def test_a_fold_may_lack_a_class_once_every_class_has_an_entry():
    X = [[1], [2], [3], [4]]
    assert grown(X, class_weight={"a": 1, "b": 3, "rare": 9}).tree_.totals[0].tolist() == [2, 6]
    costs = {"a": {"b": 4, "rare": 2}, "b": {}, "rare": {"a": 9}}
    assert grown(X, costs=costs).tree_.costs.tolist() == [[0, 4], [1, 0]]
    for misspelt in ({"class_weight": {"a": 1, "rare": 9}}, {"costs": {"a": {"bee": 4}, "b": {}}}):
        with pytest.raises(tw.TreewiseError, match="not a class"):
            grown(X, **misspelt)


@pytest.mark.filterwarnings("error")
def test_regression_whose_last_branch_is_empty():
    X = {"first": ["p", "p", "q", "q", "q"], "second": ["x", "z", "x", "y", "y"]}
    model = tw.TreeRegressor("id3").fit(X, [0, 1, 10, 13, 13])
    assert model.tree_.weight[-1] == 0
    assert model.predict({"first": "q", "second": "z"}) == pytest.approx([12])


@pytest.mark.parametrize("kind", [pd.Categorical, lambda values: pd.Series(values, dtype="category")])
def test_pandas_categories_that_were_filtered_out_do_not_count(kind):
    def filtered(*values):
        return kind(["?", *values, "?"])[1:-1]

    X = pd.DataFrame({"x": [1.0, 2.0, 3.0, 4.0]})
    model = tw.TreeClassifier("cart").fit(X, filtered(1, 2, 10, 10))
    assert model.classes_.tolist() == [1, 2, 10]
    assert model.predict(pd.DataFrame({"x": filtered("1", "4")})).tolist() == [1, 10]
    assert tw.TreeRegressor("cart").fit(X, filtered("1", "2", "3", "5")).predict(X).tolist() == [1, 2, 3, 5]

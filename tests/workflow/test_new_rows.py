"""The default score is what new rows would get, whether rows are copied, grouped or dated."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

import treewise as tw
from treewise.assess.outcomes import Baseline, Outcomes
from treewise.assess.scores import score
from treewise.table.schema import Target


def visits(patients=200, each=5, seed=0, name="patient_id"):
    """Each patient has their own measurements and a label that is a coin's toss."""
    rng, patient = np.random.default_rng(seed), np.arange(patients * each) // each
    cells = rng.normal(size=(patients, 3))[patient] + rng.normal(size=(len(patient), 3)) / 500
    labels = rng.choice(["ill", "well"], patients)[patient]
    return pl.DataFrame(cells, ["a", "b", "c"]).with_columns(pl.Series(name, patient), y=labels)


def days(offsets, start=date(2020, 1, 1)):
    return pl.Series([start + timedelta(int(offset)) for offset in offsets])


def series(level, seed=0, effect=0.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=len(level))
    y = level + effect * (x > 0) + rng.normal(size=len(level)) / 5
    return pl.DataFrame({"day": days(range(len(level))), "x": x, "y": y})


# Two and a half waves a year, so the month is no guide either.
SEASONS = 3 * np.sin(np.arange(900) / 23.2)


def is_chance(result):
    return result.evaluation.accuracy < 0.65


def test_copies_that_differ_only_in_an_identifier():
    once = visits(500, 1).drop("patient_id")
    result = tw.train(pl.concat([once, once, once[:200]]).with_row_index("id"), "y")
    assert is_chance(result) and "copies" in result.evaluation.description
    assert any("700 of the 1,200 rows are copies" in note for note in result.notes)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("patient_id", {}),
        ("patient_id", {"drop": "patient_id"}),
        ("Subject", {"cv": 4}),
        ("家庭编号", {}),
        ("ward", {"group": "WARD"}),
    ],
)
def test_groups_are_held_out_whole(name, options):
    result = tw.train(visits(name=name), "y", **options)
    assert is_chance(result) and name in result.left_out
    assert repr(name) in result.evaluation.description
    assert "group" in options or any("took it as the group" in note for note in result.notes)


def test_the_group_is_the_person_among_several_identifiers():
    table = visits().with_columns(visit_id=pl.int_range(1000) // 2, category_id=pl.int_range(1000) % 40)
    result = tw.train(table, "y")
    assert "'patient_id'" in result.evaluation.description and "category_id" not in result.left_out


def test_a_kept_identifier_is_an_ordinary_column():
    result = tw.train(visits(), "y", keep="patient_id")
    assert result.evaluation.accuracy > 0.7 and not result.left_out


def test_few_groups_are_cross_validated():
    assert tw.train(visits(12, 30), "y").evaluation.method == "cv"


def test_a_test_table_s_groups_widen_its_interval():
    later = visits(seed=1)
    grouped, plain = (
        np.ptp(tw.train(visits(), "y", test=test).evaluation.interval)
        for test in (later, later.drop("patient_id"))
    )
    assert grouped == pytest.approx(plain * 5**0.5, rel=0.1)


def test_compare_keeps_groups_together():
    table = visits()
    comparison = tw.compare(table["a", "b", "c"], table["y"], groups=table["patient_id"], cv=3)
    assert all(standing.score < 0.62 for standing in comparison.standings.values())
    assert "whole groups by 'patient_id'" in str(comparison)


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("n_groups", [15, 100])
def test_intervals_cover_the_score_of_new_groups(task, n_groups):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        units = np.repeat(np.arange(n_groups), rng.integers(1, 20, n_groups))
        shared, own = rng.normal(size=(2, n_groups))[:, units], rng.normal(size=(2, len(units)))
        signal, error = 0.8 * shared + 0.6 * own
        if task == "regression":
            target, actual, predicted, true = Target("y"), signal + error, signal, 0.5
        else:
            target, true = Target("y", ("no", "yes")), 0.75
            actual, predicted = 1 * (signal + error > 0), 1 * (signal > 0)
        low, high = score(Outcomes(target, actual, predicted, Baseline(0, 0), units=units), "cv", "").interval
        covered += low <= true <= high
    assert 0.92 <= covered / 400 <= 0.99


@pytest.mark.parametrize("options", [{}, {"time": "day"}, {"cv": 3}])
def test_a_date_that_misleads_is_left_out_with_its_trackers(options):
    table = series(SEASONS, effect=3).with_columns(
        total=pl.int_range(900) * 2.5, batch="b" + (pl.int_range(900) // 30).cast(pl.String)
    )
    result = tw.train(table.sample(fraction=1, shuffle=True, seed=0), "y", **options)
    assert set(result.left_out) == {"day", "total", "batch"}
    assert "latest" in result.evaluation.description and 0.1 < result.evaluation.r2 < 0.5
    if "cv" not in options:
        assert result.evaluation.r2 == pytest.approx(result.model.score(table[720:], table["y"][720:]))


def test_bursts_of_a_rare_class_are_not_ranked_by_date():
    rng = np.random.default_rng(0)
    x, is_burst = rng.normal(size=6000), np.arange(6000) // 200 % 4 == 1
    is_fraud = rng.random(6000) < 0.005 + 0.25 * is_burst + 0.03 * (x > 1)
    result = tw.train(pl.DataFrame({"day": days(np.arange(6000) // 20), "x": x, "y": is_fraud}), "y")
    assert "latest" in result.evaluation.description and result.evaluation.auc < 0.7


def test_later_rows_come_from_the_same_stores():
    store = np.arange(900) % 30
    table = series(store // 10 * 5.0).with_columns(store_id=store, day=days(np.arange(900) // 30))
    result = tw.train(table, "y", time="day")
    assert result.evaluation.rows == 180 and result.evaluation.r2 > 0.95


def test_the_weekday_stays_when_the_date_goes():
    is_weekend = days(range(900)).dt.weekday().to_numpy() > 5
    result = tw.train(series(SEASONS + 8 * is_weekend), "y")
    tree = result.model.tree_
    assert "weekday of day" in (tested := [tree.schema.names[at] for at in tree.used_features])
    assert "day" not in tested and 0.5 < result.evaluation.r2 < 0.85
    assert result.model.predict({"day": [date(2030, 1, 5)], "x": [0.0]})[0] > 5


@pytest.mark.parametrize("seed", range(50, 58))
def test_on_a_random_walk_the_tree_is_never_much_worse_than_the_baseline(seed):
    scores = tw.train(series(np.random.default_rng(seed).normal(size=600).cumsum()), "y").evaluation
    assert "latest" in scores.description and scores.rmse < 1.25 * scores.baseline_rmse


def test_a_trend_keeps_its_date_and_only_the_branches_for_later_rows():
    result = tw.train(series(np.arange(900) / 50), "y")
    assert not result.left_out and result.evaluation.r2 < 0
    assert result.evaluation.rmse < result.evaluation.baseline_rmse / 3
    assert result.model.get_n_leaves() <= 12 and not any("has changed" in note for note in result.notes)


def test_a_change_that_lasts_needs_no_time():
    table = series(np.zeros(900)).with_columns(y=(pl.col("x") > 0) ^ (pl.int_range(900) > 200))
    assert "latest" not in tw.train(table, "y").evaluation.description


@pytest.mark.parametrize(("name", "years"), [("DateOfBirth", 5), ("dob", 5), ("d1", 60)])
def test_a_birth_date_is_an_ordinary_column(name, years):
    offsets = np.random.default_rng(0).integers(0, 365 * years, 800)
    table = pl.DataFrame({name: days(offsets, date(1945, 1, 1)), "y": offsets / 365})
    assert tw.train(table, "y").evaluation.r2 > 0.95


def test_a_kept_date_is_an_ordinary_column():
    assert tw.train(series(SEASONS), "y", keep="day").evaluation.r2 > 0.9


def test_compare_notices_the_time():
    table = series(SEASONS[:400])
    comparison = tw.compare(table.drop("y"), table["y"], cv=3)
    assert comparison["cart"].score < 0.3 and "forward folds" in comparison.description


def test_the_time_may_be_numbers_or_ordered_categories():
    terms = pd.Categorical(np.repeat(list("edcba"), 40), list("edcba"), ordered=True)
    table = pd.DataFrame(
        {"x": np.arange(200) % 7, "term": terms, "year": terms.codes, "y": np.arange(200.5)[1:]}
    )
    for time in ("term", "year"):
        scores = tw.train(table, "y", time=time, task="regression").evaluation
        assert list(scores.actual) == list(range(161, 201))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "y"}, "is the target"),
        ({"group": "nobody"}, "no column 'nobody' to group"),
        ({"group": "same"}, "same group"),
        ({"time": "same"}, "'same' does not vary"),
        ({"time": "word"}, "'word' holds text"),
    ],
)
def test_a_column_that_cannot_divide_the_rows(options, message):
    table = visits(40).with_columns(same=1, word=pl.col("y").str.reverse())
    with pytest.raises(tw.TreewiseError, match=message):
        tw.train(table, "y", **options)


def test_the_report_says_which_rows_and_why_without_quoting_a_date():
    report = tw.train(series(SEASONS, effect=3), "y").files["report.html"]
    assert "the latest 180 rows" in report and "as the time" in report and "2021-" not in report


@pytest.mark.parametrize(
    ("file", "target", "most"),
    [("duplicate_rows.csv", "y", 0.65), ("visits.csv", "y", 0.65), ("random_walk.csv", "price", 0.1)],
)
def test_cases(shared, file, target, most):
    result = tw.train(shared.parent / "cases" / file, target)
    assert result.evaluation.score < most and result.model.get_n_leaves() <= 3


@pytest.mark.parametrize("seed", [2, 3, 4])
def test_a_step_on_top_of_a_random_walk_is_found(seed):
    rng = np.random.default_rng(seed)
    promotion, noise = rng.integers(2, size=1000), rng.normal(size=1000)
    y = rng.normal(size=1000).cumsum() + 5 * promotion
    table = pl.DataFrame({"day": days(range(1000)), "promotion": promotion, "noise": noise, "y": y})
    model = tw.train(table, "y", time="day").model
    later = pl.DataFrame({"day": days([1100, 1100]), "promotion": [0, 1], "noise": [0.0, 0.0]})
    assert 2.5 < np.diff(model.predict(later))[0] < 7.5
    assert set(model.tree_.used_features) <= {0, 1}


@pytest.mark.parametrize("level", [np.arange(900) / 50, SEASONS])
def test_the_month_does_not_stand_in_for_the_date(level):
    table = series(level).with_columns(pl.col("y") + 4 * (pl.col("day").dt.weekday() > 5))
    tree = tw.train(table, "y", time="day").model.tree_
    tested = [tree.schema.names[feature] for feature in tree.used_features]
    assert "weekday of day" in tested and "month of day" not in tested


def test_a_month_that_comes_round_is_kept():
    table = series(np.zeros(1500)).with_columns(pl.col("y") + 3 * (pl.col("day").dt.month() % 4 == 0))
    assert tw.train(table, "y", time="day").evaluation.r2 > 0.9


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y-%m-%d 09:30"])
@pytest.mark.parametrize("library", [pl.DataFrame.clone, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow])
def test_dates_held_as_text_are_dates(library, form):
    text = series(np.arange(200) / 10).with_columns(pl.col("day").dt.strftime(form))
    table = library(text.with_columns(pl.when(pl.int_range(200) > 0).then("day")))
    result = tw.train(table, "y", algorithm="cart", max_depth=3)
    assert "latest" in result.evaluation.description and result.model.tree_.used_features == (0,)
    predicted = result.model.predict(table)
    assert predicted[-1] > predicted[1] + 10
    assert "latest" not in tw.train(table, "y", max_depth=1, categorical=["day"]).evaluation.description


@pytest.mark.parametrize("levels", [3, 8])
def test_a_table_of_counts_scores_as_its_cases_do(levels):
    rng = np.random.default_rng(0)
    a, b = rng.integers(levels, size=(2, 4000))
    cases = pl.DataFrame({"a": a, "b": b, "y": rng.random(4000) < np.where(a > levels / 2, 0.65, 0.35)})
    counts = cases.group_by("a", "b", "y", maintain_order=True).len()
    result = tw.train(counts, "y", weight="len")
    assert result.evaluation.rows == 4000 and "report.html" in result.files
    assert result.evaluation.accuracy == pytest.approx(
        tw.train(cases, "y", cv=5).evaluation.accuracy, abs=0.01
    )
    assert tw.train(cases.with_columns(w=2), "y", weight="w").evaluation.rows == 800

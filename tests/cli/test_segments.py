"""From a table with a rare class to segments, leaves and the next quarter's check."""

import sqlite3
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from tables import loans

import treewise as tw

MODEL = "model.json"


def table(*arguments, **options):
    X, y = loans(*arguments, **options)
    return X.with_columns(y)


@pytest.fixture
def model(cli):
    model = tw.TreeClassifier("cart", max_leaf_nodes=6, min_samples_leaf=200).fit(*loans(0, 6000))
    model.save(MODEL)
    table(1, 3000).write_csv("new.csv")
    return model


@pytest.mark.parametrize("scoring", [(), ("--cv", 2)])
def test_train_leads_with_ranking(cli, scoring):
    table(0, 3000).write_csv("loans.csv")
    command = ["train", "loans.csv", "--target", "status", "--algorithm", "cart", "--max-depth", 2, *scoring]
    out = cli(*command).out
    assert out.index("AUC") < out.index("Accuracy") and "AUC lost if shuffled" in out and "Cut-offs" in out
    report = Path("treewise-out/report.html").read_text(encoding="utf-8")
    assert all(f'alt="{chart}"' in report for chart in ("ROC curve", "Gains", "Calibration"))
    assert 'id="segments"' in report and ("No row was held out from this tree" in report) == bool(scoring)
    scores = cli(*command, "--positive", "good", "--json").json["evaluation"]
    assert scores["positive"] == "good" and scores["auc_interval"][0] < scores["auc"] and scores["f1"] > 0.9
    assert "% good, 1.0x average" in cli("show", "treewise-out/model.json").out


def test_segments_are_those_of_python_in_any_batches(cli, model, monkeypatch):
    wanted = tw.segments(model, *loans(1, 3000))
    monkeypatch.setattr("treewise.workflow.segments._BATCH_ROWS", 700)
    result = cli("segments", MODEL, "new.csv", "--out", "segments.csv")
    assert_frame_equal(pl.read_csv("segments.csv"), wanted)
    assert "stable" in result.out and "No leaf differs" in result.out and "Note" not in result.err
    assert cli("segments", MODEL, "new.csv", "--out", "-").out == Path("segments.csv").read_text()
    assert cli("segments", MODEL, "new.csv", "--json").json["psi"] == pytest.approx(wanted["psi"].sum())


def test_true_values_may_be_absent(cli, refused, model):
    rows = table(1, 3000)
    whole = cli("segments", MODEL, "new.csv", "--json").json["segments"]
    known = pl.when(pl.int_range(3000) < 1000).then("status")
    for changed in (rows.drop("status"), rows.with_columns(status=None), rows.with_columns(known)):
        changed.write_csv("some.csv")
        found = cli("segments", MODEL, "some.csv", "--json").json["segments"]
        assert [row["share"] for row in found] == [row["share"] for row in whole]
    X, y = loans(1, 3000)
    assert [row["observed"] for row in found] == tw.segments(model, X[:1000], y[:1000])["observed"].to_list()
    assert "no column 'outcome'" in refused("segments", MODEL, "some.csv", "--target", "outcome")
    rows.with_columns(status=pl.lit("late")).write_csv("some.csv")
    assert "Spell the classes alike" in refused("segments", MODEL, "some.csv")
    assert "is an input" in refused("segments", MODEL, "new.csv", "--out", "new.csv")


def test_no_text_in_the_csv_is_a_formula(cli):
    rows = pl.DataFrame({"=SUM(A1)": [1, 2, 3, 4], "y": ["@a", "@a", "@b", "@b"]})
    tw.TreeClassifier("cart").fit(rows.drop("y"), rows["y"]).save(MODEL)
    rows.write_csv("t.csv")
    for row in cli("segments", MODEL, "t.csv", "--out", "-").rows:
        assert row["conditions"].startswith("'=") and row["prediction"].startswith("'@")


def test_predict_and_sql_give_the_same_leaves(cli, model):
    X = loans(1, 3000)[0]
    leaves = [int(row["leaf"]) for row in cli("predict", MODEL, "new.csv", "--leaf").rows]
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE data ({', '.join(X.columns)})")
    database.executemany("INSERT INTO data VALUES (?, ?, ?, ?)", X.rows())
    in_sql = database.execute(cli("export", MODEL, "--format", "sql", "--leaf").out)
    assert leaves == model.apply(X).tolist() == [row[-1] for row in in_sql]


@pytest.mark.parametrize("command", ["predict", "evaluate", "segments"])
def test_an_emptied_column_is_named(cli, model, command):
    emptied = table(1, 3000).with_columns(rate=None)
    emptied.write_csv("emptied.csv")
    emptied[:1].write_csv("one.csv")
    assert "'rate' has changed since training" in cli(command, MODEL, "emptied.csv").err
    assert not cli(command, MODEL, "new.csv").err and not cli(command, MODEL, "one.csv").err


def test_a_shift_in_the_population_is_told(cli, model):
    table(1, 3000).filter((pl.col("rate") > 18) | (pl.col("used") < 20)).write_csv("shifted.csv")
    assert cli("segments", MODEL, "shifted.csv", "--json").json["stability"] == "a large shift"
    table(1, 12).write_csv("few.csv")
    assert "shift" not in cli("segments", MODEL, "few.csv").out

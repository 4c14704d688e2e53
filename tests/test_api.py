"""`tw.train` does what the command does."""

import json
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import treewise as tw
from treewise.cli.app import run

pytestmark = pytest.mark.filterwarnings("ignore::treewise.files.ReadingNote")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path):
    with chdir(tmp_path):
        yield


@pytest.fixture
def loans():
    random = np.random.default_rng(0)
    income, days = random.integers(10, 90, 150), random.integers(0, 900, 150)
    return pd.DataFrame(
        {
            "loan_id": np.arange(150) + 7000,
            "Branch Name": random.choice(["north", "south"], 150),
            "income": np.where(np.arange(150) % 11, income, np.nan),
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
            "STATUS": np.where(np.arange(150) == 5, None, np.where(income < 30, "bad", "ok")),
        },
        index=np.arange(150)[::-1],
    )


def test_it_writes_the_commands_files(loans, capsys):
    loans.to_csv("loans.csv", index=False)
    line = "--target status --drop branchname --max-leaves 4 --seed 3 --cost BAD ok 4 --out cli --json"
    assert run(["train", "loans.csv", *line.split()]) == 0
    printed = json.loads(capsys.readouterr().out)
    result = tw.train(
        "loans.csv", target="status", drop="branch name", max_leaves=4, seed=3, cost=[("bad", "ok", 4.0)]
    )
    assert not Path("treewise-out").exists()
    assert [path.name for path in result.save("python")] == [Path(path).name for path in printed["files"]]
    for name in ("model.json", "tree.svg", "confusion.svg"):
        assert Path("python", name).read_bytes() == Path("cli", name).read_bytes()
    assert result.evaluation.to_dict() == printed["evaluation"]
    assert "keep=['loan_id']" in str(result.notes) and "--" not in str(result.notes)
    assert "--keep loan_id" in str(printed["notes"])
    assert (result.model.predict(loans) == tw.load("cli/model.json").predict(loans)).all()


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow", "dict"])
def test_a_table_gives_the_tree_that_fit_grows(loans, library):
    polars = pl.from_pandas(loans)
    table = {"pandas": loans, "polars": polars, "arrow": polars.to_arrow(), "dict": polars.to_dict()}[library]
    result = tw.train(table, "Status", algorithm="cart", test=table)
    known = loans.dropna(subset="STATUS")
    X, y = known.drop(columns=["loan_id", "STATUS"]), known["STATUS"]
    expected = tw.TreeClassifier("cart").fit(X, y)
    assert result.model.export("text") == expected.export("text") and list(result.left_out) == ["loan_id"]
    assert (result.evaluation.rows, result.evaluation.accuracy) == (149, expected.score(X, y))


def test_it_prints_and_shows_in_a_notebook(loans):
    result = tw.train(loans.rename(columns={"income": "<b>pay"}), "STATUS", out="out")
    assert all(part in str(result) for part in ("Left out 'loan_id'", "├─", "held out", "Confusion"))
    page = result._repr_html_()
    assert "svg" in page and "&lt;b&gt;pay" in page and "<b>pay" not in page
    assert Path("out/report.html").exists()


@pytest.mark.parametrize("route", ["path", "table", "fit"])
def test_a_model_remembers_how_its_file_was_read(route, capsys):
    rows = [f"{x},{'high' if x > 5 else 'low'}" for x in range(10)] + ["-999,high"] * 3
    Path("old.csv").write_text("\n".join(["x,y", *rows]))
    Path("new.csv").write_text("x\n-999\n1\n")
    table = tw.read_table("old.csv", gaps=["-999"])
    if route == "fit":
        model = tw.TreeClassifier("cart").fit(table.drop("y"), table["y"])
    elif route == "table":
        model = tw.train(table, "y", algorithm="cart").model
    else:
        model = tw.train("old.csv", "y", algorithm="cart", gaps=["-999"]).model
    model.save("model.json")
    assert list(model.predict(tw.read_table("new.csv", model=model))) == ["high", "low"]
    assert run(["predict", "model.json", "new.csv"]) == 0
    assert capsys.readouterr().out.split()[1:] == ["-999,high", "1,low"]


def test_validation_rows_keep_their_weights():
    table = pl.DataFrame({"x": [1, 2, 3, 4, 5, 6], "w": 1, "y": list("aabbbb")})
    against = pl.DataFrame({"x": [1, 5, *[1] * 5], "w": [1, 1, *[0] * 5], "y": list("abbbbbb")})
    table.write_csv("table.csv")
    for rows, leaves in ((against, 2), (against.drop("w"), 1)):
        rows.rename(str.upper).write_csv("against.csv")
        for validation in (rows, "against.csv"):
            result = tw.train(
                "table.csv", "y", weight="w", algorithm="cart", prune="holdout", validation=validation
            )
            assert result.model.get_n_leaves() == leaves


@pytest.mark.parametrize("scoring", [{}, {"cv": 5}, {"test_size": 0}])
def test_the_baseline_cost_is_that_of_the_cheapest_constant_guess(scoring):
    table = pl.DataFrame({"x": 1, "y": ["bad", "ok", "ok", "ok", "ok"] * 40})
    evaluation = tw.train(table, "y", costs={"bad": {"ok": 9}}, **scoring).evaluation
    assert (evaluation.cost, evaluation.baseline_cost, evaluation.baseline) == pytest.approx((0.8, 0.8, 0.8))
    assert "always bad, the cheapest guess" in str(evaluation)


def test_scoring_stops_when_no_class_is_known(loans):
    with pytest.raises(tw.TreewiseError, match=r"'bad!', 'ok!', but training had 'bad', 'ok'"):
        tw.train(loans, "STATUS", test=loans.assign(STATUS=loans["STATUS"] + "!"))


def test_a_name_that_fits_two_columns_is_not_guessed():
    table = pl.DataFrame({"x": [1, 2], "Kind": ["a", "b"], "KIND": ["c", "d"]})
    assert tw.train(table, "KIND").evaluation.target == "KIND"
    with pytest.raises(tw.TreewiseError, match="no column 'kind'"):
        tw.train(table, "kind")


def test_save_overwrites_no_file_of_the_users(loans):
    Path("out").mkdir()
    Path("out/report.html").write_text("mine")
    with pytest.raises(tw.TreewiseError, match=r"report\.html already exists"):
        tw.train(loans, "STATUS").save("out")
    assert [path.read_text() for path in Path("out").iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"max_dept": 2}, "'max_depth'"),
        ({"prune_cv": 1}, "^prune_cv must"),
        ({"cv": 1}, "^cv must"),
        ({"cv": 3, "test_size": 0.2}, "one of test, test_size and cv"),
        ({"seed": 1, "random_state": 2}, "twice"),
        ({"categorical": "all", "categorical_features": ["x"]}, "twice"),
        ({"gaps": ["?"]}, "^gaps applies to a file"),
        ({"workers": 2}, "Parquet"),
        ({"weight": [1, 2]}, "name of a column"),
        ({"class_weight": {"bda": 2}}, "^class_weight: there is no class"),
    ],
)
def test_mistakes_name_keywords(loans, options, said):
    with pytest.raises(tw.TreewiseError, match=said):
        tw.train(loans, "STATUS", **options)

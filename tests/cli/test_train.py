import json
import re
from pathlib import Path

import numpy as np
import pytest

from treewise.errors import TreewiseError
from treewise.learn.parameters import PARAMETERS

pytestmark = pytest.mark.usefixtures("no_charts")
OUT = Path("treewise-out")


@pytest.fixture
def tennis(examples):
    return examples / "play-tennis.csv", "--target", "Play"


def saved_settings():
    return json.loads((OUT / "model.json").read_text("utf-8"))["settings"]


def test_the_main_job(penguin_run):
    out, result = penguin_run
    assert {path.name for path in out.glob("[!.]*")} == {
        "model.json",
        "tree.svg",
        "confusion.svg",
        "report.html",
    }
    for part in (
        "├─",
        "69 rows held out",
        "Baseline",
        "Training accuracy",
        "Recall",
        "Confusion",
        "importances",
    ):
        assert part in result.out
    assert "\x1b" not in result.out and len(result.out.splitlines()) < 70


def test_json(cli, penguins):
    result = cli("train", penguins, "--target", "Species", "--algorithm", "cart", "--json").json
    evaluation, confusion = result["evaluation"], np.array(result["evaluation"]["confusion"])
    assert (evaluation["method"], evaluation["rows"], result["training"]["rows"]) == ("holdout", 69, 275)
    assert evaluation["accuracy"] == pytest.approx(confusion.trace() / 69)
    assert confusion.sum(axis=1) == pytest.approx(np.array([152, 68, 124]) / 5, abs=1)
    assert result["root"] in result["features"] and result["leaves"] > result["depth"] > 1


def test_titanic_id3(cli, shared):
    train, test = shared / "seed/train_titanic.csv", shared / "seed/test_titanic.csv"
    options = "--target", "Survived", "--algorithm", "id3", "--categorical", "all", "--test", test
    result = cli("train", train, *options, "--json").json
    assert result["leaves"] == 134 and result["evaluation"]["method"] == "test-file"
    assert (np.trace(result["evaluation"]["confusion"]), result["evaluation"]["rows"]) == (169, 202)
    again = cli("evaluate", OUT / "model.json", test, "--json").json
    assert again["confusion"] == result["evaluation"]["confusion"]
    printed = cli("train", train, *options).out
    assert "are folded" in printed and len(printed.splitlines()) < 80
    assert cli("show", OUT / "model.json").out.count("→") == 134


@pytest.mark.parametrize(
    ("file", "target", "left_out"),
    [
        ("seed/penguins_lter.csv", "Species", {"Individual ID", "Sample Number"}),
        ("seed/penguins-raw.csv", "Species", {"Individual ID", "Sample Number"}),
        ("suite/titanic.csv", "Survived", {"PassengerId", "Name", "Ticket"}),
    ],
)
def test_raw_tables_need_no_other_option(cli, shared, file, target, left_out):
    result = cli("train", shared / file, "--target", target, "--json")
    assert not left_out & set(result.json["features"])
    assert all(name in result.err and name in str(result.json["notes"]) for name in left_out)
    assert result.json["evaluation"]["accuracy"] > result.json["evaluation"]["baseline"] + 0.1


def test_watermelon_in_gbk(cli, shared):
    Path("melon.csv").write_bytes((shared / "textbook/watermelon-2.0.csv").read_text("utf-8").encode("gbk"))
    result = cli("train", "melon.csv", "--target", "好瓜", "--algorithm", "id3", "--json").json
    assert (result["leaves"], result["root"], result["evaluation"]["method"]) == (9, "纹理", "cv")


@pytest.mark.parametrize(
    ("options", "method", "rows"),
    [
        ((), "cv", 14),
        (("--cv", 14), "cv", 14),
        (("--test-size", 0), "training", 14),
        (("--test-size", 0.5), "holdout", 7),
    ],
)
def test_ways_to_score(cli, tennis, options, method, rows):
    evaluation = cli("train", *tennis, *options, "--json").json["evaluation"]
    assert (evaluation["method"], evaluation["rows"]) == (method, rows)


def test_regression_replaces_the_chart(cli, tennis, penguins):
    cli("train", *tennis)
    result = cli("train", penguins, "--target", "Body Mass (g)", "--algorithm", "cart", "--max-depth", 2)
    assert "regression" in result.err and all(
        part in result.out for part in ("R²", "RMSE", "MAE", "training mean")
    )
    assert (OUT / "predictions.svg").exists() and not (OUT / "confusion.svg").exists()


@pytest.mark.parametrize("command", ["train", "steps", "compare"])
def test_the_options_are_those_of_the_parameter_table(cli, command):
    offered = set(re.findall(r"--[a-z-]+", cli(command, "--help").out))
    for parameter in PARAMETERS.values():
        # `compare` has a time limit of its own, for the optimal tree alone.
        is_taken = command != "compare" or parameter.common or parameter.name == "time_limit"
        assert (set(parameter.flags) <= offered) == is_taken, parameter.name


def test_the_docs_name_each_option_that_is_not_spelled_as_its_parameter(examples):
    page = (examples.parent / "docs/commands.md").read_text("utf-8")
    listed = dict(
        re.findall(
            r"^\| `(\w+)` \| (.*) \|$", page.partition("| Parameter | Option |")[2].partition("\n\n")[0], re.M
        )
    )
    assert listed.keys() <= PARAMETERS.keys()
    for name, parameter in PARAMETERS.items():
        for flag in set(parameter.flags) - {f"--{name.replace('_', '-')}"}:
            assert f"`{flag}" in listed.get(name, ""), name


def test_none_is_a_word_like_any_other(cli, table):
    data = table("data.csv", ["x", "none", "null"], [[row % 4, 2, "ab"[row % 3 > 0]] for row in range(12)])
    result = cli("train", data, "--target", "null", "--weight", "none", "--prune", "none", "--json").json
    assert result["evaluation"]["weighted"] and saved_settings()["prune"] == "none"


def test_options_reach_the_model(cli, penguins):
    options = "--missing -1 --min-samples-leaf 0.05 --min-samples-split 4 --prune-cv 3 --cv 2"
    cli("train", penguins, "--target", "Species", "--seed", 7, *options.split())
    expected = {
        "missing": -1,
        "min_samples_leaf": 0.05,
        "min_samples_split": 4,
        "cv": 3,
    }
    assert saved_settings().items() >= (expected | {"random_state": 7}).items()
    cli("train", penguins, "--target", "Species", "--no-subtree-raising")
    assert saved_settings()["subtree_raising"] is False


@pytest.mark.parametrize("labels", [(0, 1), ("False", "True"), ("+", "-"), ("<=50K", ">50K"), (-1, 0.5)])
@pytest.mark.parametrize("how", ["cost", "weight"])
def test_class_names_are_typed_as_text(cli, table, labels, how):
    common, rare = labels
    data = table("data.csv", ["x", "y"], [[5, rare if row % 4 == 0 else common] for row in range(12)])
    option = ("--cost", rare, common, 9) if how == "cost" else ("--class-weight", f"{rare}=9")
    result = cli("train", data, "--target", "y", *option, "--json").json
    assert result["evaluation"]["accuracy"] == 0.25 and result["evaluation"]["baseline"] == 0.75


def test_a_weighted_class_with_one_row_survives_the_folds(cli, table):
    data = table(
        "data.csv", ["x", "y"], [[row % 7, "rare" if row == 3 else "ab"[row % 2]] for row in range(20)]
    )
    cli("train", data, "--target", "y", "--class-weight", "rare=5", "--cost", "rare", "a", 4)


def test_weights_are_said(cli, table):
    data = table("data.csv", ["x", "w", "y"], [[row % 5, row % 3, "ab"[row % 2]] for row in range(30)])
    result = cli("train", data, "--target", "y", "--weight", "w")
    assert "Scores weigh each row" in result.out and "10 rows of weight zero" in result.err


def test_a_test_file_is_read_as_the_training_file_was(cli, refused, table):
    data = table("data.csv", ["code", "w", "y"], [["007", 1, "TRUE"], ["x1", 2, "FALSE"]] * 3)
    options = "--target", "y", "--weight", "w", "--cost", "true", "false", 2, "--test"
    result = cli("train", data, *options, table("new.csv", ["y", "code"], [["TRUE", "007"]]), "--json")
    assert result.json["evaluation"]["accuracy"] == 1 and "each row counts once" in result.err
    assert "flatter" in cli("train", data, *options, data).err
    assert "empty.csv" in refused("train", data, *options, table("empty.csv", [], []))


def test_a_validation_file_prunes(cli, table):
    data = table("data.csv", ["x", "y"], [[x, "ab"[x > 2]] for x in (1, 2, 3, 4, 5)])
    against = table("against.csv", ["y", "x"], [["b", 1], ["b", 4]])
    options = "--target", "y", "--algorithm", "cart", "--prune", "holdout", "--validation", against, "--json"
    assert cli("train", data, *options).json["leaves"] == 1


@pytest.mark.parametrize("rows", [1, 2, 3])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_tiny_tables(cli, table, rows, task):
    data = table("data.csv", ["colour", "y"], [["red", 1], ["blue", 2], ["red", 4]][:rows])
    assert "nan" not in cli("train", data, "--target", "y", "--task", task).out


def test_many_classes_do_not_flood(cli, table):
    data = table("data.csv", ["x", "y"], [[row % 60 + row % 7 / 3, f"c{row % 60}"] for row in range(240)])
    printed = cli("train", data, "--target", "y", "--algorithm", "cart").out.splitlines()
    assert len(printed) < 90 and max(map(len, printed)) < 160


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--cv 3 --test-size 0.2", "only one"),
        ("--cv 1", "--cv"),
        ("--max-depth 2.7", "whole number"),
        ("--test-size 1", "--test-size"),
        ("--test nowhere.csv", "nowhere.csv"),
        ("--max-depth deep", "--max-depth"),
        ("--max-depth -2", "--max-depth"),
        ("--algorithm c50", "c45"),
        ("--algoritm id3", "--algorithm"),
        ("--drop Outlok", "'Outlook'"),
        ("--class-weight yes", "CLASS=WEIGHT"),
        ("--cost Yse No 2", "'Yes'"),
        ("--missing guess", "median"),
        ("--task regression", "numbers"),
    ],
)
def test_mistakes(refused, tennis, options, said):
    assert said in refused("train", *tennis, *options.split())
    assert not OUT.exists()


def test_a_foreign_file_is_found_before_the_table_is_read(refused):
    OUT.mkdir()
    (OUT / "report.html").write_text("mine")
    assert "report.html" in refused("train", "nowhere.csv", "--target", "y")


def test_a_failed_write_leaves_every_earlier_file(cli, refused, tennis, monkeypatch):
    cli("train", *tennis)
    before, write = {path: path.read_bytes() for path in OUT.glob("[!.]*")}, Path.write_bytes

    def fill_disk(path, content):
        if path.suffix == ".html":
            raise OSError(28, "No space left on device")
        write(path, content)

    monkeypatch.setattr(Path, "write_bytes", fill_disk)
    assert "No space left" in refused("train", *tennis, "--max-depth", 1)
    assert {path: path.read_bytes() for path in OUT.glob("[!.]*")} == before


def test_nothing_is_written_until_all_is_rendered(refused, tennis, monkeypatch):
    def fail(*_, **__):
        raise TreewiseError("No report.")

    monkeypatch.setattr("treewise.present.report.render_report", fail)
    refused("train", *tennis)
    assert not OUT.exists()

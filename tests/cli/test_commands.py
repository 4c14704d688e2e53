import csv
import sqlite3
import sys
from pathlib import Path

import pytest
from rich.cells import cell_len

from treewise.present.formats import FORMATS
from treewise.tree.modelfile import load_model

pytestmark = pytest.mark.usefixtures("no_charts")
SAVED = "treewise-out/model.json"
AWKWARD = ["R&D", "<b>x</b>", "</script>", "C:\\New", "[red]", "$x$", "O'Brien"]


def test_predict_passes_cells_through_and_agrees_with_evaluate(cli, model, penguins):
    rows = cli("predict", model, penguins, "--proba").rows
    with penguins.open() as file:
        assert [list(row.values())[:7] for row in rows] == list(csv.reader(file))[1:]
    assert list(rows[0])[7] == "prediction"
    assert all(sum(map(float, list(row.values())[8:])) == pytest.approx(1) for row in rows)
    right = sum(row["prediction"] == row["Species"] for row in rows)
    assert cli("evaluate", model, penguins, "--json").json["accuracy"] == pytest.approx(right / 344)


def test_predict_to_a_file_never_replaces_the_input(cli, refused, model, penguins):
    for _ in range(2):
        assert not cli("predict", model, penguins, "--out", "out.csv").out
    assert Path("out.csv").read_text("utf-8") == cli("predict", model, penguins, "--out", "-").out
    assert "input" in refused("predict", model, "out.csv", "--out", "out.csv")


def test_new_rows_need_only_the_tested_columns(cli, refused, table):
    rows = [[colour, row % 3, colour == "red"] for row, colour in enumerate(["red", "blue"] * 5)]
    cli("train", table("data.csv", ["colour", "size", "y"], rows), "--target", "y")
    new = table("new.csv", ["size", "colour", "y"], [["big", "red", True], ["?", "teal", "maybe"]])
    result = cli("predict", SAVED, new)
    assert result.rows[0]["prediction"] == "True" and "never saw in 1 of 2 rows" in result.err
    assert "colour is teal, which training never saw" in cli("explain", SAVED, new, "--row", 2).out
    evaluation = cli("evaluate", SAVED, new, "--json")
    assert evaluation.json["accuracy"] == 0.5 and "'maybe'" in evaluation.err
    assert "'colour'" in refused("predict", SAVED, table("other.csv", ["size", "z"], [[1, 2]]))


def test_a_tree_of_one_leaf_works_everywhere(cli, table):
    data = table("data.csv", ["x", "y"], [[row % 2, "a"] for row in range(6)])
    assert cli("train", data, "--target", "y", "--json").json["root"] is None
    assert [row["prediction"] for row in cli("predict", SAVED, data).rows] == ["a"] * 6
    for command in (("evaluate", SAVED, data), ("explain", SAVED, data), ("show", SAVED), ("prune", SAVED)):
        assert cli(*command).out


def test_explain_counts_rows_from_one(cli, refused, model, penguins):
    predictions = cli("predict", model, penguins).rows
    for row in (1, 4, 344):
        first = cli("explain", model, penguins, "--row", row).out.splitlines()[0]
        assert first.startswith(f"Row {row}:") and predictions[row - 1]["prediction"] in first
    assert all("row 1 is the first" in refused("explain", model, penguins, "--row", row) for row in (0, 345))
    cli("explain", model, penguins, "--out", "path.svg")
    assert "<svg" in Path("path.svg").read_text("utf-8")


def test_show(cli, refused, model):
    assert "not shown" in cli("show", model, "--max-depth", 1).out
    cli("show", model, "--out", "tree.png")
    assert Path("tree.png").read_bytes().startswith(b"\x89PNG")
    assert ".svg" in refused("show", model, "--out", "tree.gif")


@pytest.mark.parametrize("format", FORMATS)
def test_export(cli, model, format):
    cli("export", model, "--format", format, "--out", "exported")
    assert b"Gentoo" in Path("exported").read_bytes()


def test_exported_sql_predicts(cli, model, penguins):
    rows = cli("predict", model, penguins).rows
    names = list(rows[0])[1:7]
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE t ({', '.join(f'[{name}] NUMERIC' for name in names)})")
    cells = [[None if row[name] == "NA" else row[name] for name in names] for row in rows]
    database.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?)", cells)
    answers = database.execute(f"SELECT {cli('export', model, '--format', 'sql').out} FROM t")
    assert [answer for (answer,) in answers] == [row["prediction"] for row in rows]


def test_sql_takes_the_names_in_the_database(cli, refused, model):
    sql = ("export", model, "--format", "sql", "--dialect")
    query = cli(*sql, "postgres", "--leaf", "--case", "lower", "--column", "Flipper Length (mm)=Flipper").out
    assert '"Flipper" ' in query
    assert query.endswith('END AS "leaf"\nFROM "data"\n')
    assert '(mm)=its_name"' in refused(*sql, "bigquery")
    assert "NAME=ITS_NAME" in refused(*sql, "postgres", "--column", "flipper")


def test_a_missing_extra_is_named(refused, model, monkeypatch):
    for name in [name for name in sys.modules if name.startswith(("onnx.", "treewise.export.onnx"))]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "treewise[onnx]" in refused("export", model, "--format", "onnx", "--out", "model.onnx")


def test_prune_gives_each_listed_size(cli, refused, penguins):
    cli("train", penguins, "--target", "Species", "--algorithm", "cart")
    sizes = [line.split()[:2] for line in cli("prune", SAVED).out.splitlines()[2:-1]]
    assert len(sizes) > 3
    for leaves, alpha in sizes:
        for option in (("--alpha", alpha), ("--leaves", leaves)):
            cli("prune", SAVED, *option, "--out", "small.json")
            assert load_model("small.json").tree.n_leaves == int(leaves)
    assert "input" in refused("prune", SAVED, "--leaves", 2, "--out", SAVED)


def test_inspect_takes_the_reading_options(cli):
    Path("data.csv").write_text("1,5;a\n2,5;-\n")
    columns = cli("inspect", "data.csv", "--no-header", "--delimiter", ";", "--gaps", "-", "--json").json[
        "columns"
    ]
    assert [(column["kind"], column["gaps"]) for column in columns] == [("number", 0), ("category", 1)]


def test_awkward_names_appear_as_written(cli, table):
    rows = [[name, AWKWARD[position - 1]] for position, name in enumerate(AWKWARD)] * 3
    data = table("data.csv", ["[bold]in", "[/]out"], rows)
    trained = cli("train", data, "--target", "[/]out", "--algorithm", "id3").out
    explained = "".join(cli("explain", SAVED, data, "--row", row).out for row in range(1, 8))
    for printed in (trained, explained, cli("show", SAVED).out, cli("evaluate", SAVED, data).out):
        assert all(name in printed for name in AWKWARD)
    assert "[bold]in" in cli("compare", data, "--target", "[/]out", "--cv", 2).out
    assert "[/]out" in cli("inspect", data).out


def test_control_characters_are_spelled_out(cli, table):
    data = table("data.csv", ["a\x1b[2J", "y"], [["p\x1b[31m", "q\u202e"], ["r\ns", "t\x9b"]] * 3)
    for command in (("train", data, "--target", "y"), ("inspect", data), ("explain", SAVED, data)):
        result = cli(*command, "--encoding", "utf-8")
        assert not set(result.out + result.err) & set("\x1b\u202e\x9b")


def test_wide_characters_line_up(cli, shared):
    cli("train", shared / "textbook/watermelon-3.0.csv", "--target", "好瓜", "--algorithm", "id3")
    lines = [line for line in cli("show", SAVED).out.splitlines() if "→" in line]
    assert len({cell_len(line.partition("→")[0]) for line in lines}) == 1


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "gbk"])
def test_consoles_that_are_not_utf8(cli, shared, encoding):
    data = shared / "textbook/watermelon-2.0.csv"
    assert "\\u25" not in cli("train", data, "--target", "好瓜", encoding=encoding).out
    assert cli("train", data, "--target", "好瓜", "--json", encoding=encoding).json["target"] == "好瓜"


def test_mistakes(refused, penguins):
    assert "train" in refused("trian")
    assert "--target" in refused("train", penguins)
    assert "nowhere.json" in refused("show", "nowhere.json")
    assert "model" in refused("predict", penguins, penguins)


def test_an_optimal_tree_says_what_was_proved(cli, refused, penguins):
    options = (penguins, "--target", "Species", "--algorithm", "optimal")
    claim = "Proved: no tree of depth 2 makes fewer errors on these rows."
    assert claim in cli("train", *options, "--max-depth", "2").out
    assert claim in cli("show", SAVED).out
    assert "Not proved best" in cli("train", *options, "--time-limit", "1e-9").out
    assert "--missing fractional does not apply" in refused("train", *options, "--missing", "fractional")
    assert "--algorithm optimal" in refused("steps", *options)

"""A file in the style of the training file is read as that was."""

from pathlib import Path

import pytest

import treewise as tw

pytestmark = pytest.mark.usefixtures("no_charts")
MODEL = "treewise-out/model.json"


def lines(header, cell, delimiter=","):
    return header + "".join(f"{cell(n)}{delimiter}{'lo' if n < 15 else 'hi'}\n" for n in range(1, 29))


@pytest.fixture
def predicted(cli):
    def predicted(training, options, new, *more, target="y"):
        Path("old.csv").write_text(training)
        Path("new.csv").write_text(new)
        cli("train", "old.csv", "--target", target, "--algorithm", "cart", "--test-size", 0, *options)
        return [row["prediction"] for row in cli("predict", MODEL, "new.csv", *more).rows]

    return predicted


COMMAS = lines("x;y\n", lambda n: f"{n},5", ";")
DAYS = lines("x,y\n", lambda n: f"{n:02}/02/2024")


@pytest.mark.parametrize(
    ("training", "options", "new", "expected"),
    [
        (
            lines("x,y\n", str) + "-999,hi\n" * 3,
            ["--gaps", "-999"],
            "x\n-999\n-999.0\n1\n",
            ["hi", "hi", "lo"],
        ),
        ("x,y\n" + "Male,a\n" * 9 + "F,b\n" * 20, ["--keep-spellings"], "x\nMALE\n", ["b"]),
        (COMMAS, [], "x;z\n1,250;a\n", ["lo"]),
        (COMMAS, [], 'x\n"1,250"\n', ["lo"]),
        (COMMAS, [], "x;z\n1.250;a\n", ["hi"]),
        (COMMAS, [], "x,z\n1.250,a\n", ["lo"]),
        (COMMAS, [], "x;z\n1.250;0.5\n", ["lo"]),
        (DAYS, [], "x\n03/02/2024\n", ["lo"]),
        (DAYS, [], "x\n03/02/2024\n02/13/2024\n", ["hi", "lo"]),
        (lines("x,y\n", lambda n: f"24/02/{n:02}"), ["--date-order", "ymd"], "x\n24/02/20\n", ["hi"]),
        ("x,y\n" + "Good,a\nAverage,b\n" * 5, [], "x,n\nGood,1\nAverage,2\n", ["a", "b"]),
    ],
    ids=range(11),
)
def test_the_style_is_remembered(predicted, training, options, new, expected):
    assert predicted(training, options, new) == expected


@pytest.mark.parametrize(("written", "other"), [("{} kg", "900 g"), ("${}", "€900")])
def test_another_unit_is_refused(predicted, refused, written, other):
    new = f"x\n{written.format(20).upper()}\n"
    assert predicted(lines("x,y\n", written.format), [], new) == ["hi"]
    Path("new.csv").write_text(f"x\n{other}\n", encoding="utf-8")
    assert "but the training file had it in" in refused("predict", MODEL, "new.csv")


def test_pruning_and_python_keep_the_style(predicted, cli):
    predicted(COMMAS, [], "x;y\n1,250;lo\n")
    cli("prune", MODEL, "--leaves", 2, "--out", "small.json")
    assert cli("evaluate", "small.json", "new.csv", "--json").json["accuracy"] == 1
    with pytest.warns(UserWarning, match="1.25"):
        assert tw.read_table("new.csv", model=tw.load(MODEL))["x"].to_list() == [1.25]


@pytest.mark.parametrize("new", ["lo,9,1,0\n", "9,1,0\n"])
@pytest.mark.parametrize("header", ["", "y,a,b,c\n"])
def test_columns_without_a_header_keep_their_order(predicted, refused, header, new):
    training = header + "lo,1,5,0\nlo,2,4,0\nhi,8,5,0\nhi,9,4,0\n"
    options, target = ([], "y") if header else (["--no-header"], "column_1")
    assert predicted(training, options, new, "--no-header", target=target) == ["hi"]
    Path("new.csv").write_text("9,1\n")
    assert "add a header" in refused("predict", MODEL, "new.csv", "--no-header")


def test_more_folds_than_rows(cli):
    Path("old.csv").write_text("x,y\n" + "1,a\n2,b\n" * 3)
    assert "50 folds are more than the 6 rows" in cli("train", "old.csv", "--target", "y", "--cv", 50).err

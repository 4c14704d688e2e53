import json

import numpy as np
import polars as pl
import pytest

from treewise import TreewiseError
from treewise.files import read
from treewise.workflow import roles

ROWS = 200
rng = np.random.default_rng(0)
BASE = pl.DataFrame({"x": rng.normal(size=ROWS), "y": rng.choice(["a", "b"], ROWS)})
COUNT = np.arange(1, ROWS + 1)


def select(frame, target, **choices):
    return roles.decide(frame, roles.ColumnChoices(target, **choices)).apply(frame)


@pytest.mark.parametrize(
    ("file", "target", "left_out"),
    [
        ("seed/penguins_lter.csv", "Species", {"Individual ID", "Sample Number"}),
        ("seed/penguins-raw.csv", "Species", {"Individual ID", "Sample Number"}),
        ("suite/titanic.csv", "Survived", {"PassengerId", "Name", "Ticket"}),
        ("textbook/watermelon-2.0.csv", "好瓜", {"编号"}),
        ("textbook/loan.csv", "类别", {"ID"}),
    ],
)
def test_real_identifiers(shared, file, target, left_out):
    frame = read(shared / file).frame
    assert set(select(frame, target).roles.left_out) == left_out
    assert select(frame, target, keep=left_out).roles.left_out == {}


def test_reference_tasks(shared):
    for name, entry in json.loads((shared / "suite/index.json").read_text()).items():
        selection = select(read(shared / "suite" / entry["file"]).frame, entry["target"])
        assert selection.roles.task == entry["task"], name
        assert name == "titanic" or not selection.roles.left_out, name


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *[
            (name, COUNT)
            for name in (
                "id",
                "RowNumber",
                "No.",
                "#",
                "S.No",
                "index",
                "序号",
                "用户ID",
                "customerid",
                "patient",
            )
        ],
        ("Ticket number", rng.integers(10**5, 10**6, ROWS)),
        ("ticket", rng.integers(10**5, 10**6, ROWS)),
        ("patient_id", COUNT // 2),
        ("anything", [f"T-{number}" for number in COUNT]),
    ],
)
def test_identifiers_are_left_out(name, values):
    selection = select(BASE.with_columns(pl.Series(name, values)), "y")
    assert selection.X.columns == ["x"] and "keep=[" in selection.notes[0]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *[
            (name, COUNT)
            for name in ("day", "dose", "Day number", "atomic_number", "Number of visits", "paid", "acid")
        ],
        ("store_id", COUNT % 12),
        ("heat index", rng.integers(0, 900, ROWS)),
        ("sample", rng.normal(size=ROWS)),
        ("city name", [f"city {number % 30}" for number in COUNT]),
        ("remark", [f"seen {number}" if number < 30 else None for number in COUNT]),
    ],
)
def test_measurements_stay(name, values):
    assert select(BASE.with_columns(pl.Series(name, values)), "y").roles.left_out == {}


def test_give_aways_are_pointed_out_and_kept():
    frame = BASE.sort("y").with_columns(
        word=pl.col("y").str.to_uppercase(), score=(pl.col("y") == "a") * 10 + pl.col("x"), constant=1
    )
    selection = select(frame, "y")
    assert [note.split("'")[1] for note in selection.notes] == ["word", "score"]
    assert selection.X.width == 4
    notes = select(BASE.with_columns(z=pl.col("x").exp()), "x", task="regression").notes
    assert len(notes) == 1 and notes[0].startswith("'z' gives the target away")


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (COUNT % 2 + 0.5, "classification"),
        (COUNT % 7 + 3, "classification"),
        (COUNT % 20, "classification"),
        (rng.poisson(9, ROWS), "regression"),
        (COUNT % 5 / 2, "regression"),
        (COUNT * 1000, "regression"),
    ],
)
def test_the_task_is_inferred_and_said(values, task):
    selection = select(BASE.with_columns(y=values), "y")
    assert selection.roles.task == task and task in selection.notes[0]


def test_rows_without_a_target_are_counted():
    frame = pl.DataFrame({"x": [1, 2, 3], "w": [1, None, 2], "y": ["a", None, "b"]})
    selection = select(frame, "y", weight="w")
    assert (selection.X.rows(), selection.weights.to_list()) == ([(1,), (3,)], [1, 2])
    assert "1 of 3 rows" in selection.notes[0]


def test_roles_decided_on_a_sample_apply_to_all_rows():
    frame = BASE.with_columns(id=COUNT)
    assert roles.decide(frame.head(50), roles.ColumnChoices("y")).apply(frame).X.shape == (ROWS, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "yy"}, "Did you mean 'y'"),
        ({"target": "outcome"}, "The columns are 'x', 'y'"),
        ({"target": "y", "drop": ["xx"]}, "Did you mean 'x'"),
        ({"target": "y", "drop": ["x"]}, "No column is left"),
        ({"target": "y", "drop": ["y"]}, "is the target"),
        ({"target": "y", "weight": "x"}, "negative.*row 2"),
        ({"target": "y", "task": "regression"}, "needs numbers"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises(TreewiseError, match=message):
        select(BASE, **arguments)

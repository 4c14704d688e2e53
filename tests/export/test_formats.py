"""What is particular to the Python, dict, Mermaid and ONNX forms."""

import ast
import html
import re
from datetime import UTC, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import onnx
import pandas as pd
import pytest
from export.engines import python_module
from export.samples import AWKWARD, COLUMNS, expected, random_tree

import treewise as tw
from treewise.errors import TreewiseError
from treewise.export import nested_dict
from treewise.present.formats import export
from treewise.table.schema import Column
from treewise.tree import wording


def test_an_unknown_format():
    with pytest.raises(TreewiseError, match="Did you mean 'python'"):
        export(random_tree(0), "pyhton")


def test_python_imports_nothing_without_dates():
    module = ast.parse(export(random_tree(0, columns=COLUMNS[:8]), "python"))
    assert not any(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.walk(module))


@pytest.mark.parametrize(
    ("position", "values"),
    [
        (0, ["0.5", 1, pd.NA]),
        (4, [1, 2.0, "1.0", pd.NA]),
        (5, ["True", "false", 1, 0.0]),
        (6, ["30", 2.0, "-1.0", "x"]),
        (8, ["1970-03-01", datetime(1970, 6, 1, 23, tzinfo=UTC), pd.NaT]),
        (9, ["1970-01-01T00:01", datetime(1970, 1, 1, 5, tzinfo=timezone(timedelta(hours=5)))]),
    ],
)
def test_python_takes_values_of_other_types_as_predict_does(position, values):
    column = COLUMNS[position]
    tree = random_tree(1, classes=(), columns=(column,))
    predict = python_module(tree)["predict"]
    for value in values:
        assert [predict({column.name: value})] == expected(tree, [[value]])[0]
    with pytest.raises(KeyError):
        predict({"misspelt": 1})


@pytest.mark.parametrize("as_category", [False, True])
@pytest.mark.parametrize(
    "values",
    [
        pd.cut(np.arange(12), 6),
        pd.to_timedelta(np.arange(-6, 6) * 1.5, "h"),
        pd.to_timedelta(np.arange(12) * 700, "ns"),
        [time(hour, 30) for hour in range(12)],
        pd.period_range("2020-01", periods=12, freq="M"),
        pd.period_range("2020-01", periods=12, freq="W"),
        pd.period_range("2020-01", periods=12, freq="h"),
        pd.date_range("2020-01-01", periods=12, freq="12h"),
        pd.date_range("2020-01-01", periods=12, freq="12h", tz="Asia/Tokyo"),
        [Decimal(count) / 10 for count in range(12)],
    ],
)
def test_python_takes_pandas_values_as_predict_does(values, as_category):
    table = pd.DataFrame({"x": values}).reindex(range(13))
    model = tw.TreeRegressor("cart", categorical_features="all" if as_category else None)
    model.fit(table, np.arange(13.0))
    assert model.get_n_leaves() > 6
    predict = python_module(model.tree_)["predict"]
    assert [*map(predict, table.to_dict("records"))] == model.predict(table).tolist()


def test_python_imports_with_thousands_of_branches():
    table = pd.DataFrame({"code": [f"c{row}" for row in range(4000)]})
    model = tw.TreeClassifier(algorithm="id3").fit(table, [row % 3 for row in range(4000)])
    assert python_module(model.tree_)["predict"]({"code": "c3998"}) == 2


def test_the_dict_is_the_one_that_course_code_prints(examples):
    table = tw.read_table(examples / "play-tennis.csv")
    model = tw.TreeClassifier(algorithm="id3").fit(table.drop("Play"), table["Play"])
    assert ast.literal_eval(model.export("dict")) == {
        "Outlook": {
            "Overcast": "Yes",
            "Rain": {"Wind": {"Strong": "No", "Weak": "Yes"}},
            "Sunny": {"Humidity": {"High": "No", "Normal": "Yes"}},
        }
    }


def test_the_dict_refuses_what_it_cannot_say():
    def chain(depth):
        return random_tree(0, splits=depth, chain=True, columns=(Column("x"),))

    assert ast.literal_eval(export(chain(nested_dict.MAX_DEPTH), "dict"))
    with pytest.raises(TreewiseError, match="levels deep"):
        export(chain(nested_dict.MAX_DEPTH + 1), "dict")
    with pytest.raises(TreewiseError, match="every branch"):
        export(random_tree(0, blend=1), "dict", gaps=True)
    assert "blends" in export(random_tree(0, blend=1), "dict")


def test_mermaid_labels_hold_no_markup():
    for name in (
        *AWKWARD,
        "$$x$$",
        "`*a*`",
        "%%{init}%%",
        "fa:fa-car",
        "#60;",
        "direction TB",
        "direction\xa0LR",
    ):
        label = re.search(r'n0\["(.*?)<br/>', export(random_tree(0, columns=(Column(name),)), "mermaid"))[1]
        assert not re.search(r'["<>`*$\\{:&]|%%|direction\s', label)
        assert html.unescape(label.replace("#", "&#")) == wording.name_text(name)


@pytest.mark.parametrize(
    "columns",
    [
        (Column("x"),),
        (Column("😀" * 200),),
        (Column("x", "category", tuple(f"{n:040}" for n in range(400))),),
    ],
)
def test_mermaid_folds_what_it_could_not_draw(columns):
    tree = random_tree(0, splits=300 if len(columns[0].categories) == 0 else 20, columns=columns)
    chart = export(tree, "mermaid")
    assert 0 < chart.count("-->") <= 500
    assert len(chart.encode("utf-16-le")) // 2 < 50_000
    assert "not shown" in chart or " more" in chart
    with pytest.raises(TreewiseError, match="Mermaid draws at most"):
        export(tree, "mermaid", max_depth=tree.max_depth, max_listed=400)


def test_onnx_has_an_input_for_each_column():
    graph = onnx.load_from_string(export(random_tree(0, splits=1), "onnx")).graph
    assert [value.name for value in graph.input] == [column.name for column in COLUMNS]
    assert graph.input[3].type.tensor_type.elem_type == onnx.TensorProto.STRING


@pytest.mark.parametrize("column", [Column(""), Column("id", "category", (1, 2**53 + 1))])
def test_onnx_refuses_what_it_cannot_hold(column):
    with pytest.raises(TreewiseError, match="ONNX"):
        export(random_tree(0, columns=(column,)), "onnx")

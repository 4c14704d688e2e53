"""The trees of the textbooks and of the two course exercises."""

import json

import numpy as np
import polars as pl
import pytest
from tables import textbook_table

import treewise as tw
from treewise.tree.nodes import Split


def nested(tree, node=0):
    if tree.is_leaf(node):
        return tree.prediction(node)
    column = tree.schema.columns[tree.feature[node]]
    numeric = tree.split[node] == Split.THRESHOLD
    names = ("<=", ">") if numeric else column.categories
    children = {name: nested(tree, child) for name, child in zip(names, tree.children(node), strict=True)}
    return (column.name, tree.threshold[node] if numeric else None, children)


def recorded(entry):
    if isinstance(entry, str):
        return entry
    return (
        entry["split"],
        entry.get("threshold"),
        {name: recorded(child) for name, child in entry["children"].items()},
    )


@pytest.mark.parametrize(
    "name",
    ["watermelon-2.0", "watermelon-3.0", "loan", "weather-nominal", "weather-numeric", "contact-lenses"],
)
def test_id3_grows_the_books_tree(shared, name):
    X, y, entry = textbook_table(shared, name)
    tree = tw.TreeClassifier("id3").fit(X, y).tree_
    book = entry["trees"]["id3"]
    assert tree.n_leaves == book["leaves"]
    assert nested(tree) == recorded(book["tree"])


def test_id3_with_fractional_weights(shared):
    X, y, entry = textbook_table(shared, "watermelon-2.0-alpha")
    tree = tw.TreeClassifier("id3", missing="fractional").fit(X, y).tree_
    assert nested(tree) == recorded(entry["trees"]["id3_fractional_weights"]["tree"])
    assert sorted(tree.share[1:4] * 15) == pytest.approx([3, 5, 7])


def test_titanic(shared):
    train, test = (pl.read_csv(shared / "seed" / f"{part}_titanic.csv") for part in ("train", "test"))
    model = tw.TreeClassifier("id3", categorical_features="all").fit(
        train.drop("Survived"), train["Survived"]
    )
    assert model.get_n_leaves() == 134
    assert (model.predict(test) == test["Survived"].to_numpy()).sum() == 169


@pytest.fixture
def penguins(shared):
    table = pl.read_csv(shared / "seed" / "penguin.csv", null_values="NA")
    for name in ("Species", "Island", "Sex"):
        order = table[name].drop_nulls().unique(maintain_order=True)
        table = table.with_columns(pl.col(name).replace_strict(order, range(len(order)), default=None))
    table = table.fill_null(-1)
    return table.drop("Species"), table["Species"].to_numpy()


def test_penguins_with_cart(shared, penguins):
    X, y = penguins
    test = json.loads((shared / "seed" / "expected.json").read_text())["penguins"]["sklearn_recipe"][
        "test_row_indices_0_based"
    ]
    train = np.setdiff1d(np.arange(len(y)), test)
    model = tw.TreeClassifier("cart", criterion="entropy").fit(X[train], y[train])
    assert (X.columns[model.tree_.feature[0]], model.tree_.threshold[0]) == ("Flipper Length (mm)", 206.5)
    assert model.get_n_leaves() == 9
    assert (model.predict(X[test]) == y[test]).sum() == 66


def test_penguins_with_id3(penguins):
    model = tw.TreeClassifier("id3", categorical_features=["Island", "Sex"]).fit(*penguins)
    assert (model.get_n_leaves(), model.get_depth()) == (16, 6)

"""The worksheet against every exact figure of the textbook tables."""

import json
import re
from fractions import Fraction
from functools import cache

import polars as pl
import pytest

import treewise as tw

NAMES = (
    *("watermelon-2.0", "watermelon-2.0-alpha", "watermelon-3.0", "loan"),
    *("weather-nominal", "weather-numeric", "contact-lenses"),
)
each_book = pytest.mark.parametrize("book", NAMES, indirect=True)


def close(value):
    return pytest.approx(value, abs=1e-8)


class Book:
    def __init__(self, folder, name):
        self.expected = json.loads((folder / "expected.json").read_text("utf-8"))["data_sets"][name]
        table = pl.read_csv(folder / self.expected["file"], infer_schema=False, null_values=["-", "?"])
        self.table = table.with_columns(pl.col(self.expected["numeric"]).cast(float))
        self.y = self.table[self.expected["target"]]
        self.X = self.table.drop(self.y.name, self.expected["id_column"] or [])
        self.nodes = cache(self._nodes)

    def _nodes(self, **options):
        sheet = tw.steps(self.X, self.y, "id3", missing="fractional", **options)
        return json.loads(sheet.to_json())["nodes"]

    def candidate(self, column, path=(), **options):
        [node] = [node for node in self.nodes(**options) if node["path"] == list(path)]
        return next(one for one in node["candidates"] if one["column"] == column)

    def figure(self, what):
        """The worksheet's value for a published figure."""
        what = re.sub(r" \(.*| taken as a category", "", what)
        if what == "entropy":
            return self.nodes()[0]["impurity"]
        if what.endswith("编号"):
            return getattr(tw.steps(self.table["编号"].to_frame(), self.y, "id3").best, what.split()[0])
        if found := re.fullmatch(r"entropy of (\S+)=(\S+)", what):
            return by("branch", self.candidate(found[1])["branches"])[found[2]]["impurity"]
        if found := re.fullmatch(r"entropy of the \d+ rows with (\S+) known", what):
            return self.candidate(found[1])["known"]["impurity"]
        if found := re.fullmatch(r"gain (\S+) on those \d+ rows", what):
            return self.candidate(found[1])["gain"] / self.candidate(found[1])["known_share"]
        if found := re.fullmatch(r"entropy left after (\S+) <= (\S+)", what):
            return by("value", self.candidate(found[1])["thresholds"])[float(found[2])]["impurity_after"]
        if found := re.fullmatch(r"Gini index of (\S+)=(\S+) against the rest", what):
            others = self.candidate(found[1], criterion="gini", category_split="subset")["one_against_rest"]
            return by("value", others)[found[2]]["impurity_after"]
        key, column, under = re.fullmatch(r"(\S+) (\S+)(?: under (\S+))?", what).groups()
        return self.candidate(column, [under.replace("=", " = ")] if under else [])[key]


def by(key, items):
    return {item[key]: item for item in items}


@pytest.fixture(scope="module")
def book(shared, request):
    return Book(shared / "textbook", request.param)


@each_book
def test_published_figures(book):
    for figure in book.expected["published"]:
        if not figure["what"].startswith("validation"):
            assert book.figure(figure["what"]) == close(figure["exact"]), figure["what"]


@each_book
def test_computed_figures(book):
    computed = book.expected["computed"]
    assert [book.nodes()[0]["impurity"], tw.entropy(book.y)] == close([computed["entropy"]] * 2)
    assert [book.nodes(criterion="gini")[0]["impurity"], tw.gini(book.y)] == close([computed["gini"]] * 2)
    for column, figures in computed["root"].items():
        one = book.candidate(column)
        for key, value in figures.items():
            assert one[re.sub("_missing_as_a_branch|_c45", "", key)] == close(value), (column, key)
        assert tw.information_gain(book.X[column], book.y, missing="fractional") == close(figures["gain"])
        assert tw.gain_ratio(book.X[column], book.y, missing="fractional") == close(one["gain_ratio"])
        if "gini_index" in figures and "threshold" not in figures:
            assert book.candidate(column, criterion="gini")["impurity_after"] == close(figures["gini_index"])
    for column, indices in computed.get("gini_index_one_value_against_rest", {}).items():
        others = book.candidate(column, criterion="gini", category_split="subset")["one_against_rest"]
        assert {other["value"]: other["impurity_after"] for other in others} == close(indices)
    for column, thresholds in computed.get("candidate_thresholds", {}).items():
        assert [other["value"] for other in book.candidate(column)["thresholds"]] == thresholds
    for value, share in computed.get("weights_of_rows_8_and_10", {}).items():
        assert by("branch", book.candidate("纹理")["branches"])[value]["share"] == close(
            float(Fraction(share))
        )


def assert_same_tree(nodes, tree):
    waiting, nodes = [(0, tree)], by("node", nodes)
    while waiting:
        number, expected = waiting.pop()
        node = nodes[number]
        if not isinstance(expected, dict):
            assert node["stop"]
            continue
        assert (node["split"], node["tied_with"]) == (expected["split"], expected.get("tied_with", []))
        assert by("verdict", node["candidates"])["chosen"]["threshold"] == expected.get("threshold")
        assert len(node["children"]) == len(expected["children"])
        for child in node["children"]:
            _, sign, value = nodes[child]["path"][-1].split()
            waiting.append((child, expected["children"][value if sign == "=" else sign]))


@each_book
def test_splits_and_ties(book):
    for name, expected in book.expected["trees"].items():
        options = {"columns": tuple(book.expected["numeric"])} if "numeric_columns" in name else {}
        assert_same_tree(book.nodes(**options), expected["tree"])


@pytest.mark.parametrize("book", ["watermelon-2.0"], indirect=True)
@pytest.mark.parametrize("order", ["book_tie_order", "file_column_order"])
@pytest.mark.parametrize(("prune", "key"), [("early", "pre_pruned"), ("holdout", "post_pruned")])
def test_pruning_steps(book, order, prune, key):
    expected = book.expected["pruning"]
    train, held_out = ([number - 1 for number in expected[part]] for part in ("train_ids", "validation_ids"))
    y = book.y.replace({"是": "1 是", "否": "2 否"})  # the book gives a tied majority to 是
    sheet = tw.steps(
        *(book.X[train], y[train], "id3"),
        columns=expected[order]["gain_ties_go_to_first_of"],
        prune=prune,
        X_val=book.X[held_out],
        y_val=y[held_out],
    )
    assert {one.column: one.gain for one in sheet.nodes[0].candidates} == close(expected["train_root_gain"])
    assert_same_tree(sheet.to_dict()["nodes"], expected[order]["unpruned"]["tree"])
    [step] = sheet.figures.pruning
    made = {
        "/".join(["root", *one.path]).replace(" ", ""): [
            *(one.split, one.validation_rows, one.validation_rows - one.as_leaf),
            *(one.validation_rows - one.as_split, (one.action == "keep") == (prune == "early")),
        ]
        for one in step.decisions
    }
    assert made == {one["node"]: list(one.values())[1:] for one in expected[order][key]["steps"]}
    assert step.leaves_after == expected[order][key]["leaves"]


def test_root_gains_of_the_two_exercises(shared):
    expected = json.loads((shared / "seed" / "expected.json").read_text("utf-8"))
    titanic, table = expected["titanic"], tw.read_table(shared / "seed" / "train_titanic.csv")
    X, y = table[titanic["categorical"]], table["Survived"]
    root = tw.steps(X, y, "id3", categorical_features="all", node=0).nodes[0]
    assert root.impurity == close(titanic["root_entropy"])
    assert {one.column: one.gain for one in root.candidates} == close(titanic["root_gain"])
    assert {one.column: one.gain_ratio for one in root.candidates} == close(titanic["root_gain_ratio"])
    chosen = tw.steps(X, y, "id3", categorical_features="all", columns=["sibsp", "Parch"], node=0)
    assert chosen.best.column == "Parch"

    recipe, table = expected["penguins"]["handwritten_recipe"], tw.read_table(shared / "seed" / "penguin.csv")
    best = tw.steps(table.drop("Species"), table["Species"], "id3", missing=-1, node=0).best
    assert (best.column, best.threshold) == (recipe["root"], recipe["root_threshold"])
    assert best.gain == close(recipe["root_gain"])

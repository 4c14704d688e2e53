import os
import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import polars as pl
import pygraphviz
import pytest
from drawn_trees import AWKWARD, awkward_table, chain, fan, grow, mixed_table

import treewise as tw
from treewise.present.diagram.compose import compose, parts
from treewise.present.diagram.dot import to_dot
from treewise.present.diagram.labels import Labels
from treewise.present.draw.picture import Picture
from treewise.tree import predict, wording
from treewise.tree.conditions import branch_conditions


def texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


@pytest.fixture(scope="module")
def tennis(examples):
    table = pl.read_csv(examples / "play-tennis.csv")
    X, y = table[:, -5:-1], table[:, -1]
    return grow(X, y), X


def test_questions_answers_and_counts_are_shown(tennis):
    shown = [text.lower() for text in texts(tw.plot(tennis[0]).svg)]
    assert {"outlook", "humidity", "sunny", "overcast", "14 rows", "40.0% no", "1.1x average"} <= set(shown)
    assert {"rain *", "weak *", "high *"} <= set(shown)
    assert sum(text.startswith("* also takes missing") for text in shown) == 1


def test_awkward_names_appear_as_written():
    X, y = awkward_table()
    shown = [text.removesuffix(" *") for text in texts(tw.plot(grow(X, y)).svg)]
    assert all(shown.count(name) == 3 for name in AWKWARD)  # legend, answer, leaf
    assert X.columns[0] in shown
    assert y.name in shown


def test_control_characters_are_spelled_out_and_newlines_break_lines():
    picture = tw.plot(grow(pl.DataFrame({"a\x00b\nc": [1, 2]}), ["\x1b[0m", ""]))
    assert {"a\\x00b", "c", "\\x1b[0m"} <= set(texts(picture.svg))


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<svg"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF")])
def test_files_are_the_same_every_time(tennis, tmp_path, suffix, start):
    first, second = tmp_path / f"a.{suffix}", tmp_path / f"b.{suffix}"
    tw.plot(tennis[0], first)
    tw.plot(tennis[0], second)
    assert first.read_bytes().startswith(start)
    assert first.read_bytes() == second.read_bytes()
    assert b"CreationDate" not in first.read_bytes()


@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart"])
def test_dot_is_the_whole_tree_and_dot_can_lay_it_out(algorithm):
    X, y, _ = mixed_table(0, rows=80)
    tree = grow(X, y, algorithm=algorithm).tree
    graph = pygraphviz.AGraph(string=to_dot(tree))
    assert set(graph.edges()) == {(f"n{tree.parent[node]}", f"n{node}") for node in range(1, tree.n_nodes)}
    shown = texts(graph.draw(format="svg", prog="dot"))
    for node in np.flatnonzero(tree.split == 1):
        assert wording.answer(branch_conditions(tree, node)[0], brief=True).main in shown


@pytest.mark.parametrize(("seed", "direction"), enumerate(["down", "right"] * 2))
def test_cards_and_answers_never_overlap(seed, direction):
    X, y, _ = mixed_table(seed)
    cards = compose(grow(X, y).tree, fold=False, direction=direction).cards
    boxes = [(card.middle, card.size) for card in cards]
    boxes += [(card.answer_middle, card.answer_size) for card in cards[1:]]
    for (a, a_size), (b, b_size) in combinations(boxes, 2):
        assert any(abs(a[axis] - b[axis]) > (a_size[axis] + b_size[axis]) / 2 for axis in (0, 1))
    along = int(direction == "down")
    assert all(child.middle[along] > card.middle[along] for card in cards for child in card.children)


def test_own_class_names_and_colours():
    model = grow(pl.DataFrame({"age": [1, 2, 3]}), pl.Series("Survived", [0, 1, 1]))
    assert texts(tw.plot(model).svg).count("Survived = 1") == 2
    for names, colours in (({1: "lived"}, {"1": "teal"}), (["Survived = 0", "lived"], ["red", "#008080"])):
        picture = tw.plot(model, class_names=names, colours=colours)
        assert texts(picture.svg).count("lived") == texts(picture.svg).count("Survived = 0") == 2
        assert 'stroke="#008080"' in picture.svg
        assert to_dot(model, class_names=names, colours=colours) == picture.dot


def test_a_folded_box_gives_its_outcome():
    X = np.arange(4)[:, None]
    assert "50% a" in texts(tw.plot(grow(X, [*"abac"]), max_depth=0).svg)
    numbers = grow(X, [1, 2, 3, 6], "regression", algorithm="cart")
    assert "4 rows · mean 3" in texts(tw.plot(numbers, max_depth=0).svg)


def test_smoothing_is_shown_and_explained_only_where_it_is_clear():
    def text(rare):
        X, y = [[0]] * rare + [[1]] * 100 + [[2]] * 100, [*"a" * rare, *"b" * 100, *"c" * 100]
        return tw.TreeClassifier().fit(X, y).export("text")

    assert "moothed" not in text(40)
    assert text(8).count("smoothed to") == text(8).count("Smoothed: the probability") == 1


def test_a_smoothed_leaf_shows_both_figures():
    X = [[1], [2], [3], [4]]
    classes = tw.TreeClassifier("cart", shrinkage=3).fit(X, [*"abbb"])
    assert classes.predict_proba([[1]])[0].tolist() == [0.4375, 0.5625]
    assert {"1 row", "100.0% a", "smoothed to 43.8%"} <= set(texts(classes.plot().svg))
    assert "(1 row, 100.0% a, 4.0x average, smoothed to 43.8%)" in classes.export("text")
    numbers = tw.TreeRegressor("cart", shrinkage=4).fit(X, [8, 0, 0, 0])
    assert {"5", "1 row", "smoothed from 8"} <= set(texts(numbers.plot().svg))
    assert "→ 5  (1 row, smoothed from 8)" in numbers.export("text")


@pytest.mark.parametrize("algorithm", ["id3", "cart"])
def test_the_parts_fit_and_hold_every_node(algorithm):
    X, y, _ = mixed_table(0)
    tree = grow(X, y, algorithm=algorithm).tree
    drawn = []
    for _, diagram in parts(Labels(tree), 700, 500):
        width, height = Picture(diagram).size
        assert width <= 700 + 10 and height <= 500 + 10  # with the margin
        drawn += (card.name for card in diagram.cards[1:] if card.name.startswith("n"))
    assert sorted(drawn) == sorted(f"n{node}" for node in range(1, tree.n_nodes))


@pytest.mark.parametrize("make", [chain, fan])
def test_a_large_tree_says_what_is_folded(make):
    model = make()[0]
    svg = tw.plot(model).svg
    assert len(svg) < 60_000
    drawn = sum(text.endswith(("· 100%", "0x average")) and text != "1.0x average" for text in texts(svg))
    assert f"{model.tree.n_leaves - drawn:,} leaves are folded" in svg
    assert to_dot(model).count(" -> ") == model.tree.n_nodes - 1


def test_a_subtree_and_a_depth(tennis):
    tree = tennis[0].tree
    root = int(np.flatnonzero(tree.n_children)[1])
    assert tw.plot(tree, root=root).dot.count(" -> ") == 2
    assert tw.plot(tree, max_depth=1).dot.count(" -> ") == 3
    assert "5 leaves folded" in texts(tw.plot(tree, max_depth=0).svg)


@pytest.mark.parametrize("algorithm", ["c45", "cart"])
def test_a_path_ends_where_the_row_does(algorithm):
    X, y, _ = mixed_table(1)
    tree = grow(X, y, algorithm=algorithm, max_depth=3).tree
    for row in X[:15].iter_slices(1):
        features = predict.features_for(tree, row)
        picture = tw.plot(tree, row=row)
        graph = pygraphviz.AGraph(string=picture.dot)
        ends = {node for node in graph if not graph.out_degree(node)}
        reached = {f"n{leaf}" for visit in predict.visits(tree, features) for leaf in visit.leaf}
        assert ends <= reached and len(ends) == min(len(reached), 20)
        predicted = tree.classes[predict.predict_encoded(tree, features)[0]]
        assert f"One row's path. Prediction: {predicted}" in texts(picture.svg)


def test_a_mean_is_that_of_the_rows_whatever_the_shrinkage():
    model = tw.TreeRegressor("cart", shrinkage=50).fit([[1], [2], [3], [4]], [0, 2, 100, 104])
    means = {text.partition("mean ")[2] for text in texts(model.plot().svg)} - {""}
    assert set(map(float, means)) == {51.5, 1, 102}


def test_regression_weights_fills_and_a_bare_root():
    X, y = pl.DataFrame({"x": [1, 2, None, 8, 9]}), [1e9 + 1, 1e9 + 1, 1e9 + 2.5, 1e9 + 2.5, 1e9 + 2.5]
    model = grow(X, y, "regression", [1, 1, 1, 1, 3], algorithm="cart", missing=7)
    assert {"1000000001", "1000000002.5", "weight 7", "Missing values count as: x = 7."} <= set(
        texts(tw.plot(model).svg)
    )
    assert "1 row · 100%" in texts(tw.plot(grow([[1]], ["a"])).svg)


def test_rare_classes_share_a_colour():
    assert "170 rarer classes" in texts(tw.plot(grow(np.arange(200)[:, None], np.arange(200))).svg)


def test_mistakes(tennis, tmp_path):
    model, X = tennis
    for options, message in [
        ({"path": tmp_path / "tree.jpg"}, "End it in .svg"),
        ({"root": 99}, "no node 99"),
        ({"max_depth": -1}, "max_depth"),
        ({"row": X}, "one row"),
        ({"direction": "LR"}, "direction must be 'down' or 'right'"),
        ({"class_names": ["one"]}, "one entry for each class"),
        ({"class_names": {"Maybe": "x"}}, "'Maybe', which is not a class"),
        ({"colours": {"No": '"><b>'}}, "not a colour"),
        ({"row": X[:1], "root": 1}, "Leave out root"),
    ]:
        with pytest.raises(tw.TreewiseError, match=message):
            tw.plot(model, **options)
    with pytest.raises(tw.TreewiseError, match="too large"):
        tw.plot(chain(700)[0], tmp_path / "tree.png", max_depth=700)


def draw_in_new_process(label, folder, **variables):
    code = f"""
import treewise as tw
from drawn_trees import grow
picture = tw.plot(grow([[1], [2]], ["é", {label!r}]), "tree.svg")
picture.save("tree.png")
"""
    environment = os.environ | variables | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True, text=True
    )


def test_drawing_prints_nothing(tmp_path):
    done = draw_in_new_process("b", tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.skipif(sys.platform != "linux", reason="fonts are hidden through fontconfig")
def test_without_a_chinese_font_svg_works_and_png_says_what_to_install(tmp_path):
    settings = tmp_path / "fonts.conf"
    folders = f"<dir>{matplotlib.get_data_path()}/fonts/ttf</dir><cachedir>{tmp_path}</cachedir>"
    settings.write_text(f"<fontconfig>{folders}</fontconfig>")
    done = draw_in_new_process("好瓜", tmp_path, FONTCONFIG_FILE=str(settings))
    assert "Install Noto Sans CJK" in done.stderr
    assert "好瓜" in texts((tmp_path / "tree.svg").read_bytes())
    assert not (tmp_path / "tree.png").exists()

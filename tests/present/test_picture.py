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
from treewise.present.diagram.compose import compose
from treewise.present.diagram.dot import to_dot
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
    assert {"outlook", "humidity", "sunny", "overcast", "14 rows", "4 rows · 100%"} <= set(shown)
    assert shown.count("or missing or unseen") == 3


def test_awkward_names_appear_as_written():
    X, y = awkward_table()
    shown = texts(tw.plot(grow(X, y)).svg)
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
        assert wording.answer(branch_conditions(tree, node)[0]).split(" (")[0] in shown


@pytest.mark.parametrize("seed", range(4))
def test_cards_never_overlap(seed):
    X, y, _ = mixed_table(seed)
    cards = compose(grow(X, y).tree, max_depth=None, root=0, row=None, fold=False).cards
    for a, b in combinations(cards, 2):
        if a.top == b.top:
            assert abs(a.x - b.x) > (max(a.width, a.answer_width) + max(b.width, b.answer_width)) / 2


@pytest.mark.parametrize("make", [chain, fan])
def test_a_large_tree_says_what_is_folded(make):
    model = make()[0]
    svg = tw.plot(model).svg
    assert len(svg) < 60_000
    drawn = sum(text.endswith("· 100%") for text in texts(svg))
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
    assert {"1000000001", "1000000002.5", "weight 7", "Gaps count as: x = 7"} <= set(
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

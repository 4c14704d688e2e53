import io
import warnings
from xml.etree import ElementTree

import numpy as np
import pytest
from drawn_trees import AWKWARD, awkward_table, grow, mixed_table
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix

import treewise as tw
from treewise.assess.importance import gain_importances
from treewise.present.draw.canvas import chart_svg
from treewise.present.draw.charts import confusion_shown
from treewise.present.scorecard import evaluate


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def lopsided():
    model = grow([[0], [1], [2]], list("abc"))
    return evaluate(model, [[0], [1], [1], [1], [2]], list("aaaac"))


def test_true_classes_are_rows(ax, lopsided):
    assert tw.plot_confusion(lopsided, ax) is ax
    cells = np.zeros((3, 3), int)
    for text in ax.texts:
        cells[text.get_position()[::-1]] = int(text.get_text())
    assert (cells == confusion_matrix(list("aaaac"), list("abbbc"))).all()
    assert ax.get_ylabel().startswith("True") and ax.yaxis_inverted()


def test_shares_are_of_each_true_class(ax, lopsided):
    tw.plot_confusion(lopsided, ax, shares=True)
    assert [text.get_text() for text in ax.texts[:6]] == ["25%", "75%", "0%", "0%", "0%", "0%"]


def test_svg_keeps_names_as_text_and_is_repeatable(recwarn):
    X, y = awkward_table()
    evaluation = evaluate(grow(X, y), X, y)
    svg = chart_svg(tw.plot_confusion, evaluation)
    assert set(AWKWARD) <= set(ElementTree.fromstring(svg).itertext())
    assert svg == chart_svg(tw.plot_confusion, evaluation)
    assert not recwarn


def test_chinese_is_drawn_with_an_installed_font(ax):
    X, y = awkward_table()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        tw.plot_confusion(evaluate(grow(X, y), X, y), ax)
        if caught and "Install Noto Sans CJK" in str(caught[0].message):
            pytest.skip("no Chinese font is installed")
        ax.figure.savefig(io.BytesIO(), format="png")
    assert not caught


def test_many_classes_are_pooled_and_no_row_is_lost():
    X, y = np.arange(300)[:, None], np.arange(300) % 100
    labels, counts, _ = confusion_shown(evaluate(grow(X, y, max_depth=4), X, y))
    assert (len(labels), labels[-1], counts.sum()) == (30, "(71 others)", 300)


def test_importances_are_sorted_bars(ax):
    model = grow(*mixed_table(0)[:2])
    tw.plot_importances(model, ax, top=4)
    assert [bar.get_width() for bar in ax.patches] == sorted(gain_importances(model), reverse=True)[:4]


@pytest.mark.parametrize("prune", ["none", "cv"])
def test_the_size_of_the_tree_is_marked(ax, prune):
    model = grow(*mixed_table(0)[:2], algorithm="cart", prune=prune)
    *curves, mark = tw.plot_pruning(model, ax).lines
    assert len(curves) == 1 + (prune == "cv")
    assert mark.get_xdata()[0] == model.tree.n_leaves


def test_predictions_and_their_file_size(ax):
    X = np.random.default_rng(0).random((20_000, 1))
    model = grow(X[:100], X[:100, 0], "regression", algorithm="cart", max_depth=2)
    few = evaluate(model, X[:50], X[:50, 0])
    assert (tw.plot_predictions(few, ax).lines[1].get_xydata() == np.c_[few.actual, few.predicted]).all()
    assert len(chart_svg(tw.plot_predictions, evaluate(model, X, X[:, 0]))) < 250_000


def test_the_wrong_subject(ax, lopsided):
    with pytest.raises(tw.TreewiseError, match="use plot_confusion"):
        tw.plot_predictions(lopsided, ax)
    with pytest.raises(tw.TreewiseError, match="evaluate"):
        tw.plot_confusion(np.eye(2), ax)


@pytest.mark.parametrize(("inches", "rotation"), [(2.5, 45), (12, 0)])
def test_long_class_names_slant_only_where_the_given_axes_are_narrow(inches, rotation):
    X, y = [[1], [2], [3]], ["Pygoscelis adeliae", "Pygoscelis antarctica", "Pygoscelis papua"]
    scores = evaluate(tw.TreeClassifier("cart").fit(X, y), X, y)
    ax = tw.plot_confusion(scores, Figure((inches, 4)).add_subplot())
    assert {label.get_rotation() for label in ax.get_xticklabels()} == {rotation}

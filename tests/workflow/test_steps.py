import json
import re
from collections import Counter
from html import unescape

import numpy as np
import pandas as pd
import polars as pl
import pytest
from markdown_it import MarkdownIt

import treewise as tw
from treewise.cli.app import run
from treewise.export.text import to_text
from treewise.present.writers import lay_out

AWKWARD = ["R&D", "<b>x</b>", "</script>", "C:\\New", "[red]", "$x$", "O'Brien", "a|b", "*a*", "_a_", "&lt;"]


def messy(seed, rows=70):
    random = np.random.default_rng(seed)
    number, code = random.integers(0, 12, rows) / 2, random.integers(0, 4, rows)
    signal = number / 3 + (code == 1) + random.normal(0, 0.5, rows)
    X = pl.DataFrame(
        {
            "number": np.where(random.random(rows) < 0.15, np.nan, number),
            "text": [None if random.random() < 0.15 else "abcd"[at] for at in code],
            "noise": random.normal(size=rows).round(2),
            "day": pl.Series(random.integers(0, 9, rows)).cast(pl.Date),
        }
    )
    return X, signal, random.choice([0, 0.5, 1, 3], rows)


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(
    ("seed", "options"),
    list(
        enumerate(
            [
                *({"algorithm": name} for name in ("id3", "c45", "cart", "auto") for _ in range(2)),
                {"algorithm": "cart", "max_leaf_nodes": 5},
                {"algorithm": "cart", "missing": "fractional", "ccp_alpha": 0.02},
                {"algorithm": "id3", "missing": "median", "prune": "holdout", "min_samples_leaf": 3},
            ]
        )
    ),
)
def test_the_working_adds_up_and_is_the_fitted_trees(seed, options, task):
    X, signal, weights = messy(seed)
    y = signal if task == "regression" else np.digitize(signal, [0.7, 1.6])
    weights, options = weights if seed % 2 else None, options | {"max_depth": 3}
    sheet = tw.steps(X, y, task=task, sample_weight=weights, depth=9, **options)
    estimator = tw.TreeRegressor if task == "regression" else tw.TreeClassifier
    assert estimator(**options).fit(X, y, weights).export("text") == to_text(sheet.tree)
    for node in sheet.nodes:
        assert [one.column for one in node.candidates if one.verdict == "chosen"] == [node.split][
            : not node.stop
        ]
        for one in (one for one in node.candidates if one.branches):
            known = one.known or node
            assert sum(branch.weight for branch in one.branches) == pytest.approx(known.weight)
            assert one.gain == pytest.approx(
                one.known_share * (known.impurity - one.impurity_after), abs=1e-9
            )
            if one.thresholds and one.threshold is not None:
                assert max(other.gain or 0 for other in one.thresholds) == pytest.approx(one.gain, abs=1e-9)
            assert all((other.gain or 0) <= one.gain + 1e-9 for other in one.one_against_rest)
    assert all(sheet.export(format) for format in ("text", "markdown", "html", "json"))


def test_reasons_to_stop():
    X, signal, _ = messy(0)

    def reasons(**options):
        return {node.stop for node in tw.steps(X, signal > 1, "cart", depth=99, **options).nodes} - {
            None,
            "pure",
        }

    assert reasons(max_depth=1) == {"max_depth"}
    assert reasons(max_leaf_nodes=3) == {"max_leaf_nodes"}
    assert reasons(min_samples_split=60) == {"too_small"}
    assert reasons(min_impurity_decrease=0.4) == {"small_gain"}
    assert "no column gives a usable split" in str(tw.steps([[1], [1]], ["a", "b"], "id3"))
    assert "all its rows agree" in str(tw.steps([[1], [2]], ["a", "a"], "id3"))


def test_c45_says_why_a_column_is_out():
    X, signal, _ = messy(1)
    sheet = tw.steps(X, signal > 1, "c45", node=0)
    noise = sheet.nodes[0].candidates[2]
    assert noise.verdict == "gains_nothing" and noise.penalty > noise.gain > 0 and not noise.averaged
    assert "out: penalty exceeds gain" in str(sheet) and "Average gain" in str(sheet)


@pytest.mark.parametrize("gaps", [0, 0.15])
def test_error_estimates_are_worked_as_sums(gaps):
    random = np.random.default_rng(0)
    X = np.where(random.random((300, 4)) < gaps, np.nan, random.integers(0, 6, (300, 4)))
    sheet = tw.steps(X, (X[:, 0] > 2) ^ (random.random(300) < 0.3), "cart", prune="pessimistic", depth=30)
    [step] = sheet.figures.pruning
    assert {decision.action for decision in step.decisions} == {"keep", "cut", "raise"}
    for decision in step.decisions:
        for choice, leaves in decision.estimates.items():
            assert sum(leaf.estimate for leaf in leaves) == pytest.approx(getattr(decision, choice))
            assert sum(leaf.weight for leaf in leaves) == pytest.approx(
                decision.estimates["as_leaf"][0].weight
            )


def test_quinlans_pruning_example_and_a_branchs_entropy():
    X, y = pl.DataFrame({"spending": [*"n" * 6, *"y" * 9, "u"]}), [*"d" * 15, "r"]
    text = re.sub(" +", " ", str(tw.steps(X, y, "id3", prune="pessimistic")))
    assert (
        "As a split = 6 × U(0, 6) + 1 × U(0, 1) + 9 × U(0, 9) = 6 × 0.206 + 1 × 0.750 + 9 × 0.143 = 3.273"
        in text
    )
    assert "As a leaf = 16 × U(1, 16) = 16 × 0.155 = 2.476" in text
    assert "Entropy, a = -2/3 log2(2/3) - 1/3 log2(1/3) = 0.918" in re.sub(
        " +", " ", str(tw.steps([["a"]] * 3 + [["b"]], [*"ppqq"], "id3"))
    )


def test_pruning_decisions_name_the_grown_trees_nodes():
    actions = set()
    for seed in range(8):
        X, signal, _ = messy(seed)
        sheet = tw.steps(X, np.digitize(signal, [0.7, 1.6]), "c45", depth=99)
        for decision in (one for step in sheet.figures.pruning for one in step.decisions):
            node = sheet.nodes[decision.node]
            assert decision.path == node.path and decision.split in (node.split, None)
            actions.add(decision.action)
    assert actions == {"keep", "cut", "raise"}


def test_only_what_is_asked_for_is_worked():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(120, 40)), random.integers(0, 2, 120)
    sheet = tw.steps(X, y, "cart")
    assert [node.node for node in sheet.nodes if node.worked] == [0]
    assert (
        len(sheet.nodes[0].candidates) + sheet.nodes[0].columns_left_out
        == 40
        > len(sheet.nodes[0].candidates)
    )
    assert f"Not shown: {sheet.tree.n_leaves - 2} more splits" in str(sheet)
    whole = tw.steps(X, y, "cart", columns=[3, 1], depth=3)
    node = next(node for node in whole.nodes if node.depth == 2 and node.split)
    assert whole.figures.columns == ["x3", "x1"]
    assert tw.steps(X, y, "cart", columns=[3, 1], node=node.node).nodes[0] == node


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["txet"]}, "Did you mean 'text'"),
        ({"columns": []}, "at least one"),
        ({"node": 999}, "no node 999"),
        ({"depth": -1}, "0 or more"),
        ({"max_dept": 1}, "Did you mean 'max_depth'"),
    ],
)
def test_mistakes(options, message):
    X, signal, _ = messy(0)
    with pytest.raises(tw.TreewiseError, match=message):
        tw.steps(X, signal > 1, "id3", **options)


@pytest.mark.parametrize("name", AWKWARD)
def test_names_appear_as_written(name):
    X = {f"c {name}": [f"v {name}", "plain"] * 2}
    sheet = tw.steps(X, pl.Series(f"t {name}", [f"k {name}", "other"] * 2), "c45")

    def visible(html):
        return unescape(re.sub(r"<style>.*?</style>|<[^>]*>", "", html, flags=re.S))

    markdown = MarkdownIt().enable("table").render(sheet.to_markdown())
    for kind in "cvtk":
        written = f"{kind} {name}"
        assert json.dumps(written)[1:-1] in sheet.to_json()
        times = str(sheet).count(written)
        assert visible(markdown).count(written) == visible(sheet._repr_html_()).count(written) == times > 0


def test_the_working_fits_a_terminal(examples):
    table = tw.read_table(examples / "penguins.csv")
    sheet = tw.steps(table.drop("Species"), table["Species"], "c45", node=0)
    lines = ["".join(span.text for span in line) for line in lay_out(sheet.blocks(), 80)]
    assert max(len(line) for line in lines if "─" not in line) <= 80


def test_the_command(examples, tmp_path, capsys):
    command = ["steps", str(examples / "play-tennis.csv"), "--target", "Play", "--algorithm", "id3"]
    assert run(command) == 0
    assert "Gain              = 0.940 - 0.694 = 0.247" in capsys.readouterr().out
    assert run([*command, "--column", "Wind", "--column", "Humidity", "--node", "0", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["nodes"][0]["split"] == "Humidity"
    assert run([*command, "--prune", "holdout", "--validation", command[1], "--format", "markdown"]) == 0
    assert "| Validation rows |" in capsys.readouterr().out
    assert run([*command, "--out", str(tmp_path / "sheet.html")]) == 0
    assert (tmp_path / "sheet.html").read_text("utf-8").startswith("<!doctype html>")
    for mistake in (["--out", str(tmp_path / "sheet.doc")], ["--column", "Wnd"], ["--node", "99"]):
        assert run([*command, *mistake]) == 2


@pytest.mark.parametrize("kind", [list, tuple, iter, np.array, pd.Series, pl.Series])
def test_measures_take_any_column(kind):
    labels, numbers = ["a", "a", "b", "b"], [0, 1, 2, 2]
    assert (tw.entropy(kind(labels)), tw.gini(kind(numbers))) == pytest.approx((1, 0.625))
    assert tw.information_gain(kind(numbers), kind(labels)) == pytest.approx(1)
    assert tw.information_gain(kind(numbers), kind(labels), threshold=0.5) == pytest.approx(0.311278)
    assert tw.gain_ratio(kind(numbers), kind(labels), categorical=True) == pytest.approx(1 / 1.5)


def test_measures_of_counts_and_edge_cases():
    for counts in ([9, 5], [9 / 14, 0, 5 / 14], {"yes": 9, "no": 5}):
        assert tw.entropy(counts=counts) == pytest.approx(0.940286)
    assert tw.entropy(Counter("aab")) == pytest.approx(tw.entropy(["a", "b"], weights=[2, 1]))
    assert (
        tw.entropy(["a"]) == tw.gain_ratio([1, 1], ["a", "b"]) == tw.information_gain([1, 2], ["a", "a"]) == 0
    )
    assert tw.entropy([0, 1]) == 1
    assert tw.entropy(np.array([7, 7])) == 0
    tallied = pd.Series(list("aabb")).value_counts()
    assert tw.entropy(counts=tallied) == 1
    for unclear in ([9, 5], [7, 7], [0.5, 0.5], np.array([9, 5]), tallied):
        with pytest.raises(tw.TreewiseError, match="counts="):
            tw.entropy(unclear)
    with pytest.raises(tw.TreewiseError, match="at least one"):
        tw.gini([])


@pytest.mark.parametrize("algorithm", ["id3", "c45"])
def test_a_column_with_more_branches_than_leaves_allow_says_so(algorithm):
    code = np.arange(120) % 12
    X = pl.DataFrame({"many": code.astype(str), "few": (code < 5).astype(str), "rare": ["a"] * 119 + ["b"]})
    sheet = tw.steps(X, code < 6, algorithm, max_leaf_nodes=4, min_samples_leaf=3)
    assert [each.verdict for each in sheet.nodes[0].candidates] == [
        "too_many_branches",
        "chosen",
        "too_small",
    ]
    assert "more branches than leaves allow" in str(sheet)

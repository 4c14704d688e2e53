"""Scores of probabilities, against scikit-learn's; and true rates under class weights."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics
from sklearn.tree import DecisionTreeClassifier
from tables import loans, mixed_table

import treewise as tw
from treewise.assess.rates import Rates
from treewise.present.scorecard import cutoff_table
from treewise.tree.modelfile import checksum
from treewise.tree.predict import Forecasts

SMALL = {"max_leaf_nodes": 10, "min_samples_leaf": 100}


@pytest.fixture(scope="module")
def risk():
    return tw.TreeClassifier("cart", **SMALL).fit(*loans(0, 4000))


@pytest.mark.parametrize("algorithm", ["cart", "c45"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n_classes", "positive"), [(2, None), (2, 0), (2, 1), (3, None), (3, 2)])
def test_the_figures_are_scikit_learns(algorithm, weighted, n_classes, positive):
    X, y = mixed_table(1, 400, n_classes)
    model = tw.TreeClassifier(algorithm, max_depth=4).fit(X[:200], y[:200])
    X, y, trained = X[200:], np.asarray(y[200:]), np.bincount(y[:200]) / 200
    weights = {"sample_weight": np.arange(200) % 4 if weighted else None}
    scores = tw.evaluate(model, X, y, positive=positive, **weights)
    chances, predicted, guessed = model.predict_proba(X), model.predict(X), np.tile(trained, (200, 1))
    if n_classes == 2 and positive is None:
        positive = trained.argmin()
    assert scores.positive == positive
    if positive is None:
        auc = metrics.roc_auc_score(y, chances, multi_class="ovr", **weights)
        f1 = metrics.f1_score(y, predicted, average="macro", **weights)
    else:
        auc = metrics.roc_auc_score(y == positive, chances[:, positive], **weights)
        f1 = metrics.f1_score(y == positive, predicted == positive, **weights)
        assert scores.baseline_f1 == pytest.approx(metrics.f1_score(y == positive, y >= 0, **weights))
        false, true, cutoffs = metrics.roc_curve(
            y == positive, chances[:, positive], drop_intermediate=False, **weights
        )
        found = scores.cutoffs.select("false_alarms", "caught", "cutoff").to_numpy().T
        np.testing.assert_allclose(found, [false[1:], true[1:], cutoffs[1:]], atol=1e-12)
    assert (scores.auc, scores.f1) == pytest.approx((auc, f1))
    assert scores.auc_interval[0] < auc < scores.auc_interval[1]
    for name, measure in (("log_loss", metrics.log_loss), ("brier", metrics.brier_score_loss)):
        assert getattr(scores, name) == pytest.approx(measure(y, chances, **weights))
        assert getattr(scores, f"baseline_{name}") == pytest.approx(measure(y, guessed, **weights))


@pytest.mark.parametrize(
    ("n_rows", "shares", "rates", "copies"),
    [
        (2000, [0.6, 0.3, 0.1], [0.02, 0.06, 0.2], 1),
        (200, [0.6, 0.3, 0.1], [0.02, 0.06, 0.2], 1),
        (60, [0.5, 0.1, 0.4], [0.02, 0.5, 0.97], 1),
        (300, [0.9, 0.05, 0.05], [0.004, 0.1, 0.8], 1),
        (100, [0.3, 0.3, 0.4], [0.3, 0.3, 0.3], 1),
        (100, [0.3, 0.3, 0.4], [0.1, 0.3, 0.6], 5),
    ],
)
def test_the_interval_of_auc_covers(n_rows, shares, rates, copies):
    rng, rates = np.random.default_rng(0), np.array(rates)
    inside, outside = (part / part.sum() for part in (shares * rates, shares * (1 - rates)))
    truth = inside @ (np.cumsum(outside) - outside / 2)
    table, covered = np.array([[0.9, 0.1], [0.5, 0.5], [0.1, 0.9]]), []
    units = np.repeat(np.arange(n_rows), copies)
    for _ in range(400):
        leaf = rng.choice(3, n_rows, p=shares)
        y = (rng.random(n_rows) < rates[leaf]).astype(int)
        low, high = Rates(Forecasts(table, leaf[units]), y[units], None, units, 1).auc[1]
        covered.append(low <= truth <= high)
    assert 0.925 <= np.mean(covered) <= 0.995


def test_ranking_leads_for_a_rare_class(risk):
    X, y = loans(1, 3000)
    scores = tw.evaluate(risk, X, y)
    assert scores.to_dict()["headline"] == "auc" and scores.notes == []
    assert repr(scores).index("AUC") < repr(scores).index("Accuracy")
    assert tw.evaluate(risk, X, y, positive="GOOD").lead.name == "accuracy"
    assert "no better than the baseline" in tw.evaluate(risk, X, y.shuffle(0)).notes[0]
    assert (
        "no scored rows of 'bad'" in tw.evaluate(risk, X.filter(y == "good"), y.filter(y == "good")).notes[0]
    )

    rng, lost = np.random.default_rng(0), tw.permutation_importances(risk, X, y, repeats=20)
    after = [
        metrics.roc_auc_score(
            y == "bad", risk.predict_proba(X.with_columns(rate=rng.permutation(X["rate"].to_numpy())))[:, 0]
        )
        for _ in range(20)
    ]
    assert lost["rate"] == pytest.approx(scores.auc - np.mean(after), abs=0.015) and lost["rate"] > 0.05
    assert abs(tw.permutation_importances(risk, X, y, measure="accuracy")["rate"]) < 0.01
    with pytest.raises(tw.TreewiseError, match="measure must be accuracy or auc"):
        tw.permutation_importances(risk, X, y, measure="r2")


def test_rows_of_one_group_count_as_one_in_the_interval(risk):
    X, y = loans(1, 1000)
    rows = np.repeat(np.arange(1000), 9)
    once, grouped = tw.evaluate(risk, X, y), tw.evaluate(risk, X[rows], y[rows], groups=rows)
    assert grouped.auc_interval == pytest.approx(once.auc_interval, abs=0.01)


def test_compare_ranks_a_rare_class():
    X, y = loans(0, 900)
    halves = np.arange(900).reshape(2, -1)
    comparison = tw.compare(X, y, cv=[halves, halves[::-1]], max_depth=2)
    chances = tw.TreeClassifier("cart", max_depth=2).fit(X[:450], y[:450]).predict_proba(X[450:])
    assert (comparison.measure, comparison.baseline) == ("AUC", 0.5) and "AUC" in repr(comparison)
    assert comparison["cart"].trials[0].score == pytest.approx(
        metrics.roc_auc_score(y[450:] == "bad", chances[:, 0])
    )
    assert comparison["scikit-learn"].score > 0.55


def test_a_printed_cut_off_flags_the_rows_that_it_says(risk):
    X, y = loans(1, 3000)
    chances, table = risk.predict_proba(X)[:, 0], cutoff_table(tw.evaluate(risk, X, y))
    assert len(table.rows) > 3
    for cutoff, flagged, _, _, precision, _ in table.rows:
        chosen = chances >= float(cutoff)
        assert (f"{chosen.sum():,}", f"{(y.filter(chosen) == 'bad').mean():.1%}") == (flagged, precision)


@pytest.mark.parametrize("algorithm", ["cart", "c45", "auto"])
@pytest.mark.parametrize("class_weight", ["balanced", {"bad": 12}, {"good": 0.01}])
def test_class_weights_decide_the_class_and_leave_the_rates_true(algorithm, class_weight, tmp_path):
    X, y = loans(0, 3000)
    is_bad = (y == "bad").to_numpy()
    model = tw.TreeClassifier(algorithm, class_weight=class_weight, max_depth=3).fit(X, y)
    model.save(tmp_path / "model.json")
    model = tw.load(tmp_path / "model.json")
    weights = np.where(is_bad, *model.tree_.class_weights)
    by_row = tw.TreeClassifier(algorithm, max_depth=3).fit(X, y, sample_weight=weights)
    if algorithm != "auto":
        assert (model.predict(X) == by_row.predict(X)).all()
    assert (model.predict(X) == "bad").mean() > 0.1
    assert model.predict_proba(X)[:, 0].mean() == pytest.approx(is_bad.mean(), abs=0.003)
    for tree in (model, model.pruned(leaves=2), model.refit(X, y)):
        leaves, text, picture = tree.apply(X), tree.export("text"), tree.plot().svg
        for leaf in np.unique(leaves):
            rate = f"{is_bad[leaves == leaf].mean():.1%} bad"
            assert rate in text and rate in picture
        assert "weight " not in text
    assert tw.evaluate(model, X, y).baseline == pytest.approx(1 - is_bad.mean())


def test_a_row_of_gaps_gets_the_true_rate_under_class_weights():
    X, y = loans(0, 2000)
    model = tw.TreeClassifier("c45", class_weight="balanced", max_depth=3).fit(X, y)
    assert model.predict_proba(X.clear(1))[0, 0] == pytest.approx((y == "bad").mean())


def test_a_format_1_model_with_class_weights_keeps_its_answers_and_says_so(tmp_path):
    path = Path(__file__).parents[1] / "tree" / "saved_models" / "format-1-classes.json"
    document = json.loads(path.read_text(encoding="utf-8"))
    document["settings"]["class_weight"] = "balanced"
    head = {key: value for key, value in document.items() if key not in ("tree", "checksum")}
    document["checksum"] = checksum(head, document["tree"])
    (tmp_path / "old.json").write_text(json.dumps(document))
    old, plain = tw.load(tmp_path / "old.json"), tw.load(path)
    np.testing.assert_array_equal(old.tree_.value, plain.tree_.value)
    assert "x average" not in old.export("text")
    X = np.full((2, old.n_features_in_), np.nan)
    assert "Train it again for true rates" in tw.evaluate(old, X, old.classes_[:2]).notes[0]


def test_the_class_of_interest_is_named_and_saved(tmp_path):
    X, y = [[0], [1], [2], [3]], ["a", "b", "c", "c"]
    tw.TreeClassifier("cart", positive="B").fit(X, y).save(tmp_path / "model.json")
    model = tw.load(tmp_path / "model.json")
    assert "(2 rows, 50.0% b, 2.0x average)" in model.export("text")
    assert tw.evaluate(model, X, y).positive == "b"
    with pytest.raises(tw.TreewiseError, match="positive: there is no class 'd'"):
        tw.TreeClassifier(positive="d").fit(X, y)
    with pytest.raises(tw.TreewiseError, match="positive needs classes"):
        tw.evaluate(tw.TreeRegressor().fit(X, [1, 2, 3, 4]), X, [1, 2, 3, 4], positive=1)
    with pytest.raises(tw.TreewiseError, match="Name one with positive"):
        tw.plot_roc(tw.evaluate(tw.TreeClassifier().fit(X, y), X, y))


@pytest.mark.parametrize("depth", [1, 5])
def test_decision_path_is_scikit_learns(depth):
    rng = np.random.default_rng(0)
    X, y = rng.random((200, 3)), rng.integers(0, 2, 200)
    peer = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(X, y)
    model = tw.from_sklearn(peer)
    ours, theirs = model.decision_path(X), peer.decision_path(X)
    assert (type(ours), ours.shape) == (type(theirs), theirs.shape)
    assert sorted(map(bytes, ours.toarray().T.astype(bool))) == sorted(map(bytes, theirs.toarray().T > 0))
    assert ours[7].indices.tolist() == model.tree_.path_to(model.apply(X)[7])


def test_the_charts_draw_the_figures(risk):
    from matplotlib.figure import Figure

    scores = tw.evaluate(risk, *loans(1, 3000))
    roc, gains, calibration = (
        plot(scores, Figure().add_subplot()) for plot in (tw.plot_roc, tw.plot_gains, tw.plot_calibration)
    )
    assert metrics.auc(*roc.lines[0].get_data()) == pytest.approx(scores.auc)
    np.testing.assert_allclose(gains.lines[0].get_xdata()[1:], scores.cutoffs["share_flagged"])
    segments = tw.segments(risk, *loans(1, 3000)).select("predicted", "observed")
    np.testing.assert_allclose(calibration.lines[1].get_xydata(), segments.to_numpy())

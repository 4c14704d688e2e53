"""Poisson trees with exposure, medians and quantiles, each scored in its own measure."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import treewise as tw


def policies(seed=0, n_rows=1500):
    random = np.random.default_rng(seed)
    age, years = random.integers(18, 80, n_rows), random.uniform(0.1, 2, n_rows).round(2)
    claims = random.poisson(np.where(age < 30, 0.6, 0.1) * years)
    return pl.DataFrame({"age": age, "noise": random.random(n_rows), "years": years, "claims": claims})


def parts(table):
    return table.select("age", "noise"), table["claims"], table["years"]


@pytest.mark.parametrize("settings", [{}, {"algorithm": "cart", "max_depth": 2}], ids=str)
def test_a_leaf_predicts_its_claims_over_its_exposure(settings, tmp_path):
    X, claims, years = parts(policies())
    tw.TreeRegressor(shrinkage=0, **settings).fit(X, claims, exposure=years).save(tmp_path / "model.json")
    model = tw.load(tmp_path / "model.json")
    leaves = model.apply(X)
    rates = [claims.filter(leaves == leaf).sum() / years.filter(leaves == leaf).sum() for leaf in leaves]
    np.testing.assert_allclose(model.predict(X), rates)
    assert 2 <= model.get_n_leaves() <= 4 and abs(model.tree_.threshold[0] - 29.5) < 2
    assert "a rate: claims for one unit of years" in model.export("text")
    np.testing.assert_allclose(model.refit(X, claims, exposure=years).predict(X), rates)
    segments = tw.segments(model, X, claims, exposure=years)
    np.testing.assert_allclose(segments["observed"], segments["predicted"])


def test_the_unit_of_exposure_only_scales_the_rates():
    X, claims, years = parts(policies())
    by_year, by_day = (tw.TreeRegressor().fit(X, claims, exposure=years * unit) for unit in (1, 365))
    np.testing.assert_allclose(by_year.predict(X), 365 * by_day.predict(X))


@pytest.mark.parametrize(
    ("settings", "loss", "d2", "more"),
    [
        ({"criterion": "poisson"}, metrics.mean_tweedie_deviance, metrics.d2_tweedie_score, {"power": 1}),
        ({"criterion": "absolute_error"}, metrics.mean_absolute_error, metrics.d2_absolute_error_score, {}),
        ({"quantile": 0.9}, metrics.mean_pinball_loss, metrics.d2_pinball_score, {"alpha": 0.9}),
    ],
)
def test_scores_are_scikit_learns(settings, loss, d2, more):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(900, 2)), random.random(900) + 0.5
    y = random.gamma(2, np.where(X[:, 0] > 0, 500, 60))
    model = tw.TreeRegressor(**settings).fit(X[:600], y[:600], weights[:600])
    scores = tw.evaluate(model, X[600:], y[600:], sample_weight=weights[600:])
    given = (y[600:], model.predict(X[600:]))
    assert scores.loss == pytest.approx(loss(*given, sample_weight=weights[600:], **more))
    assert scores.d2 == pytest.approx(d2(*given, sample_weight=weights[600:], **more))
    assert scores.d2_interval[0] < scores.d2 < scores.d2_interval[1] and scores.d2 > 0.2
    assert scores.to_dict()["headline"] == "d2" and "D²" in str(scores)
    assert model.get_n_leaves() < 6
    assert tw.permutation_importances(model, X[600:], y[600:])["x0"] > 0.2


def test_a_leaf_predicts_its_weighted_quantile_whether_grown_or_refitted():
    random = np.random.default_rng(1)
    X, y, weights = random.normal(size=(300, 2)), random.lognormal(size=300), random.random(300)
    model = tw.TreeRegressor("cart", quantile=0.25, max_depth=3).fit(X, y, weights)
    leaves = model.apply(X)
    wanted = [
        np.quantile(y[leaves == leaf], 0.25, weights=weights[leaves == leaf], method="inverted_cdf")
        for leaf in leaves
    ]
    np.testing.assert_array_equal(model.predict(X), wanted)
    np.testing.assert_array_equal(model.refit(X, y, weights).predict(X), wanted)


@pytest.mark.parametrize(
    "options", [{"exposure": "years"}, {"criterion": "poisson"}, {"quantile": 0.95, "cv": 3}], ids=str
)
def test_train_does_not_take_counts_for_classes(options):
    result = tw.train(policies(), target="claims", **options)
    assert result.evaluation.task == "regression" and result.evaluation.d2 > 0.05
    assert ("years" in result.model.feature_names_in_) == ("exposure" not in options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y, years: tw.TreeRegressor(criterion="poisson").fit(X, y - 1), "is negative"),
        (lambda X, y, years: tw.TreeRegressor().fit(X, y, exposure=years * 0), "no exposure"),
        (lambda X, y, years: tw.TreeRegressor().fit(X, y, exposure=-years), "must not be negative"),
        (lambda X, y, years: tw.TreeRegressor().fit(X, y, exposure=years[:5]), "for each of the 200 rows"),
        (lambda X, y, years: tw.TreeClassifier().fit(X, y, exposure=years), "exposure is for counts"),
        (lambda X, y, years: tw.TreeRegressor(quantile=0.5).fit(X, y, exposure=years), "with quantile"),
        (lambda X, y, years: tw.TreeRegressor(criterion="quantile").fit(X, y), "go together"),
        (lambda X, y, years: tw.TreeRegressor("c45", criterion="poisson").fit(X, y), "category_split"),
        (lambda X, y, years: tw.TreeRegressor("optimal").fit(X, y, exposure=years), "optimal"),
        (lambda X, y, years: tw.evaluate(tw.TreeRegressor().fit(X, y, exposure=years), X, y), "'years'"),
        (lambda X, y, years: tw.TreeRegressor().fit(X, y, exposure=years).refit(X, y), "with exposure"),
        (lambda X, y, years: tw.steps(X, y, criterion="poisson"), "Leave out criterion"),
    ],
)
def test_mistakes_are_refused(call, message):
    with pytest.raises(tw.TreewiseError, match=message):
        call(*parts(policies(n_rows=200)))


def test_a_leaf_with_no_claims_keeps_a_rate_above_zero():
    X, years = np.repeat([[0], [1]], 20, axis=0), np.full(40, 0.5)
    model = tw.TreeRegressor("cart").fit(X, np.repeat([1, 3], 20), exposure=years)
    later = model.refit(X, 1.0 * (np.arange(40) >= 32), exposure=years)
    # The whole table's rate of 0.4 would have given the first leaf 4 claims.
    assert later.predict([[0], [1]]) == pytest.approx([0.4 / 5, 0.8])
    assert "never 0" in later.export("text") and "never 0" not in model.export("text")


def test_optimal_refuses_an_exposure_by_name():
    with pytest.raises(tw.TreewiseError, match=r"exposure is for Poisson trees.*optimal"):
        tw.TreeRegressor("optimal").fit([[0], [1]], [0, 1], exposure=[1, 2])

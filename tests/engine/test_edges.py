"""Awkward values, ties and limits."""

import pickle
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from tables import mixed_table

import treewise as tw
from treewise.engine.placement import place_thresholds
from treewise.tree.nodes import Split

LARGEST = np.finfo(float).max
CLOSE_PAIRS = [
    (0, 1e-7),
    (16777216, 16777217),
    (1.0, np.nextafter(1.0, 2)),
    (np.nextafter(1.0, 0), 1.0),
    (1e308, 1.7e308),
    (-LARGEST, LARGEST),
    (np.nextafter(LARGEST, 0), LARGEST),
    (0.0, 5e-324),
    (-5e-324, 0.0),
    (1e-300, 3e-300),
]


@pytest.mark.parametrize("algorithm", ["cart", "c45", "auto"])
@pytest.mark.parametrize(("low", "high"), CLOSE_PAIRS)
@pytest.mark.usefixtures("both_ways")
def test_any_two_values_are_told_apart(algorithm, low, high):
    X, y = np.array([[low], [high]] * 6, dtype=float), [0, 1] * 6
    model = tw.TreeClassifier(algorithm).fit(X, y)
    assert low <= model.tree_.threshold[0] < high
    assert model.predict(X).tolist() == y


@pytest.mark.usefixtures("both_ways")
def test_values_that_differ_only_in_their_last_bits_are_sorted():
    steps = np.random.default_rng(0).permutation(3000)
    X = np.append(1.0 + (steps // 2) * 2.0**-52, [-1e300, 1e300])[:, None]
    y = np.append(steps >= 1234, [False, True])
    model = tw.TreeClassifier("cart").fit(X, y)
    assert (model.get_n_leaves(), model.score(X, y)) == (2, 1.0)


@pytest.mark.usefixtures("both_ways")
def test_the_two_zeros_are_one_value():
    assert tw.TreeClassifier("cart").fit([[-0.0], [0.0]], [0, 1]).get_n_leaves() == 1


@pytest.mark.usefixtures("both_ways")
def test_midpoints_are_the_decimal_ones():
    random = np.random.default_rng(0)
    ends = np.sort(random.integers(-99_999, 99_999, (3000, 2))) + np.array([0, 1])
    pairs = [
        [Decimal(int(end)).scaleb(int(power)) for end in pair]
        for pair, power in zip(ends, random.integers(-30, 30, 3000), strict=True)
    ]
    low, high = np.array(pairs, dtype=float).T
    assert place_thresholds(low, high).tolist() == [float(sum(pair) / 2) for pair in pairs]


@pytest.mark.usefixtures("both_ways")
def test_short_thresholds():
    low, high = np.array([[1.21, 1.36], [206, 207], [1870, 2210], [-0.3, 0.4], [37.3, 37.4]]).T
    assert place_thresholds(low, high, short=True).tolist() == [1.3, 206.5, 2000, 0, 37.35]


@pytest.mark.usefixtures("both_ways")
def test_gaps_alone_split_as_is_missing():
    model = tw.TreeClassifier("cart").fit([[1], [2], [None], [None]], [0, 0, 1, 1])
    assert model.tree_.split[0] == Split.PRESENCE
    assert "is missing" in model.export("text")
    assert model.predict([[1e308], [None]]).tolist() == [0, 1]


@pytest.mark.usefixtures("both_ways")
def test_a_gap_that_training_never_saw_follows_the_heaviest_branch():
    X = pl.DataFrame({"x": ["a", "b", "b", "c"]})
    for algorithm in ("id3", "cart"):
        model = tw.TreeClassifier(algorithm).fit(X, [0, 1, 1, 2], sample_weight=[1, 1, 1, 9])
        assert model.predict(pl.DataFrame({"x": [None, "unseen"]})).tolist() == [2, 2]


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart", "auto"])
@pytest.mark.usefixtures("both_ways")
def test_equal_columns_go_to_the_first(algorithm, n_jobs):
    random = np.random.default_rng(0)
    x = random.normal(size=500)
    X, y = np.column_stack([x, -x, x, 2 * x]), x + random.normal(size=500) > 0
    model = tw.TreeClassifier(algorithm, n_jobs=n_jobs).fit(X, y, random.uniform(0.5, 2, 500))
    assert model.tree_.used_features == (0,)


@pytest.mark.usefixtures("both_ways")
def test_equal_thresholds_go_to_the_lowest():
    assert tw.TreeClassifier("cart").fit([[1], [2], [3], [4]], [0, 1, 1, 0]).tree_.threshold[0] == 1.5


@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart", "auto"])
@pytest.mark.parametrize(
    ("X", "y"), [([[1], [2]], ["a", "a"]), ([[1]], ["a"]), ([[None], [None]], ["b", "a"])]
)
@pytest.mark.usefixtures("both_ways")
def test_nothing_to_split_gives_one_leaf(algorithm, X, y):
    model = tw.TreeClassifier(algorithm).fit(X, y)
    assert (model.get_n_leaves(), model.predict([[5]]).tolist()) == (1, ["a"])
    assert model.predict_proba([[5]]).shape == (1, len(set(y)))


@pytest.mark.usefixtures("both_ways")
def test_id3_learns_xor_and_skips_a_constant_column():
    X = [["same", a, b] for a in "ft" for b in "ft"]
    model = tw.TreeClassifier("id3").fit(X, [0, 1, 1, 0])
    assert (model.score(X, [0, 1, 1, 0]), model.tree_.used_features) == (1.0, (1, 2))


def test_a_tree_thousands_of_levels_deep(tmp_path):
    X, y = np.arange(2400.0)[:, None], np.arange(2400) % 2
    model = tw.TreeClassifier("cart").fit(X, y)
    assert (model.get_depth(), model.score(X, y)) == (2399, 1.0)
    model.save(tmp_path / "model.json")
    assert (
        tw.load(tmp_path / "model.json").score(X, y) == pickle.loads(pickle.dumps(model)).score(X, y) == 1.0
    )
    assert model.export("text").count("\n") >= 4797
    assert model.pruned(leaves=10).get_n_leaves() == 10


def test_id3_on_fifty_thousand_distinct_values():
    X, y = pl.DataFrame({"x": np.arange(50_000).astype(str)}), np.random.default_rng(0).integers(0, 2, 50_000)
    model = tw.TreeClassifier("id3").fit(X, y)
    assert (model.get_n_leaves(), model.score(X, y)) == (50_000, 1.0)


@pytest.mark.usefixtures("both_ways")
def test_a_many_way_split_past_the_leaf_limit_is_skipped():
    X = pl.DataFrame({"x": list("abcd")})
    leaves = [
        tw.TreeClassifier("id3", max_leaf_nodes=limit).fit(X, [0, 1, 0, 1]).get_n_leaves() for limit in (3, 4)
    ]
    assert leaves == [1, 4]


@pytest.mark.usefixtures("both_ways")
def test_targets_near_a_billion_with_a_small_spread():
    X, y = mixed_table(0, 300, n_classes=0)
    small = np.round(y * 64) / 2**16
    near, far = (tw.TreeRegressor("cart", max_depth=5).fit(X, small + offset).tree_ for offset in (0, 1e9))
    assert (near.feature.tolist(), near.threshold.tolist()) == (far.feature.tolist(), far.threshold.tolist())
    np.testing.assert_allclose(far.value - 1e9, near.value, atol=2e-7)
    np.testing.assert_allclose(far.impurity, near.impurity, rtol=1e-9, atol=1e-20)


@pytest.mark.parametrize("sign", [1, -1])
def test_an_infinite_value_is_refused_by_name(sign):
    with pytest.raises(tw.TreewiseError, match="'b' holds an infinite value"):
        tw.TreeClassifier().fit(pl.DataFrame({"a": [1.0, 2.0], "b": [1.0, sign * np.inf]}), [0, 1])


def test_weights_and_targets_that_overflow_together_are_refused():
    with pytest.raises(tw.TreewiseError, match="too large to add up"):
        tw.TreeRegressor("cart").fit([[0], [1]], [1e139, 9e139], [1e40, 1e40])

"""The parameter table, and the rule that a setting takes effect or is refused by name."""

import inspect
import re
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from tables import mixed_table

import treewise as tw
from treewise.learn.parameters import ALGORITHMS, PARAMETERS, Settings
from treewise.learn.training import LEARNERS

# For each parameter, two values that should give different models.
CONTRASTS = {
    "criterion": ("entropy", "gini"),
    "category_split": ("subset", "multiway"),
    "missing": ("learn", "median"),
    "prune": ("none", "pessimistic"),
    "max_depth": (0, 1),
    "max_leaf_nodes": (1, 6),
    "min_samples_split": (2, 500),
    "min_samples_leaf": (1, 0.51),
    "min_weight_fraction_leaf": (0.0, 0.5),
    "min_impurity_decrease": (0.0, 9.0),
    "min_cases": (1, 200),
    "time_limit": (1e-9, 60),
    "ccp_alpha": (1e-9, 9),
    "cv": (2, 3),
    "cv_rule": ("lean", "1se"),
    "confidence": (0.5, 1e-9),
    "subtree_raising": (True, False),
    "validation_fraction": (0.2, 0.5),
    "shrinkage": (0, 50),
    "class_weight": ({0: 1}, {0: 9}),
    "costs": ({0: {1: 1}}, {0: {1: 99}}),
    "positive": (0, 1),
    "categorical_features": ([], ["tied"]),
    "ordered": ({}, {"tied": range(9, -10, -1)}),
    "monotonic_cst": ({"smooth": 1}, {"smooth": -1}),
    "first_splits": (["tied"], [0]),
}


@pytest.mark.parametrize("kind", [tw.TreeClassifier, tw.TreeRegressor])
def test_the_estimators_take_the_tables_parameters(kind):
    taken = inspect.signature(kind).parameters
    assert [(name, taken[name].default, taken[name].annotation) for name in taken] == [
        (field.name, field.default, field.type) for field in fields(Settings)
    ]


def test_the_docs_list_each_parameter_with_its_default_and_choices():
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    section = page.split("## Parameters\n")[1].split("\n#")[0]
    rows = {name: rest for name, *rest in re.findall(r"^\| `(\w+)` \| `(.*?)` \| (.*) \|$", section, re.M)}
    assert list(rows) == list(PARAMETERS)
    for name, (default, meaning) in rows.items():
        assert default == repr(PARAMETERS[name].default).replace("'", '"')
        assert all(f'"{choice}"' in meaning for choice in PARAMETERS[name].accepts.choices)


def test_each_algorithm_has_a_learner_and_each_parameter_a_contrast():
    assert LEARNERS.keys() == ALGORITHMS.keys()
    assert PARAMETERS.keys() - CONTRASTS.keys() == {
        "algorithm",
        "n_jobs",
        "random_state",
        "quantile",
        "calendar",
    }


def fitted(algorithm, seed, **settings):
    model = tw.TreeClassifier(algorithm, **settings).fit(*mixed_table(seed, 121)).model_
    return (
        model.tree.schema,
        model.tree.target,
        model.tree.value.tolist(),
        model.tree.label.tolist(),
        model.curve,
    )


@pytest.mark.parametrize("name", CONTRASTS)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_setting_takes_effect_or_is_refused_by_name(algorithm, name):
    first, second = ({name: value} for value in CONTRASTS[name])
    first = {name: "best"} if (algorithm, name) == ("optimal", "cv_rule") else first
    try:
        Settings(algorithm, **second).resolved("classification")
    except tw.TreewiseError:
        assert algorithm == "optimal" or PARAMETERS[name].algorithms or name == "monotonic_cst"
        with pytest.raises(tw.TreewiseError, match=name):
            fitted(algorithm, 0, **second)
    else:
        assert any(
            fitted(algorithm, seed, **first) != fitted(algorithm, seed, **second) for seed in range(20)
        )


@pytest.mark.parametrize(
    ("settings", "method"),
    [
        ({"algorithm": "cart", "cv": 3}, "cv"),
        ({"algorithm": "c45", "cv_rule": "1se"}, "cv"),
        ({"confidence": 0.25}, "pessimistic"),
        ({"confidence": 0.1, "ccp_alpha": 0.01}, "pessimistic"),
        ({"validation_fraction": 0.25}, "holdout"),
        ({"validation_fraction": 0.3, "prune": "early"}, "early"),
        ({"algorithm": "c45", "ccp_alpha": 0.0}, "none"),
    ],
)
def test_a_setting_switches_on_its_method(settings, method):
    assert Settings(**settings).resolved("classification").prune == method


@pytest.mark.parametrize(
    ("settings", "task", "message"),
    [
        ({"prune": "none", "cv": 3}, "classification", "cv cannot be used with prune='none'"),
        ({"prune": "cv", "ccp_alpha": 0.1}, "classification", "ccp_alpha cannot be used with prune='cv'"),
        ({"cv_rule": "best", "confidence": 0.1}, "classification", "confidence cannot be used with cv_rule"),
        ({"confidence": 0.1}, "regression", "confidence does not apply to regression"),
        ({"costs": {}}, "regression", "costs does not apply to regression"),
    ],
)
def test_a_setting_without_its_method_is_refused(settings, task, message):
    with pytest.raises(tw.TreewiseError, match=message):
        Settings(**settings).resolved(task)


def test_a_share_to_set_aside_is_refused_beside_validation_rows():
    with pytest.raises(tw.TreewiseError, match="validation_fraction"):
        tw.TreeClassifier(validation_fraction=0.5).fit([[0], [1]], [0, 1], X_val=[[0]], y_val=[0])


@pytest.mark.parametrize("limit", ["min_samples_leaf", "min_weight_fraction_leaf", "min_samples_split"])
@pytest.mark.parametrize("prune", [None, "holdout"])
def test_a_share_is_a_share_of_the_rows_that_each_tree_grows_on(limit, prune):
    X, share = np.arange(200)[:, None], 0.9 if limit == "min_samples_split" else 0.45
    assert tw.TreeClassifier(prune=prune, **{limit: share}).fit(X, X[:, 0] < 100).get_n_leaves() == 2

"""Trees from every algorithm and missing-value setting: saved, loaded, exported and executed."""

from functools import cache
from itertools import product

import numpy as np
import pytest
from export.engines import run_dict
from export.samples import assert_agrees, probe_rows, training_table

from treewise.learn import training as train
from treewise.learn.parameters import PARAMETERS, Settings
from treewise.tree import modelfile

RECIPES = list(product(PARAMETERS["algorithm"].accepts.choices, (*PARAMETERS["missing"].accepts.choices, -1)))
RECIPES.remove(("optimal", "fractional"))
LABELS = np.array(["O'Brien", "好瓜", 'a "b"\\'])


@cache
def trained(seed):
    """The task, the weights and the costs vary with the seed, so that each meets many recipes."""
    algorithm, missing = RECIPES[seed % len(RECIPES)]
    rng = np.random.default_rng(seed)
    table, y = training_table(seed, rows=70)
    task, costs = "regression", None
    if n_classes := rng.choice([2, 3] if algorithm in ("id3", "c45") else [0, 2, 3]):
        task, y = "classification", LABELS[y.argsort().argsort() * n_classes // len(y)]
        costs = {"好瓜": {"O'Brien": 3}} if rng.random() < 0.3 else None
    settings = Settings(
        algorithm,
        missing=missing,
        costs=costs,
        class_weight={"好瓜": 4} if n_classes and (seed % 3 == 0 or missing == "fractional") else None,
        max_depth=2 if algorithm == "optimal" else 4,
        cv=2 if algorithm == "auto" else None,
        calendar=False if algorithm == "auto" else None,  # test_steered.py runs the calendar parts
    )
    model = train.fit(table, y, settings, task, sample_weight=rng.random(len(y)) if seed % 5 == 0 else None)
    return model.tree, modelfile.loads(modelfile.dumps(model)).tree, probe_rows(model.tree, seed, rows=100)


@pytest.mark.parametrize("seed", range(len(RECIPES)), ids=[f"{a}-{missing}" for a, missing in RECIPES])
def test_exports_agree_with_predict(run, seed):
    tree, loaded, rows = trained(seed)
    assert_agrees(tree, rows, *run(loaded, rows))


def test_dicts_agree_with_predict():
    for tree, loaded, rows in map(trained, range(len(RECIPES))):
        if not tree.blends:
            assert_agrees(tree, rows, *run_dict(loaded, rows))

"""The quick search for the leading splits finds what the engine does on all the rows."""

import numpy as np
import pytest
from tables import mixed_table

from treewise.engine.layout import Rules
from treewise.engine.shard import Sample
from treewise.engine.working import Growth
from treewise.learn.candidates import best_splits
from treewise.learn.dataset import Dataset
from treewise.learn.rivals import leading_splits


@pytest.mark.parametrize("n_classes", [2, 4, 0])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("manner", [{}, {"multiway": True}, {"multiway": True, "fractional": True}], ids=str)
def test_the_leaders_are_the_engines(n_classes, seed, manner):
    X, y = mixed_table(seed, 900, n_classes, gaps=0.1 * seed)
    data = Dataset.of(X, y, "classification" if n_classes else "regression")
    rows = np.arange(0, 900, 2)
    weights = np.random.default_rng(seed).uniform(0.2, 2, len(rows)) if seed == 1 else None
    rules = Rules(n_classes, bool(n_classes and manner), **manner)
    growth = Growth(data.source, data.target, Sample(rows, data.y[rows], weights, rules.fractional), rules)
    (expected, all_shares), (found, shares) = best_splits(growth, 3), leading_splits(growth, 3, [4])
    assert [(one.feature, one.in_words(9)) for one in found] == [
        (one.feature, one.in_words(9)) for one in expected
    ]
    assert [one.share for one in found] == pytest.approx([one.share for one in expected])
    assert shares[4] == pytest.approx(all_shares[4])

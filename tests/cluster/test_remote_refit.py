"""A structure gets the same statistics from rows on a cluster as from rows in memory."""

import dask.dataframe as dd
import numpy as np
import pytest
from tables import assert_same_tree, mixed_table

import treewise as tw
from treewise.cluster.frames import hold
from treewise.learn.dataset import Dataset
from treewise.learn.draft import Draft
from treewise.learn.refit import refit


@pytest.mark.parametrize("algorithm", ["c45", "cart"])
def test_refit_on_a_cluster(client, algorithm):
    X, y = mixed_table(0, 300, 3)
    tree = tw.TreeClassifier(algorithm, max_depth=3, max_leaf_nodes=5).fit(X[:150], y[:150]).tree_
    (held,) = hold(dd.from_pandas(X.to_pandas(), npartitions=3))
    local, remote = (Dataset.of(table, y, "classification", np.arange(300) % 3) for table in (X, held))
    expected = refit(tree, local)
    assert tree.n_leaves > 2 and expected.rows[0] == pytest.approx(200)
    assert_same_tree(refit(tree, remote), expected)
    draft = Draft.of(tree)
    draft.schema = remote.source.schema
    assert_same_tree(refit(draft, remote.with_source(remote.source)), expected)

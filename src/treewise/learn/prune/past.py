"""Cut the branches that only the past can reach."""

import numpy as np

from treewise.tree.nodes import Split, Tree


def without_past(tree: Tree, time_name: str) -> Tree:
    """Make a leaf of the earlier side of each split on the time. Later rows get the same answers.

    Forward folds cannot judge those branches, since no row that they test goes down one.
    """
    if time_name not in tree.schema.names:
        return tree
    on_time = (tree.feature == tree.schema.names.index(time_name)) & (tree.split == Split.THRESHOLD)
    cut = np.zeros(tree.n_nodes, bool)
    cut[tree.first_child[on_time]] = True
    cut &= (tree.n_children > 0) & ~tree.protected
    return tree.collapse(cut) if cut.any() else tree

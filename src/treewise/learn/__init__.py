"""From settings and rows to a tree: the learners, pruning and `refit`."""

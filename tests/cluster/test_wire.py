from types import SimpleNamespace

import numpy as np
import pytest

from treewise.cluster import wire
from treewise.engine import choosing, layout
from treewise.engine.criteria import ROUNDING, tolerance


@pytest.mark.parametrize(
    ("dtype", "values", "n_planes"),
    [
        (np.uint8, [0, 1], 1),
        (np.uint8, [0, 1, 255], 2),
        (np.uint8, [0, 5, 253], 8),
        (np.int32, [255, 2**31 - 1], 9),
    ],
)
def test_branches_from_several_workers_join(dtype, values, n_planes):
    random = np.random.default_rng(0)
    branch, owner = random.choice(values, 101).astype(dtype), random.integers(0, 2, 101)
    planes = wire.merge_branches(wire.pack_branches(branch * (owner == worker)) for worker in range(3))
    assert len(planes) == n_planes
    np.testing.assert_array_equal(wire.unpack_branches(planes, np.zeros_like(branch)), branch)


@pytest.mark.parametrize("rows", [[], [0], [5, 6, 9], [3, 3, 4], [4, 2], [1, 10**9]])
def test_rows_survive_packing(rows):
    assert wire.PackedRows(np.array(rows, np.int64)).unpack().tolist() == rows


def test_near_ties_resolve_as_on_the_full_matrix():
    random, n_open = np.random.default_rng(0), 500
    rules, nodes = SimpleNamespace(every_column=False, n_classes=2), np.ones((n_open, layout.TOTALS))
    level = layout.Level(nodes, np.arange(n_open), None)
    full = np.zeros((layout.FINDING_FIELDS, 9, n_open))
    full[layout.MERIT] = random.choice([-np.inf, 0.1, *(1 + ROUNDING * 0.6 * np.arange(5))], (9, n_open))
    parts = [wire.BestFindings.of(full, range(start, start + 3), rules, level) for start in (0, 3, 6)]
    sparse, slack = wire.all_findings(parts, 9, n_open), tolerance(rules, nodes[0])
    assert sum(len(part.node) for part in parts) < 4.5 * n_open
    for node in range(n_open):
        assert choosing._best_merit(sparse, node, 0, slack) == choosing._best_merit(full, node, 0, slack)

"""Every subset of a few groups at once, under Gini, where rows have no weights.

A side's terms are the squared length of its class counts. Adding a group g to a subset S gives
|S + g|² = |S|² + 2 S·g + |g|², so the table for n groups follows from that for n - 1 by a few additions
for each subset, however many classes there are. All of it is whole numbers, and so exact.
"""

from treewise.engine.criteria import fill
from treewise.engine.groups import Groups
from treewise.jit import inline, int64, jitable, u

# Below this weight a float64 holds the squares exactly.
EXACT_WEIGHT = 2.0**26


@jitable
def best_gini_subset(
    groups: Groups, n_groups: int, terms: float, parent: float, floor: float, slack: float
) -> tuple[float, int]:
    """The best gain above `floor` and its subset, a bit for each group; or `floor` and 0."""
    left, right, weight, cross = groups.table[0], groups.table[1], groups.table[2], groups.table[3]
    left[0], right[0], weight[0], cross[0], total = 0.0, terms, 0.0, 0.0, float(groups.total[0])
    for group in range(n_groups - 1):
        own, with_total, size = _products(groups, group), 0.0, 1
        for cell in range(groups.first_cell[u(group)], groups.first_cell[u(group + 1)]):
            with_total += groups.cell_amount[u(cell)] * groups.total[u(groups.cell_slot[u(cell)])]
        for other in range(group):
            product = 2 * groups.key[u(other)]
            for subset in range(size):
                cross[u(size + subset)] = cross[u(subset)] + product
            size *= 2
        added, own_right = groups.weight[u(group)], own - 2 * with_total
        for subset in range(size):
            left[u(size + subset)] = left[u(subset)] + cross[u(subset)] + own
            right[u(size + subset)] = right[u(subset)] + cross[u(subset)] + own_right
            weight[u(size + subset)] = weight[u(subset)] + added
    gains, n_subsets, n_above = cross, 1 << (n_groups - 1), 0
    for subset in range(1, n_subsets):
        on_left = weight[u(subset)]
        gain = gains[u(subset)] = left[u(subset)] / on_left + right[u(subset)] / (total - on_left) - parent
        n_above += gain > floor
    if not n_above:
        return floor, 0
    for subset in range(1, n_subsets):
        if gains[u(subset)] > floor:
            floor = gains[u(subset)]
    # Ties go to the first in Gray-code order, as in `categories`.
    step = 1
    while gains[u(step ^ (step >> 1))] < floor - slack:
        step += 1
    return gains[u(step ^ (step >> 1))], step ^ (step >> 1)


@inline
def _products(groups: Groups, group: int) -> float:
    """Put a group's product with each earlier one in `groups.key`, and return that with itself."""
    fill(groups.left, 0.0)
    own, first = 0.0, int64(groups.first_cell[u(group)])
    for cell in range(first, groups.first_cell[u(group + 1)]):
        groups.left[u(groups.cell_slot[u(cell)])] = groups.cell_amount[u(cell)]
        own += groups.cell_amount[u(cell)] * groups.cell_amount[u(cell)]
    for other in range(group):
        product = 0.0
        for cell in range(groups.first_cell[u(other)], groups.first_cell[u(other + 1)]):
            product += groups.cell_amount[u(cell)] * groups.left[u(groups.cell_slot[u(cell)])]
        groups.key[u(other)] = product
    return own

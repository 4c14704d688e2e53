"""The kernel of cost-complexity pruning.

A subtree scores `risk + alpha x leaves`. A split that lowers the risk by 0.06 and adds two leaves
improves that score only while alpha is below 0.03, so that is the alpha at which it collapses.
"""

from math import inf

from treewise.arrays import Floats, Ints
from treewise.jit import Budget, inline, int64

budget = Budget()


@budget.kernel
def collapse_alphas(parent: Ints, saving: Floats, added: Floats, alpha: Floats, links: Ints) -> None:
    """Write into `alpha` the alpha at which each node becomes a leaf or goes.

    A split lowers the risk by `saving` and adds `added` leaves (0 at a leaf). Bottom up, it is merged
    with each descendant that saves more for each leaf, since both are cut at one alpha. The rest stay in a
    skew heap, highest alpha first, which passes to the parent. `links` is (3, nodes) of -1.
    """
    heap, left, right = links[0], links[1], links[2]
    for node in range(len(parent) - 1, -1, -1):
        alpha[node] = 0.0
        if added[node] == 0:
            continue
        top = int64(heap[node])
        while top >= 0 and alpha[top] * added[node] >= saving[node]:
            saving[node] += saving[top]
            added[node] += added[top]
            top = _merge(alpha, left, right, int64(left[top]), int64(right[top]))
        alpha[node] = saving[node] / added[node]
        if node:
            top = _merge(alpha, left, right, top, node)
            heap[parent[node]] = _merge(alpha, left, right, int64(heap[parent[node]]), top)
    for node in range(len(parent)):
        alpha[node] = min(alpha[node], alpha[parent[node]] if node else inf)


@inline
def _merge(key: Floats, left: Ints, right: Ints, first: int, second: int) -> int:
    root, last = -1, -1
    while first >= 0 or second >= 0:
        if first < 0 or (second >= 0 and key[second] > key[first]):
            first, second = second, first
        if last < 0:
            root = first
        else:
            left[last] = first
        if second < 0:
            break
        last, first = first, int64(right[first])
        right[last], left[last] = left[last], -1
    return root

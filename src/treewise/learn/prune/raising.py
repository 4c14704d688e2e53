"""The kernel of C4.5's pessimistic pruning, which sends the training rows down the tree again."""

from math import inf, sqrt
from typing import NamedTuple

from treewise.arrays import Bools, Floats, Ints
from treewise.jit import Budget, inline, int64, jitable, u
from treewise.learn.prune.decisions import CUT, KEEP, RAISE
from treewise.tree.routing import Routes, branch_of

budget = Budget()

# Weka's constants: a smaller tree wins when it is within MARGIN estimated errors.
MARGIN = 0.1
SLACK = 1e-6
OUT_OF_ROOM = -1


class Training(NamedTuple):
    cells: Floats  # (tested columns, rows)
    label: Ints
    weight: Floats
    importance: Floats  # of each class's errors
    confidence: float
    protected: Bools  # for each node
    deviate: float  # the normal deviate that `confidence` of the distribution lies above


class Work(NamedTuple):
    """The tree as it is being pruned, and scratch space."""

    acts_as: Ints  # the node whose split and children stand here; -1 for a leaf
    sums: Floats  # (nodes + 1, classes + 1): weight by class, then rows. The last is scratch.
    estimate: Floats  # errors of the subtree
    known: Floats  # weight that a child got whole
    span: Ints  # (nodes, 3): where a node's rows start and end, and where free space starts
    stack: Ints
    row: Ints  # lists of rows, stacked as the walk goes down
    part: Floats
    branch: Ints
    # For the worksheet, each estimate in turn: the decisions made before it, its node (-1 in a branch that is
    # tried in its parent's place), its weight, its errors and the estimate itself. Otherwise it has no rows.
    trace: Floats
    counts: Ints  # of the estimates and of the decisions so far


@jitable
def added_errors(weight: float, errors: float, confidence: float, deviate: float) -> float:
    """How far the upper confidence limit on a leaf's errors lies above those observed."""
    observed = max(errors, 1.0)
    if observed + 0.5 >= weight:
        added = max(weight - observed, 0.0)
    else:
        rate, squared = (observed + 0.5) / weight, deviate * deviate
        spread = deviate * sqrt(rate * (1 - rate) / weight + squared / (4 * weight * weight))
        added = weight * (rate + squared / (2 * weight) + spread) / (1 + squared / weight) - observed
    if errors >= 1:
        return added
    # The normal approximation fails below one error: interpolate from the exact limit for none.
    for_none = float(weight * (1 - confidence ** (1 / weight)))
    return for_none + errors * (added - for_none)


@inline
def _as_leaf(data: Training, work: Work, node: int, sums: Floats) -> float:
    weight, heaviest = 0.0, 0.0
    for label in range(len(data.importance)):
        weight += sums[u(label)] * data.importance[u(label)]
        heaviest = max(heaviest, sums[u(label)] * data.importance[u(label)])
    errors = weight - heaviest
    estimate = 0.0 if weight < SLACK else errors + added_errors(weight, errors, data.confidence, data.deviate)
    if work.counts[0] < len(work.trace):
        entry = work.trace[work.counts[0]]
        entry[0], entry[1], entry[2], entry[3], entry[4] = work.counts[1], node, weight, errors, estimate
    work.counts[0] += 1
    return estimate


@inline
def _tally(data: Training, work: Work, node: int, sums: Floats) -> None:
    for slot in range(len(sums)):
        sums[u(slot)] = 0.0
    rows = 0.0
    for position in range(work.span[node, 0], work.span[node, 1]):
        row, part = work.row[u(position)], work.part[u(position)]
        sums[u(data.label[u(row)])] += part * data.weight[u(row)]
        rows += part
    sums[len(sums) - 1] = rows


@jitable
def _distribute(routes: Routes, data: Training, work: Work, node: int) -> bool:
    """List the rows of each of a node's children. Return whether there was room."""
    span, split = work.span, int64(work.acts_as[node])
    start, end, free = int64(span[node, 0]), int64(span[node, 1]), int64(span[node, 2])
    first = int64(routes.first_child[split])
    stop, values = first + int64(routes.n_children[split]), data.cells[routes.steps[split]["slot"]]
    for child in range(first, stop):
        span[u(child), 1], work.known[u(child)] = 0, 0.0
    n_gaps, known = 0, 0.0
    for position in range(start, end):
        row = work.row[u(position)]
        branch = work.branch[u(position - start)] = branch_of(routes, split, values[u(row)])
        if branch < 0:
            n_gaps += 1
        else:
            span[u(first + branch), 1] += 1
            work.known[u(first + branch)] += work.part[u(position)] * data.weight[u(row)]
    for child in range(first, stop):
        known += work.known[u(child)]
        size = int64(span[u(child), 1])
        span[u(child), 0] = span[u(child), 1] = free
        free += size + (n_gaps if size else 0)
    if free > len(work.row):
        return False
    for position in range(start, end):
        branch, row, part = (
            int64(work.branch[u(position - start)]),
            work.row[u(position)],
            work.part[u(position)],
        )
        for child in range(first + max(branch, 0), stop if branch < 0 else first + branch + 1):
            if work.known[u(child)] > 0:
                at = u(span[u(child), 1])
                work.row[at], work.part[at] = (
                    row,
                    part * (work.known[u(child)] / known if branch < 0 else 1.0),
                )
                span[u(child), 1] += 1
    for child in range(first, stop):
        span[u(child), 2] = free
    return True


@inline
def _push_children(routes: Routes, work: Work, node: int, size: int) -> int:
    first, count = (
        int64(routes.first_child[work.acts_as[node]]),
        int64(routes.n_children[work.acts_as[node]]),
    )
    for branch in range(count):
        work.stack[u(size + branch)] = first + count - 1 - branch
    return size + count


@inline
def _as_raised(
    routes: Routes, data: Training, work: Work, node: int, child: int, base: int, enough: float
) -> float:
    """The errors of a child's subtree on all of `node`'s rows. Counting stops once they pass `enough`."""
    for field in range(3):
        work.span[child, field] = work.span[node, field]
    work.stack[base], size, total, sums = child, base + 1, 0.0, work.sums[len(work.sums) - 1]
    while size > base and total <= enough:
        size -= 1
        below = int64(work.stack[size])
        if work.acts_as[below] < 0:
            _tally(data, work, below, sums)
            total += _as_leaf(data, work, -1, sums)
        elif _distribute(routes, data, work, below):
            size = _push_children(routes, work, below, size)
        else:
            return OUT_OF_ROOM
    return total


@budget.kernel
def prune(routes: Routes, data: Training, work: Work, raising: bool, full_figures: bool, log: Floats) -> int:
    """Prune bottom up, logging (node, action, as leaf, as split, as raised). Return the log's length."""
    work.stack[0], size, n_logged = 0, 1, 0
    while size:
        size -= 1
        node = int64(work.stack[size])
        if node >= 0:  # on the way down; the node returns as its complement once its children are done
            _tally(data, work, node, work.sums[node])
            work.estimate[node] = _as_leaf(data, work, node, work.sums[node])
            if work.acts_as[node] >= 0:
                if not _distribute(routes, data, work, node):
                    return OUT_OF_ROOM
                work.stack[size] = ~node
                size = _push_children(routes, work, node, size + 1)
            continue
        node = ~node
        first = int64(routes.first_child[work.acts_as[node]])
        as_leaf, as_split, heaviest, most = float(work.estimate[node]), 0.0, first, 0.0
        for child in range(first, first + routes.n_children[work.acts_as[node]]):
            as_split += work.estimate[child]
            weight = 0.0
            for label in range(len(data.importance)):
                weight += work.sums[child, label]
            if weight > most - SLACK:
                heaviest, most = child, weight
        allowed, as_raised = as_split + MARGIN + SLACK, inf
        if raising:
            as_raised = _as_raised(routes, data, work, node, heaviest, size, inf if full_figures else allowed)
        if as_raised == OUT_OF_ROOM or n_logged == len(log):
            return OUT_OF_ROOM
        if data.protected[node]:
            action, work.estimate[node] = KEEP, as_split
        elif as_leaf <= min(allowed, as_raised + MARGIN + SLACK):
            action, work.acts_as[node] = CUT, -1
        elif as_raised <= allowed:
            action, work.acts_as[node], work.stack[size] = RAISE, work.acts_as[heaviest], node
            size += 1
        else:
            action, work.estimate[node] = KEEP, as_split
        entry = log[n_logged]
        entry[0], entry[1], entry[2], entry[3], entry[4] = node, action, as_leaf, as_split, as_raised
        n_logged += 1
        work.counts[1] = n_logged
    return n_logged

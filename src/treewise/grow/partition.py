"""Move a column's entries from their nodes to those nodes' children, keeping them sorted."""

from treewise.arrays import Array, Floats, Ints
from treewise.grow.layout import GAP_SHARE, KNOWN, Move, Rows, budget, row_of
from treewise.jit import inline, u, whole


@inline
def partition(
    rows: Rows,
    move: Move,
    parent: int,
    children: Floats,
    source: Ints,
    target: Ints,
    renumbered: Ints,
    cursor: Ints,
) -> None:
    """Write one parent's entries where its open children start in `target`."""
    first, stop = whole(move.first_child[u(parent)]), whole(move.first_child[u(parent + 1)])
    start, end = whole(move.start[u(parent)]), whole(move.start[u(parent + 1)])
    if stop - first == 2 and not len(renumbered):
        _in_two(
            rows,
            move.branch,
            source[start:end],
            target,
            whole(move.place[u(first)]),
            whole(move.place[u(first + 1)]),
        )
    elif stop > first:
        _in_many(
            rows,
            move.branch,
            source[start:end],
            target,
            move.place[first:stop],
            children[first:stop],
            renumbered,
            cursor,
        )


@inline
def _in_two(rows: Rows, branch: Array, source: Ints, target: Ints, left: int, right: int) -> None:
    if left < 0 and right < 0:
        return
    # No jump depends on the data. A leaf's entries all land on the unused last place.
    left_step, right_step = whole(left >= 0), whole(right >= 0)
    left, right = (left if left_step else len(target) - 1), (right if right_step else len(target) - 1)
    for position in range(len(source)):
        entry = whole(source[u(position)])
        goes_right = whole(branch[u(row_of(rows, entry))])
        target[u(left ^ ((left ^ right) & -goes_right))] = entry
        left += left_step & ~goes_right
        right += right_step & goes_right


@inline
def _in_many(
    rows: Rows,
    branch: Array,
    source: Ints,
    target: Ints,
    place: Ints,
    children: Floats,
    renumbered: Ints,
    cursor: Ints,
) -> None:
    # `cursor` holds each child's next place, and after those a list of the open children.
    n_children, n_open = len(place), 0
    for child in range(n_children):
        cursor[u(child)] = place[u(child)]
        cursor[u(n_children + n_open)] = child
        n_open += whole(place[u(child)] >= 0)
    without_row = ~(rows.row_mask << rows.class_bits)
    for position in range(len(source) if n_open else 0):
        entry = whole(source[u(position)])
        row = row_of(rows, entry)
        child = whole(branch[u(row)])
        row = whole(renumbered[u(row)]) if len(renumbered) else row
        if child == rows.gap_branch:
            for listed in range(n_children, n_children + n_open):
                child = whole(cursor[u(listed)])
                copy = whole(place[u(child)]) + whole(children[u(child), KNOWN]) + row
                target[u(cursor[u(child)])] = (entry & without_row) | (copy << rows.class_bits)
                cursor[u(child)] += 1
        elif cursor[u(child)] >= 0:
            target[u(cursor[u(child)])] = (entry & without_row) | (row << rows.class_bits)
            cursor[u(child)] += 1


@budget.kernel
def share_rows(
    rows: Rows, move: Move, children: Floats, renumbered: Ints, origin: Ints, part: Floats, cursor: Ints
) -> None:
    """Number the next level's rows so that each node's are consecutive: whole rows, then shares of gaps.

    `renumbered` gets a whole row's new number, or a gap's position among its node's gaps.
    """
    for parent in range(len(move.start) - 1):
        first, stop = whole(move.first_child[parent]), whole(move.first_child[parent + 1])
        n_children, n_open, n_gaps = stop - first, 0, 0
        for child in range(n_children):
            cursor[u(child)] = move.place[u(first + child)]
            cursor[u(n_children + n_open)] = first + child
            n_open += whole(cursor[u(child)] >= 0)
        for row in range(move.start[parent], move.start[parent + 1] if n_open else 0):
            child = whole(move.branch[u(row)])
            if child == rows.gap_branch:
                for listed in range(n_children, n_children + n_open):
                    child = whole(cursor[u(listed)])
                    copy = whole(move.place[u(child)]) + whole(children[u(child), KNOWN]) + n_gaps
                    origin[u(copy)], part[u(copy)] = (
                        rows.origin[u(row)],
                        rows.part[u(row)] * children[u(child), GAP_SHARE],
                    )
                renumbered[u(row)] = n_gaps
                n_gaps += 1
            elif cursor[u(child)] >= 0:
                renumbered[u(row)] = copy = whole(cursor[u(child)])
                origin[u(copy)], part[u(copy)] = rows.origin[u(row)], rows.part[u(row)]
                cursor[u(child)] += 1

"""Move a column's entries from their nodes to those nodes' children, keeping them sorted."""

from treewise.arrays import Array, Floats, Ints
from treewise.engine.layout import COUNT, GAP_SHARE, KNOWN, Move, Rows, budget, rank_at, row_of
from treewise.jit import inline, int64, u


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
    """Write a parent's entries where its open children start in `target`. Parents must come in order."""
    first, stop = int64(move.first_child[u(parent)]), int64(move.first_child[u(parent + 1)])
    start, end = int64(move.start[u(parent)]), int64(move.start[u(parent + 1)])
    entries, place, family = source[start:end], move.place[first:stop], children[first:stop]
    if rank_at(rows, source, start) == rank_at(rows, source, end - 1):
        # A column that has stopped varying is never read again beyond its two ends.
        for child in range(len(place)):
            if place[u(child)] >= 0:
                last = int64(place[u(child)]) + int64(family[u(child), COUNT]) - 1
                target[u(place[u(child)])] = target[u(last)] = entries[0]
    elif len(place) == 2 and not len(renumbered):
        in_two(rows, move.branch, entries, target, int64(place[0]), int64(place[1]))
    else:
        in_many(rows, move.branch, entries, target, place, family, renumbered, cursor)


@inline
def in_two(rows: Rows, branch: Array, source: Ints, target: Ints, left: int, right: int) -> None:
    # Every entry is written to each open side, and only the side that takes it moves on, so no jump
    # depends on the data. A side may thus write one place past its end.
    if left < 0 or right < 0:
        at, dropped = max(left, right), int64(right < 0)
        for position in range(len(source)):
            entry = target[u(at)] = int64(source[u(position)])
            at += int64(branch[u(row_of(rows, entry))]) ^ dropped
        return
    first_right = right
    for position in range(len(source)):
        entry = target[u(left)] = target[u(right)] = int64(source[u(position)])
        goes_right = int64(branch[u(row_of(rows, entry))])
        left += 1 - goes_right
        right += goes_right
    position = 0
    while not branch[u(row_of(rows, int64(source[u(position)])))]:
        position += 1
    target[u(first_right)] = source[u(position)]


@inline
def in_many(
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
        n_open += int64(place[u(child)] >= 0)
    without_row = ~(rows.row_mask << rows.class_bits)
    for position in range(len(source) if n_open else 0):
        entry = int64(source[u(position)])
        row = row_of(rows, entry)
        child = int64(branch[u(row)])
        row = int64(renumbered[u(row)]) if len(renumbered) else row
        if child == rows.gap_branch:
            for listed in range(n_children, n_children + n_open):
                child = int64(cursor[u(listed)])
                copy = int64(place[u(child)]) + int64(children[u(child), KNOWN]) + row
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
        first, stop = int64(move.first_child[parent]), int64(move.first_child[parent + 1])
        n_children, n_open, n_gaps = stop - first, 0, 0
        for child in range(n_children):
            cursor[u(child)] = move.place[u(first + child)]
            cursor[u(n_children + n_open)] = first + child
            n_open += int64(cursor[u(child)] >= 0)
        for row in range(move.start[parent], move.start[parent + 1] if n_open else 0):
            child = int64(move.branch[u(row)])
            if child == rows.gap_branch:
                for listed in range(n_children, n_children + n_open):
                    child = int64(cursor[u(listed)])
                    copy = int64(move.place[u(child)]) + int64(children[u(child), KNOWN]) + n_gaps
                    origin[u(copy)], part[u(copy)] = (
                        rows.origin[u(row)],
                        rows.part[u(row)] * children[u(child), GAP_SHARE],
                    )
                renumbered[u(row)] = n_gaps
                n_gaps += 1
            elif cursor[u(child)] >= 0:
                renumbered[u(row)] = copy = int64(cursor[u(child)])
                origin[u(copy)], part[u(copy)] = rows.origin[u(row)], rows.part[u(row)]
                cursor[u(child)] += 1

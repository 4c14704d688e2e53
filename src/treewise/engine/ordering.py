"""In-place sorts for kernels, which may not allocate."""

from treewise.arrays import Array, Floats, Ints
from treewise.jit import inline, int64, jitable, u


@jitable
def order_by(keys: Floats, order: Ints, ends: Ints) -> None:
    """Write the positions of `keys`, smallest first, into `order`. `ends` is scratch.

    They are sorted into as many equal ranges as there are keys, which leaves little to compare.
    """
    size, lowest, highest = len(keys), keys[0], keys[0]
    for item in range(size):
        lowest, highest, ends[u(item)] = min(lowest, keys[u(item)]), max(highest, keys[u(item)]), 0
    scale = (size - 1) / max(highest - lowest, 1e-290)
    for item in range(size):
        ends[u(_part(keys[u(item)], lowest, scale, size))] += 1
    start = 0
    for part in range(size):
        ends[u(part)], start = start, start + int64(ends[u(part)])
    for item in range(size):
        part = _part(keys[u(item)], lowest, scale, size)
        order[u(ends[u(part)])] = item
        ends[u(part)] += 1
    position = 1
    while position < size:
        key = keys[u(order[u(position)])]
        if key < keys[u(order[u(position - 1)])]:
            part = _part(key, lowest, scale, size)
            position = int64(ends[u(part)])
            sort_by(order[ends[u(part - 1)] if part else 0 : position], keys, int64(0), int64(-1))
        position += 1


@inline
def _part(key: float, lowest: float, scale: float, size: int) -> int:
    place = (key - lowest) * scale
    return int64(place) if 0 <= place < size else size - 1  # a key that is not finite stays in bounds


@jitable
def sort_by(items: Ints, keys: Array, shift: int, mask: int) -> None:
    """Heap-sort `items` by `keys[(item >> shift) & mask]`."""
    size = len(items)
    for top in range(size // 2 - 1, -1, -1):
        _sink(items, keys, shift, mask, top, size, int64(items[u(top)]))
    for end in range(size - 1, 0, -1):
        item = int64(items[u(end)])
        items[u(end)] = items[0]
        _sink(items, keys, shift, mask, 0, end, item)


@inline
def _sink(items: Ints, keys: Array, shift: int, mask: int, hole: int, size: int, item: int) -> None:
    key = keys[u((item >> shift) & mask)]
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        if child + 1 < size:
            first, second = items[u(child)], items[u(child + 1)]
            child += int64(keys[u((second >> shift) & mask)] > keys[u((first >> shift) & mask)])
        if keys[u((items[u(child)] >> shift) & mask)] <= key:
            break
        items[u(hole)] = items[u(child)]
        hole = child
    items[u(hole)] = item

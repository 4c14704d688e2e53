"""An in-place sort for kernels, which may not allocate."""

from treewise.arrays import Array, Ints
from treewise.jit import inline, jitable, u, whole


@jitable
def sort_by(items: Ints, keys: Array, shift: int, mask: int) -> None:
    """Heap-sort `items` by `keys[(item >> shift) & mask]`."""
    size = len(items)
    for top in range(size // 2 - 1, -1, -1):
        _sink(items, keys, shift, mask, top, size, whole(items[u(top)]))
    for end in range(size - 1, 0, -1):
        item = whole(items[u(end)])
        items[u(end)] = items[0]
        _sink(items, keys, shift, mask, 0, end, item)


@inline
def _sink(items: Ints, keys: Array, shift: int, mask: int, hole: int, size: int, item: int) -> None:
    key = keys[u((item >> shift) & mask)]
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        if child + 1 < size:
            first, second = items[u(child)], items[u(child + 1)]
            child += whole(keys[u((second >> shift) & mask)] > keys[u((first >> shift) & mask)])
        if keys[u((items[u(child)] >> shift) & mask)] <= key:
            break
        items[u(hole)] = items[u(child)]
        hole = child
    items[u(hole)] = item

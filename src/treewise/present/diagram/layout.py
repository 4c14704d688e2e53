"""Place cards as a textbook does: each level in a line, and each parent centred on its children.

Positions are worked out *across* the levels and *along* the way from root to leaves. From the top down,
across is x and along is y. From left to right, they swap.
"""

from treewise.present.diagram.cards import PADDING, Card

_GAP, _COUSIN_GAP = 12, 18
_LEAST_BEND, _MOST_BEND, _STUB = 26, 90, 9
_THICKEST = 24


class _Contour:
    """The two edges of a subtree at each level, deepest first, less `shift`."""

    def __init__(self) -> None:
        self.left: list[float] = []
        self.right: list[float] = []
        self.shift = 0.0

    def add_parent(self, middle: float, breadth: float) -> None:
        """Add a level of one card at `middle`, and measure from it."""
        self.shift -= middle
        self.left.append(-breadth / 2 - self.shift)
        self.right.append(breadth / 2 - self.shift)

    def join(self, other: "_Contour") -> tuple["_Contour", float]:
        """Put `other` as near as it fits on the right. The cost is the depth of the shallower one."""
        shared = range(-1, -min(len(self.left), len(other.left)) - 1, -1)
        overlap = max(self.right[i] - other.left[i] + (_GAP if i == -1 else _COUSIN_GAP) for i in shared)
        offset = overlap + self.shift - other.shift
        other.shift += offset
        if len(self.left) >= len(other.left):
            self.right[-len(shared) :] = [edge + overlap for edge in other.right]
            return self, offset
        other.left[-len(shared) :] = [edge - overlap for edge in self.left]
        return other, offset


def arrange(cards: list[Card], sideways: bool = False) -> tuple[float, float]:
    """Place the cards, whose parents come first, and return the width and height of it all."""
    across, along = (1, 0) if sideways else (0, 1)

    def point(at: float, distance: float) -> tuple[float, float]:
        return (distance, at) if sideways else (at, distance)

    root, offsets = cards[0], _offsets(cards, across)
    root.middle = point(0, root.size[along] / 2)
    level, start = [root], 0.0
    while below := [child for card in level for child in card.children]:
        bend_start = start + max(card.size[along] for card in level)
        bend_end = bend_start + min(_LEAST_BEND + max(abs(offsets[child]) for child in below) / 6, _MOST_BEND)
        bend, start = (bend_start + bend_end) / 2, bend_end + max(c.answer_size[along] for c in below) + _STUB
        for card in level:
            # Branches are as thick as their rows, and leave the parent side by side.
            edge = card.middle[across] - _THICKEST * sum(c.rows for c in card.children) / (root.rows or 1) / 2
            inside = card.middle[along] + card.size[along] / 2 - PADDING
            for child in card.children:
                at, child.thickness = (
                    card.middle[across] + offsets[child],
                    _THICKEST * child.rows / (root.rows or 1),
                )
                out, edge = edge + child.thickness / 2, edge + child.thickness
                child.middle = point(at, start + child.size[along] / 2)
                child.answer_middle = point(at, start - _STUB - child.answer_size[along] / 2)
                child.branch = [point(out, step) for step in (inside, inside, bend_start, bend_start, bend)]
                end = start + PADDING
                child.branch += [point(at, step) for step in (bend, bend_end, bend_end, end, end)]
        level = below
    halves = [(card.middle[across], _breadth(card, across) / 2) for card in cards]
    breadth = max(at + half for at, half in halves) - min(at - half for at, half in halves)
    return point(breadth, start + max(card.size[along] for card in level))


def _breadth(card: Card, across: int) -> int:
    return max(card.size[across], card.answer_size[across])


def _offsets(cards: list[Card], across: int) -> dict[Card, float]:
    """How far across each card lies from its parent."""
    contours: dict[Card, _Contour] = {}
    offsets = dict.fromkeys(cards, 0.0)
    for card in reversed(cards):
        contour = contours.pop(card.children[0]) if card.children else _Contour()
        for child in card.children[1:]:
            contour, offsets[child] = contour.join(contours.pop(child))
        middle = offsets[card.children[-1]] / 2 if card.children else 0
        for child in card.children:
            offsets[child] -= middle
        contour.add_parent(middle, _breadth(card, across))
        contours[card] = contour
    return offsets

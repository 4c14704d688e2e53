"""Place cards as a textbook does: levels in rows, each parent centred over its children."""

from treewise.present.diagram.cards import Card

_GAP, _COUSIN_GAP = 12, 18
_LEAST_BEND, _MOST_BEND, _STUB = 26, 90, 9


class _Outline:
    """The left and right edges of a subtree at each level, deepest first, less `shift`."""

    def __init__(self) -> None:
        self.left: list[float] = []
        self.right: list[float] = []
        self.shift = 0.0

    def crown(self, middle: float, width: float) -> None:
        """Add a card on top at `middle`, and measure from it."""
        self.shift -= middle
        self.left.append(-width / 2 - self.shift)
        self.right.append(width / 2 - self.shift)

    def join(self, other: "_Outline") -> tuple["_Outline", float]:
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


def arrange(cards: list[Card]) -> None:
    """Set every card's position. Parents come before their children in `cards`."""
    outlines: dict[Card, _Outline] = {}
    for card in reversed(cards):
        outline = outlines.pop(card.children[0]) if card.children else _Outline()
        for child in card.children[1:]:
            outline, child.x = outline.join(outlines.pop(child))
        middle = card.children[-1].x / 2 if card.children else 0
        for child in card.children:
            child.x -= middle
        outline.crown(middle, max(card.width, card.answer_width))
        outlines[card] = outline

    level = cards[:1]
    while below := [child for card in level for child in card.children]:
        bend_top = level[0].top + max(card.height for card in level)
        reach = max(abs(child.x) for child in below)
        bend_bottom = bend_top + min(_LEAST_BEND + reach / 6, _MOST_BEND)
        band = max(child.answer_height for child in below)
        for card in level:
            for child in card.children:
                child.x += card.x
                child.top = bend_bottom + band + _STUB
                child.answer_y = child.top - _STUB - child.answer_height / 2
                child.bend_top, child.bend_bottom = bend_top, bend_bottom
        level = below

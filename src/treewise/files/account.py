"""The running account of what the reader guessed."""

from collections import defaultdict
from collections.abc import Sequence

from treewise.files.options import DateOrder, DecimalMark

_MAX_NOTES = 25
SHOWN = 5


class Account:
    """`inspect` shows every guess. A note is a guess that every command mentions."""

    def __init__(self) -> None:
        self.guesses: list[str] = []
        self.column_guesses: defaultdict[str, list[str]] = defaultdict(list)
        self.all_notes: list[str] = []
        # What the file turned out to use, where all its columns agree.
        self.decimal: DecimalMark | None = None
        self.date_order: DateOrder | None = None
        self.units: dict[str, str] = {}

    def guess(self, text: str, column: str | None = None) -> None:
        (self.guesses if column is None else self.column_guesses[column]).append(text)

    def note(self, text: str, column: str | None = None) -> None:
        self.guess(text, column)
        self.all_notes.append(text if column is None else f"{on_column(column)}{text[0].lower()}{text[1:]}")

    def notes(self) -> list[str]:
        if (hidden := len(self.all_notes) - _MAX_NOTES) <= 1:
            return list(self.all_notes)
        return [
            *self.all_notes[:_MAX_NOTES],
            f"{hidden:,} more notes on reading: treewise inspect shows them.",
        ]


def on_column(name: str) -> str:
    """How a note about one column starts."""
    return f"Column {name!r}: "


def quoted(text: str) -> str:
    """A cell as a message shows it: short, and with control characters escaped."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listing(items: Sequence[str], total: int | None = None) -> str:
    """The first few of `total` items, and a count of the rest."""
    hidden = (total or len(items)) - len(items[:SHOWN])
    return ", ".join(items[:SHOWN]) + (f" and {hidden:,} more" if hidden else "")

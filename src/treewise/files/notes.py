"""What the reader tells its user.

A *guess* is any choice that the reader made, and `inspect` lists them all. A *note* is a guess that
could be wrong, so every command mentions it. Both are `Note`s.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Self

from treewise.words import listing

_MAX_NOTES = 25
SHOWN = 5


class Note(str):
    """A sentence for the user, which also knows its parts. It reads "what: cells. Remedy."

    Only `cells` may quote the file, so `without_cells` is safe to put in a report.
    """

    kind: str
    column: str | None
    without_cells: str
    _parts: tuple[Any, ...]

    def __new__(
        cls, kind: str, what: str, column: str | None = None, cells: str = "", remedy: str = ""
    ) -> Self:
        start = what if column is None else f"Column {column!r}: {what[0].lower()}{what[1:]}"
        note = super().__new__(cls, _sentences(start, cells, remedy))
        note.kind, note.column, note.without_cells = kind, column, _sentences(start, "", remedy)
        note._parts = kind, what, column, cells, remedy
        return note

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self._parts

    def unnamed(self) -> "Note":
        """For a place that already names the column."""
        kind, what, column, cells, remedy = self._parts
        note = Note(kind, what, None, cells, remedy)
        note.column = column
        return note


def _sentences(what: str, cells: str, remedy: str) -> str:
    return f"{what}{cells and ': '}{cells}. {remedy}".rstrip()


def about_file(name: str, note: str) -> str:
    """The note behind its file's name, for a job that reads several files."""
    if not isinstance(note, Note):
        return f"{name}: {note}"
    kind, what, column, cells, remedy = note._parts
    named = Note(kind, f"{name}: {Note(kind, what, column).removesuffix('.')}", None, cells, remedy)
    named.column = column
    return named


def shareable(note: str, columns: Collection[str]) -> str:
    """The note's text for a file that may show cells of these `columns` only."""
    return note.without_cells if isinstance(note, Note) and note.column not in columns else str(note)


class NoteLog:
    def __init__(self) -> None:
        self.notes: list[Note] = []
        # By column, or None for the whole file. Notes are among them.
        self.guesses: defaultdict[str | None, list[Note]] = defaultdict(list)

    def add(self, note: Note, is_doubtful: bool = True) -> None:
        self.guesses[note.column].append(note.unnamed())
        if is_doubtful:
            self.notes.append(note)

    def note(
        self, kind: str, what: str, column: str | None = None, cells: str = "", remedy: str = ""
    ) -> None:
        self.add(Note(kind, what, column, cells, remedy))

    def guess(self, kind: str, what: str, column: str | None = None, cells: str = "") -> None:
        self.add(Note(kind, what, column, cells), is_doubtful=False)


def abridged(notes: Sequence[Note]) -> list[str]:
    if (hidden := len(notes) - _MAX_NOTES) <= 1:
        return list(notes)
    return [
        *notes[:_MAX_NOTES],
        Note("more", f"{hidden:,} more notes on reading: treewise inspect shows them"),
    ]


@dataclass
class Places:
    """How often something was found, over all batches of rows, and the first few places."""

    count: int = 0
    shown: list[str] = field(default_factory=list)

    def add(self, count: int, places: Iterable[str]) -> None:
        self.count += count
        self.shown += islice(places, SHOWN - len(self.shown))

    def __str__(self) -> str:
        return listing(self.shown, SHOWN, self.count)


def quoted(text: str) -> str:
    """A cell as a message shows it: short, and with control characters escaped."""
    return repr(text if len(text) <= 40 else text[:37] + "...")

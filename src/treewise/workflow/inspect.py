"""How each column of a file is read, and what training would make of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from treewise.files import Reading, ReadOptions, read
from treewise.present.document import Block, Cell, Span, Table, aside, heading
from treewise.present.writers import Printable
from treewise.words import plural
from treewise.workflow.clues import identifier_reason
from treewise.workflow.roles import ColumnChoices, decide

_EXAMPLES_WIDTH = 40


@dataclass(frozen=True, eq=False, repr=False)
class Inspection(Printable):
    reading: Reading
    decisions: list[str]

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self.reading.frame.height,
            "guesses": self.reading.guesses,
            "columns": [vars(column) for column in self.reading.columns],
            "notes": self.reading.notes + self.decisions,
        }

    def blocks(self) -> Iterator[Block]:
        reading, decisions = self.reading, self.decisions
        yield heading(f"{plural(reading.frame.height, 'row')}, {plural(reading.frame.width, 'column')}")
        yield from (f"  {guess}" for guess in reading.guesses)
        rows: list[list[Cell]] = [
            [
                column.name,
                Span(column.kind, "cyan"),
                Span(f"{column.gaps:,}", "yellow" if column.gaps else "dim"),
                f"{column.distinct:,}",
                _examples(column.examples),
            ]
            for column in reading.columns
        ]
        yield from ("", Table(["Column", "Type", "Gaps", "Distinct", "Examples"], rows, "<<>><"))
        if guesses := [(column.name, guess) for column in reading.columns for guess in column.guesses]:
            yield from ("", heading("Guesses"))
            yield from ([Span(f"  {name}"), aside(": "), Span(guess)] for name, guess in guesses)
        if decisions:
            yield from ("", heading("In training"))
            yield from (f"  {decision}" for decision in decisions)


def inspect_file(
    source: str, files: ReadOptions, target: str | None, categorical: tuple[str, ...]
) -> Inspection:
    reading = read(source, files, target=target, categorical=categorical)
    if target is not None:
        return Inspection(reading, decide(reading.frame, ColumnChoices(target)).apply(reading.frame).notes)
    reasons = {column.name: identifier_reason(column) for column in reading.frame}
    return Inspection(reading, [f"train leaves out {name!r}: {why}." for name, why in reasons.items() if why])


def _examples(examples: tuple[str, ...]) -> str:
    """The first example, and as many more as fit."""
    lists = [", ".join(examples[:count]) for count in range(len(examples), 0, -1)]
    return next((text for text in lists if len(text) <= _EXAMPLES_WIDTH), lists[-1] if lists else "")

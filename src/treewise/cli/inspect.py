"""`treewise inspect`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from treewise.cli import terminal
from treewise.cli.options import COLUMNS, Data, Json, Name, Names
from treewise.cli.tables import DEFAULT_FILES, FileOptions, read_training
from treewise.files import Reading
from treewise.present.document import Block, Cell, Span, Table, aside, heading
from treewise.words import plural
from treewise.workflow import roles
from treewise.workflow.clues import identifier_reason

_EXAMPLES_WIDTH = 40


def inspect(
    data: Data,
    /,
    *,
    target: Annotated[Name | None, Parameter(group=COLUMNS)] = None,
    categorical: Annotated[Names, Parameter(group=COLUMNS)] = (),
    json: Json = False,
    files: FileOptions = DEFAULT_FILES,
) -> None:
    """
    Parameters
    ----------
    target
        Also say what train would decide with this column as the target.
    categorical
        Treat this column's numbers as categories, or give "all". May be repeated.
    """
    with terminal.progress() as progress:
        progress("Reading", None)
        reading = read_training(data, files, target, categorical)
        if target is None:
            decisions = [
                f"train leaves out {column.name!r}: {reason}."
                for column in reading.frame
                if (reason := identifier_reason(column))
            ]
        else:
            decisions = roles.select(reading.frame, target).notes
    if json:
        columns = [asdict(column) for column in reading.columns]
        notes = reading.notes + decisions
        terminal.show_json(
            {"rows": reading.frame.height, "guesses": reading.guesses, "columns": columns, "notes": notes}
        )
    else:
        terminal.show(_account(reading, decisions))


def _account(reading: Reading, decisions: list[str]) -> Iterator[Block]:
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


def _examples(examples: tuple[str, ...]) -> str:
    """The first example, and as many more as fit."""
    lists = [", ".join(examples[:count]) for count in range(len(examples), 0, -1)]
    return next((text for text in lists if len(text) <= _EXAMPLES_WIDTH), lists[-1] if lists else "")

"""Read rows for a model a batch at a time, in bounded memory, with the result of reading them all at once.

Each batch is read by what the rows so far have shown, such as the order of day and month. Later rows
seldom change that. When they do, the file is read a second time.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from treewise.files.columns import ColumnConverter
from treewise.files.content import FileSource
from treewise.files.formats import open_source, read_grids
from treewise.files.grid import CellGrid
from treewise.files.intent import Intent
from treewise.files.notes import NoteLog, abridged
from treewise.files.reading import Reading


def read_in_batches(
    source: FileSource, intent: Intent, use: Callable[[Iterator[Reading]], None]
) -> list[str]:
    """Pass the batches to `use`, and return the notes on them all.

    `use` may be called a second time, and must then discard what it made of the first.
    """
    content, request = open_source(source, in_memory=False), intent.request(batched=True)
    converter: ColumnConverter | None = None
    names: dict[int, str] = {}

    def batches(grids: Iterator[CellGrid]) -> Iterator[Reading]:
        nonlocal converter, names
        for grid in grids:
            if converter is None:
                names = intent.names(grid, request)
                converter = intent.converter(grid, request, names)
            header, cells = intent.header(grid, names), grid.labelled(names)
            frame = converter.typed(grid)
            for start in range(0, frame.height, intent.batch_rows):
                rows = start, intent.batch_rows
                yield Reading(frame.slice(*rows), [], [], {}, (), header, partial(cells.slice, *rows))

    use(batches(read_grids(content, request)))
    assert converter is not None
    if converter.needs_another_pass():
        use(batches(read_grids(content, replace(request, log=NoteLog()))))
    converter.report(request.log)
    return abridged(list(dict.fromkeys(request.log.notes)))

"""Give every column one usable name, and set aside those that are not data."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import polars as pl

from treewise.errors import TreewiseError, folded_name
from treewise.files.cells import tidy
from treewise.files.grid import CellGrid, Request
from treewise.files.notes import NoteLog
from treewise.keywords import option
from treewise.words import listing, plural

# What pandas calls a column that had no name.
_PLACEHOLDER = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__")
# Polars takes these names for patterns, so they get an underscore.
_PATTERN = re.compile(r"^(\*|\^.*\$)$")


def name_columns(grid: CellGrid, request: Request) -> dict[int, str]:
    """The name for each position that holds data."""
    log = request.log
    if (named := request.options.names) and len(named) != len(grid.header):
        raise TreewiseError(
            f"{option('names')} gives {plural(len(named), 'name')}, "
            f"but the file has {plural(len(grid.header), 'column')}."
        )
    given = [_PATTERN.sub(r"\g<0>_", " ".join(tidy(name).splitlines())) for name in named or grid.header]
    taken, expected = set(given), set(request.expected)
    names: dict[int, str] = {}
    copies: Counter[str] = Counter()
    for position, name in enumerate(given):
        fallback = f"column_{position + 1}"
        if is_unnamed(name) and not expected.intersection((name, fallback)):
            column = grid.cells.to_series(position)
            if request.options.header and _is_empty(column):
                log.guess("empty_column", f"Column {position + 1} has no name and no values, and was skipped")
                continue
            may_be_index = request.options.header and (name or not names) and len(given) > 1
            if may_be_index and (name.startswith("__index_level_") or _is_index(column)):
                log.note(
                    "index", f"Skipped column {position + 1}: it has no name and looks like a saved row index"
                )
                continue
        unique = stem = name or fallback
        copies[stem] += 1
        while unique in taken and (unique != name or copies[stem] > 1):
            copies[stem] = max(copies[stem], 2) + (unique != stem)
            unique = f"{stem}_{copies[stem]}"
        if unique != name and request.options.header:
            fault = f"repeats the name {name!r}" if name else "has no name"
            log.note("renamed", f"Column {position + 1} {fault}, so it is called {unique!r}")
        taken.add(unique)
        names[position] = unique
    return names


def is_unnamed(name: str) -> bool:
    return not tidy(name) or bool(_PLACEHOLDER.fullmatch(tidy(name)))


def _is_empty(column: pl.Series) -> bool:
    return column.dtype == pl.String and not column.str.strip_chars().str.len_bytes().sum()


def _is_index(column: pl.Series) -> bool:
    """Whole numbers that all differ. They may have been shuffled or filtered before they were saved."""
    numbers = column.cast(pl.String).str.strip_chars().cast(pl.UInt64, strict=False)
    if numbers.has_nulls():
        return False
    # Tables that were joined end to end count up from 0 again.
    return numbers.n_unique() == len(numbers) or (numbers.cast(pl.Float64).diff() == 1).sum() > 0.8 * len(
        numbers
    )


def match_names(names: dict[int, str], wanted: Collection[str], log: NoteLog) -> dict[int, str]:
    """`names`, with a model's own spelling where one differs from it only in case or spacing."""
    absent = set(wanted).difference(names.values())
    if not absent:
        return names
    known = set(wanted)
    spare = {position: folded_name(name) for position, name in names.items() if name not in known}
    by_folded = {folded_name(name): name for name in absent}
    counts = Counter(spare.values()) + Counter(map(folded_name, absent))
    renamed = {
        position: by_folded[key] for position, key in spare.items() if key in by_folded and counts[key] == 2
    }
    if renamed:
        pairs = listing([f"{names[position]!r} as {name!r}" for position, name in renamed.items()])
        log.note("renamed", f"Matched column names that differ only in case or spacing: {pairs}")
    return names | renamed


def by_order(names: dict[int, str], layouts: Sequence[Sequence[str]], log: NoteLog) -> dict[int, str]:
    """For a file without a header, the names in the first of a model's `layouts` that has just as many."""
    layout = next((layout for layout in layouts if len(layout) == len(names)), None)
    if layout is None:
        if len(names) > len(layouts[0]):
            return names
        raise TreewiseError(
            f"The file has {plural(len(names), 'column')} and no header, but the model was trained on "
            f"{listing([repr(name) for name in layouts[0]])}. Give those in order, or add a header."
        )
    if list(layout) != list(names.values()):
        log.note(
            "renamed", f"Took the columns to be {listing([repr(name) for name in layout])}, in that order"
        )
    return dict(zip(names, layout, strict=True))

"""Which type is worth trying for a column of text. The whole column then has to bear it out."""

from collections import Counter

import polars as pl

from treewise.files.cells import is_gap_among_values, parse_number
from treewise.files.dates import parse_date
from treewise.files.numbers import EXACT_WHOLE
from treewise.table.schema import Column, Kind

# A column with no more different values than this may be a set of levels, such as 2, 3, 4 and "5 or more".
FEW_LEVELS = 10
_SAMPLE_ROWS = 40


def sample(column: pl.Series, gaps: tuple[str, ...] | None) -> Counter[str]:
    """Some cells from all over the column, none of them gaps."""

    def without_gaps(cells: pl.Series) -> Counter[str]:
        counts = Counter(cells.to_list())
        return Counter(
            {cell: count for cell, count in counts.items() if cell and not is_gap_among_values(cell, gaps)}
        )

    spread = column.gather_every(max(1, len(column) // _SAMPLE_ROWS))
    found = without_gaps(spread)
    if found.total() < len(spread) / 4:
        return without_gaps(column.unique(maintain_order=True).head(2 * _SAMPLE_ROWS))
    return found


def likely_kind(cells: Counter[str]) -> Kind:
    enough = cells.total() / 3
    plain = sum(count for cell, count in cells.items() if cell.replace(".", "", 1).lstrip("-").isdigit())
    if plain > enough or not cells:
        return "number"
    with_digits = [cell for cell in cells if any(map(str.isdigit, cell))]
    if sum(cells[cell] for cell in with_digits if parse_date(cell)) > enough:
        return "date"
    numbers = {cell: number for cell in with_digits if (number := parse_number(cell))}
    # 1st, 2nd and 3rd, or 36 months and 60 months, are levels. A measurement takes many values.
    varied = len(numbers) > FEW_LEVELS or any(number.proven_mark for number in numbers.values())
    plausible = sum(cells[cell] for cell, number in numbers.items() if varied or not number.unit.isalpha())
    return "number" if plausible > enough else "category"


def known_kind(column: Column) -> Kind:
    """How to read cells for a model's column. Categories that are numbers or dates are read as those are."""
    if not column.is_category:
        return "number" if column.kind == "number" else "date"
    levels = column.categories
    if levels and all(not isinstance(level, str | bool) and abs(level) < EXACT_WHOLE for level in levels):
        return "number"
    are_days = all(
        isinstance(level, str) and len(level) == 10 and level[4] == "-" and parse_date(level)
        for level in levels
    )
    return "date" if levels and are_days else "category"

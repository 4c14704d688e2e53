"""Which type is worth trying for a column of text. The whole column then has to bear it out."""

import re
from collections import Counter

import numpy as np
import polars as pl

from treewise.files.cells import is_gap_among_values, parse_number
from treewise.files.dates import parse_date
from treewise.files.numbers import EXACT_WHOLE
from treewise.files.parsed import counts_of
from treewise.files.times import parse_seconds
from treewise.table.schema import Column, Kind

# A column with no more different values than this may be a set of levels, such as 2, 3, 4 and "5 or more".
FEW_LEVELS = 10
_SAMPLE_ROWS = 40
# Beside 1,2,3 a cell such as 1,2 is a list of answers too; beside 2012-13, 2011-12 is a season;
# and beside 1:100, 1:10 is a ratio.
_LOOKALIKES = r"^(\d+(,\d+){2,}|\d{4}[-/]\d\d|\d+:(\d|\d{3,}))$"
_CODE = re.compile(r"(?!ND|NR|NK|DK|NC|NS)(?:[A-Za-z]{1,2}\d{0,2}|\d{1,3}[A-Za-z])")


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
    if sum(cells[cell] for cell in with_digits if parse_seconds(cell)) > enough:
        return "time"
    numbers = {cell: number for cell in with_digits if (number := parse_number(cell))}
    # 1st, 2nd and 3rd, or 36 months and 60 months, are levels. A measurement takes many values.
    varied = len(numbers) > FEW_LEVELS or any(number.proven_mark for number in numbers.values())
    plausible = sum(cells[cell] for cell, number in numbers.items() if varied or not number.unit.isalpha())
    return "number" if plausible > enough else "category"


def known_kind(column: Column) -> Kind:
    """How to read cells for a model's column. Categories that are numbers or dates are read as those are."""
    if not column.is_category:
        return "date" if column.kind == "datetime" else column.kind
    levels = column.categories
    if levels and all(not isinstance(level, str | bool) and abs(level) < EXACT_WHOLE for level in levels):
        return "number"
    are_days = all(
        isinstance(level, str) and len(level) == 10 and level[4] == "-" and parse_date(level)
        for level in levels
    )
    return "date" if levels and are_days else "category"


def judge_strays(strays: pl.Series, values: pl.Series, is_target: bool) -> tuple[bool, bool]:
    """Whether the cells that could not be read are slips, and if not, whether that may surprise the user."""
    count, distinct, spellings = values.count(), values.drop_nulls().n_unique(), strays.n_unique()
    share = len(strays) / (len(strays) + count)
    are_repeated = values.dtype.is_integer() and distinct <= count / 2
    if are_repeated and distinct <= FEW_LEVELS:  # "5 or more" beside 2, 3 and 4 comes again and again
        are_slips = not is_target and (share <= 0.02 or (share <= 0.2 and len(strays) < 2 * spellings))
        is_surprising = share <= 0.2
    else:
        are_slips = share <= 0.2 or (share < 0.5 and spellings <= 3)
        # Whole numbers among many different words are codes, such as tickets.
        is_surprising = share <= 0.25 or spellings <= FEW_LEVELS or not values.dtype.is_integer()
    if are_repeated and _are_letter_codes(strays, values, distinct):
        return False, True
    return are_slips and strays.str.contains(_LOOKALIKES).sum() <= count / 100, is_surprising


def _are_letter_codes(strays: pl.Series, values: pl.Series, distinct: int) -> bool:
    """Whether short words recur among numbered things: bays 1 to 16 and A to C, or grades K to 12."""
    codes = [
        cell for cell, count in counts_of(strays).items() if count >= 3 and _CODE.fullmatch(cell.strip())
    ]
    is_numbering = distinct > 0.7 * (np.ptp(values.drop_nulls().to_numpy()) + 1)
    # One letter among many numbers is likelier to mark a measurement that is missing.
    return bool(codes) and is_numbering and distinct <= (15 if len(codes) == 1 else 100)

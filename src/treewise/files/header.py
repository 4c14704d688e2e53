"""Find the row that names the columns, among a file's first rows."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise

from treewise.errors import TreewiseError, folded_name
from treewise.files.cells import is_gap_among_values, is_number, tidy
from treewise.files.notes import quoted
from treewise.keywords import option
from treewise.words import listing

TextRow = Sequence[str]

# Title rows and the header lie within this many rows, and this many columns are enough to tell them apart.
_ROWS, _COLUMNS = 80, 60
_UNIT = re.compile(r"[(\[].*[)\]]|[^\s/]{1,5}(/\S+)?")
_NO_UNIT = re.compile(r"[(\[]?[-–—]+[)\]]?")
_SURVEY_MONKEY = {"Response", "Open-Ended Response"}


def usual_width(rows: Sequence[TextRow]) -> int:
    """The commonest number of cells in a row that is not empty."""
    widths = Counter(len(row) for row in rows if any(map(str.strip, row)))
    return max(widths, key=lambda width: (widths[width], width), default=0)


class FirstRows:
    """The first rows of a file, and what they show of its columns."""

    def __init__(self, rows: Sequence[TextRow], empty_rows: int) -> None:
        self._whole = rows[: empty_rows + _ROWS]
        self._rows = [[tidy(cell) for cell in row[:_COLUMNS]] for row in self._whole]
        self._used = [position for position, row in enumerate(self._whole) if any(map(str.strip, row))]
        lower_half = [self._rows[position] for position in self._used[len(self._used) // 2 :]]
        self._width = len({column for row in lower_half for column, cell in enumerate(row) if cell})

    def first_data_row(self) -> int:
        """Where the rows start when there is no header: below any one-cell titles."""
        return next((row for row in self._used if len(self._rows[row]) > 1 or self._width == 1), 0)

    def header(self, expected: Collection[str]) -> int:
        """The header's position. `expected` holds names that it probably has."""
        likeliest = self._likeliest_header()
        wanted = set(map(folded_name, expected))
        if wanted.intersection(map(folded_name, self._whole[likeliest])):
            return likeliest
        names = set(expected)
        naming = [row for row in self._used if names.intersection(map(str.strip, self._whole[row]))]
        fullest = max(naming, key=self._filled, default=None)
        if fullest is not None and self._filled(fullest) > self._width / 2 and self._is_names(fullest):
            return fullest
        if self._is_data(likeliest):
            cells = listing([quoted(cell) for cell in self._whole[likeliest]])
            raise TreewiseError(
                f"Line {likeliest + 1} ({cells}) looks like data, not column names. "
                f"If the file has no header, pass {option('header', False)} or {option('names')}. "
                f"If these are the names, pass {option('header_row', likeliest + 1)}."
            )
        return likeliest

    def subheadings(self, row: int) -> int:
        """How many rows, from this one under the header, are not yet data."""
        for count, cells in enumerate(self._rows[row : row + 2], 1):
            if any(cell.startswith('{"ImportId"') for cell in cells):  # Qualtrics, under its questions
                return count
        return int(self._is_subheading(row))

    def _is_subheading(self, row: int) -> bool:
        """Whether the row under the header gives units, or only rules a line."""
        cells = self._rows[row] if row < len(self._rows) else []
        if any(cells) and all(len(cell) >= 3 and not cell.strip("-=:+") for cell in cells if cell):
            return True
        if cells[:1] == [""] and _SURVEY_MONKEY.intersection(cells).difference(self._recurring(row)):
            return True
        above_numbers = self._above_numbers(row)
        labels = [cell for cell in above_numbers if not is_gap_among_values(cell)]
        if not cells or any(map(is_number, labels)):
            return False
        recurring = self._recurring(row)
        if len(labels) >= max(2, len(above_numbers) / 4):
            return all(map(is_gap_among_values, recurring))
        # With so few units, the other cells must say that they have none.
        marks = [cell for cell in cells if cell and cell not in labels]
        is_blank = all(_NO_UNIT.fullmatch(cell) for cell in marks) and len(cells) > 1
        return bool(labels or marks) and is_blank and all(map(_UNIT.fullmatch, labels)) and not recurring

    def _likeliest_header(self) -> int:
        candidates = [row for row in self._used if self._filled(row) >= min(2, self._width)] or self._used
        best = candidates[0]
        for row in candidates[1:]:
            if self._filled(best) >= self._width and best + 1 in self._used and self._is_names(best):
                break
            if not self._is_names(row):
                if self._filled(row) > max(2, self._width / 2):
                    break
            elif self._outranks(row, best):
                best = row
        return best

    def _outranks(self, row: int, earlier: int) -> bool:
        """Whether `earlier` is a title or a group heading, rather than a header with blank names."""
        if self._filled(row) <= self._filled(earlier):
            return row - 1 not in self._used and self._heads_numbers(row)
        return (
            self._filled(earlier) <= self._width / 2 or row - 1 not in self._used or self._heads_numbers(row)
        )

    def _filled(self, row: int) -> int:
        cells = self._rows[row]
        filled = sum(map(bool, cells))
        # A saved index has no name.
        return filled + (filled == self._width - 1 and not cells[0])

    def _below(self, row: int) -> list[list[str]]:
        return [cells for cells in self._rows[row + 1 :] if cells != self._rows[row]]

    def _above_numbers(self, row: int) -> list[str]:
        """The row's cells in the columns that hold numbers further down."""
        below, found = self._below(row)[-12:], []
        for column, cell in enumerate(self._rows[row] if below else ()):
            values = [cells[column] for cells in below if column < len(cells)]
            values = [value for value in values if not is_gap_among_values(value)]
            if sum(map(is_number, values)) > len(values) / 2:
                found.append(cell)
        return found

    def _heads_numbers(self, row: int) -> bool:
        cells = self._above_numbers(row)
        return sum(not (is_gap_among_values(cell) or is_number(cell)) for cell in cells) > len(cells) / 2

    def _recurring(self, row: int) -> list[str]:
        """The row's words that come again further down their own columns."""
        below = self._below(row)
        return [
            cell
            for column, cell in enumerate(self._rows[row])
            if cell and any(cells[column : column + 1] == [cell] for cells in below) and not is_number(cell)
        ]

    def _is_names(self, row: int) -> bool:
        numbers = [cell for cell in self._rows[row] if is_number(cell)]
        return all(map(_is_year, numbers)) and not self._recurring(row)

    def _is_data(self, row: int) -> bool:
        cells = [cell for cell in self._above_numbers(row) if not is_gap_among_values(cell)]
        if not cells:
            return len(self._recurring(row)) > max(1, self._filled(row) / 2)
        return all(map(is_number, cells)) and bool(self._recurring(row) or not _are_labels(cells))


def _is_year(cell: str) -> bool:
    return len(cell) == 4 and cell.isdecimal() and cell[:2] in ("18", "19", "20")


def _are_labels(numbers: list[str]) -> bool:
    """Whether numbers could name columns, as years, positions or wavelengths do."""
    if all(map(_is_year, numbers)):
        return True
    try:
        steps = [after - before for before, after in pairwise(map(float, numbers))]
    except ValueError:
        return False
    if len(steps) >= 8:
        return min(steps) > 0 or max(steps) < 0
    return set(steps) == {1} and numbers[0] in ("0", "1")

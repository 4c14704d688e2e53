"""The options that settle what a file leaves open."""

import codecs
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from treewise.errors import TreewiseError
from treewise.keywords import option
from treewise.table.schema import show_value

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]

DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. Whatever is left as None is worked out from the file.

    Parameters
    ----------
    sheet
        The sheet of a workbook, by name or by number from 1.
    encoding
        The text encoding, such as utf-8, gbk or cp1252.
    delimiter
        The character between cells, or comma, semicolon, tab, bar or space.
    decimal
        The decimal mark. The other of the two then marks thousands.
    date_order
        The order of day, month and year in dates such as 01/02/2024.
    header
        Whether a row names the columns.
    names
        The columns' names, for a file with no header.
    header_row
        The line that names the columns, counting from 1.
    gaps
        The spellings of a missing value, in place of the usual ones. An empty cell is always missing.
    keep_spellings
        Keep categories such as Male and MALE apart.
    pad_rows
        Take the last cells of a short row as missing.
    """

    sheet: str | int | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    header: bool = True
    names: tuple[str, ...] | None = None
    header_row: int | None = None
    gaps: tuple[str, ...] | None = None
    keep_spellings: bool = False
    pad_rows: bool = False

    def __post_init__(self) -> None:
        for name, choices in (("decimal", get_args(DecimalMark)), ("date_order", get_args(DateOrder))):
            if (value := getattr(self, name)) not in (None, *choices):
                raise TreewiseError(
                    f"{option(name)} must be {' or '.join(map(repr, choices))}, not {value!r}."
                )
        if not isinstance(self.header, bool):
            raise TreewiseError(f"header must be True or False, not {self.header!r}. See also header_row.")
        if self.names is not None:
            names = tuple(name.strip() for name in _texts(self.names, ","))
            if not (names and all(names)) or len(set(names)) < len(names):
                raise TreewiseError(f"{option('names')} must give each column a name of its own.")
            object.__setattr__(self, "names", names)
            object.__setattr__(self, "header", False)
        if self.header_row is not None:
            if not isinstance(self.header_row, int) or self.header_row < 1:
                raise TreewiseError(
                    f"{option('header_row')} counts lines from 1, so it cannot be {self.header_row!r}."
                )
            if not self.header:
                other = option("names") if self.names else option("header", False)
                raise TreewiseError(f"Give {option('header_row')} or {other}, not both.")
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except (LookupError, TypeError):
                raise TreewiseError(
                    f"There is no text encoding {self.encoding!r}. Try utf-8, gbk, big5, shift-jis or cp1252."
                ) from None
        if self.delimiter is not None:
            delimiter = DELIMITER_NAMES.get(self.delimiter, str(self.delimiter).replace("\\t", "\t"))
            if len(delimiter) != 1 or delimiter in '"\r\n':
                raise TreewiseError(
                    f"{option('delimiter')} must be one character or one of {', '.join(DELIMITER_NAMES)}, "
                    f"not {self.delimiter!r}."
                )
            object.__setattr__(self, "delimiter", delimiter)
        if self.gaps is not None:
            object.__setattr__(self, "gaps", _texts(self.gaps))


def _texts(given: object, separator: str | None = None) -> tuple[str, ...]:
    """One value or several, as a tuple of text."""
    if isinstance(given, str):
        return tuple(given.split(separator)) if separator else (given,)
    return tuple(map(show_value, given if isinstance(given, Iterable) else [given]))

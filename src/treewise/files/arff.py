"""Read Weka's ARFF format, dense or sparse."""

import re
from datetime import datetime
from functools import lru_cache

import numpy as np
import polars as pl

from treewise.errors import TreewiseError
from treewise.files.content import check_expansion
from treewise.files.grid import CellGrid, Request, by_position
from treewise.files.notes import quoted
from treewise.words import plural

SIGNATURE = re.compile(r"(?:\s|%[^\r\n]*+)*+@relation\b", re.IGNORECASE)

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+")
_DIRECTIVES = {
    **{
        "y": "%Y",
        "yy": "%y",
        "Y": "%Y",
        "YY": "%y",
        "M": "%m",
        "MMM": "%b",
        "MMMM": "%B",
        "d": "%d",
        "D": "%j",
    },
    **{"E": "%a", "EEEE": "%A", "H": "%H", "k": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f"},
    **{"z": "%Z", "Z": "%z", "X": "%z"},
}
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def read_arff(text: str, request: Request) -> CellGrid:
    lines = ((number, line.strip()) for number, line in enumerate(re.split(r"\r\n?|\n", text), 1))
    lines = (item for item in lines if item[1] and not item[1].startswith("%"))
    names: list[str] = []
    # What a sparse row means by leaving a cell out: 0, or a nominal attribute's first value.
    zeros: list[str | None] = []
    declared, patterns = set(), {}
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if match := _ATTRIBUTE.fullmatch(line):
            kind, *levels = _tokens(match[2]) or [""]
            if kind.lower() == "relational":
                raise TreewiseError(
                    f"Line {number} declares a relational attribute, which is not one column."
                )
            if kind.lower() in ("{", "string"):
                declared.add(len(names))
            elif kind.lower() == "date" and levels and not request.style.is_format_1:
                patterns[len(names)] = " ".join(map(_unquoted, levels))
            names.append(_unquoted(match[1]))
            zeros.append(_unquoted(levels[0]) if kind == "{" and levels else "0")
        elif "@relation" not in line.lower():
            raise TreewiseError(f"Line {number} should be an @attribute or @data, but is {quoted(line)}.")
    data = list(lines)
    check_expansion(len(data) * len(names), len(text))
    rows = {number: _row(_tokens(line), zeros, number) for number, line in data}
    for position, pattern in patterns.items():
        for number, row in rows.items():
            row[position] = _iso_date(row[position], pattern, number)
    columns = [pl.Series(column, dtype=pl.String) for column in zip(*rows.values(), strict=True)]
    return CellGrid(names, by_position(columns), np.array(list(rows)), ",", frozenset(declared))


def _iso_date(cell: str | None, pattern: str, line: int) -> str | None:
    """The cell as its attribute's pattern reads it. Patterns are those of Java's SimpleDateFormat."""
    if cell is None:
        return None
    form = _strptime_form(pattern)
    if "%p" not in form:  # with no AM or PM, hh is written for the hour of the day
        form = form.replace("%I", "%H")
    try:
        moment = datetime.strptime(cell, form)
    except (ValueError, re.error):
        raise TreewiseError(
            f"Line {line} has the date {quoted(cell)}, which does not fit the declared pattern {pattern!r}."
        ) from None
    return (moment if re.search("%[YymbBdj]", form) else moment.time()).isoformat()


@lru_cache(maxsize=64)
def _strptime_form(pattern: str) -> str:
    def directive(match: re.Match[str]) -> str:
        if not (letter := match[2]):
            return match[1] or "'"
        return _DIRECTIVES.get(match[0][:4]) or _DIRECTIVES.get(letter, match[0])

    return re.sub(r"'([^']*)'|([A-Za-z])\2*", directive, pattern.replace("%", "%%"))


def _tokens(line: str) -> list[str]:
    return [token for token in _TOKEN.findall(line) if not token.startswith("%")]


def _row(tokens: list[str], zeros: list[str | None], line: int) -> list[str | None]:
    if "{" in tokens[1:]:
        raise TreewiseError(f"Line {line} gives its row a weight in braces. Put weights in a column instead.")
    if tokens[:1] != ["{"]:
        if len(tokens) != len(zeros):
            raise TreewiseError(
                f"Line {line} has {plural(len(tokens), 'value')}, but the file declares "
                f"{plural(len(zeros), 'attribute')}. Write ? for a missing value, and quote one with spaces."
            )
        return list(map(_value, tokens))
    row = list(zeros)
    try:
        for position, token in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
            row[range(len(row)).index(int(position))] = _value(token)
    except ValueError:
        raise TreewiseError(f"Line {line} is not a sparse row of the form {{position value, ...}}.") from None
    return row


def _value(token: str) -> str | None:
    return None if token == "?" else _unquoted(token)


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])

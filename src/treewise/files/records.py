"""Read JSON and JSON Lines. A record is one object, and becomes a row with a column for each key."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from itertools import chain
from typing import IO, Any

import polars as pl

from treewise.errors import TreewiseError
from treewise.files import grid
from treewise.files.content import check_expansion
from treewise.files.grid import CellGrid, Request, by_position, note_nested

_OPENING = re.compile(r'\s*(?:\[\s*[{\[]|\{\s*")')
# A whole line that is a comment or a Markdown code fence. No line of JSON can look like one.
_COMMENT = re.compile(r"^[ \t]*(?:```\w*|//.*|#.*|/\*(?:(?!\*/).)*\*/)[ \t\r]*$", re.MULTILINE)
_JSON_FENCE = re.compile(r"^```jsonl?\s*$", re.MULTILINE)

Record = dict[str, Any]
# Numbers stay text, so that they keep every digit and are typed as those of a CSV file are.
_decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode
_WORDS = {True: "true", False: "false"}


def is_json(start: str) -> bool:
    """Whether a file that starts with this text is meant as JSON."""
    is_fenced = _JSON_FENCE.search(start.partition('"')[0])  # a quoted cell of a CSV file may hold a fence
    return bool(is_fenced or _OPENING.match(_COMMENT.sub("", start)))


def read_records(
    opened: Callable[[], AbstractContextManager[IO[str]]], request: Request
) -> Iterator[CellGrid]:
    def batches() -> Iterator[tuple[list[Record], int]]:
        with opened() as text:
            yield from _batches(text, grid.BATCH_BYTES // 4 if request.batched else -1)

    held = None if request.batched else list(batches())
    # Any record may bring a new key, so all are seen before the first row is made.
    keys, lists = dict[str, None](), set[str]()
    for batch, _ in held or batches():
        keys |= dict.fromkeys(chain.from_iterable(batch))
        if list in set(map(type, chain.from_iterable(map(dict.values, batch)))):
            lists.update(key for record in batch for key, value in record.items() if type(value) is list)
    for key in filter(lists.__contains__, keys):
        note_nested(key, request.log)
    header, first_row = [key for key in keys if key not in lists], 0
    for batch, size in held or batches():
        check_expansion(len(batch) * len(header), size)
        columns = [_column([record.get(key) for record in batch]) for key in header]
        yield CellGrid(header, by_position(columns), delimiter=",", first_row=first_row, decimal=".")
        first_row += len(batch)


def _column(values: list[Any]) -> pl.Series:
    return pl.Series(
        [_WORDS[value] if type(value) is bool else value or None for value in values], dtype=pl.String
    )


def _batches(text: IO[str], size: int) -> Iterator[tuple[list[Record], int]]:
    """Some records at a time, and the length of their text. One JSON document is always one batch."""

    def more(size: int) -> list[str]:
        return ["\n" if _COMMENT.match(each) else each for each in text.readlines(size)]

    line = 1
    while (first := _COMMENT.sub("", text.readline())).isspace():
        line += 1
    lines = [first, *more(size)]
    is_lines = first.strip().endswith("}") and first.count("{") <= first.count("}")
    if not (is_lines and any(map(str.strip, lines[1:]))):
        whole = "".join(lines + more(-1))
        yield [_flat(record) for record in _records_in(_parsed(whole, line))], len(whole)
        return
    while lines:
        found = {at: _parsed(each, at) for at, each in enumerate(lines, line) if each.strip()}
        if odd := [at for at, record in found.items() if type(record) is not dict]:
            raise TreewiseError(f'Line {odd[0]} is not a JSON record, such as {{"age": 31}}.')
        if found:
            yield list(map(_flat, found.values())), sum(map(len, lines))
        line, lines = line + len(lines), more(size)


def _parsed(text: str, line: int) -> Any:
    try:
        return _decode(text.rstrip())
    except json.JSONDecodeError as error:
        raise TreewiseError(
            f"Line {line + error.lineno - 1} is not valid JSON ({error.msg}). "
            "Look for a stray comma or quote there, or a comment or other text beside the records."
        ) from None
    except RecursionError:
        raise TreewiseError("The JSON is nested too deeply to be a table.") from None


def _records_in(document: Any) -> list[Record]:
    """The records of a list, of an object around one list, or of a table as pandas writes it."""
    if _are_records(document):
        return list(document)
    if isinstance(document, dict):
        values = list(document.values())
        if len(inner := list(filter(_are_records, values))) == 1:
            return list(inner[0])
        if (
            _are_records(values)
            and len(values) > 1
            and all(each.keys() == values[0].keys() for each in values)
        ):
            if all(map(str.isdecimal, document)) and not all(map(str.isdecimal, values[0])):
                return values
            return [{name: column[row] for name, column in document.items()} for row in values[0]]
        if not all(isinstance(value, list) for value in values):
            return [document]
        is_split = document.keys() - {"index"} == {"columns", "data"}
        names = document["columns"] if is_split else document
        try:
            rows = document["data"] if is_split else zip(*values, strict=True)
            return [dict(zip(map(str, names), row, strict=True)) for row in rows]
        except (TypeError, ValueError):
            pass
    raise TreewiseError('The JSON is not a table. It should be a list of records, such as [{"age": 31}].')


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and set(map(type, value)) == {dict}


def _flat(record: Record) -> Record:
    """{"home": {"city": x}} becomes {"home.city": x}."""
    while dict in map(type, record.values()):
        flat: Record = {}
        for key, value in record.items():
            flat |= {f"{key}.{part}": value[part] for part in value} if type(value) is dict else {key: value}
        record = flat
    return record

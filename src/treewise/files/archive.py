"""Make an xlsx or ods workbook, which is a zip archive of XML, cheap to open.

calamine takes memory for the whole rectangle around a sheet's cells, so one stray cell in the last row
costs gigabytes. Such a sheet is rewritten with its long runs of empty rows and columns cut short.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable
from itertools import pairwise

from treewise.errors import TreewiseError
from treewise.files.content import check_expansion

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)

_LONG_RUN = 200
_DIMENSION = re.compile(rb'dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')
# The places of cells, rows and merged ranges.
_PLACE = re.compile(rb'(<(?:\w+:)?(?:c|row|mergeCell) (?:[^>]*? )?(?:r|ref)=")([A-Z\d:]+)"')
_COORDINATE = re.compile(rb"([A-Z]*)(\d+)")
_EMPTY_CELL = rb"<table:table-cell(?![^>]*value)[^>]*/>"
_EMPTY_ODS_ROWS = re.compile(
    rb'(?<=rows-repeated=")\d{4,}(?="[^>]*(?:/>|>(?:' + _EMPTY_CELL + rb")*</table:table-row>))"
)


def compacted(data: bytes) -> bytes:
    try:
        return _compacted(data)
    except TreewiseError:
        raise
    except _DAMAGE as error:
        raise TreewiseError(f"The workbook is damaged or cut short ({error}).") from error


def _compacted(data: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        check_expansion(sum(part.file_size for part in parts), len(data))
        if damaged := archive.testzip():
            raise zipfile.BadZipFile(f"{damaged} is damaged")
        changed = {}
        for part in parts:
            if part.filename == "content.xml":
                changed[part] = _EMPTY_ODS_ROWS.sub(b"1", archive.read(part))
            elif "worksheets/" in part.filename and _is_mostly_empty(archive, part):
                changed[part] = _closed_up(archive.read(part))
        if not changed:
            return data
        with zipfile.ZipFile(rewritten := io.BytesIO(), "w") as copy:
            for part in parts:
                copy.writestr(part.filename, changed.get(part) or archive.read(part))
        return rewritten.getvalue()


def _is_mostly_empty(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> bool:
    """Whether the sheet's rectangle has more cells than its XML has bytes."""
    with archive.open(part) as sheet:
        corner = _DIMENSION.search(sheet.read(4096))
    return corner is not None and _number(corner[1]) * int(corner[2]) > max(part.file_size, 100_000)


def _closed_up(sheet: bytes) -> bytes:
    used = {place for _, places in _PLACE.findall(sheet) for place in _COORDINATE.findall(places)}
    columns = _renumbered(_number(letters) for letters, _ in used)
    rows = _renumbered(int(row) for _, row in used)

    def moved(place: re.Match[bytes]) -> bytes:
        return b"%s%d" % (_letters(columns[_number(place[1])]), rows[int(place[2])])

    return _PLACE.sub(lambda found: found[1] + _COORDINATE.sub(moved, found[2]) + b'"', sheet)


def _renumbered(used: Iterable[int]) -> dict[int, int]:
    """New numbers for the rows or columns in use, which leave one empty where there was a long run."""
    new = {0: 0}
    for before, after in pairwise(sorted({0, *used})):
        new[after] = new[before] + (after - before if after - before < _LONG_RUN or not before else 2)
    return new


def _number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _letters(number: int) -> bytes:
    return _letters((number - 1) // 26) + bytes([65 + (number - 1) % 26]) if number else b""

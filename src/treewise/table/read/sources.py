"""Get a file's bytes, and hand them to the reader of their format. The contents decide, not the name."""

import gzip
import io
import os
import re
import sys
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import chardet
import polars as pl

from treewise.errors import TreewiseError, suggestion
from treewise.table.read import arff
from treewise.table.read.account import quoted
from treewise.table.read.delimited import read_delimited
from treewise.table.read.grid import Grid, Request, by_position

Source = str | os.PathLike[str] | IO[Any]

_FORMATS = "Treewise reads CSV, TSV, xlsx, Parquet and ARFF files, gzipped or not."
_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1\x15", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MARKUP = re.compile(
    rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*[{\[]|\{\s*"|<\?xml|<!doctype|<html|<table|%PDF-)', re.IGNORECASE
)
# After a high byte, a bar or a digit may be the rest of a character.
_CELL_END = re.compile(rb'[,;\t\r\n"]+|(?<![\x80-\xff])[|\d]+')
# UTF-16 and binary files cannot be cut into cells before they are decoded.
_NOT_BYTE_TEXT = re.compile(rb"[\0-\x08]|^\xff\xfe|^\xfe\xff")
_BLOCK = 200_000


def load(source: Source) -> bytes:
    """The bytes of a path, an open file, or standard input for "-"."""
    if source == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise TreewiseError("'-' stands for standard input, but nothing is piped in.")
        source = sys.stdin.buffer
    if isinstance(source, str | os.PathLike):
        data = _read_path(Path(source).expanduser())
    elif hasattr(source, "read"):
        data = source.read()
    else:
        raise TreewiseError(f"Expected the path of a file or an open file, not a {type(source).__name__}.")
    if isinstance(data, str):
        return data.encode("utf-8-sig")
    try:
        return gzip.decompress(data) if data.startswith(_GZIP) else data
    except (OSError, EOFError, zlib.error) as error:
        raise TreewiseError(f"The gzip file is damaged or cut short ({error}).") from error


def _read_path(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        hint = ""
        with suppress(OSError):
            hint = suggestion(path.name, (other.name for other in path.parent.iterdir()))
        raise TreewiseError(f"There is no file {path}.{hint}") from None
    except OSError as error:
        raise TreewiseError(f"Cannot read {path}: {error.strerror}.") from error


def read_grid(data: bytes, request: Request) -> Grid:
    if data.startswith(_WORKBOOKS):
        from treewise.table.read.workbook import read_workbook

        return read_workbook(data, request)
    if request.options.sheet is not None:
        request.account.note("Ignored --sheet, because the file is not a workbook.")
    if data.startswith(_PARQUET):
        return _read_parquet(data, request)
    try:
        data = _as_utf8(data, request)
        if _MARKUP.match(data):
            raise TreewiseError(f"The file holds JSON, XML, a PDF or a web page, not a table. {_FORMATS}")
        return (
            arff.read_arff(data.decode("utf-8-sig"))
            if arff.SIGNATURE.match(data)
            else read_delimited(data, request)
        )
    except UnicodeError as error:
        raise TreewiseError(
            f"The file is not {request.options.encoding or 'one kind of'} text throughout ({error}). "
            "Name its encoding with --encoding, or save it again as UTF-8."
        ) from error


def _as_utf8(data: bytes, request: Request) -> bytes:
    encoding = request.options.encoding
    if encoding is None:
        if not (evidence := _evidence_of_encoding(data)):
            return data
        found = chardet.detect(evidence, prefer_superset=True, encoding_era=chardet.EncodingEra.MODERN_WEB)
        if (encoding := found["encoding"]) is None:
            raise TreewiseError(f"The file holds binary data, not a table. {_FORMATS}")
        example = quoted(evidence.decode(encoding, "replace").partition("\n")[0])
        tell = request.account.guess if encoding.lower().startswith("utf") else request.account.note
        tell(f"Read the text as {encoding}, as in {example}. If that looks garbled, pass --encoding.")
    return data if encoding.lower() in ("utf-8", "utf-8-sig") else data.decode(encoding).encode()


def _evidence_of_encoding(data: bytes) -> bytes:
    """What chardet should see: each cell that is not ASCII, once. Digits and repeats lead it astray."""
    if _NOT_BYTE_TEXT.search(data, 0, 4096):
        return data[:_BLOCK]
    blocks = range(0, len(data), _BLOCK)
    start = next((start for start in blocks if not data[start : start + _BLOCK].isascii()), None)
    if start is None:
        return b""
    # Whole lines, so that no character is cut in two.
    part = data[data.rfind(b"\n", 0, start) + 1 : data.find(b"\n", start + _BLOCK) + 1 or None]
    return b"".join(cell + b"\n" for cell in dict.fromkeys(_CELL_END.split(part)) if not cell.isascii())


def _read_parquet(data: bytes, request: Request) -> Grid:
    try:
        frame = pl.read_parquet(io.BytesIO(data))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise TreewiseError(f"The Parquet file is damaged or cut short ({error}).") from error
    for name, dtype in frame.schema.items():
        if dtype.is_nested() or dtype == pl.Binary:
            request.account.note(
                f"Left out {name!r}: its cells hold {dtype.base_type()} values, not single ones."
            )
            frame = frame.drop(name)
    declared = {position for position, dtype in enumerate(frame.dtypes) if dtype in (pl.Categorical, pl.Enum)}
    columns = [
        column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column for column in frame
    ]
    return Grid(frame.columns, by_position(columns), declared=frozenset(declared))

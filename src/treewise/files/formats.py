"""Hand a file to the reader of its format. The content decides, not the name."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import chardet

from treewise.errors import TreewiseError
from treewise.files import arff, records, statistical
from treewise.files.content import Content, FileSource, load
from treewise.files.delimited import read_delimited
from treewise.files.grid import CellGrid, Request
from treewise.files.notes import Note, quoted
from treewise.files.parquet import ParquetFiles, matching_files
from treewise.keywords import option

_FORMATS = "Treewise reads CSV, TSV, Excel, ods, Parquet, JSON, ARFF, SPSS, Stata and SAS files."
_PARQUET, _WORKBOOKS = b"PAR1\x15", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_LAYOUT_OPTIONS = ("delimiter", "header_row", "pad_rows")
_DETECTED_BYTES = 8_000_000
_DOCUMENT = re.compile(r"\s*(?:<\?xml|<!doctype|<html|<table|%PDF-)", re.IGNORECASE)


def open_source(source: FileSource | ParquetFiles, in_memory: bool = True) -> Content | ParquetFiles:
    if isinstance(source, ParquetFiles):
        return source
    paths = matching_files(source)
    if len(paths) > 1 or (paths and Path(str(source)).expanduser().is_dir()):
        return ParquetFiles.of(paths, source)
    return load(paths[0] if paths else source, in_memory)


def read_grids(content: Content | ParquetFiles, request: Request) -> Iterator[CellGrid]:
    """The file's rows: as one grid, or as several if the request is `batched` and the format allows."""
    if isinstance(content, Content) and content.start.startswith(_WORKBOOKS):
        from treewise.files.workbook import read_workbook

        _note_unused(request, "is a workbook", "encoding", "delimiter")
        yield read_workbook(bytes(content.data), request)
        return
    _note_unused(request, "is not a workbook", "sheet")
    if isinstance(content, Content) and content.start.startswith(_PARQUET):
        content = ParquetFiles.of([content.path or bytes(content.data)])
    if isinstance(content, ParquetFiles):
        _note_unused(request, "is Parquet", "encoding", *_LAYOUT_OPTIONS)
        yield from content.grids(request)
    elif suffix := statistical.suffix_of(content.start):
        _note_unused(request, "is from SPSS, Stata or SAS", *_LAYOUT_OPTIONS)
        yield statistical.read_statistical(content, suffix, request)
    else:
        yield from _read_text(content, request)


def _note_unused(request: Request, reason: str, *keywords: str) -> None:
    """They are not refused, since a job's options apply to all its files, whose formats may differ."""
    for keyword in keywords:
        if getattr(request.options, keyword) not in (None, False):
            request.log.note(keyword, f"Ignored {option(keyword)}, because the file {reason}")


def _read_text(content: Content, request: Request) -> Iterator[CellGrid]:
    encoding = request.options.encoding or _detected_encoding(content, request)
    is_utf8 = codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")

    @contextmanager
    def lines() -> Iterator[IO[str]]:
        with content.open() as file:
            yield io.TextIOWrapper(file, "utf-8-sig" if is_utf8 else encoding, newline="")

    start = content.start.decode(encoding, "replace").lstrip("\ufeff")
    try:
        if _DOCUMENT.match(start):
            raise TreewiseError(f"The file holds XML, a PDF or a web page, not a table. {_FORMATS}")
        if records.is_json(start):
            _note_unused(request, "is JSON", *_LAYOUT_OPTIONS)
            yield from records.read_records(lines, request)
            return
        with lines() as text:
            if arff.SIGNATURE.match(start):
                _note_unused(request, "is ARFF", *_LAYOUT_OPTIONS)
                yield arff.read_arff(text.read(), request)
            else:
                yield from read_delimited(text, content if is_utf8 and not request.batched else None, request)
    except UnicodeError as error:
        raise TreewiseError(
            f"The file is not {encoding} text throughout ({getattr(error, 'reason', error)}). "
            f"Name its encoding with {option('encoding')}, as in cp1252 or gbk, or save it again as UTF-8."
        ) from error


def _detected_encoding(content: Content, request: Request) -> str:
    with content.open() as file:
        start = file.read(_DETECTED_BYTES).removesuffix(b"\x1a")
    era = chardet.EncodingEra.MODERN_WEB
    ranked = chardet.detect_all(start, ignore_threshold=True, encoding_era=era, max_bytes=_DETECTED_BYTES)
    if not (encodings := [found["encoding"] for found in ranked if found["encoding"]]):
        raise TreewiseError(f"The file holds binary data, not a table. {_FORMATS}")
    # A model's own words must read as they did in training.
    levels = (level for column in (request.known or {}).values() for level in column.categories[:50])
    words = [word for word in map(str, [*request.expected, *levels]) if not word.isascii()][:50]
    best = max(
        encodings, key=lambda name: any(word.encode(name, "backslashreplace") in start for word in words)
    )
    encoding = "utf-8" if best == "ascii" else best
    is_unicode = encoding.lower().startswith("utf")
    word = (
        None
        if is_unicode
        else re.search(r"\b[A-Za-z]*[^\0-\x7f]\w*|[^\0-\x7f]+", start.decode(encoding, "replace"))
    )
    remedy = "" if is_unicode else f"If that looks garbled, pass {option('encoding')}."
    note = Note("encoding", f"Read the text as {encoding}", None, quoted(word[0]) if word else "", remedy)
    request.log.add(note, is_doubtful=not is_unicode)
    return encoding

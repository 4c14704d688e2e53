"""Hand a file to the reader of its format. The content decides, not the name."""

import re

import chardet

from treewise.errors import TreewiseError
from treewise.files import arff
from treewise.files.content import Content
from treewise.files.delimited import read_delimited
from treewise.files.grid import CellGrid, Request
from treewise.files.notes import Note, quoted
from treewise.files.parquet import ParquetFiles
from treewise.keywords import option

_FORMATS = "Treewise reads CSV, TSV, xlsx, Parquet and ARFF files, gzipped or not."
_PARQUET, _WORKBOOKS = b"PAR1\x15", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DOCUMENT = re.compile(
    rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*[{\[]|\{\s*"|<\?xml|<!doctype|<html|<table|%PDF-)', re.IGNORECASE
)
# After a high byte, a bar or a digit may be the rest of a character.
_CELL_END = re.compile(rb'[,;\t\r\n"]+|(?<![\x80-\xff])[|\d]+')
# UTF-16 and binary files cannot be cut into cells before they are decoded.
_NOT_BYTE_TEXT = re.compile(rb"[\0-\x08]|^\xff\xfe|^\xfe\xff")
_EVIDENCE_BYTES = 100_000
# A few accents fit dozens of code pages, so with fewer such bytes than this only the commonest compete.
_ENOUGH_BYTES = 16
_COMMONEST = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1252", "gb18030", "big5", "cp932", "cp949"),
)


def read_grid(content: Content | ParquetFiles, request: Request) -> CellGrid:
    if isinstance(content, ParquetFiles):
        return content.grid(request.log)
    start = content.data[:8]
    if start.startswith(_WORKBOOKS):
        from treewise.files.workbook import read_workbook

        return read_workbook(bytes(content.data), request)
    if request.options.sheet is not None:
        request.log.note("sheet", f"Ignored {option('sheet')}, because the file is not a workbook")
    if start.startswith(_PARQUET):
        return ParquetFiles.of([content.path or bytes(content.data)]).grid(request.log)
    try:
        content = _as_utf8(content, request)
        if _DOCUMENT.match(content.data):
            raise TreewiseError(f"The file holds JSON, XML, a PDF or a web page, not a table. {_FORMATS}")
        if arff.SIGNATURE.match(content.data):
            return arff.read_arff(str(content.data, "utf-8-sig"))
        return read_delimited(content, request)
    except UnicodeDecodeError as error:
        raise TreewiseError(
            f"The file is not {error.encoding} text throughout ({error.reason}). "
            f"Name its encoding with {option('encoding')}, or save it again as UTF-8."
        ) from error


def _as_utf8(content: Content, request: Request) -> Content:
    encoding = request.options.encoding
    if encoding is None:
        if not (evidence := _evidence_of_encoding(content)):
            return content
        is_scant = sum(byte > 127 for byte in evidence) < _ENOUGH_BYTES
        found = chardet.detect(
            evidence,
            prefer_superset=True,
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            include_encodings=_COMMONEST if is_scant else None,
        )
        if (encoding := found["encoding"]) is None:
            raise TreewiseError(f"The file holds binary data, not a table. {_FORMATS}")
        example = quoted(evidence.decode(encoding, "replace").partition("\n")[0])
        remedy = f"If it looks garbled, pass {option('encoding')}."
        note = Note("encoding", f"Read the text as {encoding}", None, example, remedy)
        request.log.add(note, is_doubtful=not encoding.lower().startswith("utf"))
    if encoding.lower() in ("utf-8", "utf-8-sig"):
        return content
    return Content(str(content.data, encoding).encode(errors="replace"))


def _evidence_of_encoding(content: Content) -> bytes:
    """What chardet should see: each cell that is not ASCII, once. Digits and repeats lead it astray."""
    data, first = content.data, 0
    if _NOT_BYTE_TEXT.search(data, 0, 4096):
        return data[:_EVIDENCE_BYTES]
    for block in content.blocks():
        if block.max() > 127:
            first += int((block > 127).argmax())
            # Whole lines, so that no character is cut in two.
            lines = data[
                data.rfind(b"\n", 0, first) + 1 : data.find(b"\n", first + _EVIDENCE_BYTES) + 1 or None
            ]
            return b"".join(
                cell + b"\n" for cell in dict.fromkeys(_CELL_END.split(lines)) if not cell.isascii()
            )
        first += len(block)
    return b""

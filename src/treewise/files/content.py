"""A file's bytes, from a path, an open file or standard input."""

import gzip
import io
import mmap
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from treewise.arrays import Array
from treewise.errors import TreewiseError, suggestion

FileSource = str | os.PathLike[str] | IO[Any]

_GZIP = b"\x1f\x8b"
# Copying a long file into memory takes half as long as parsing it, so it is mapped instead.
MAPPED_BYTES = 2**22
_BLOCK = 2**18


@dataclass(frozen=True)
class Content:
    data: bytes | mmap.mmap
    # The file that `data` maps, if it does.
    path: Path | None = None

    def open(self) -> IO[bytes]:
        return self.path.open("rb") if self.path else io.BytesIO(self.data)

    def blocks(self, start: int = 0, overlap: int = 0) -> Iterator[Array]:
        """The bytes as arrays that are small enough to stay in the processor's cache."""
        codes = np.frombuffer(self.data, np.uint8)
        return (codes[first : first + _BLOCK + overlap] for first in range(start, len(codes), _BLOCK))


def load(source: FileSource) -> Content:
    """The content of a path, an open file, or standard input for "-". Gzip is unpacked."""
    if source == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise TreewiseError("'-' stands for standard input, but nothing is piped in.")
        source = sys.stdin.buffer
    if isinstance(source, str | os.PathLike):
        content = _load_path(Path(source).expanduser())
    elif hasattr(source, "read"):
        data = source.read()
        content = Content(data.encode("utf-8-sig") if isinstance(data, str) else data)
    else:
        raise TreewiseError(f"Expected the path of a file or an open file, not a {type(source).__name__}.")
    try:
        return Content(gzip.decompress(content.data)) if content.data[:2] == _GZIP else content
    except (OSError, EOFError, zlib.error) as error:
        raise TreewiseError(f"The gzip file is damaged or cut short ({error}).") from error


def _load_path(path: Path) -> Content:
    try:
        with path.open("rb") as file:
            if path.stat().st_size < MAPPED_BYTES:
                return Content(file.read())
            return Content(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), path.absolute())
    except FileNotFoundError:
        hint = ""
        with suppress(OSError):
            hint = suggestion(path.name, (other.name for other in path.parent.iterdir()))
        raise TreewiseError(f"There is no file {path}.{hint}") from None
    except OSError as error:
        raise TreewiseError(f"Cannot read {path}: {error.strerror}.") from error

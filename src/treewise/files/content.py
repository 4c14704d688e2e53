"""A file's bytes, from a path, an open file or standard input, unpacked if they are compressed."""

import bz2
import gzip
import io
import lzma
import mmap
import os
import re
import sys
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np

from treewise.arrays import Array
from treewise.errors import TreewiseError, suggestion

FileSource = str | os.PathLike[str] | IO[Any]

# A compressed file may unpack to this many bytes, or to this many times its size if that is more.
# Real tables reach 5 to 50 times, and those of nearly all zeros about 200.
UNPACKED_BYTES, UNPACKED_RATIO = 64_000_000, 300
# Copying a long file into memory takes half as long as parsing it, so it is mapped instead.
MAPPED_BYTES = 2**22
_START_BYTES = 200_000
_BLOCK = 2**18
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}


def check_expansion(unpacked: int, size: int) -> None:
    """Refuse a file of `size` bytes that stands for far more. A cell counts as one byte."""
    if unpacked > (limit := max(UNPACKED_BYTES, UNPACKED_RATIO * size)):
        raise TreewiseError(
            f"The file of {size:,} bytes expands to more than {limit // 10**6:,} MB, and the limit is "
            f"{UNPACKED_RATIO} times its size. If it is a real table, unpack it or save it as plain CSV."
        )


class _Unpacked(io.RawIOBase):
    def __init__(self, stream: Any, size: int) -> None:
        self._stream, self._size = stream, size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count: int = self._stream.readinto(buffer)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise TreewiseError(f"The compressed file is damaged or cut short ({error}).") from error
        check_expansion(self._stream.tell(), self._size)
        return count


class Content:
    """Bytes that can be read more than once: all together as `data`, or in order through `open`."""

    def __init__(self, stored: Path | bytes) -> None:
        self._stored = stored
        self.size = stored.stat().st_size if isinstance(stored, Path) else len(stored)
        with self._open_stored() as file:
            magic = file.read(10)
        self._unpack = next((unpack for sign, unpack in _UNPACKERS.items() if re.match(sign, magic)), None)
        # A file that holds the content as it is, for libraries that read a path faster.
        self.path = stored if isinstance(stored, Path) and not self._unpack else None

    def _open_stored(self) -> IO[bytes]:
        return self._stored.open("rb") if isinstance(self._stored, Path) else io.BytesIO(self._stored)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self._open_stored() as file:
            yield (
                io.BufferedReader(_Unpacked(self._unpack(file), self.size), _BLOCK) if self._unpack else file
            )

    @cached_property
    def start(self) -> bytes:
        with self.open() as file:
            return file.read(_START_BYTES)

    @cached_property
    def data(self) -> bytes | mmap.mmap:
        with self.open() as file:
            if self.path and self.size >= MAPPED_BYTES:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            return file.read()

    def unpacked(self) -> "Content":
        return Content(bytes(self.data)) if self._unpack else self

    def blocks(self, start: int = 0, overlap: int = 0) -> Iterator[Array]:
        """The bytes as arrays that are small enough to stay in the processor's cache."""
        codes = np.frombuffer(self.data, np.uint8)
        return (codes[first : first + _BLOCK + overlap] for first in range(start, len(codes), _BLOCK))


def load(source: FileSource, in_memory: bool = True) -> Content:
    """The content of a path, an open file, or standard input for "-".

    Unless it may be held `in_memory`, what can be read only once is copied to a temporary file.
    """
    if source == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise TreewiseError("'-' stands for standard input, but nothing is piped in.")
        source = sys.stdin.buffer
    if hasattr(source, "read"):
        content = _load_stream(source, in_memory)
    elif isinstance(source, str | os.PathLike):
        content = _load_path(Path(source).expanduser(), in_memory)
    else:
        raise TreewiseError(f"Expected the path of a file or an open file, not a {type(source).__name__}.")
    return content.unpacked() if in_memory else content


def _load_stream(file: Any, in_memory: bool) -> Content:
    data = file.read(-1 if in_memory else MAPPED_BYTES)
    if isinstance(data, str):
        return Content((data + file.read()).encode("utf-8-sig"))
    if in_memory or not (more := file.read(_BLOCK)):
        return Content(data)
    try:
        folder = tempfile.TemporaryDirectory(prefix="treewise-")
        with (path := Path(folder.name, "input")).open("wb") as copy:
            copy.write(data + more)
            copy.writelines(iter(lambda: file.read(_BLOCK), b""))
    except OSError as error:
        raise TreewiseError(f"Cannot copy the input to a temporary file: {error.strerror}.") from error
    weakref.finalize(content := Content(path), folder.cleanup)
    return content


def _load_path(path: Path, in_memory: bool) -> Content:
    try:
        with path.open("rb") as file:
            return Content(path.absolute()) if path.is_file() else _load_stream(file, in_memory)
    except FileNotFoundError:
        hint = ""
        with suppress(OSError):
            hint = suggestion(path.name, (other.name for other in path.parent.iterdir()))
        raise TreewiseError(f"There is no file {path}.{hint}") from None
    except OSError as error:
        raise TreewiseError(f"Cannot read {path}: {error.strerror}.") from error

"""Write files whole or not at all, and never over something that belongs to the user.

A command calls `check_outputs` before it starts work, then `write_output` or `output_path` for each file.
Those two add the file's digest to a record in its folder, which is how a later run knows it as ours.
The library's own `save` and `plot` write where they are told, with `write_atomic` or `atomic_path`.
"""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from treewise.errors import TreewiseError
from treewise.keywords import option

AnyPath = str | os.PathLike[str]

RECORD_NAME = ".treewise-outputs"


@contextmanager
def atomic_path(path: AnyPath) -> Iterator[Path]:
    """A temporary path with the same suffix, which replaces `path` if the block succeeds."""
    final = _destination(path)
    temporary = final.with_name(f".treewise-{secrets.token_hex(6)}{Path(path).suffix}")
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch(exist_ok=False)
        if final.exists():
            shutil.copymode(final, temporary)
        yield temporary
        _sync(temporary)
        temporary.replace(final)
    except OSError as error:
        raise TreewiseError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_atomic(path: AnyPath, data: bytes | str) -> None:
    with atomic_path(path) as temporary:
        temporary.write_bytes(_as_bytes(data))


def check_outputs(paths: Iterable[AnyPath], inputs: Iterable[AnyPath | None] = ()) -> None:
    """Refuse to go on if writing `paths` would replace an input, or a file that Treewise did not write."""
    given = (Path(source).expanduser() for source in inputs if source is not None)
    sources = [source for source in given if source.exists()]
    for path in paths:
        final = _destination(path)
        if not final.exists():
            continue
        if any(final.samefile(source) for source in sources):
            raise TreewiseError(
                f"{path} is an input, so it will not be overwritten. Choose another {option('out')}."
            )
        if final.stat().st_size and not _is_recorded(final):
            raise TreewiseError(
                f"{path} already exists, and a treewise command did not write it, or it has changed since. "
                f"Move or delete it, or choose another {option('out')}."
            )


@contextmanager
def output_path(path: AnyPath) -> Iterator[Path]:
    """Like `atomic_path`, and a later run may replace the file."""
    with atomic_path(path) as temporary:
        yield temporary
        _record(temporary)


def write_outputs(contents: Mapping[Path, bytes | str]) -> None:
    """Like `write_atomic`, and a later run may replace the files. None is replaced until all are on disk."""
    with ExitStack() as stack:
        for path, data in contents.items():
            temporary = stack.enter_context(atomic_path(path))
            temporary.write_bytes(_as_bytes(data))
            _sync(temporary)
            _record(temporary)


def write_output(path: AnyPath, data: bytes | str) -> None:
    write_outputs({Path(path): data})


def _sync(file: Path) -> None:
    """A full disk or quota may show only when the file is flushed."""
    with file.open("rb+") as stream:
        os.fsync(stream.fileno())


def _record(file: Path) -> None:
    # This precedes the replacement and only appends, so an interrupt or a parallel run disowns nothing.
    if not _is_recorded(file):
        with file.with_name(RECORD_NAME).open("ab") as record:
            record.write(_digest(file) + b"\n")


def _destination(path: AnyPath) -> Path:
    """The file that `path` stands for once links are followed, if a file can be put there."""
    given = Path(path).expanduser()
    try:
        if given.is_dir():
            raise TreewiseError(f"Cannot write {path}: it is a folder. Give the name of a file.")
        if given.exists() and not given.is_file():
            raise TreewiseError(f"Cannot write {path}: it is not an ordinary file.")
        if blocker := next((parent for parent in given.parents if parent.is_file()), None):
            raise TreewiseError(f"Cannot write {path}: {blocker} is a file, not a folder.")
    except OSError as error:
        raise TreewiseError(f"Cannot write {path}: {error.strerror}.") from error
    return Path(os.path.realpath(given))


def _is_recorded(file: Path) -> bool:
    try:
        return _digest(file) in file.with_name(RECORD_NAME).read_bytes()
    except OSError:
        return False


def _digest(file: Path) -> bytes:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest().encode()


def _as_bytes(data: bytes | str) -> bytes:
    return data.encode(errors="backslashreplace") if isinstance(data, str) else data

"""Results go to standard output; notes, progress and errors to standard error."""

import io
import json
import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from typing import Any

from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from treewise.errors import TreewiseError
from treewise.keywords import speller
from treewise.present.document import Block, Line, Span
from treewise.present.writers import lay_out
from treewise.words import printable

# Stand-ins for the glyphs that we draw with, on a console that lacks them.
_ASCII = {
    "├": "|",
    "└": "`",
    "│": "|",
    "─": "-",
    "→": "->",
    "█": "#",
    "²": "2",
    "±": "+-",
    "…": "~",
    "×": "x",
    "÷": "/",
}
_LINES_AT_ONCE = 1000
# Keywords outside the parameter table whose flags are other words. A caller may rename cv: see `renamed`.
_FLAGS = {"sample_weight": "--weight", "X_val": "--validation", "cv": "--cv", "columns": "--column"}
_BARE = re.compile(r"[\w.,:/=+-]+")  # what a shell takes without quotes


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError


@cache
def results() -> Console:
    return _Console()


@cache
def _remarks() -> Console:
    return _Console(stderr=True)


@contextmanager
def session() -> Iterator[None]:
    """Prepare the streams for one command, and show the library's warnings as notes."""

    class Notes(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            notes([record.getMessage()])

    if sys.stdout is None:
        sys.stdout = io.TextIOWrapper(io.BufferedReader(io.BytesIO()))  # closed, so every write must fail
    elif isinstance(raw := getattr(sys.stdout, "buffer", None), io.RawIOBase):
        # Under PYTHONUNBUFFERED a write may be cut short in silence. A buffer writes it all, or raises.
        sys.stdout = open(raw.fileno(), "w", encoding=sys.stdout.encoding, closefd=False)  # noqa: SIM115
    results.cache_clear()
    _remarks.cache_clear()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    log, handler = logging.getLogger("treewise"), Notes(logging.WARNING)
    log.addHandler(handler)
    token = speller.set(_as_flag)
    try:
        yield
    finally:
        log.removeHandler(handler)
        speller.reset(token)


def _as_flag(keyword: str, values: tuple[object, ...]) -> str:
    from treewise.learn.parameters import PARAMETERS

    flags = {name: parameter.flags[0] for name, parameter in PARAMETERS.items()} | _FLAGS
    name = flags.get(keyword, keyword).removeprefix("--").replace("_", "-")
    if not values or values[0] is True or values[0] is None:
        return f"--{name}"
    if values[0] is False:
        return f"--no-{name}"
    items = values[0] if isinstance(values[0], list | tuple) else values
    if isinstance(values[0], dict):
        items = [f"{key}={value}" for key, value in values[0].items()]
    texts = map(str, [",".join(map(str, items))] if keyword == "names" else items)
    return " ".join(f"--{name} {text}" if _BARE.fullmatch(text) else f'--{name} "{text}"' for text in texts)


@contextmanager
def _writing() -> Iterator[None]:
    """Write to standard output, all the way."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = error.strerror or "it is closed"
        raise TreewiseError(f"Cannot write to standard output: {cause}. The output is incomplete.") from None


def width() -> int | None:
    """The width of the terminal that results go to; None when they are piped."""
    return results().width if results().is_terminal else None


def show(blocks: Iterable[Block]) -> None:
    with _writing():
        _print(results(), lay_out(blocks, width()))


def show_json(value: Any) -> None:
    show_file(f"{json.dumps(value, allow_nan=False)}\n".encode())


def show_file(data: bytes) -> None:
    """Send UTF-8 text or other bytes unchanged to a pipe, and harmlessly to a terminal."""
    if sys.stdout.isatty():
        show(data.decode().removesuffix("\n").split("\n"))
    else:
        with _writing():
            sys.stdout.buffer.write(data)


def notes(texts: Iterable[str]) -> None:
    for text in texts:
        _remark(Span("Note: ", "yellow"), text)


def wrote(path: object) -> None:
    _remark(Span("Wrote ", "green"), str(path))


def error(text: str) -> None:
    with suppress(OSError):  # the exit status still tells
        _remark(Span("Error: ", "bold red"), text)


def _remark(label: Span, text: str) -> None:
    _print(_remarks(), [[label, Span(printable(text))]])


def _print(console: Console, lines: Iterable[Line]) -> None:
    lacking = {
        ord(glyph): plain for glyph, plain in _ASCII.items() if not glyph.encode(console.encoding, "ignore")
    }
    lines = iter(lines)
    while batch := list(islice(lines, _LINES_AT_ONCE)):
        segments = [
            Segment(span.text.translate(lacking), Style.parse(span.style))
            for line in batch
            for span in (*line, Span("\n"))
        ]
        console.print(Segments(segments), crop=False)


@contextmanager
def progress(shown: bool = True) -> Iterator[Callable[[str, float | None], None]]:
    """A bar that shows on a terminal while the block runs, and leaves no trace."""
    if not (shown and _remarks().is_interactive):
        yield lambda stage, share: None
        return
    from rich import progress as bars

    columns = (bars.TextColumn("{task.description}"), bars.BarColumn(), bars.TaskProgressColumn())
    with bars.Progress(
        *columns, console=_remarks(), transient=True, refresh_per_second=5, redirect_stdout=False
    ) as bar:

        def report(stage: str, share: float | None) -> None:
            if [task.description for task in bar.tasks] != [stage]:
                for task in bar.task_ids:
                    bar.remove_task(task)
                bar.add_task(stage, total=None if share is None else 1)
            bar.update(bar.task_ids[0], completed=share)

        yield report

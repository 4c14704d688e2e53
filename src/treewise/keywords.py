"""Name an option in a message as its reader would type it: a keyword in Python, a flag in a command."""

from collections.abc import Callable
from contextvars import ContextVar

# Given a keyword and some values, the command's words for them. None while Python is the caller.
Speller = Callable[[str, tuple[object, ...]], str]
speller: ContextVar[Speller | None] = ContextVar("speller", default=None)


def option(keyword: str, *value: object) -> str:
    """`option("drop", ["age"])` is `drop=['age']` or `--drop age`. Without a value, it is just the name."""
    if spell := speller.get():
        return spell(keyword, value)
    return f"{keyword}={value[0]!r}" if value else keyword

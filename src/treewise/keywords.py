"""Name an option in a message as its reader would type it: a keyword in Python, a flag in a command."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Given a keyword and some values, the command's words for them. None while Python is the caller.
Speller = Callable[[str, tuple[object, ...]], str]
speller: ContextVar[Speller | None] = ContextVar("speller", default=None)
_renamed: ContextVar[dict[str, str] | None] = ContextVar("renamed", default=None)


def option(keyword: str, *value: object) -> str:
    """`option("drop", ["age"])` is `drop=['age']` or `--drop age`. Without a value, it is just the name."""
    keyword = (_renamed.get() or {}).get(keyword, keyword)
    if spell := speller.get():
        return spell(keyword, value)
    return f"{keyword}={value[0]!r}" if value else keyword


@contextmanager
def renamed(**keywords: str) -> Iterator[None]:
    """Offer options under other names, as `train` offers a tree's `cv` as `prune_cv`."""
    token = _renamed.set(keywords)
    try:
        yield
    finally:
        _renamed.reset(token)

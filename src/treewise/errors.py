"""The one error for a user's mistake, and finding the name that a user meant."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from unicodedata import normalize


class TreewiseError(ValueError):
    """Bad input. The message names the cause, and the command line prints it as it is."""


def suggestion(name: str, choices: Iterable[str]) -> str:
    """The sentence " Did you mean 'x'?" for the choice nearest to `name`, or "" when none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.65)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def match_name(name: str, names: Collection[str]) -> str | None:
    """`name` if it is among `names`, or else the only one that differs from it just in case or spacing."""
    if name in names:
        return name
    for fold in (str.strip, folded_name):
        if len(alike := [other for other in names if fold(other) == fold(name)]) == 1:
            return alike[0]
    return None


def folded(text: str) -> str:
    """The same for all spellings that differ only in case, spacing or width."""
    return "".join(normalize("NFKC", text).casefold().split())


def folded_name(name: str) -> str:
    """The same for bodyMass, body_mass and "Body Mass"."""
    return folded(name).replace("_", "")

"""The one error for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches


class TreewiseError(ValueError):
    """Bad input. The message names the cause, and the command line prints it as it is."""


def suggestion(name: str, choices: Iterable[str]) -> str:
    """The sentence " Did you mean 'x'?" for the choice nearest to `name`, or "" when none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.65)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""

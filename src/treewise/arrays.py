"""Names for the array types used throughout."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]


def spans(starts: Ints, lengths: Ints) -> Ints:
    """The ranges `start .. start + length`, joined: spans([5, 0], [2, 3]) is [5, 6, 0, 1, 2]."""
    ends = np.cumsum(lengths)
    offsets: Ints = np.repeat(starts - ends + lengths, lengths)
    return offsets + np.arange(len(offsets))


def ratio(amounts: Array | float, totals: Array) -> Floats:
    """`amounts / totals`, where a total of 0 counts as 1."""
    quotient: Floats = amounts / np.where(totals > 0, totals, 1)
    return quotient

"""Where a threshold goes between the two training values that it separates."""

import numpy as np

from treewise.arrays import Array, Floats, Ints

# float64 keeps every decimal of up to 15 digits, and holds the powers of ten up to 1e22 exactly.
_DIGITS = 15
_POWERS = np.array([float(10**power) for power in range(23)])


def place_thresholds(low: Floats, high: Floats, short: bool = False) -> Floats:
    """A threshold t with low <= t < high for each pair.

    It is the midpoint without float noise: 37.35 for 37.3 and 37.4. With `short`, it is the decimal
    with the fewest digits in the middle half of the gap: 1.3 for 1.21 and 1.36.
    """
    middle = low / 2 + high / 2
    middle = np.where((low <= middle) & (middle < high), middle, low)
    leeway = high / 4 - low / 4
    size = np.maximum(np.maximum(np.abs(low), np.abs(high)), 5e-324)
    finest = _DIGITS - 1 - np.floor(np.log10(size)).astype(np.int64)
    tries = [finest]
    if short:
        # A step no wider than the middle half always fits in it; a ten times wider one may.
        fitting = -np.floor(np.log10(np.maximum(2 * leeway, 5e-324))).astype(np.int64)
        tries += [np.minimum(fitting - coarser, finest) for coarser in (0, 1)]
    thresholds = middle
    for decimals in tries:
        rounded = _round(middle, decimals)
        fits = (np.abs(rounded - middle) <= leeway) & (low <= rounded) & (rounded < high)
        thresholds = np.where(fits, rounded, thresholds)
    return thresholds + 0.0  # no negative zero


def _round(values: Floats, decimals: Ints) -> Floats:
    scale = _POWERS[np.minimum(np.abs(decimals), len(_POWERS) - 1)]
    with np.errstate(over="ignore"):
        rounded: Floats = np.where(
            decimals >= 0, np.rint(values * scale) / scale, np.rint(values / scale) * scale
        )
    for position in np.flatnonzero(np.abs(decimals) >= len(_POWERS)):
        if abs(values[position]) < 1e308:
            rounded[position] = round(float(values[position]), int(decimals[position]))
    return rounded


def gap_ends(column: Array, rows: Ints) -> Array:
    return column[rows]


def largest_up_to(column: Array, rows: Ints | None, bounds: Floats) -> Floats:
    """For each bound, the largest training value that does not exceed it, as C4.5 has it."""
    values = np.array(column if rows is None else column[rows], dtype=np.float64)
    values.sort()
    return values[np.searchsorted(values, bounds, side="right") - 1] + 0.0

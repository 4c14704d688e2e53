"""How much a score is worth when rows come in *units*: a patient's visits, or the copies of a row.

Rows of one unit tend to be right or wrong together, so it is the units that count as independent.
"""

from typing import Any

import numpy as np

from treewise.arrays import Array, Floats, Ints

Z = 1.959963984540054  # 95% of a normal distribution lies within this many standard deviations


def unit_sums(values: Floats, units: Ints | None) -> Array:
    """The sum over each unit that has rows."""
    return values if units is None else np.bincount(units, values)[np.bincount(units) > 0].astype(float)


def wilson(share: Any, n: Any, z: Any = Z) -> tuple[Any, Any]:
    """Wilson's interval, which stays within 0..1 and has width even when a share is 0 or 1."""
    centre = (share + z**2 / (2 * n)) / (1 + z**2 / n)
    reach = z * np.sqrt(np.maximum(share * (1 - share), 0) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
    return np.where(share <= 0, 0.0, centre - reach), np.where(share >= 1, 1.0, centre + reach)


def widening(n_units: Any) -> Any:
    """Student's 95% quantile over the normal's, by its series. A spread among few units is unsure."""
    terms = 1, (Z**2 + 1) / 4, (5 * Z**4 + 16 * Z**2 + 3) / 96, (3 * Z**6 + 19 * Z**4 + 17 * Z**2 - 15) / 384
    return np.polyval(terms[::-1], 1 / np.maximum(n_units - 1, 1))


def effective_rows(values: Floats, weights: Floats | None, units: Ints | None) -> float:
    """How many independent rows of equal weight would give as steady a mean of `values`.

    It lies between Kish's count of the units and his count of the rows.
    """
    if weights is None and units is None:
        return len(values)
    shares = np.full(len(values), 1 / len(values)) if weights is None else weights / weights.sum()
    most = float(1 / np.square(shares).sum())
    if units is None:
        return most
    unit_shares = unit_sums(shares, units)
    least, n_units = float(1 / np.square(unit_shares).sum()), len(unit_shares)
    if n_units < 2 or not np.ptp(values):
        return least
    deviations = values - shares @ values
    # Each unit pulls the mean towards itself, and so hides that share of its deviation.
    variance = (np.square(unit_sums(shares * deviations, units)) / np.maximum(1 - unit_shares, 1e-12)).sum()
    count = shares @ np.square(deviations) / max(variance * widening(n_units) ** 2, 1e-300)
    return float(np.clip(count, least, most))

"""95% intervals for a proportion."""

import math
from functools import lru_cache
from typing import NamedTuple

Z = 1.959963984540054


class Interval(NamedTuple):
    low: float
    high: float


def wilson(rate: float, size: float, quantile: float = Z) -> Interval:
    """Wilson's score interval. `size` may be an effective, fractional one."""
    if size <= 0:
        return Interval(0.0, 1.0)
    pull = quantile**2 / size
    centre = (rate + pull / 2) / (1 + pull)
    half = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return Interval(min(rate, max(0.0, centre - half)), max(rate, min(1.0, centre + half)))


@lru_cache(maxsize=1024)
def student_t(degrees_of_freedom: float) -> float:
    # SciPy takes a third of a second to import, and most commands never get here.
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, 0.975))

"""An effect from each product's evidence, with errors clustered by product."""

from __future__ import annotations

from operator import add
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from snapexposure.data.intervals import Interval, t_interval

# Real conventions often gather on one or two products, which would decide the result alone.
_EQUAL_LEADERS = 5
_ROUNDING = 1e-12


class Evidence(NamedTuple):
    """One test's sums. They add up over conventions, and the errors then carry the correlation."""

    score: float
    response: float
    """How much the score would grow with an effect of 1."""
    deviation: np.ndarray
    """Each product's part of the score's standard error."""
    information: np.ndarray
    """Each product's variance of the score, if reviews were independent."""
    weighted: np.ndarray
    """The same, times the weight that the product was given."""

    @property
    def products(self) -> float:
        """The number of equally informative products that would give the same precision."""
        spread = self.weighted @ self.weighted
        return float(self.weighted.sum() ** 2 / spread) if spread else 0.0

    @property
    def estimate(self) -> float:
        return self.score / self.response

    @property
    def standard_error(self) -> float:
        return float(np.linalg.norm(self.deviation)) / self.response

    @property
    def degrees(self) -> float:
        """The degrees of freedom of Student's t."""
        return self.products - 1

    @property
    def is_usable(self) -> bool:
        return self.response > _ROUNDING and self.products >= 2 and bool(self.deviation.any())

    def plus(self, other: Evidence | None) -> Evidence:
        return self if other is None else Evidence(*map(add, self, other))

    def p_value(self) -> float:
        """One-sided, against contagion; 1 where the log holds no evidence."""
        if not self.is_usable:
            return 1.0
        return float(stdtr(self.degrees, -self.estimate / self.standard_error))

    def interval(self, confidence: float) -> Interval | tuple[None, None, None]:
        if not self.is_usable:
            return None, None, None
        return t_interval(self.estimate, self.standard_error, self.degrees, confidence)


def weigh(score: np.ndarray, information: np.ndarray, response: np.ndarray) -> Evidence:
    """Combine each product's sums."""
    information = np.where(information > _ROUNDING, information, 0)
    informative = np.sort(information[information > 0])
    if len(informative) < 2:
        return Evidence(0.0, 0.0, np.zeros(len(score)), information, information)
    cap = informative[-_EQUAL_LEADERS:][0]
    weight = cap / information.clip(cap)
    leverage = weight * information / (weight @ information)
    total = float(weight @ score)
    # Dividing by 1 - leverage undoes the pull of each product on its own fit.
    deviation = (weight * score - total * leverage) / np.sqrt(1 - leverage)
    # Where uses seldom meet, the clustered variance can fall far below that of pure chance.
    deviation *= np.sqrt(max(1, weight**2 @ information / max(deviation @ deviation, _ROUNDING)))
    return Evidence(total, float(weight @ response), deviation, information, weight * information)

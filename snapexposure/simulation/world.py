"""The settings of a simulated log."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Union

from snapexposure.runtime.errors import DataError, require_between, require_count
from snapexposure.simulation.vocabulary import CONVENTIONS, INNOVATIONS

PerConvention = Union[float, Mapping[str, float], None]

_RANGES = {
    "user_spread": (0, 5),
    "product_spread": (0, 5),
    "growth": (-10, 10),
    "active_share": (0.001, 1),
    "habit": (0, 20),
    "product_effect": (0, 20),
    "homophily": (0, 100),
    "cohort_turnover": (0, 100),
    "trend": (-20, 20),
    "product_drift": (0, 20),
    "drift_days": (0.001, 1e6),
    "tasting_parties": (0, 1),
    "batch_effect": (0, 20),
    "influence": (-20, 20),
    "taste_change": (0, 10),
    "rating_drift": (0, 10),
}


@dataclass(frozen=True)
class World:
    """The arguments of :func:`simulate_reviews`, with every default filled in."""

    n_reviews: int
    n_users: int
    n_products: int
    user_spread: float
    product_spread: float
    growth: float
    active_share: float
    daily: bool
    base_rate: dict[str, float]
    contagion: dict[str, float]
    habit: float
    product_effect: float
    homophily: float
    cohort_turnover: float
    trend: float
    product_drift: float
    drift_days: float
    tasting_parties: float
    batch_effect: float
    influencers: int
    influence: float
    innovations: int
    levels: int
    taste_change: float
    rating_drift: float
    text: bool
    seed: int

    def __post_init__(self) -> None:
        for name in ("n_users", "n_products", "levels"):
            require_count(name, getattr(self, name))
        require_count("influencers", self.influencers, minimum=0)
        require_count("innovations", self.innovations, minimum=0)
        require_between("innovations", self.innovations, 0, len(INNOVATIONS))
        for name, (low, high) in _RANGES.items():
            require_between(name, getattr(self, name), low, high)


def per_convention(
    option: str, value: PerConvention, n_conventions: int, *, low: float, high: float
) -> dict[str, float]:
    """An option's value for each planted convention. None stands for the presets."""
    require_count("n_conventions", n_conventions)
    require_between("n_conventions", n_conventions, 1, len(CONVENTIONS))
    names = list(CONVENTIONS)[:n_conventions]
    values = {name: getattr(CONVENTIONS[name], option) for name in names}
    if isinstance(value, Mapping):
        unknown = [name for name in value if name not in names]
        if unknown:
            raise DataError(
                f"{option} names {unknown[0]!r}, which is not planted; "
                f"the conventions are: {', '.join(names)}."
            )
        # A convention that the caller does not call contagious is not.
        values = {**(dict.fromkeys(names, 0) if option == "contagion" else values), **value}
    elif value is not None:
        values = dict.fromkeys(names, value)
    for number in values.values():
        require_between(option, number, low, high)
    return {name: float(number) for name, number in values.items()}

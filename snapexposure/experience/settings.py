"""The schedules, and the strengths of regularisation."""

from __future__ import annotations

from dataclasses import dataclass, fields

from snapexposure.runtime.errors import require_between

SCHEDULES = ("static", "community-uniform", "community-learned", "user-uniform", "user-learned")
CONTROL, DEFAULT = "calendar", "calendar-learned"
CALENDAR_SCHEDULES = (CONTROL, "calendar-uniform", DEFAULT)
ALL_SCHEDULES = SCHEDULES + CALENDAR_SCHEDULES
WEAKEST, STRONGEST = 1e-3, 1e6
_LIMITS = {"pull": (0, 1e15), "climb": (-STRONGEST, STRONGEST)}


def clock_of(schedule: str) -> str:
    """``"user"``, ``"community"`` or ``"static"``."""
    return "user" if has_calendar(schedule) else schedule.partition("-")[0]


def has_calendar(schedule: str) -> bool:
    return schedule in CALENDAR_SCHEDULES


def baseline_of(schedule: str) -> str:
    """The same model without levels."""
    return CONTROL if has_calendar(schedule) else "static"


def is_learned(schedule: str) -> bool:
    return schedule.endswith("-learned")


@dataclass(frozen=True)
class Penalties:
    """Strengths of regularisation. They apply to standardised ratings, so they suit any scale.

    Pass one to :func:`~snapexposure.fit_experience` to fix them. The schedules with calendar terms
    read each as the variance of the noise over that of the terms, and have no use for
    ``factor_smoothing``, since their factors are the same at all levels.

    Examples
    --------
    >>> firm = sx.experience.Penalties(user_ridge=20)
    >>> sx.fit_experience(sx.example_reviews(), penalties=firm).penalties.user_ridge
    20.0
    """

    user_ridge: float = 5.0
    """Times each user's squared bias, averaged over levels."""
    product_ridge: float = 2.0
    """The same for each product's bias."""
    factor_ridge: float = 15.0
    """The same for the factors of both."""
    user_smoothing: float = 100.0
    """Times the squared change in a user's bias from one level to the next."""
    product_smoothing: float = 100.0
    """The same for a product's bias."""
    factor_smoothing: float = 300.0
    """The same for the factors of both."""
    offset_smoothing: float = 100.0
    """The same for the offset that all ratings share."""
    pull: float = 100.0
    """Times a clock's mean squared distance from the uniform levels, over its number of ratings.
    Short histories therefore stay uniform, and long ones are free."""
    climb: float = 0.5
    """The cost of each level gained. It stops a few odd ratings from moving a clock on.
    A negative one favours passing through every level."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            limits = _LIMITS.get(field.name, (WEAKEST, STRONGEST))
            require_between(field.name, value, *limits)
            object.__setattr__(self, field.name, float(value))

"""The error that bad input raises, and checks for option values."""

from __future__ import annotations

from collections.abc import Collection
from numbers import Integral, Real


class DataError(ValueError):
    """The input cannot be used. The message names the cause and the way out."""


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise DataError(f"{name} must be one of {', '.join(choices)}; got {value!r}.")


def require_count(name: str, value: object, *, minimum: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise DataError(f"{name} must be a whole number, at least {minimum}; got {value!r}.")


def require_between(name: str, value: object, low: float, high: float) -> None:
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise DataError(f"{name} must be a number from {low:g} to {high:g}; got {value!r}.")


def require_type(name: str, value: object, kind: type, *, way_out: str = "") -> None:
    if not isinstance(value, kind):
        raise DataError(
            f"{name} must be of type {kind.__name__}; got {type(value).__name__}. {way_out}".strip()
        )

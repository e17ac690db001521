"""An analysis that the data cannot support leaves its reason in place of a result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, Union

from snapexposure.runtime.allocator import trim_heap
from snapexposure.runtime.errors import DataError

T = TypeVar("T")


class Missing(NamedTuple):
    """Why an analysis was not done, and what would let it be."""

    cause: str
    advice: str = ""

    @property
    def reason(self) -> str:
        return f"{self.cause} {self.advice}".strip()


Maybe = Union[T, Missing]
SKIPPED = Missing("This section was left out.")
NOT_REQUESTED = Missing("The papers' experiments run on request: replication=True (--replication).")
NO_RATINGS = Missing(
    "The log has no ratings, so herding and taste are not studied.",
    "If a column holds them, name it with --column rating=NAME.",
)
NO_TEXT = Missing(
    "The log has no text, so wording is not studied.",
    "If a column holds it, name it with --column text=NAME.",
)
TEXT_NOT_HELD = Missing(
    "A usage or a SNAP network holds no text, so the log's common words and the placebo are not "
    "tested.",
    "For those, give make_report an ExposureView of what read_reviews returns, and name the terms "
    "beside it.",
)


def attempt(step: Callable[..., T], *arguments: Any, **options: Any) -> Maybe[T]:
    """The step's result, or why it or something that it needs is missing."""
    for argument in (*arguments, *options.values()):
        if isinstance(argument, Missing):
            return argument
    trim_heap()
    try:
        return step(*arguments, **options)
    except DataError as error:
        return Missing(str(error))

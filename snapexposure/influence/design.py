"""What a study asks, and how the log lets it ask."""

from __future__ import annotations

from typing import NamedTuple


class Design(NamedTuple):
    """What a reader must know of a test in order to read its result."""

    of_numbers: bool = False
    """Whether the outcomes are numeric columns, and not conventions."""
    along: str = "product"
    """The name of the kind of edge."""
    origin: str = "product"
    """What sort of edge that is: "product", "tie", "reply" or "other"."""
    edits: tuple[str, ...] = ()
    controls: tuple[str, ...] = ()
    by_likeness: bool = False
    """Whether plain likeness stands in for closeness."""
    cap: str | None = None
    """Why no verdict may be above ``alike``, if none may."""
    clusters: str = "products"
    """What the errors are clustered by, as a plural noun."""

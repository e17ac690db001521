"""Redrawing a convention's uses with no contagion, so that every user and page keeps its total.

A use moves to another review by its user. That review's page then has one too many, so one of the
page's uses moves on in the same way, until a use lands on the page that the first one left. Such a
*round trip* is as likely as its reverse, so the moves favour no placing over another.

Periods and lengths cannot be kept exactly as well. A move is accepted by Metropolis's rule, under
a penalty that holds their totals far closer than chance would.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from snapexposure.data.timeline import running_total, stable_order
from snapexposure.diffusion.chances import additive_odds
from snapexposure.diffusion.margins import Margins
from snapexposure.runtime.compiling import kernel
from snapexposure.runtime.threads import stop_if_cancelled

_FEWEST_MOVES_A_USE, _MOST_MOVES_A_USE = 1, 10  # Tried between one redraw and the next.
_CHEAP_MOVES = 50_000
_PATIENCE = 20  # A redraw that takes this many times longer than it should is given up.
_SLACK = 0.02  # The variance of a band's total is 1 plus this share of it.
_BAND_CODES = 256

# A move reads all of these at a random place, so they are kept side by side.
_REVIEW = np.dtype(
    [("odds", "f4"), ("page", "i4"), ("user_start", "i4"), ("user_size", "i4")], align=True
)


class _Layout(NamedTuple):
    """The movable reviews, user by user."""

    reviews: np.ndarray  # Of _REVIEW.
    bands: np.ndarray  # A row for each review.
    page_start: np.ndarray  # Where each page's uses start in a placing; then the total.
    stiffness: np.ndarray  # For each band, one over the variance that its total may have.


class _Placing(NamedTuple):
    """Where the uses are now."""

    uses: np.ndarray  # Their reviews, page by page.
    used: np.ndarray  # For each review.
    surplus: np.ndarray  # For each band, its uses less its real total.


class Redraws:
    """One convention's uses, ready to be moved."""

    def __init__(self, margins: Margins, uses: np.ndarray) -> None:
        movable = margins.movable(uses)
        self._uses, self._positions = uses, movable.review
        using = np.flatnonzero(movable.used)

        user_start = running_total(np.bincount(movable.user))
        reviews = np.empty(len(movable.review), _REVIEW)
        reviews["odds"] = additive_odds(movable).clip(1e-30, 1e30)
        reviews["page"] = movable.page
        reviews["user_start"] = user_start[movable.user]
        reviews["user_size"] = np.diff(user_start)[movable.user]
        page_uses = np.bincount(movable.page[using], minlength=int(movable.page.max(initial=0)) + 1)
        totals = np.array([np.bincount(row[using], minlength=_BAND_CODES) for row in movable.bands])
        stiffness = 1 / (1 + _SLACK * totals)
        self._layout = _Layout(reviews, movable.bands.T.copy(), running_total(page_uses), stiffness)

        by_page = using[stable_order(movable.page[using])].astype(np.int32)
        self._real = _Placing(by_page, movable.used, np.zeros(totals.shape))

    def chain(self, count: int, generator: np.random.Generator) -> Iterator[np.ndarray]:
        """Whether each review uses the term, in redraws that each go on from the last."""
        placing = self._real
        moves = max(_FEWEST_MOVES_A_USE * len(placing.uses), _CHEAP_MOVES)
        moves = min(moves, _MOST_MOVES_A_USE * len(placing.uses))
        fixed = self._uses.copy()
        fixed[self._positions] = False
        for _ in range(count):
            stop_if_cancelled()
            moved = _Placing(*(part.copy() for part in placing))
            _move_within_pages(self._layout, moved, generator)
            if _make_round_trips(self._layout, moved, moves, generator):
                placing = moved
            uses = fixed.copy()
            uses[self._positions[placing.uses]] = True
            yield uses


@kernel(plain_up_to=100, error_model="numpy")
def _move_within_pages(layout: _Layout, placing: _Placing, generator: np.random.Generator) -> None:
    """The trips of one move. Long trips would seldom reach a page that shares no user."""
    for slot in range(len(placing.uses)):
        here = placing.uses[slot]
        there = _by_same_user(layout, here, generator)
        if layout.reviews[there]["page"] == layout.reviews[here]["page"]:
            placing.uses[slot] = _try_move(layout, placing, here, there, generator)


@kernel(plain_up_to=100, error_model="numpy")
def _make_round_trips(
    layout: _Layout, placing: _Placing, moves: int, generator: np.random.Generator
) -> bool:
    """Try at least that many moves. False, and a spoilt placing, if a trip did not come home."""
    tried = 0
    while tried < moves:
        vacant = int(generator.random() * len(placing.uses))
        here = placing.uses[vacant]
        home = layout.reviews[here]["page"]
        while True:
            tried += 1
            if tried > _PATIENCE * moves:
                return False
            there = _by_same_user(layout, here, generator)
            landed = _try_move(layout, placing, here, there, generator)
            page = layout.reviews[landed]["page"]
            if page == home:
                placing.uses[vacant] = landed
                break
            start, stop = layout.page_start[page], layout.page_start[page + 1]
            slot = start + int(generator.random() * (stop - start))
            here = placing.uses[slot]
            placing.uses[slot] = landed
    return True


@kernel(inline="always")
def _by_same_user(layout: _Layout, review: int, generator: np.random.Generator) -> int:
    record = layout.reviews[review]
    return record["user_start"] + int(generator.random() * record["user_size"])


@kernel(inline="always", error_model="numpy")
def _try_move(
    layout: _Layout, placing: _Placing, here: int, there: int, generator: np.random.Generator
) -> int:
    """Move a use, or refuse to. Returns where it is afterwards."""
    page = layout.reviews[there]["page"]
    if placing.used[there] or layout.page_start[page] == layout.page_start[page + 1]:
        return here
    penalty = 0.0
    for row in range(layout.bands.shape[1]):
        left, entered = layout.bands[here, row], layout.bands[there, row]
        if left != entered:
            penalty += (0.5 - placing.surplus[row, left]) * layout.stiffness[row, left]
            penalty += (0.5 + placing.surplus[row, entered]) * layout.stiffness[row, entered]
    # The pages' part of the odds cancels over a whole trip, and keeps trips short.
    pull = layout.reviews[there]["odds"] * np.exp(-penalty)
    if generator.random() * layout.reviews[here]["odds"] >= pull:
        return here
    placing.used[here] = False
    placing.used[there] = True
    for row in range(layout.bands.shape[1]):
        placing.surplus[row, layout.bands[here, row]] -= 1
        placing.surplus[row, layout.bands[there, row]] += 1
    return there

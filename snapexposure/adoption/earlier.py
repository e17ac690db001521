"""Sums over each owner's strictly earlier reviews, fading with time or with rank."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from snapexposure.data.timeline import Groups
from snapexposure.runtime.compiling import kernel
from snapexposure.runtime.threads import in_chunks

DAY = 86_400 * 10**9


class Decay(NamedTuple):
    """An earlier review weighs ``exp(-gap / days - reviews between / ranks)``."""

    days: float = np.inf
    ranks: float = np.inf


NO_DECAY = Decay()
LATEST_ONLY = Decay(ranks=1e-9)


class Steps:
    """A timeline in the order of the reviews, which is far faster to walk than owner by owner.

    ``owner`` is negative for a review that has none. The sums may fade with time as any of
    ``decays`` does.
    """

    def __init__(self, owner: np.ndarray, groups: Groups, decays: Sequence[Decay] = ()) -> None:
        self._owner, self._owners = owner, int(owner.max(initial=0)) + 1
        # The first review of a tie group opens it, and the others see what that one saw.
        first_review = np.minimum.reduceat(groups.members, groups.reviews_before[:-1])
        self._opens = np.zeros(len(owner), np.int32)
        self._opens[first_review] = np.diff(groups.reviews_before)
        self._days = sorted({decay.days for decay in decays} - {np.inf})
        self._fading = np.empty((len(self._days), len(owner)))
        if self._days:
            gap = np.zeros(len(owner))
            gap[first_review[1:]] = np.diff(groups.time) * (groups.owner[1:] == groups.owner[:-1])
            for days, fading in zip(self._days, self._fading):
                np.exp(gap * (-1 / (days * DAY)), out=fading)

    def sums(self, values: np.ndarray, decays: Sequence[Decay], wanted: np.ndarray) -> np.ndarray:
        """Weighted sums of ``values`` before each review at the rising positions ``wanted``.

        The shape is (decays, wanted).
        """
        by_time = np.array([-1 if d.days == np.inf else self._days.index(d.days) for d in decays])
        by_rank = np.exp([-1 / decay.ranks for decay in decays])
        seen, left = np.zeros((2, self._owners, len(decays)))
        out, written = np.zeros((len(decays), len(wanted))), np.zeros(1, np.uint64)
        steps = (self._owner, self._opens, self._fading, by_time, by_rank)
        sums = (values.astype(float, copy=False), seen, left, wanted, written, out)
        in_chunks(_advance, int(wanted[-1]) + 1 if len(wanted) else 0, *steps, *sums, chunk=2**18)
        return out


@kernel(plain_up_to=1_000)
def _advance(
    start: int,
    stop: int,
    owner: np.ndarray,
    opens: np.ndarray,
    fading: np.ndarray,
    by_time: np.ndarray,
    by_rank: np.ndarray,
    values: np.ndarray,
    seen: np.ndarray,
    left: np.ndarray,
    wanted: np.ndarray,
    written: np.ndarray,
    out: np.ndarray,
) -> None:
    """An owner's current tie group has ``seen`` one sum, and has ``left`` another for the next.

    The indices are unsigned, which spares each a test of its sign.
    """
    place = written[0]
    for review in range(np.uint64(start), np.uint64(stop)):
        is_wanted = wanted[place] == np.int64(review)
        if owner[review] >= 0:
            who, size, value = np.uint64(owner[review]), opens[review], values[review]
            for decay in range(np.uint64(len(by_rank))):
                total = left[who, decay]
                if size:
                    if by_time[decay] >= 0:
                        total *= fading[np.uint64(by_time[decay]), review]
                    before = total
                    total *= by_rank[decay]
                    if size > 1:
                        seen[who, decay] = before
                        total *= by_rank[decay] ** (size - 1)
                else:
                    before = seen[who, decay]
                left[who, decay] = total + value
                if is_wanted:
                    out[decay, place] = before
        place += np.uint64(is_wanted)
    written[0] = place

"""Many small Bayesian regressions of one shape: one for each user, each product, or the site."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from snapexposure.experience.calendar import between_knots
from snapexposure.experience.sampling import kernels
from snapexposure.runtime.threads import Threads

_OPERATIONS_PER_SHARD = 2e8  # Compiled code does not hear Ctrl-C, so each call is kept short.


class Columns(NamedTuple):
    """A group of terms, and for each rating which of them it uses and how much."""

    knots: np.ndarray
    """Where each term stands."""
    slot: Sequence[Any]
    load: Sequence[Any]

    @classmethod
    def curve(cls, values: np.ndarray, knots: np.ndarray) -> Columns:
        knot, share = between_knots(values, knots)
        return cls(knots, [knot, knot + 1], [1 - share, share])

    @classmethod
    def levels(cls, count: int) -> Columns:
        """Filled in by :meth:`Regressions.set_levels`."""
        return cls(np.arange(count), [0], [1])


class Regressions:
    """Each owner's terms: a bias, the factors, and then named groups, of which levels come last.

    Arrays with a value for each rating are grouped by owner.
    """

    def __init__(
        self, start: np.ndarray, partner: np.ndarray, width: int, groups: dict[str, Columns]
    ) -> None:
        self.start, self.partner, self.width = start, partner.astype(np.uint32), width
        self.groups: dict[str, slice] = {}
        self.knots = {name: columns.knots for name, columns in groups.items()}
        shape = len(partner), sum(len(columns.slot) for columns in groups.values())
        self._slot, self._load = np.empty(shape, np.uint8), np.empty(shape, np.float32)
        size, parts = width, list[int]()
        for name, columns in groups.items():
            self.groups[name] = slice(size, size + len(columns.knots))
            for slot, load in zip(columns.slot, columns.load):
                self._slot[:, len(parts)], self._load[:, len(parts)] = size + slot, load
                parts.append(len(self.groups))
            size += len(columns.knots)
        self._part_of_slot = np.array(parts, np.uint8)
        self.draw, self.mean = np.zeros((2, len(start) - 1, size))
        self.parts = np.zeros((1 + len(groups), len(partner)))
        """What the factors, and then each group, add to each rating."""
        self._shards = shards(start, (width + shape[1]) ** 2, size**3 / 3)

    def set_levels(self, level: np.ndarray) -> None:
        if "levels" in self.groups:
            self._slot[:, -1] = self.groups["levels"].start + level

    def redraw(
        self,
        partner_factors: np.ndarray,
        errors: kernels.Errors,
        prior: kernels.Normal,
        rng: np.random.Generator,
        threads: Threads,
    ) -> None:
        """Redraw every owner's terms, and keep the residuals up to date."""

        def redraw_shard(owners: slice, rng: np.random.Generator) -> None:
            start = self.start[owners.start : owners.stop + 1]
            self.parts[:, start[0] : start[-1]] = 0
            design = kernels.Design(
                start, self.partner, partner_factors, self._slot, self._load, self._part_of_slot
            )
            terms = kernels.Terms(self.draw[owners], self.mean[owners], self.parts)
            noise = rng.standard_normal(terms.draw.shape)
            kernels.draw_terms(
                design, errors, prior._replace(score=prior.score[owners]), noise, terms
            )

        in_shards(redraw_shard, self._shards, rng, threads)


def shards(start: np.ndarray, per_rating: float, per_owner: float) -> list[slice]:
    """Runs of owners with about equal work. The cores have no say, so they change no result."""
    work = per_rating * start.astype(float) + per_owner * np.arange(len(start))
    count = max(2 * round(np.sqrt(start[-1]) / 180), int(work[-1] / _OPERATIONS_PER_SHARD) + 1)
    bounds = np.unique(np.searchsorted(work, np.linspace(0, work[-1], count + 1))).tolist()
    return [slice(*pair) for pair in zip(bounds, bounds[1:])]


def in_shards(
    job: Callable[[slice, np.random.Generator], None],
    runs: list[slice],
    rng: np.random.Generator,
    threads: Threads,
) -> None:
    if len(runs) == 1:
        job(runs[0], rng)
    else:
        seeded = zip(runs, rng.spawn(len(runs)))
        list(threads.jobs(lambda pair: job(*pair), seeded, at_once=len(runs)))

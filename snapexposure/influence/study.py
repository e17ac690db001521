"""Running both tests on every convention and subgroup, with the shared work done once."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from snapexposure.data.log import Subgroups
from snapexposure.data.usage import Usage
from snapexposure.exposure.rule import ExposureRule
from snapexposure.influence.checks import Outcomes, Wording
from snapexposure.influence.copies import Copies, find_copies
from snapexposure.influence.design import Design
from snapexposure.influence.estimate import Evidence
from snapexposure.influence.pages import Pages
from snapexposure.influence.pairs import reach_of
from snapexposure.influence.residuals import NoContagionModel
from snapexposure.runtime.progress import progress_bar
from snapexposure.runtime.threads import CORES, map_in_threads, stop_if_cancelled

# benchmarks/validation/influence_cutoffs.py shows how the test behaves on either side of these.
MIN_USES = 100
MIN_PRODUCTS = 10
THREADS = min(CORES, 4)  # Each holds about 120 bytes a review.


class Measure(NamedTuple):
    """One convention in one subgroup."""

    uses: int
    reason: str | None
    """Why it is not tested."""
    closeness: Evidence | None = None
    direction: Evidence | None = None
    unit_lift: float = 0.0
    """The probability that a use in the review just before adds, at an effect of 1."""


@dataclass(frozen=True, eq=False)
class Study:
    """What is tested, and in which reviews."""

    usage: Usage
    rule: ExposureRule
    subgroups: Subgroups
    """A copy that is counted elsewhere is in no subgroup."""
    copies: Copies
    n_copies: int
    outcomes: Mapping[str, np.ndarray]
    """Each review's outcome in time order: whether it uses a convention, or a number."""
    design: Design

    @classmethod
    def of(cls, usage: Usage, rule: ExposureRule, subgroups: Subgroups) -> Study:
        copies, code = find_copies(usage), subgroups.code.copy()
        for group in np.unique(code[copies.listing]):
            chosen = code == group
            code[chosen & ~copies.once(chosen)] = -1
        n_copies = int(np.count_nonzero(code != subgroups.code))
        return cls(
            usage, rule, Subgroups(code, subgroups.labels), copies, n_copies, _Uses(usage), Design()
        )

    def on(self, outcomes: Mapping[str, np.ndarray]) -> Study:
        """The same study of other outcomes, such as planted ones."""
        return replace(self, outcomes=outcomes)

    def expected(self, name: str) -> np.ndarray:
        """Each review's chance of use, or expected number, with no contagion, in time order."""
        fit = NoContagionModel(self.usage, self.copies).fit(self.outcomes[name])
        expected = np.empty(len(self.usage))
        expected[self.usage.by_product.members] = fit.chance
        return expected

    def counts(self, which: np.ndarray | slice = slice(None)) -> list[int]:
        """How many of these reviews count in each subgroup."""
        code = self.subgroups.code[which]
        return np.bincount(code + 1, minlength=len(self.subgroups) + 1)[1:].tolist()

    def paired(self, pages: Pages, group: int, *, least_reach: int = 0) -> Outcomes:
        counted = self.subgroups.code[pages.groups.members] == group
        return Outcomes(pages, counted, max(reach_of(self.rule), least_reach))

    def measures(self, *, progress: bool) -> Iterator[list[Measure]]:
        """For each convention, its measure in each subgroup."""
        usage, sizes = self.usage, self.counts()
        counted = {
            name: [Measure(n, _too_rare(n, size)) for n, size in zip(self.counts(uses), sizes)]
            for name, uses in self.outcomes.items()
        }
        wanted = {at for row in counted.values() for at, one in enumerate(row) if not one.reason}
        if not wanted:
            yield from counted.values()
            return

        def measured(name: str) -> list[Measure]:
            if all(one.reason for one in counted[name]):
                return counted[name]
            wording = Wording.of(model.fit(self.outcomes[name]), pages)
            return [
                one if one.reason else _measure(one.uses, *paired[at], wording)
                for at, one in enumerate(counted[name])
            ]

        steps = len(wanted) + len(counted)
        with progress_bar("Testing for contagion", total=steps, progress=progress) as bar:
            model, pages = NoContagionModel(usage, self.copies), Pages(usage, self.rule)
            paired = {}
            for group in wanted:
                outcomes = self.paired(pages, group)
                paired[group] = outcomes, outcomes.contrast()
                bar.update()
            for row in map_in_threads(measured, counted, threads=THREADS):
                yield row
                bar.update()

    def labelled(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The table with labels for the codes in its ``group`` column, or without that column."""
        labels = self.subgroups.labels
        if labels is None:
            return frame.drop("group")
        return frame.with_columns(group=labels.gather(frame["group"]))


class _Uses(Mapping[str, np.ndarray]):
    """A usage's conventions, unpacked one at a time."""

    def __init__(self, usage: Usage) -> None:
        self._usage = usage

    def __getitem__(self, name: str) -> np.ndarray:
        return self._usage.uses(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._usage.names)

    def __len__(self) -> int:
        return len(self._usage.names)


def _too_rare(uses: int, reviews: int) -> str | None:
    for number, kind in [(uses, "use"), (reviews - uses, "do not use")]:
        if number < MIN_USES:
            return f"too few reviews {kind} it ({number}; the test needs {MIN_USES})"
    return None


def _measure(uses: int, outcomes: Outcomes, contrast: np.ndarray, wording: Wording) -> Measure:
    stop_if_cancelled()
    closeness, direction, unit_lift = outcomes.evidence(wording, contrast)
    reason = None
    if closeness.products < MIN_PRODUCTS:
        reason = (
            "too few products have enough reviews at different times "
            f"(in effect {int(closeness.products)}; the test needs {MIN_PRODUCTS})"
        )
    elif not closeness.is_usable:
        reason = "its use hardly varies among the reviews of one product"
    return Measure(uses, reason, closeness, direction, unit_lift)

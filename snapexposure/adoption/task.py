"""Which reviews train and test a model, and with what settings."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from snapexposure.data.splits import held_out
from snapexposure.data.usage import Usage, require_usage
from snapexposure.exposure.features import PROTOCOLS, Features
from snapexposure.exposure.rule import DEFAULT_RULE, ExposureRule
from snapexposure.runtime.errors import DataError, require_choice
from snapexposure.runtime.progress import progress_bar
from snapexposure.runtime.threads import CORES, Threads
from snapexposure.sweep import exposure_features

T = TypeVar("T")
RECENT_REVIEWS, RECENT_OF_EACH_CLASS = 200_000, 2_000


class Task(NamedTuple):
    """One convention to learn. The masks run over all reviews."""

    study: Study
    convention: str
    uses: np.ndarray
    recent: np.ndarray  # The training reviews that thresholds and probabilities are fitted on.
    wanted: np.ndarray  # Those and the test reviews: all that need a score.


@dataclass(frozen=True)
class Study:
    usage: Usage
    features: Features | None
    rule: ExposureRule
    protocol: str
    train: np.ndarray
    test: np.ndarray
    groups: tuple[str, ...] = ()

    def skipped(self) -> dict[str, str]:
        """The conventions that cannot be learned, each with its reason."""
        reasons = {0: "no training review uses it", self.train.sum(): "all training reviews use it"}
        counts = {name: (self.usage.uses(name) & self.train).sum() for name in self.usage.names}
        return {name: reasons[count] for name, count in counts.items() if count in reasons}

    def each_task(self, job: Callable[[Task], T], *, progress: bool) -> dict[str, T]:
        """``job`` of every convention that can be learned, on several cores."""
        skipped, results = self.skipped(), {}
        names = [name for name in self.usage.names if name not in skipped]
        at_once = min(CORES, 4)  # Each holds several copies of its training rows.
        bar = progress_bar("Learning", total=len(names), progress=progress)
        with bar, Threads(at_once) as threads:
            done = threads.jobs(lambda name: job(self._task(name)), names, at_once=len(names))
            for name, result in zip(names, done):
                results[name] = result
                bar.update()
        return results

    def _task(self, convention: str) -> Task:
        uses, time = self.usage.uses(convention), self.usage.time
        since = min(
            time[mask][-count:][0]
            for mask, count in [
                (self.train, RECENT_REVIEWS),
                (self.train & uses, RECENT_OF_EACH_CLASS),
                (self.train & ~uses, RECENT_OF_EACH_CLASS),
            ]
        )
        recent = self.train & (time >= since)
        return Task(self, convention, uses, recent, recent | self.test)


def train_and_test(
    usage: Usage, protocol: str, test_share: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    require_usage(usage)
    require_choice("protocol", protocol, PROTOCOLS)
    paper = protocol == "paper"
    kept = _has_edges_in_and_out(usage) if paper else np.ones(len(usage), bool)
    test = np.zeros(len(usage), bool)
    test[kept] = held_out(
        usage.time[kept],
        usage.user[kept],
        split="random" if paper else "time",
        test_share=test_share,
        rng=seed,
    )
    return kept & ~test, test


def _has_edges_in_and_out(usage: Usage) -> np.ndarray:
    """An owner's neighbouring tie groups are always joined, whatever the page size."""
    has_edge = np.zeros((2, len(usage)), bool)
    for owner in (usage.user, usage.product):
        for side, extreme in enumerate((np.minimum.at, np.maximum.at)):
            bound = np.empty(owner.max(initial=0) + 2, np.int64)
            bound[owner] = usage.time
            extreme(bound, owner, usage.time)
            has_edge[side] |= (usage.time != bound[owner]) & (owner >= 0)
    return has_edge.all(axis=0)


def checked_features(
    usage: Usage,
    features: Features | None,
    rule: ExposureRule | None,
    protocol: str,
    *,
    needed: bool,
    progress: bool,
) -> tuple[Features | None, ExposureRule]:
    """The caller's features if they fit, or else the sweep's if any are needed; and their rule."""
    if features is None:
        rule = rule or DEFAULT_RULE
        if needed:
            features = exposure_features(usage, rule=rule, protocol=protocol, progress=progress)
        return features, rule
    arrays = ("row", "user", "product", "time", "bits")
    same = all(np.array_equal(getattr(usage, a), getattr(features.usage, a)) for a in arrays)
    if not same or usage.names != features.usage.names:
        raise DataError("These features come from other reviews or conventions than this usage.")
    if features.protocol != protocol:
        raise DataError(
            f"These features follow the {features.protocol} protocol, not the {protocol} one. "
            "Only the paper protocol may see the future; pass the same protocol= to both."
        )
    if rule not in (None, features.rule):
        raise DataError(f"These features follow {features.rule}; leave out rule=.")
    return features, features.rule


def checked_choices(name: str, given: Collection[str], choices: tuple[str, ...]) -> tuple[str, ...]:
    """At least one of ``choices``, in their order."""
    names = [given] if isinstance(given, str) else list(given)
    for choice in names or [""]:
        require_choice(name, choice, choices)
    return tuple(choice for choice in choices if choice in names)

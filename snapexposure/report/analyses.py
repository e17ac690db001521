"""Running every analysis that a log can support."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar, Union

from snapexposure.adoption import AdoptionScores, compare_kernels, evaluate_adoption
from snapexposure.data.conventions import Convention
from snapexposure.data.matching import find_usage
from snapexposure.data.reviews import Reviews
from snapexposure.data.usage import Usage
from snapexposure.diffusion import (
    Adoptions,
    CascadeTrees,
    Spreaders,
    UserGraph,
    adoptions,
    cascade_trees,
    spreaders,
    user_graph,
)
from snapexposure.discovery import Discovery, discover_conventions
from snapexposure.experience import SCHEDULES, ExperienceScores, evaluate_experience
from snapexposure.exposure.features import Features
from snapexposure.exposure.rule import ExposureRule
from snapexposure.influence import Influence, Placebo, PooledInfluence, influence_test, placebo_test
from snapexposure.network import ExposureNetwork, network_features
from snapexposure.runtime.allocators import release_freed_memory
from snapexposure.runtime.errors import DataError
from snapexposure.runtime.threads import Threads
from snapexposure.sweep import exposure_features

T = TypeVar("T")
ENGINES = ("sweep", "network")
DISCOVERED_CONVENTIONS = 8
OUR_SCHEDULE = "calendar-learned"
WORDING_SECTIONS = {"conventions", "adoption", "contagion", "diffusion", "replication"}
_ADOPTION_ALONE_FROM = 500_000  # Reviews. It needs by far the most memory.


class Missing(NamedTuple):
    """Why an analysis was not done."""

    reason: str


Maybe = Union[T, Missing]
SKIPPED = Missing("This section was left out.")
NOT_REQUESTED = Missing("The papers' experiments run on request: replication=True (--replication).")


class Settings(NamedTuple):
    rule: ExposureRule
    engine: str
    test_share: float
    rng: int
    sections: tuple[str, ...]


@dataclass(frozen=True)
class Analyses:
    reviews: Reviews
    settings: Settings
    discovery: Maybe[Discovery] | None = None  # None if the conventions were given.
    usage: Maybe[Usage] = SKIPPED
    adoption: Maybe[AdoptionScores] = SKIPPED
    influence: Maybe[Influence] = SKIPPED
    pooled: Maybe[PooledInfluence] = SKIPPED
    placebo: Maybe[Placebo] = SKIPPED
    adoptions: Maybe[Adoptions] = SKIPPED
    trees: Maybe[CascadeTrees] = SKIPPED
    spreaders: Maybe[Spreaders] = SKIPPED
    user_graph: Maybe[UserGraph] = SKIPPED
    experience: Maybe[ExperienceScores] = SKIPPED
    kernels: Maybe[AdoptionScores] = NOT_REQUESTED
    paper: Maybe[AdoptionScores] = NOT_REQUESTED
    schedules: Maybe[ExperienceScores] = NOT_REQUESTED

    @cached_property
    def features(self) -> Maybe[Features]:
        """The table is larger than all other results together, so it is made again if asked for."""
        return attempt(_features, self.usage, self.settings, False)


def attempt(step: Callable[..., T], *arguments: Any, **options: Any) -> Maybe[T]:
    """The step's result, or why it or something that it needs is missing."""
    for argument in (*arguments, *options.values()):
        if isinstance(argument, Missing):
            return argument
    try:
        return step(*arguments, **options)
    except DataError as error:
        return Missing(str(error))


def run_analyses(
    reviews: Reviews, conventions: tuple[Convention, ...] | None, settings: Settings, progress: bool
) -> Analyses:
    # Taste and wording share nothing, and each fills the cores that the other leaves idle.
    with Threads(1) as beside:
        start_taste = partial(beside.start, _taste, reviews, settings, progress)
        taste = start_taste() if len(reviews) < _ADOPTION_ALONE_FROM else None
        found = _usage(reviews, conventions, settings, progress)
        release_freed_memory()
        found |= _adoption(found["usage"], settings, progress)
        release_freed_memory()
        taste = taste or start_taste()
        found |= _spread(reviews, found["usage"], settings, progress) | taste.result()
    release_freed_memory()
    return Analyses(reviews, settings, **found)


def _usage(
    reviews: Reviews, conventions: tuple[Convention, ...] | None, settings: Settings, progress: bool
) -> dict[str, Any]:
    if WORDING_SECTIONS.isdisjoint(settings.sections):
        return {"usage": SKIPPED}
    if conventions is not None:
        return {"usage": attempt(find_usage, reviews, conventions, progress=progress)}
    discovery = attempt(_discover, reviews, settings.test_share, progress)
    usage = attempt(find_usage, reviews, attempt(_terms, discovery), progress=progress)
    return {"discovery": discovery, "usage": usage}


def _taste(reviews: Reviews, settings: Settings, progress: bool) -> dict[str, Any]:
    asked = {"experience": ("experience", OUR_SCHEDULE), "schedules": ("replication", SCHEDULES)}
    options = _held_out(settings, progress)
    return {
        name: attempt(evaluate_experience, reviews, schedules=schedules, **options)
        for name, (section, schedules) in asked.items()
        if section in settings.sections
    }


def _spread(
    reviews: Reviews, usage: Maybe[Usage], settings: Settings, progress: bool
) -> dict[str, Any]:
    found: dict[str, Any] = {}
    exposed: dict[str, Any] = {"rule": settings.rule, "progress": progress}
    if "contagion" in settings.sections:
        found["influence"] = attempt(influence_test, usage, **exposed)
        found["pooled"] = attempt(Influence.pooled, found["influence"])
        attempt(PooledInfluence.curve, found["pooled"], progress=progress)  # It keeps the curve.
    if "diffusion" in settings.sections:
        found["adoptions"] = attempt(adoptions, usage)
        term = attempt(_most_converted, found["adoptions"])
        found["trees"] = attempt(cascade_trees, usage, term, rng=settings.rng, **exposed)
        found["spreaders"] = attempt(spreaders, usage, **exposed)
        found["user_graph"] = attempt(user_graph, usage, rule=settings.rule)
    if "contagion" in settings.sections:  # It comes last, since it alone can fill every core.
        terms = usage if isinstance(usage, Missing) else usage.conventions
        found["placebo"] = attempt(placebo_test, reviews, exclude=terms, **exposed)
    return found


def _adoption(usage: Maybe[Usage], settings: Settings, progress: bool) -> dict[str, Any]:
    found: dict[str, Any] = {}
    wanted, options = set(settings.sections), _held_out(settings, progress)
    if "replication" in wanted:
        paper = {"protocol": "paper", "models": ["frequency", "svm"], "rule": settings.rule}
        found["paper"] = attempt(_scored, evaluate_adoption, usage, **paper, **options)
    if wanted & {"adoption", "replication"}:
        options["features"] = attempt(_features, usage, settings, progress)
    if "adoption" in wanted:
        found["adoption"] = attempt(_scored, evaluate_adoption, usage, **options)
    if "replication" in wanted:
        found["kernels"] = attempt(_scored, compare_kernels, usage, **options)
    return found


def _held_out(settings: Settings, progress: bool) -> dict[str, Any]:
    return {"test_share": settings.test_share, "rng": settings.rng, "progress": progress}


def _discover(reviews: Reviews, test_share: float, progress: bool) -> Discovery:
    reviews.require("text", "The study of wording")
    training, _ = reviews.split(test_share=test_share)
    for trend in ("take-off", "rising"):
        found = discover_conventions(
            training, trend=trend, top=DISCOVERED_CONVENTIONS, progress=progress
        )
        if len(found):
            break
    return found


def _terms(discovery: Discovery) -> tuple[Convention, ...]:
    if len(discovery) == 0:
        raise DataError(
            f"No convention was discovered: {discovery.reason}. "
            "Name some with -c or --preset paper."
        )
    return tuple(discovery)


def _most_converted(found: Adoptions) -> str:
    counts = found.summary().sort("conversions", "arrivals", descending=True, maintain_order=True)
    return counts["convention"][0]


def _features(usage: Usage, settings: Settings, progress: bool) -> Features:
    if settings.engine == "sweep":
        return exposure_features(usage, rule=settings.rule, progress=progress)
    network = ExposureNetwork(usage, rule=settings.rule, progress=progress)
    return network_features(network, progress=progress)


def _scored(
    evaluate: Callable[..., AdoptionScores], usage: Usage, **options: Any
) -> AdoptionScores:
    scores = evaluate(usage, **options)
    if scores.means().is_empty():
        raise DataError(
            "No convention has both adopters and other reviews in training and in testing."
        )
    return scores

"""Running every analysis that a log can support."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar, Union

from snapexposure.adoption import AdoptionScores, compare_kernels, evaluate_adoption
from snapexposure.data.conventions import Convention
from snapexposure.data.matching import find_usage
from snapexposure.data.reviews import Reviews
from snapexposure.data.usage import Usage
from snapexposure.discovery import Discovery, discover_conventions
from snapexposure.experience import ExperienceScores, evaluate_experience
from snapexposure.exposure.features import Features
from snapexposure.exposure.rule import ExposureRule
from snapexposure.influence import Influence, influence_test
from snapexposure.network import ExposureNetwork, network_features
from snapexposure.runtime.errors import DataError
from snapexposure.sweep import exposure_features

T = TypeVar("T")
ENGINES = ("sweep", "network")
DISCOVERED_CONVENTIONS = 8


class Missing(NamedTuple):
    """Why the data cannot support an analysis."""

    reason: str


Maybe = Union[T, Missing]


class Settings(NamedTuple):
    rule: ExposureRule
    engine: str
    test_share: float
    rng: int


@dataclass(frozen=True)
class Analyses:
    reviews: Reviews
    settings: Settings
    discovery: Maybe[Discovery] | None  # None if the conventions were given.
    usage: Maybe[Usage]
    features: Maybe[Features]
    adoption: Maybe[AdoptionScores]
    kernels: Maybe[AdoptionScores]
    influence: Maybe[Influence]
    experience: Maybe[ExperienceScores]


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
    discovery = None
    if conventions is None:
        discovery = attempt(_discover, reviews, settings.test_share, progress)
    usage = attempt(find_usage, reviews, conventions or discovery, progress=progress)
    features = attempt(_features, usage, settings, progress)
    options = {"test_share": settings.test_share, "rng": settings.rng, "progress": progress}
    return Analyses(
        reviews,
        settings,
        discovery,
        usage,
        features,
        adoption=attempt(_scored, evaluate_adoption, usage, features=features, **options),
        kernels=attempt(_scored, compare_kernels, usage, features=features, **options),
        influence=attempt(influence_test, usage, progress=progress),
        experience=attempt(evaluate_experience, reviews, **options),
    )


def _discover(reviews: Reviews, test_share: float, progress: bool) -> Discovery:
    reviews.require("text", "The study of wording")
    training, _ = reviews.split(test_share=test_share)
    found = discover_conventions(training, top=DISCOVERED_CONVENTIONS, progress=progress)
    if len(found) == 0:
        raise DataError(
            f"No convention was discovered: {found.reason}. Name some with -c or --preset paper."
        )
    return found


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

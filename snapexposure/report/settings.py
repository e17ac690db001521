"""The choices of one run, once they are checked."""

from __future__ import annotations

from typing import NamedTuple

from snapexposure.exposure.rule import ExposureRule
from snapexposure.report.nouns import Nouns

ENGINES = ("sweep", "network")


class Settings(NamedTuple):
    rule: ExposureRule
    along: str
    common_words: int | None
    engine: str
    test_share: float
    rng: int
    nouns: Nouns
    sections: tuple[str, ...]

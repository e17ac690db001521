"""Telling contagion from coincidence."""

from snapexposure.influence.comparison import InfluenceComparison
from snapexposure.influence.contagion import influence_test, pooled_influence
from snapexposure.influence.placebo import Placebo, placebo_test
from snapexposure.influence.pooled import PooledInfluence
from snapexposure.influence.power import InfluencePower, influence_power
from snapexposure.influence.result import Influence

__all__ = [
    "Influence",
    "InfluenceComparison",
    "InfluencePower",
    "Placebo",
    "PooledInfluence",
    "influence_power",
    "influence_test",
    "placebo_test",
    "pooled_influence",
]

"""Predicting which reviews adopt a convention."""

from snapexposure.adoption.evaluation import compare_kernels, evaluate_adoption
from snapexposure.adoption.extended import DEFAULT_GROUPS, GROUPS
from snapexposure.adoption.fitting import fit_adoption
from snapexposure.adoption.model import AdoptionModel
from snapexposure.adoption.scores import AdoptionScores
from snapexposure.adoption.subgraph import adopter_statistics, cascades

__all__ = [
    "DEFAULT_GROUPS",
    "GROUPS",
    "AdoptionModel",
    "AdoptionScores",
    "adopter_statistics",
    "cascades",
    "compare_kernels",
    "evaluate_adoption",
    "fit_adoption",
]

"""The sections of the page. Each words its ``findings``, and lays them out in ``blocks``.

A finding is no stronger than its evidence.
"""

from snapexposure.report.sections import (
    adoption,
    contagion,
    conventions,
    diffusion,
    experience,
    log,
    replication,
)

SECTIONS = {
    "conventions": conventions,
    "adoption": adoption,
    "contagion": contagion,
    "diffusion": diffusion,
    "experience": experience,
    "replication": replication,
    "log": log,
}

"""The sections of the page. Each words its ``findings``, and lays them out in ``blocks``.

A finding is no stronger than its evidence.
"""

from typing import Any

from snapexposure.report.sections import (
    added,
    adoption,
    contagion,
    conventions,
    diffusion,
    experience,
    herding,
    log,
    replication,
)

SECTIONS: dict[str, Any] = {
    "conventions": conventions,
    "adoption": adoption,
    "contagion": contagion,
    "herding": herding,
    "ties": added.ties,
    "replies": added.replies,
    "diffusion": diffusion,
    "experience": experience,
    "replication": replication,
    "log": log,
}

"""The world that diffusion is compared with: the same reviews, and no contagion."""

from __future__ import annotations

import numpy as np

from snapexposure.data.usage import Usage
from snapexposure.influence.residuals import expected_use


def chance_without_contagion(usage: Usage, convention: str) -> np.ndarray:
    """Each review's chance of use. If none or all use it, there is nothing to model."""
    uses = usage.uses(convention)
    return expected_use(usage, uses) if 0 < uses.sum() < len(uses) else uses.astype(float)

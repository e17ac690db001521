"""Users who review one product more than once, as people do in a thread."""

from __future__ import annotations

import numpy as np

from snapexposure.data.timeline import stable_order


def repeat_visits(user: np.ndarray, product: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The reviews whose user has another of that product, and a code for the two together.

    Reviews must come page by page. The result is sorted by that code, and then by time.
    """
    order = stable_order(user)
    same = (np.diff(user[order]) == 0) & (np.diff(product[order]) == 0)
    follows, leads = np.r_[False, same], np.r_[same, False]
    return order[follows | leads], np.cumsum(~follows[follows | leads]) - 1

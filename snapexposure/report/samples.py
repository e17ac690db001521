"""The parts of a large log on which the dearest analyses run. None depends on the file's order."""

from __future__ import annotations

import numpy as np

from snapexposure.data.ids import NO_CODE
from snapexposure.data.log import Log
from snapexposure.data.samples import drawn_by_key
from snapexposure.influence.placebo import some_products

FEWEST_FOR_WORDS = 200_000  # Reviews. A smaller log is studied whole.
FEWEST_FOR_MODELS = 300_000
_SMALLEST_SHARE = 0.1


def whole_products(log: Log) -> np.ndarray | None:
    """Each review keeps its neighbours on the page. None stands for the whole log."""
    share = _share(log, FEWEST_FOR_WORDS)
    return None if share >= 1 else some_products(log.product, share)


def latest_reviews(log: Log) -> np.ndarray | None:
    """Ties and replies cross pages, but all but the first of these keep their neighbours."""
    share = _share(log, FEWEST_FOR_WORDS)
    return None if share >= 1 else log.time >= log.time[round((1 - share) * len(log))]


def whole_users(log: Log) -> np.ndarray | None:
    """Each user keeps their history. A review with no user is its author's only one."""
    share = _share(log, FEWEST_FOR_MODELS)
    if share >= 1:
        return None
    rank = np.append(log.user_ids.rank().to_numpy(), 0).astype(np.int64)
    chosen = drawn_by_key(np.where(log.user == NO_CODE, log.time, rank[log.user]), share)
    # Where a few accounts write nearly everything, a draw of users is no likeness of the log.
    return chosen if share / 2 < chosen.mean() < 2 * share else None


def _share(log: Log, fewest: int) -> float:
    return max(fewest / len(log), _SMALLEST_SHARE)

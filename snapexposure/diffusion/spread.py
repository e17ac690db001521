"""Which users are copied: how often their uses are followed by uses that nobody expected."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import gammaincc, gammainccinv

from snapexposure.data.conventions import Convention
from snapexposure.data.intervals import q_values
from snapexposure.data.usage import Usage, chosen_names, require_usage
from snapexposure.diffusion.following import Followers, Sums
from snapexposure.diffusion.null import with_chances
from snapexposure.exposure.rule import ExposureRule, checked_rule
from snapexposure.output.result import Result
from snapexposure.runtime.progress import progress_bar

_SHOWN = 10
_LEAST_SKEW = 0.01  # Nearly a normal, whose upper tail is the heavier where skew is negative.


@dataclass(frozen=True, repr=False, eq=False)
class Spreaders(Result):
    """How much each user's wording is followed, from :func:`spreaders`."""

    frame: pl.DataFrame
    """The table of :meth:`to_frame`."""
    conventions: tuple[str, ...]
    """The conventions that were added up."""
    rule: ExposureRule
    """Gives the page size and the weights."""
    paths: tuple[str, ...]
    """The files that the reviews came from."""

    def to_frame(self) -> pl.DataFrame:
        """A row for each user, the strongest evidence first.

        Returns
        -------
        polars.DataFrame
            - ``user``, with their ``reviews`` and ``uses``.
            - ``spread``: the uses beyond expectation that followed theirs, weighted by exposure.
            - ``null_high``: the spread that chance exceeds 5% of the time. Its mean is 0.
            - ``p_value``: one-sided; 1 if nobody else had the user's uses on their page.
            - ``q_value``: adjusted for false discoveries over the users whom somebody followed.

        Examples
        --------
        >>> sx.spreaders(sx.find_usage(sx.example_reviews(), ["cream"])).to_frame().columns
        ['user', 'reviews', 'uses', 'spread', 'null_high', 'p_value', 'q_value']
        """
        return self.frame

    def summary(self) -> pl.DataFrame:
        return self.frame.head(_SHOWN)

    def _title(self) -> str:
        what = repr(self.conventions[0])
        if len(self.conventions) > 1:
            what = f"{len(self.conventions)} conventions"
        return f"Users whose uses of {what} were followed most clearly"

    def _notes(self) -> list[str]:
        found = (self.frame["q_value"] <= 0.05).sum()
        return [
            f"{found:,} of {len(self.frame):,} users have a q-value of at most 0.05.",
            "spread: later uses beyond those expected, each weighted by its exposure to the user.",
        ]

    def _sources(self) -> tuple[str, ...]:
        return self.paths


def spreaders(
    usage: Usage,
    conventions: str | Convention | Sequence[str | Convention] | None = None,
    *,
    rule: ExposureRule | None = None,
    progress: bool = True,
) -> Spreaders:
    r"""Rank users by how much the reviews after theirs follow their wording.

    A user's *spread* is :math:`\sum_x \sum_r s_{xr} (y_r - p_r)`. Here x runs over the user's
    uses, r over other users' reviews that have x on their page, :math:`s_{xr}` is x's share of
    r's product weight, :math:`y_r` is whether r uses the convention, and :math:`p_r` its chance
    with no contagion. The p-value compares that with redrawing each :math:`y_r`.

    Where wording spreads from everyone, busy users stand out for being busy.

    Parameters
    ----------
    usage : Usage
        From :func:`find_usage`.
    conventions : str or list of str, optional
        Those to add up; by default all of the usage's.
    rule : ExposureRule, optional
        Gives the page size and the weights.
    progress : bool, default True
        Show a bar on a terminal.

    Returns
    -------
    Spreaders

    Examples
    --------
    >>> log = sx.simulate_reviews(4000, n_users=20, contagion=0, influencers=1, influence=4)
    >>> sx.spreaders(log.usage()).to_frame()["user"][0] in log.influencers
    True
    """
    require_usage(usage)
    names, rule = chosen_names(usage, conventions), checked_rule(rule)
    followers, count = Followers(usage, rule), len(usage.user_ids)
    total, uses = np.zeros((len(Sums._fields), count)), np.zeros(count, np.int64)

    bar = progress_bar("Following", total=len(names), progress=progress)
    with bar:
        for name, sums in zip(names, with_chances(usage, names, followers.sums)):
            total[:-1] += sums[:-1]
            total[-1] = np.maximum(total[-1], sums.step)
            uses += np.bincount(usage.user[usage.uses(name)] + 1, minlength=count + 1)[1:]
            bar.update()

    sums = Sums(*total)
    followed = sums.variance > 1e-200
    p_value, q_value, null_high = np.ones(count), np.ones(count), np.zeros(count)
    p_value[followed], null_high[followed] = _against_chance(Sums(*total[:, followed]))
    q_value[followed] = q_values(p_value[followed])
    columns = {
        "user": usage.user_ids,
        "reviews": np.bincount(usage.user + 1, minlength=count + 1)[1:],
        "uses": uses,
        "spread": sums.spread,
        "null_high": null_high,
        "p_value": p_value,
        "q_value": q_value,
    }
    frame = pl.DataFrame(columns).filter(pl.col("reviews") > 0)
    frame = frame.sort("p_value", "spread", "user", descending=[False, True, False])
    return Spreaders(frame, names, rule, usage.audit.paths)


def _against_chance(sums: Sums) -> tuple[np.ndarray, np.ndarray]:
    """The p-value and the 95th percentile, from a gamma with the null's first three moments.

    Most users are followed by a few reviews, so their spread moves in steps and is far from
    normal. Half a step is taken off, as in any continuity correction.
    """
    deviation = np.sqrt(sums.variance)
    skew = (sums.third_moment / sums.variance / deviation).clip(_LEAST_SKEW, 1e6)
    shape, scale = 4 / skew**2, deviation * skew / 2
    p_value = gammaincc(shape, (shape + (sums.spread - sums.step / 2) / scale).clip(0))
    return p_value, (gammainccinv(shape, 0.05) - shape) * scale + sums.step / 2

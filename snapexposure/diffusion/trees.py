"""Cascade trees: who most likely passed a convention to whom, beside what chance gives."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from snapexposure.data.conventions import Convention
from snapexposure.data.ids import ids_of
from snapexposure.data.log import TIME
from snapexposure.data.usage import Usage, convention_index, require_usage
from snapexposure.diffusion.forest import SEED, Forest, Pages, Shapes, measure
from snapexposure.diffusion.null import with_chances
from snapexposure.exposure.rule import ExposureRule, checked_rule
from snapexposure.output.result import Result
from snapexposure.runtime.errors import require_count
from snapexposure.runtime.progress import progress_bar
from snapexposure.runtime.randomness import Rng, seed_from

_STATISTICS = {
    "adopters": pl.col("size").sum(),
    "share with a parent": 1 - pl.len() / pl.col("size").sum(),
    "largest size": pl.col("size").max(),
    "greatest depth": pl.col("depth").max(),
    "mean virality": pl.col("virality").mean(),
}


@dataclass(frozen=True, repr=False, eq=False)
class CascadeTrees(Result):
    """One convention's cascade trees and their null, from :func:`cascade_trees`."""

    frame: pl.DataFrame
    """The table of :meth:`to_frame`."""
    null_statistics: pl.DataFrame
    """A row for each redraw, and a column for each statistic of :meth:`summary`."""
    null_sizes: pl.DataFrame
    """Columns ``size`` and ``trees``: the mean number of trees of each size in a redraw."""
    convention: str
    """The convention's name."""
    rule: ExposureRule
    """Its page size limits how far back a parent can be."""
    seed: int
    """The seed of the redraws."""
    paths: tuple[str, ...]
    """The files that the reviews came from."""

    def to_frame(self) -> pl.DataFrame:
        """A row for each adopter, in order of adoption.

        Returns
        -------
        polars.DataFrame
            - ``user``, and their ``parent``, which is null for a seed.
            - ``depth``: links from the seed. ``descendants``: adopters below this one.
            - ``time``, ``row``, ``product``: of the adoption.
            - ``distance``: how far back on the page the parent's use stood.
            - ``tree``: the seed's id, with that tree's ``size``, ``tree_depth`` and ``virality``.

        Examples
        --------
        >>> trees = sx.cascade_trees(sx.find_usage(sx.example_reviews(), ["A:"]), "A:")
        >>> trees.to_frame().select("user", "parent", "distance").rows()
        [('bob', None, None), ('cat', 'bob', 1)]
        """
        return self.frame

    def trees(self) -> pl.DataFrame:
        """A row for each tree, the largest first.

        Returns
        -------
        polars.DataFrame
            Columns ``tree`` (its seed), ``time`` (the seed's adoption), ``size``, ``depth`` and
            ``virality``: the mean number of links between two of its users, null for one user.

        Examples
        --------
        >>> trees = sx.cascade_trees(sx.find_usage(sx.example_reviews(), ["A:"]), "A:")
        >>> trees.trees().drop("time").rows()
        [('bob', 2, 1, 1.0)]
        """
        seeds = self.frame.filter(depth=0)
        found = seeds.select("tree", "time", "size", depth="tree_depth", virality="virality")
        return found.sort("size", descending=True, maintain_order=True)

    def summary(self) -> pl.DataFrame:
        """The forest's statistics beside their null.

        Returns
        -------
        polars.DataFrame
            Columns ``statistic``, ``observed``, ``null`` (the mean over redraws), and
            ``null_low`` and ``null_high``, between which 95% of redraws fall. Mean virality is
            over the trees of two or more users.

        Examples
        --------
        >>> trees = sx.cascade_trees(sx.find_usage(sx.example_reviews(), ["cream"]), "cream")
        >>> trees.summary().select("statistic", "observed").row(2)
        ('largest size', 3.0)
        """
        rows = []
        for observed in _statistics(self.trees()):
            drawn = self.null_statistics[observed.name].drop_nulls().to_numpy()
            null = [None] * 3
            if len(drawn):
                null = [drawn.mean(), *np.quantile(drawn, [0.025, 0.975], method="weibull")]
            rows.append((observed.name, observed.item(), *null))
        numbers = dict.fromkeys(["observed", "null", "null_low", "null_high"], float)
        return pl.DataFrame(rows, {"statistic": str, **numbers}, orient="row")

    def _title(self) -> str:
        return f"Cascade trees of {self.convention!r} (page size {self.rule.page_size})"

    def _notes(self) -> list[str]:
        return [
            f"null: the same figure on {len(self.null_statistics)} redraws with no contagion.",
            "A parent is a likely source, never a proven one.",
        ]

    def _sources(self) -> tuple[str, ...]:
        return self.paths


def cascade_trees(
    usage: Usage,
    convention: str | Convention,
    *,
    rule: ExposureRule | None = None,
    redraws: int = 39,
    rng: Rng = 0,
    progress: bool = True,
) -> CascadeTrees:
    """Link each user's first use of a convention to the user who most likely passed it on.

    The *parent* is the author of the nearest earlier use on the page. Among equally near ones it
    is whoever adopted first, then the lowest id as text. A user with none is a *seed*. Parents
    adopt strictly earlier, so the links form trees.

    Any common word makes large trees, so each statistic stands beside its null: the same figure on
    uses redrawn from the contagion test's no-contagion model.

    Parameters
    ----------
    usage : Usage
        From :func:`find_usage`.
    convention : str or Convention
        One of the usage's conventions.
    rule : ExposureRule, optional
        Gives the page size.
    redraws : int, default 39
        How often to redraw the uses; 0 skips the null. 39 is the fewest that give a 95% range.
    rng : int or numpy.random.Generator, default 0
        For the redraws.
    progress : bool, default True
        Show a bar on a terminal.

    Returns
    -------
    CascadeTrees

    References
    ----------
    Structural virality is from Goel, Anderson, Hofman and Watts, "The Structural Virality of
    Online Diffusion", 2016.

    Examples
    --------
    >>> usage = sx.find_usage(sx.example_reviews(), ["cream"])
    >>> sx.cascade_trees(usage, "cream").to_frame().select("user", "parent", "depth").rows()
    [('ann', None, 0), ('cat', 'ann', 1), ('bob', 'cat', 2)]
    """
    require_usage(usage)
    name = usage.names[convention_index(usage.names, convention)]
    require_count("redraws", redraws, minimum=0)
    rule, seed = checked_rule(rule), seed_from(rng)
    pages = Pages(usage, rule.page_size)
    frame = adopter_frame(usage, pages.link(usage.uses(name)[pages.reviews]))

    drawn = [_seeds(measure(np.empty(0, int)))]
    if redraws:
        (chance,) = with_chances(usage, [name], lambda _, p: p[pages.reviews].astype(np.float32))
        generator, drawn = np.random.default_rng(seed), []
        with progress_bar("Redrawing", total=redraws, progress=progress) as bar:
            for _ in range(redraws):
                uses = generator.random(len(chance), np.float32) < chance
                drawn.append(_seeds(measure(pages.link(uses).parent)))
                bar.update()
    statistics = pl.concat(map(_statistics, drawn)).head(redraws)
    sizes = pl.concat(drawn).group_by("size").agg(trees=pl.len() / len(drawn)).sort("size")
    return CascadeTrees(frame, statistics, sizes, name, rule, seed, usage.audit.paths)


def adopter_frame(usage: Usage, forest: Forest) -> pl.DataFrame:
    shapes, review = measure(forest.parent), forest.review
    users = ids_of(usage.user[review], usage.user_ids)
    return pl.DataFrame(
        {
            "user": users,
            "parent": ids_of(forest.parent, users),
            "depth": shapes.depth,
            "descendants": shapes.descendants,
            "time": pl.Series(usage.time[review]).cast(TIME),
            "row": usage.row[review],
            "product": ids_of(usage.product[review], usage.product_ids),
            "distance": pl.Series(np.where(forest.parent == SEED, 0, forest.distance)).replace(
                0, None
            ),
            "tree": users.gather(shapes.seed),
            "size": shapes.size,
            "tree_depth": shapes.tree_depth,
            "virality": pl.Series(shapes.virality, nan_to_null=True),
        }
    )


def _seeds(shapes: Shapes) -> pl.DataFrame:
    columns = {"size": shapes.size, "depth": shapes.tree_depth, "virality": shapes.virality}
    return pl.DataFrame(columns, nan_to_null=True).filter(shapes.depth == 0)


def _statistics(trees: pl.DataFrame) -> pl.DataFrame:
    return trees.select(**_STATISTICS).cast(pl.Float64).fill_nan(None)

"""The contagion test on words that nobody should need to copy."""

from __future__ import annotations

from collections.abc import Iterable, Sized
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import bdtr

from snapexposure.data.conventions import Convention, Conventions, as_conventions
from snapexposure.data.matching import find_usage
from snapexposure.data.reviews import Reviews, require_reviews
from snapexposure.data.selection import Grouping, Selector, as_labels, as_mask
from snapexposure.exposure.rule import ExposureRule, checked_rule
from snapexposure.influence.contagion import influence_test
from snapexposure.influence.ordinary import ordinary_words
from snapexposure.influence.printing import refusals, scope
from snapexposure.influence.result import Influence
from snapexposure.influence.verdicts import LEVEL
from snapexposure.output.result import Result
from snapexposure.runtime.errors import DataError, require_count

_ANALYSIS = "The placebo test"


@dataclass(frozen=True, repr=False, eq=False)
class Placebo(Result):
    """How many ordinary words pass the contagion test, from :func:`placebo_test`.

    Examples
    --------
    >>> placebo = sx.placebo_test(sx.example_reviews(), words=["no"])
    >>> placebo.n_tested, placebo.holds
    (0, None)
    """

    influence: Influence
    """The test of those words, with its settings."""
    n_reviews: int
    """The reviews in the log. With ``max_reviews``, ``influence.n_reviews`` may be fewer."""

    @property
    def n_tested(self) -> int:
        """The words with enough data to test; with ``by``, counted once in each group."""
        return self.influence.frame["p_value"].count()

    @property
    def n_passed(self) -> int:
        """The words whose ``p_value`` is under 0.05."""
        return int(self.to_frame()["passed"].sum())

    @property
    def n_close(self) -> int:
        """The words that the closeness test alone would pass."""
        return int((self.influence.frame["closeness_p_value"] < LEVEL).sum())

    @property
    def n_allowed(self) -> int:
        """The most that chance lets pass in 19 logs of 20, were words independent: 4 of 40."""
        at_most = bdtr(np.arange(self.n_tested + 1), self.n_tested, LEVEL)
        return int(np.searchsorted(at_most, 1 - LEVEL - 1e-9))

    @property
    def holds(self) -> bool | None:
        """Whether no more words pass than chance allows. None if no word could be tested."""
        return self.n_passed <= self.n_allowed if self.n_tested else None

    def to_frame(self) -> pl.DataFrame:
        """Each word's result.

        Returns
        -------
        polars.DataFrame
            The columns of :meth:`Influence.to_frame`, with the word as ``convention``, and then
            ``passed``: whether ``p_value`` is under 0.05, or null if the word was not tested.

        Examples
        --------
        >>> placebo = sx.placebo_test(sx.example_reviews(), words=["no"])
        >>> placebo.to_frame().select("convention", "uses", "passed").row(0)
        ('no', 1, None)
        """
        return self.influence.frame.with_columns(passed=pl.col("p_value") < LEVEL)

    def summary(self) -> pl.DataFrame:
        """The table as it prints.

        Returns
        -------
        polars.DataFrame
            ``group`` if there is one, ``convention``, ``uses``, ``effect``, the three p-values and
            ``passed``.
        """
        p_values = "closeness_p_value", "direction_p_value", "p_value"
        return self.to_frame().select(
            "^group$", "convention", "uses", "effect", *p_values, "passed"
        )

    def _title(self) -> str:
        title = f"Placebo: the contagion test on ordinary words in {scope(self.influence._study)}"
        is_sample = self.influence.n_reviews < self.n_reviews
        return (
            f"{title}, a sample of whole products from {self.n_reviews:,}" if is_sample else title
        )

    def _notes(self) -> list[str]:
        if not self.n_tested:
            refused = refusals(self.influence.frame)
            return [*refused[:1], "No word has enough data, so the placebo says nothing."]
        return [
            f"{self.n_passed} of {self.n_tested} tested words pass at p < {LEVEL}, and chance "
            f"allows {self.n_allowed}. Closeness alone would pass {self.n_close}.",
            "The test shows no sign of being fooled by this log."
            if self.holds
            else "That is too many: either this log fools the test, or people copy whole passages. "
            "A verdict of contagion here says little about the convention itself.",
        ]

    def _sources(self) -> tuple[str, ...]:
        return self.influence._sources()


def placebo_test(
    reviews: Reviews,
    *,
    words: int | Iterable[str | Convention] = 40,
    exclude: Conventions | None = None,
    rule: ExposureRule | None = None,
    among: Selector | None = None,
    by: Grouping | None = None,
    max_reviews: int | None = None,
    confidence: float = 0.95,
    progress: bool = True,
) -> Placebo:
    """Check the contagion test on your own log, with ordinary words that should not pass it.

    Parameters
    ----------
    reviews : Reviews
        From :func:`read_reviews`, with text.
    words : int or list of str, default 40
        How many words to draw from the log, or the words themselves. Of twice as many of the
        commonest words, those whose use depends least on the product are drawn. That needs no
        dictionary, so it works in any language.
    exclude : list of str or Convention, optional
        The conventions under study. No word that they match is drawn.
    rule : ExposureRule, optional
        As in :func:`influence_test`.
    among : polars.Expr or array of bool, optional
        The reviews whose wording is studied, and from which the words are drawn.
    by : str, polars.Expr or array, optional
        Test each word for each value of this column.
    max_reviews : int, optional
        To save time on a larger log, use about this many reviews: the whole pages of some
        products, long and short alike. A smaller log shows a fault less readily.
    confidence : float, default 0.95
        The coverage of the two-sided intervals.
    progress : bool, default True
        Show a progress bar on a terminal.

    Returns
    -------
    Placebo
        How many words passed, against how many chance allows, and each word's result.

    Examples
    --------
    >>> placebo = sx.placebo_test(sx.simulate_reviews(5_000, contagion=0), words=10)
    >>> placebo.n_tested, placebo.n_allowed, placebo.holds
    (10, 2, True)
    """
    require_reviews(reviews)
    reviews.require("text", _ANALYSIS)
    rule = checked_rule(rule)

    def table() -> pl.DataFrame:
        return reviews.frame.with_columns(length=pl.col("text").str.len_chars().fill_null(0))

    among = None if among is None else as_mask(among, reviews.log.row, table, name="among")
    by = None if by is None else as_labels(by, reviews.log.row, table)
    n_reviews = len(reviews)
    if max_reviews is not None:
        require_count("max_reviews", max_reviews)
        if max_reviews < n_reviews:
            kept = _some_products(reviews.log.product, max_reviews / n_reviews)
            reviews = reviews.subset(kept)
            among = None if among is None else among[kept]
            by = None if by is None else by.filter(kept)
    if not isinstance(words, Iterable):
        require_count("words", words)
        frame = reviews.frame if among is None or not among.any() else reviews.frame.filter(among)
        is_empty = isinstance(exclude, Sized) and not len(exclude)
        excluded = () if exclude is None or is_empty else as_conventions(exclude)
        words = ordinary_words(frame, int(words), excluded)
    given = [words] if isinstance(words, str) else words
    conventions = [one if isinstance(one, Convention) else Convention.word(one) for one in given]
    if not conventions:
        raise DataError(f"{_ANALYSIS} needs some words, and there are none. Name some with words=.")
    usage = find_usage(reviews, conventions, progress=progress)
    among = None if among is None else pl.lit(pl.Series(among))
    by = None if by is None else pl.lit(by)
    influence = influence_test(
        usage, rule=rule, among=among, by=by, confidence=confidence, progress=progress
    )
    return Placebo(influence, n_reviews)


def _some_products(product: np.ndarray, share: float) -> np.ndarray:
    """The reviews of that share of the products, at even steps through their order by size."""
    by_size = np.argsort(np.bincount(product), kind="stable")
    count = max(round(share * len(by_size)), 1)
    steps = (np.arange(count) + 0.5) * len(by_size) / count
    return np.isin(product, by_size[steps.astype(int)])

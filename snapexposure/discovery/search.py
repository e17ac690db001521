"""The search for conventions, and its result."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import polars as pl

from snapexposure.data.conventions import Convention
from snapexposure.data.moments import Moment, parse_moment
from snapexposure.data.reading import read_reviews
from snapexposure.data.reviews import Reviews
from snapexposure.data.splits import time_cut
from snapexposure.discovery.corpus import Corpus
from snapexposure.discovery.screening import screen_terms
from snapexposure.discovery.selection import choose_terms
from snapexposure.discovery.takeoff import describe
from snapexposure.discovery.terms import convention_for, kind_of
from snapexposure.output.display import format_cell
from snapexposure.output.result import Result
from snapexposure.readers import Source
from snapexposure.readers.times import as_datetime
from snapexposure.runtime.errors import require_between, require_count
from snapexposure.runtime.progress import progress_bar

_SAMPLE_CHARACTERS = 150_000_000
_RATES = ["opening_rate", "later_rate", "existing_share", "existing_rate", "newcomer_rate"]
_SCHEMA: dict[str, Any] = {
    **dict.fromkeys(["convention", "kind", "pattern"], pl.String),
    "take_off": pl.Datetime("ns", "UTC"),
    **dict.fromkeys(["score", "rise"], pl.Float64),
    **dict.fromkeys(["uses", "users", "products"], pl.Int64),
    **dict.fromkeys(_RATES, pl.Float64),
    **dict.fromkeys(["variants", "snippets"], pl.List(pl.String)),
}


@dataclass(frozen=True, repr=False, eq=False)
class Discovery(Result):
    """Terms that took off, best first. Iterating gives each as a :class:`Convention`."""

    frame: pl.DataFrame
    n_reviews: int
    """The reviews with text that were searched."""
    before: datetime | None
    top: int
    opening_share: float
    min_users: int
    min_products: int
    reason: str | None
    """Why nothing was found, if nothing was."""

    def __iter__(self) -> Iterator[Convention]:
        return (Convention(*row) for row in self.frame.select("convention", "pattern").iter_rows())

    def __len__(self) -> int:
        return len(self.frame)

    def to_frame(self) -> pl.DataFrame:
        """A row a term.

        - ``convention``, ``kind`` (word, phrase or label) and ``pattern``.
        - ``take_off``: the time of the likeliest step up in its rate.
        - ``score``: the evidence for that step, which ranks the terms.
        - ``rise``: how many times commoner it is from then on than in the opening period.
        - ``uses``, ``users``, ``products``: the reviews that match, and their users and products.
        - ``opening_rate``, ``later_rate``: its share of reviews in the opening and from take-off.
        - ``existing_share``: the part of the rise, from 0 to 1, that is users changing their own
          rate. The rest is a change in who writes.
        - ``existing_rate``, ``newcomer_rate``: ``later_rate`` among the users who did and did not
          write before take-off.
        - ``variants``: terms that were left out because they mark much the same reviews.
        - ``snippets``: early uses in context.
        """
        return self.frame

    def _title(self) -> str:
        limit = "" if self.before is None else f" before {format_cell(self.before)}"
        return f"Terms that took off in {self.n_reviews:,} reviews{limit}"

    def summary(self) -> pl.DataFrame:
        return self.frame.select(
            "convention",
            pl.col("take_off").dt.date(),
            pl.col("rise").round().cast(pl.Int64),
            "uses",
            "users",
            "products",
            "existing_share",
            pl.col("variants").list.len(),
            snippet=pl.col("snippets").list.first(),
        )

    def _notes(self) -> list[str]:
        if self.reason is not None:
            return [f"Nothing was found: {self.reason}."]
        return [
            f"rise: times commoner from take-off than in the first {self.opening_share:.0%} "
            "of reviews.",
            "existing_share: the part of the rise that is users changing, not new users arriving.",
            "variants: terms folded into this one, such as the other words of its language.",
        ]


def discover_conventions(
    source: Reviews | Source,
    *,
    before: Moment | None = None,
    top: int = 20,
    opening_share: float = 0.2,
    min_users: int = 10,
    min_products: int = 5,
    progress: bool = True,
) -> Discovery:
    """Rank the words, two-word phrases and labels that took off.

    A term qualifies if it is rare or absent in the opening period and later used by many users on
    many products. A growing site, longer reviews, one prolific user and a product's own name do
    not count as a rise. The result can be given to :func:`find_usage`.

    Args:
        source: :class:`Reviews`, or anything that :func:`read_reviews` reads with no options.
        before: Search only the reviews strictly before this date, datetime or ISO 8601 string,
            in UTC unless it names a zone. Later reviews then have no effect on the result.
        top: The most terms to return.
        opening_share: The earliest share of the searched reviews that makes the opening period.
        min_users: The fewest users that a term's uses must be spread over. Uneven use counts for
            less: the number is the exponential of the entropy of uses over users.
        min_products: The same for products.
        progress: Show progress bars.
    """
    for name, count in [("top", top), ("min_users", min_users), ("min_products", min_products)]:
        require_count(name, count)
    require_between("opening_share", opening_share, 0.01, 0.9)
    limit = None if before is None else parse_moment("before", before)
    reviews = source if isinstance(source, Reviews) else read_reviews(source, progress=progress)
    reviews.require("text", "Discovering conventions")

    frame = reviews.frame.filter(pl.col("text") != "")
    if limit is not None:
        frame = frame.filter(pl.col("time").to_physical() < limit)
    time = frame["time"].to_physical().to_numpy()
    n_opening = time_cut(time, 1 - opening_share)
    if n_opening == len(frame):
        rows, reason = [], "it takes reviews with text from at least two different times"
    else:
        corpus = Corpus.from_frame(frame, time[n_opening])
        rows = _search(corpus, top, min_users, min_products, progress)
        reason = (
            f"no term that is rare in the first {n_opening:,} reviews rose beyond chance "
            f"among at least {min_users} users and {min_products} products"
        )
    return Discovery(
        frame=pl.DataFrame(rows, schema=_SCHEMA),
        n_reviews=len(frame),
        before=None if limit is None else as_datetime(limit),
        top=top,
        opening_share=opening_share,
        min_users=min_users,
        min_products=min_products,
        reason=None if rows else reason,
    )


def _search(
    corpus: Corpus, top: int, min_users: int, min_products: int, progress: bool
) -> list[dict[str, object]]:
    sample = corpus.sample(_SAMPLE_CHARACTERS)
    if not 0 < sample.n_opening < len(sample):
        return []
    chosen = choose_terms(
        sample,
        screen_terms(sample, progress=progress),
        top=top,
        min_users=min_users,
        min_products=min_products,
        progress=progress,
    )
    rows = []
    with progress_bar("Describing terms", total=len(chosen), progress=progress) as bar:
        for choice in chosen:
            convention = convention_for(choice.term)
            rows.append(
                {
                    "convention": convention.name,
                    "kind": kind_of(choice.term),
                    "pattern": convention.pattern,
                    "score": choice.score,
                    "variants": choice.variants,
                    **describe(corpus, convention),
                }
            )
            bar.update()
    return rows

"""The contagion test, and its table of results."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.stats import false_discovery_control

from snapexposure.data.usage import Usage, require_usage
from snapexposure.influence.estimate import estimate_effect
from snapexposure.influence.pairs import PairBlock, pair_blocks
from snapexposure.influence.residuals import expected_use
from snapexposure.output.result import Result
from snapexposure.runtime.errors import require_between
from snapexposure.runtime.progress import progress_bar

# benchmarks/influence_cutoffs.py shows how the test behaves on either side of these.
MIN_USES = 100
MIN_PRODUCTS = 10

_TOP_REVIEW_SHARE = 1 - np.exp(-1)
_SCHEMA = {
    "convention": pl.String,
    **dict.fromkeys(["effect", "low", "high", "p_value", "q_value", "lift"], pl.Float64),
    "uses": pl.Int64,
    "effective_products": pl.Float64,
    "reason": pl.String,
}


@dataclass(frozen=True, repr=False, eq=False)
class Influence(Result):
    """Evidence of contagion for each convention, from :func:`influence_test`."""

    frame: pl.DataFrame
    n_reviews: int
    confidence: float

    def to_frame(self) -> pl.DataFrame:
        """A row a convention.

        - ``effect``, ``low``, ``high``: the log-odds of use per unit of ``product_exposure``,
          and its interval. Positive means contagion.
        - ``p_value``: one-sided. ``q_value``: adjusted over the conventions that were tested.
        - ``lift``: the probability that a use in the review just before adds, on average.
        - ``uses`` and ``effective_products``: how much evidence there is.
        - ``reason``: null, or why the convention was not tested; its estimates are then null.
        """
        return self.frame

    def _title(self) -> str:
        return f"Contagion along product pages in {self.n_reviews:,} reviews"

    def summary(self) -> pl.DataFrame:
        products = pl.col("effective_products").floor().cast(pl.Int64)
        return self.frame.drop("reason").with_columns(products)

    def _notes(self) -> list[str]:
        refused = self.frame.drop_nulls("reason").select("convention", "reason")
        notes = [f"{name} was not tested: {reason}." for name, reason in refused.iter_rows()]
        if len(refused) < len(self.frame):
            notes += [
                "effect: log-odds of use per unit of product exposure, "
                f"with its {100 * self.confidence:g}% interval.",
                "lift: the probability added when the review just before uses the convention.",
                "Any cause shared by consecutive reviews, such as one batch of the product, "
                "also looks like contagion.",
            ]
        return notes


def influence_test(usage: Usage, *, confidence: float = 0.95, progress: bool = True) -> Influence:
    """Test whether each convention spreads from review to review along a product's page.

    Contagion fades with distance on the page, while fashions and changes in the product fade with
    calendar time. So among pairs of one product's reviews that are equally far apart in time, the
    test asks whether those that are closer on the page are more alike. It assumes that when
    reviews arrive has nothing to do with what makes their wording alike.

    A convention with too few uses, or whose evidence comes from too few products, gets a reason
    and no p-value.

    Args:
        usage: From :func:`find_usage`.
        confidence: The coverage of the two-sided interval.
        progress: Show a progress bar.
    """
    require_usage(usage)
    require_between("confidence", confidence, 0.5, 0.9999)
    blocks = pair_blocks(usage, progress=progress)
    rows = []
    with progress_bar("Testing conventions", total=len(usage.names), progress=progress) as bar:
        for name in usage.names:
            rows.append({"convention": name, **_judge(usage, usage.uses(name), blocks, confidence)})
            bar.update()
    tested = [row for row in rows if "p_value" in row]
    for row, q_value in zip(tested, false_discovery_control([row["p_value"] for row in tested])):
        row["q_value"] = float(q_value)
    return Influence(pl.DataFrame(rows, schema=_SCHEMA), len(usage), float(confidence))


def _judge(
    usage: Usage, uses: np.ndarray, blocks: Sequence[PairBlock], confidence: float
) -> dict[str, Any]:
    count = int(uses.sum())
    for number, kind in [(count, "use"), (len(uses) - count, "do not use")]:
        if number < MIN_USES:
            reason = f"too few reviews {kind} it ({number}; the test needs {MIN_USES})"
            return {"uses": count, "reason": reason}
    chance = expected_use(usage, uses)
    estimate = estimate_effect(blocks, uses, chance)
    evidence = {"uses": count, "effective_products": estimate.products}
    if estimate.products < MIN_PRODUCTS:
        reason = (
            "too few products have enough reviews at different times "
            f"(in effect {int(estimate.products)}; the test needs {MIN_PRODUCTS})"
        )
        return {**evidence, "reason": reason}
    low, high = estimate.interval(confidence)
    return {
        **evidence,
        "effect": estimate.effect,
        "low": low,
        "high": high,
        "p_value": estimate.p_value(),
        "lift": float(estimate.effect * _TOP_REVIEW_SHARE * np.mean(chance * (1 - chance))),
    }

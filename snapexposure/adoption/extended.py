"""The features of the ``extended`` model. Each reads strictly earlier reviews only."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from snapexposure.adoption.earlier import NO_DECAY, Decay, earlier_sums
from snapexposure.adoption.subgraph import adopter_statistics
from snapexposure.data.usage import Usage
from snapexposure.exposure.rule import ExposureRule

GROUPS = ("site", "bias", "length", "decay", "related", "degree", "components")
DEFAULT_GROUPS = GROUPS[:5]
DECAYS = {
    "user": {
        "user_last_day": Decay(days=1),
        "user_last_30_days": Decay(days=30),
        "user_last_365_days": Decay(days=365),
        "user_last_review": Decay(ranks=1),
        "user_last_5_reviews": Decay(ranks=5),
    },
    "product": {
        "product_last_30_days": Decay(days=30),
        "product_last_365_days": Decay(days=365),
        "product_last_review": Decay(ranks=1),
        "product_last_5_reviews": Decay(ranks=5),
        "product_last_25_reviews": Decay(ranks=25),
    },
}
PSEUDO_REVIEWS = {"user": 3, "product": 20}
_RECENT = {"user": Decay(ranks=3), "product": Decay(ranks=25), "site": Decay(ranks=2000)}
_MOST_RELATED = 5


class Table(NamedTuple):
    columns: dict[str, np.ndarray]
    total_weights: dict[str, np.ndarray]  # Of each decay, for drawing its curve.


class _Site(NamedTuple):
    """Each review's own values, and what the site's recent reviews led one to expect of them."""

    uses: np.ndarray
    rate: np.ndarray
    related: np.ndarray
    related_rate: np.ndarray
    extra_length: np.ndarray


def related_conventions(usage: Usage, convention: str, train: np.ndarray) -> dict[str, float]:
    """Those that correlate most with this one in the training reviews; the weights sum to 1."""
    bits = usage.bits & np.packbits(train)
    index = usage.names.index(convention)
    rate = np.bitwise_count(bits).sum(axis=1) / train.sum()
    together = np.bitwise_count(bits & bits[index]).sum(axis=1) / train.sum()
    spread = np.sqrt(rate * (1 - rate))
    correlation = (together - rate * rate[index]) / np.maximum(spread * spread[index], 1e-300)
    correlation[index] = 0
    nearest = [i for i in np.argsort(-correlation)[:_MOST_RELATED] if correlation[i] > 0]
    return {usage.names[i]: float(correlation[i] / correlation[nearest].sum()) for i in nearest}


def extended_features(
    usage: Usage,
    convention: str,
    wanted: np.ndarray,
    *,
    related: Mapping[str, float],
    groups: Collection[str],
    rule: ExposureRule,
) -> Table:
    """The columns of the chosen groups, for the reviews that ``wanted`` marks."""
    site = _site(usage, convention, related)
    rate = site.rate[wanted]
    found: dict[str, dict[str, np.ndarray]] = {group: {} for group in GROUPS}
    found["site"]["site_rate"] = logit(rate)
    total_weights: dict[str, np.ndarray] = {}
    for kind, owner in [("user", usage.user), ("product", usage.product)]:
        values = [site.uses, site.rate, site.related, site.related_rate]
        sums = earlier_sums(owner, usage.time, values, [NO_DECAY], wanted)[:, 0]
        reviews, uses, expected, related_uses, related_expected = sums
        prior = PSEUDO_REVIEWS[kind]
        found["bias"] |= {
            f"{kind}_rate": logit((uses + prior * rate) / (reviews + prior)) - logit(rate),
            f"{kind}_excess": _log_ratio(uses, expected)
            - _log_ratio(reviews - uses, reviews - expected),
            f"{kind}_history": np.log1p(reviews),
        }
        found["related"][f"{kind}_related"] = _log_ratio(related_uses, related_expected)

        sums = earlier_sums(owner, usage.time, [site.extra_length], [_RECENT[kind]], wanted)
        found["length"][f"{kind}_length"] = sums[1, 0] / (sums[0, 0] + 0.5)

        decays = DECAYS[kind]
        weights, adopting = earlier_sums(owner, usage.time, [site.uses], [*decays.values()], wanted)
        found["decay"].update(zip(decays, (adopting - weights * rate) / (weights + 1)))
        total_weights.update(zip(decays, weights))

    if "degree" in groups or "components" in groups:
        found |= _network_groups(usage, convention, wanted, rule)
    return Table({k: v for group in groups for k, v in found[group].items()}, total_weights)


def _site(usage: Usage, convention: str, related: Mapping[str, float]) -> _Site:
    uses, length = usage.uses(convention), np.log1p(usage.length)
    mix = np.zeros(len(usage))
    for name, weight in related.items():
        mix += weight * usage.uses(name)
    one_owner, everyone = np.zeros(len(usage), np.int32), np.ones(len(usage), bool)
    sums = earlier_sums(one_owner, usage.time, [uses, mix, length], [_RECENT["site"]], everyone)
    reviews, adopters, related_uses, lengths = sums[:, 0]
    extra_length = np.where(reviews > 0, length - lengths / np.maximum(reviews, 1), 0)
    rate, related_rate = (adopters + 0.5) / (reviews + 1), (related_uses + 0.5) / (reviews + 1)
    return _Site(uses, rate, mix, related_rate, extra_length)


def _log_ratio(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return np.log((observed + 0.5) / (expected + 0.5))


def _network_groups(
    usage: Usage, convention: str, wanted: np.ndarray, rule: ExposureRule
) -> dict[str, dict[str, np.ndarray]]:
    frame = adopter_statistics(usage, convention, rule=rule).filter(wanted)
    so_far = {column.name: column.to_numpy() for column in frame}
    adopters = np.maximum(so_far["adopters"], 1)
    return {
        "degree": {
            "adopter_in_degree": np.log1p(so_far["in_degree"]),
            "adopter_mean_degree": np.log1p(2 * so_far["edges"] / adopters),
        },
        "components": {
            "adopter_components": so_far["components"] / adopters,
            "adopter_largest_component": so_far["largest_component"] / adopters,
        },
    }

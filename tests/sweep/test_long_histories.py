"""Interpolated sums against dense ones, over every decay and gaps from nanoseconds to centuries."""

import naive
import numpy as np
import polars as pl
import pytest
from logs import CONVENTIONS, usage_of

import snapexposure as sx
from snapexposure.sweep import weights
from snapexposure.sweep.power_sums import PowerSums, PowerTerms

CENTURY = 100 * 365 * 86_400 * 10**9


def positions(spacing, count, rng):
    gaps = {
        "nanoseconds": np.ones(count),
        "even": rng.exponential(1e14, count),
        "bursts": np.where(rng.random(count) < 0.01, CENTURY / 30, rng.exponential(20, count)),
        "any": 10 ** rng.uniform(0, 17, count),
        "slowing": np.geomspace(1, CENTURY / 9, count),
        "quickening": np.geomspace(CENTURY / 9, 1, count),
    }[spacing]
    return np.ceil(gaps).astype(np.uint64).cumsum()


def largest_error(position, exponent, rng):
    count = len(position)
    sender = np.flatnonzero(rng.random(count) < 0.2)
    stop = np.where(rng.random(len(sender)) < 0.5, count, rng.integers(sender + 1, count + 1))
    amount = 10 ** rng.uniform(-6, 6, len(sender))
    sums, dense = PowerSums(position, exponent), np.zeros(count)
    sums.add(
        PowerTerms(sender.astype(np.int32) + 1, stop.astype(np.int32), position[sender], amount)
    )
    for at, end, size in zip(sender, stop, amount):
        dense[at + 1 : end] += size * (position[at + 1 : end] - position[at]) ** -float(exponent)
    return (np.abs(sums.finish() - dense) / np.maximum(dense, 1e-300)).max()


@pytest.mark.parametrize("exponent", [0, 0.01, 0.5, 1, 1.7, 3, 6.5, 10])
def test_every_sum_is_exact_relative_to_its_own_size(exponent):
    rng = np.random.default_rng(0)
    for spacing in ("nanoseconds", "even", "bursts", "any", "slowing", "quickening"):
        assert largest_error(positions(spacing, 1500, rng), exponent, rng) < 1e-10, spacing


def test_a_tiny_sum_is_the_same_both_ways(both_ways):
    rng = np.random.default_rng(1)
    assert largest_error(positions("even", 200, rng), 0.5, rng) < 1e-10


@pytest.fixture(scope="module")
def two_busy_users():
    rng = np.random.default_rng(2)
    return [
        naive.Review(
            user=rng.choice(["a", "a", "a", "b", "b", "b", None]),
            product=f"p{rng.integers(3)}",
            time=10**18 + int(rng.integers(600)) * 10**12,
            uses={name for name in CONVENTIONS[:1] if rng.random() < 0.4},
        )
        for _ in range(230)
    ]


@pytest.mark.parametrize(("protocol", "decay"), [("causal", 1), ("paper", 0.5)])
def test_long_histories_agree_with_brute_force(two_busy_users, monkeypatch, protocol, decay):
    monkeypatch.setattr(weights, "LONG_HISTORY", 20)
    usage, rule = usage_of(two_busy_users, CONVENTIONS[:1]), {"page_size": 3, "user_decay": decay}
    found = sx.exposure_features(usage, rule=sx.ExposureRule(**rule), protocol=protocol)
    exact = naive.features(two_busy_users, usage.names, paper=protocol == "paper", **rule)
    expected = [exact[row, "amber"] for row in usage.row]
    np.testing.assert_allclose(found.matrix("amber"), expected, rtol=0, atol=1e-10)


def test_an_account_may_have_any_number_of_reviews():
    rng, count = np.random.default_rng(3), 210_000
    time, uses = 10**9 + rng.integers(1, 2000, count).cumsum(), rng.random(count) < 0.1
    frame = pl.DataFrame({"product": rng.integers(5000, size=count), "time": time, "cream": uses})
    usage = sx.usage_from_columns(frame.with_columns(user=pl.lit("busy")), ["cream"])
    found = sx.exposure_features(usage).to_frame()
    for review in (9000, 100_001, count - 1):
        weight, adopts = 1 / (time[review] - time[:review]), uses[:review]
        # Every later review is an out-neighbour, and the last adopter may have none yet.
        later = np.maximum(review - 1 - np.flatnonzero(adopts), 1)
        fan_outs = np.arange(adopts.sum())[::-1] / later
        expected = weight[adopts].sum() / weight.sum(), fan_outs.mean()
        actual = found.select("user_exposure", "fan_out").row(review)
        assert actual == pytest.approx(expected, abs=1e-11)

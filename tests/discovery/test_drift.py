import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from worded_logs import LATE, ROW, SIZE, chance, log_with, names, users

import snapexposure as sx
from snapexposure.discovery import drift

PROGRESS = ROW / SIZE
BOTH_WAYS = pytest.mark.parametrize("trend", ["rising", "falling"])


def turned(log, trend):
    """The log, with time running backward for a fall."""
    return log if trend == "rising" else log.with_columns(pl.col("time").reverse())


def test_slow_change_is_found_in_its_direction():
    up, down = chance(0.15 + 0.35 * PROGRESS), chance(0.5 - 0.35 * PROGRESS, 2)
    log = log_with({"aroma": up, "smell": down, "head": chance(0.3, 3)})
    assert names(log) == []
    for trend, name, used, verb in [
        ("rising", "aroma", up, "rose"),
        ("falling", "smell", down, "fell"),
    ]:
        found = sx.discover_conventions(log, trend=trend)
        (term,) = found.to_frame().iter_rows(named=True)
        assert (term["convention"], term["take_off"], term["uses"]) == (name, None, used.sum())
        assert term["opening_rate"] == pytest.approx(used[:600].mean())
        assert term["later_rate"] == pytest.approx(used[-600:].mean())
        assert term["rise"] == pytest.approx(term["later_rate"] / term["opening_rate"])
        assert term["existing_share"] > 0.8
        assert found.trend == trend
        assert repr(found).startswith(f"Terms that {verb} in 3,000 reviews")


@BOTH_WAYS
@pytest.mark.parametrize("changing", [0, 0.5, 1])
def test_the_change_is_split_between_users_changing_and_who_writes(trend, changing):
    newcomer = chance(PROGRESS, 2)
    rate = 0.1 + 0.7 * (changing * PROGRESS + (1 - changing) * newcomer)
    log = turned(log_with({"aroma": chance(rate)}, user=users(newcomer)), trend)
    found = sx.discover_conventions(log, trend=trend)
    term = found.to_frame() if changing else found.newcomer_terms()
    assert term["convention"].item() == "aroma"
    assert term["existing_share"].item() == pytest.approx(changing, abs=0.15)
    assert len(found) == bool(changing)


@BOTH_WAYS
def test_a_change_in_length_moves_no_word(trend):
    log = log_with({"cheers": chance(0.2)}, n_words=(2 + 30 * PROGRESS + ROW % 7).astype(int))
    found = sx.discover_conventions(log, trend=trend)
    assert len(found) == len(found.newcomer_terms()) == 0


@pytest.mark.parametrize("owner", ["user", "product"])
def test_a_few_owners_who_arrive_late_make_no_trend(owner):
    theirs = LATE & chance(0.3, 2)
    codes = np.where(theirs, 900 + ROW % 3, np.random.default_rng(4).integers(300, size=SIZE))
    log = log_with({"zorblax": chance(np.where(theirs, 0.9, 0.2))}, **{owner: codes})
    found = sx.discover_conventions(log, trend="rising", min_users=1, min_products=1)
    assert len(found) == len(found.newcomer_terms()) == 0


@pytest.mark.parametrize("n_groups", [1, 6])
def test_the_slope_and_its_variance_are_those_of_weighted_least_squares(n_groups):
    rng = np.random.default_rng(0)
    time, size, voice = 0.1 + rng.random((3, 200))
    owner, group = rng.integers(15, size=200), rng.integers(n_groups, size=200)
    uses = (rng.random((4, 200)) < 0.3).astype(float)
    design = size[:, None] * np.column_stack([time, np.eye(n_groups)[group]])
    weighted = design.T * voice / size
    solve = np.linalg.solve(weighted @ design, weighted)
    residuals = uses - uses @ solve.T @ design.T
    expected = [np.sum(np.bincount(owner, row * solve[0]) ** 2) for row in residuals]
    line = drift.Line(time, size, voice, group)
    assert line.weight == pytest.approx(solve[0])
    found = [line.clustered_variance(np.flatnonzero(row), [owner]) for row in uses]
    assert found == pytest.approx(expected)
    if n_groups == 1:
        assert drift.Clusters(line, owner).variance(csr_array(uses)) == pytest.approx(expected)


def test_a_fall_is_a_rise_with_time_reversed():
    user = np.where(chance(0.02, 2), ROW % 15, 100 + ROW // 12)
    log = log_with({"fix:": (ROW > 1_800) & chance(0.9)}, user=user)
    rise, fall = (
        sx.discover_conventions(turned(log, trend), trend=trend).frame
        for trend in ("rising", "falling")
    )
    assert rise["convention"].item() == fall["convention"].item() == "fix:"
    assert rise["score"].item() == pytest.approx(fall["score"].item(), rel=0.01)

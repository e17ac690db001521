"""The metrics against scikit-learn, and their intervals against resampling users."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as reference

from snapexposure.adoption import metrics


def estimates(uses, chance, cluster):
    sample = metrics.Sample(uses, np.unique(cluster, return_inverse=True)[1])
    return metrics.estimate_metrics(sample, metrics.rank(chance, uses), chance >= 0.5, chance)


def scikit_learn(uses, chance, weight=None):
    yes, options = chance >= 0.5, {"sample_weight": weight}
    return {
        "accuracy": reference.accuracy_score(uses, yes, **options),
        "precision": reference.precision_score(uses, yes, zero_division=0, **options),
        "recall": reference.recall_score(uses, yes, **options),
        "f1": reference.f1_score(uses, yes, **options),
        "pr_auc": reference.average_precision_score(uses, chance, **options),
        "roc_auc": reference.roc_auc_score(uses, chance, **options),
        "log_loss": reference.log_loss(uses, chance, **options),
    }


@settings(max_examples=20)
@given(st.lists(st.tuples(st.booleans(), st.integers(1, 9), st.integers(0, 3)), max_size=30))
def test_values_and_influences_agree_with_scikit_learn(rows):
    uses, tenths, cluster = map(np.array, zip((True, 5, 0), (False, 2, 1), *rows))
    found, expected = estimates(uses, tenths / 10, cluster), scikit_learn(uses, tenths / 10)
    nudged = scikit_learn(uses, tenths / 10, weight=1 + 1e-6 * (cluster == 1))
    for name, value in expected.items():
        assert found[name].value == pytest.approx(value)
        assert found[name].influence[1] == pytest.approx((nudged[name] - value) / 1e-6, abs=1e-4)


def test_the_interval_is_as_wide_as_a_bootstrap_over_users():
    generator = np.random.default_rng(0)
    user = np.repeat(np.arange(300), 20)
    chance = generator.beta(1, 6, 300)[user]
    uses = generator.random(len(user)) < generator.beta(3 * chance[::20], 3)[user]
    draws = [generator.multinomial(300, np.full(300, 1 / 300))[user] for _ in range(300)]
    resampled = [reference.average_precision_score(uses, chance, sample_weight=w) for w in draws]
    _, low, high = metrics.interval("pr_auc", estimates(uses, chance, user)["pr_auc"])
    assert high - low == pytest.approx(2 * 1.96 * np.std(resampled), rel=0.2)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6)), max_size=20))
def test_the_threshold_has_the_highest_f1(rows):
    uses, score = map(np.array, zip((True, 3), *rows))

    def f1(threshold):
        return 2 * (uses & (score >= threshold)).sum() / (uses.sum() + (score >= threshold).sum())

    assert f1(metrics.best_threshold(score, uses)) == max(map(f1, range(7)))

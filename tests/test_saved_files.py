"""Files that earlier releases saved still open. Add one for each new format; never rewrite one."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import snapexposure as sx

SAVED = Path(__file__).parent / "saved"
ANSWERS = json.loads((SAVED / "answers.json").read_text())


@pytest.fixture(scope="module")
def reviews(inputs):
    return sx.read_reviews(inputs / "worked.csv", real_users=["NA"])  # As they took it.


def test_a_network(snap, inputs):
    network = sx.ExposureNetwork.load(SAVED / "network-1.npz")
    found = sx.network_features(network).to_frame().sort("row", "convention")
    assert_frame_equal(found, pl.read_csv(inputs / "worked.features.csv"), check_dtypes=False)
    assert network.usage.audit.kept == 11


@pytest.mark.parametrize("name", ["svm-1.npz", "extended-1.npz"])
def test_an_adoption_model(reviews, name):
    model = sx.AdoptionModel.load(SAVED / name)
    found = model.predict(sx.find_usage(reviews, model.conventions), user="007", product="stout")
    np.testing.assert_allclose(found["probability"], ANSWERS[name])


def test_an_experience_model(reviews):
    model = sx.ExperienceModel.load(SAVED / "experience-1.npz")
    np.testing.assert_allclose(model.predict(reviews), ANSWERS["experience-1.npz"])
    assert_frame_equal(model.to_frame().drop("level"), reviews.frame.drop("text"))


def test_a_parquet_table(reviews):
    assert_frame_equal(sx.read_reviews(SAVED / "reviews-1.parquet").frame, reviews.frame)

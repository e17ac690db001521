import pytest

import snapexposure as sx


@pytest.fixture(scope="session")
def usage():
    return sx.simulate_reviews(12_000, daily=True, text=False).usage()


@pytest.fixture(scope="session")
def scores(usage):
    return sx.evaluate_adoption(usage)


@pytest.fixture(scope="session")
def small():
    return sx.simulate_reviews(1500, n_conventions=2, daily=True, text=False).usage()

import os
import signal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, settings

import snapexposure as sx

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# A shell starts background jobs deaf to Ctrl-C, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def inputs():
    """The folder of small invented files with known answers."""
    return Path(__file__).parent / "inputs"


@pytest.fixture(scope="session")
def real_data():
    """The folder of real review files, which may not be redistributed."""
    folder = os.environ.get("SNAPEXPOSURE_DATA")
    if not folder:
        pytest.skip("SNAPEXPOSURE_DATA does not name a folder of real review files")
    return Path(folder)


@pytest.fixture(scope="session")
def crowded_usage():
    """One product, reviewed 100,000 times on each of two days by people with no account."""
    position = np.arange(200_000)
    frame = pl.DataFrame(
        {
            "time": 1_600_000_000 + 86_400 * (position >= 100_000),
            "rare": position % 10_000 == 0,
            "half": position % 2 == 0,
        }
    ).with_columns(user=pl.lit(None, pl.String), product=pl.lit("p"))
    return sx.usage_from_columns(frame, ["rare", "half"])

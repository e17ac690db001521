"""What docstrings' examples share with the tests."""

import importlib
import os
import re

import numpy as np
import polars as pl
import pytest

import snapexposure as sx


@pytest.fixture(autouse=True)
def example_names(request, doctest_namespace, monkeypatch):
    doctest_namespace.update(sx=sx, pl=pl, np=np)
    if isinstance(request.node, pytest.DoctestItem):
        source = "".join(example.source for example in request.node.dtest.examples)
        if re.search(r"ExposureNetwork|\.(pagerank|cores|communities)\(", source):
            request.getfixturevalue("snap")
        if "plot" in source:
            monkeypatch.setenv("MPLBACKEND", "agg")
            request.addfinalizer(lambda: importlib.import_module("matplotlib.pyplot").close("all"))
        monkeypatch.chdir(request.getfixturevalue("tmp_path"))  # Examples write files.


@pytest.fixture(scope="session")
def snap():
    """The snap module. Where SNAPEXPOSURE_REQUIRE_SNAP is set, its absence fails the test."""
    if not sx.network.snap_is_installed() and not os.environ.get("SNAPEXPOSURE_REQUIRE_SNAP"):
        pytest.skip("SNAP has no wheel for this Python")
    return importlib.import_module("snap")

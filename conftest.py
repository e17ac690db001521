"""The names that every docstring's example may take for granted."""

import numpy as np
import polars as pl
import pytest

import snapexposure as sx


@pytest.fixture(autouse=True)
def example_names(request, doctest_namespace, monkeypatch):
    doctest_namespace.update(sx=sx, pl=pl, np=np)
    if isinstance(request.node, pytest.DoctestItem):
        monkeypatch.chdir(request.getfixturevalue("tmp_path"))  # Examples write files.

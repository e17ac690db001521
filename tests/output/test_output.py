"""Users' text stays text in the tables that we export."""

import csv

import polars as pl
import pytest

import snapexposure as sx
from snapexposure.output.export import write_table

FORMULAS = ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "\n=1", '=A1,"x"']


def cells(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize(
    "dtype", [pl.String, pl.Categorical, pl.Enum(FORMULAS), pl.List(pl.String)]
)
def test_no_csv_cell_or_header_starts_a_formula(tmp_path, dtype):
    values = [[formula] for formula in FORMULAS] if dtype == pl.List else FORMULAS
    write_table(pl.Series("=name", values, dtype=dtype).to_frame(), tmp_path / "out.csv")
    assert cells(tmp_path / "out.csv") == [[f"'{cell}"] for cell in ["=name", *FORMULAS]]


def test_numbers_and_harmless_text_are_left_alone(tmp_path):
    write_table(pl.DataFrame({"effect": [-1.5], "text": ["1+1=2"]}), tmp_path / "out.csv")
    assert cells(tmp_path / "out.csv") == [["effect", "text"], ["-1.5", "1+1=2"]]


def test_results_are_guarded_in_csv_and_exact_in_other_formats(tmp_path):
    frame = pl.DataFrame({"user": "=u", "product": "@p", "time": 1, "text": "+1 hop"})
    usage = sx.find_usage(frame, ["+1"])
    for suffix in ("csv", "json", "parquet"):
        usage.write(tmp_path / f"out.{suffix}")
    header, row = cells(tmp_path / "out.csv")
    assert (header[-1], row[1:3]) == ("'+1", ["'=u", "'@p"])
    assert pl.read_parquet(tmp_path / "out.parquet").equals(usage.to_frame())
    assert pl.read_json(tmp_path / "out.json")["user"].item() == "=u"

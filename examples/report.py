"""Write the report of a log with a 90-day window, and draw two of its plots side by side.

    python examples/report.py [FILE [FOLDER]]

Without a file it runs on a simulated log. The output goes to FOLDER, or to a new temporary one.
"""

import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

import snapexposure as sx
from snapexposure import plots

reviews = sx.read_reviews(sys.argv[1]) if len(sys.argv) > 1 else sx.simulate_reviews(8000)
folder = Path(sys.argv[2] if len(sys.argv) > 2 else tempfile.mkdtemp())

recent = sx.ExposureView(reviews).where(pl.col("gap") <= timedelta(days=90))
report = sx.make_report(recent, ["A:", "cream", "decent"], skip="experience")
print(report)
report.save(folder / "report.html")

figure = Figure((9, 3.4), layout="constrained")
left, right = figure.subplots(1, 2)
plots.plot_exposure(report.analyses.features, "cream", ax=left)
plots.plot_influence(report.analyses.influence, ax=right)
figure.savefig(folder / "exposure.png")
print(f"Wrote report.html and exposure.png in {folder}")

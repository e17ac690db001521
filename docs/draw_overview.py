"""Redraw the README's picture from the demo's simulated log: python docs/draw_overview.py"""

from pathlib import Path

from matplotlib.figure import Figure

import snapexposure as sx
from snapexposure import plots
from snapexposure.cli.demo import LOG

usage = sx.simulate_reviews(**LOG).usage()
figure = Figure((10, 3.8), layout="constrained")
left, right = figure.subplots(1, 2, width_ratios=[3, 2])
plots.plot_cascade_tree(sx.cascade_trees(usage, "cream"), max_users=16, ax=left)
plots.plot_influence(sx.influence_test(usage), ax=right)
right.set_title(
    "Contagion, planted in the first three", loc="left", fontsize="medium", weight="bold"
)
figure.savefig(Path(__file__).with_name("overview.png"), dpi=110)

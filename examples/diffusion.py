"""Window a network, add ties, rank users with SNAP, and draw a cascade tree.

    python examples/diffusion.py [FILE [CONVENTION [FOLDER]]]

FILE is any log, such as a project's commits with the convention "fix:". Without one it runs on a
simulated log. The drawing goes to FOLDER, or to a new temporary one.
"""

import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

import snapexposure as sx
from snapexposure import plots
from snapexposure.network import snap_is_installed, tie_exposure

source = sys.argv[1] if len(sys.argv) > 1 else sx.simulate_reviews(4000)
convention = sys.argv[2] if len(sys.argv) > 2 else "fix:" if len(sys.argv) > 1 else "cream"
folder = Path(sys.argv[3] if len(sys.argv) > 3 else tempfile.mkdtemp())

usage = sx.find_usage(source, [convention])
trees = sx.cascade_trees(usage, convention)
print(sx.adoptions(usage), trees, sx.spreaders(usage), sep="\n\n", end="\n\n")

figure = Figure((10, 4.5), layout="constrained")
left, right = figure.subplots(1, 2)
plots.plot_cascade_tree(trees, max_users=30, ax=left)
plots.plot_tree_sizes(trees, ax=right)
figure.savefig(folder / "cascade.png")
print(f"Wrote {folder / 'cascade.png'}")

if not snap_is_installed():
    print("Editing the network and PageRank need SNAP, on Python 3.9.")
    sys.exit()

# The network covers the latest 2,000 reviews. Colleagues wrote on three of the same products before
# those, so no tie is known from the future.
since = usage.time[max(len(usage) - 2000, 0)]
early = (
    usage.filter(usage.time < since).review_frame().select("user", "product").drop_nulls().unique()
)
pairs = early.join(early.rename({"user": "friend"}), on="product").group_by("user", "friend").len()
colleagues = pairs.filter(pl.col("len") >= 3, pl.col("user") != pl.col("friend"))
later = usage.filter(usage.time >= since)

recent = sx.ExposureNetwork(later).where(pl.col("gap") <= timedelta(days=30))
network = recent.with_ties(colleagues.select("user", "friend"), window=timedelta(days=7))
print(network, network.to_frame()["kind"].value_counts(sort=True), sep="\n")

features = sx.network_features(network, extra={"colleagues": tie_exposure})
print(features.to_frame().group_by("uses").agg(pl.col("colleagues").mean()).sort("uses"))

print("The sources, by SNAP's PageRank:", sx.user_graph(usage).pagerank().head(5), sep="\n")

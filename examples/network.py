"""Traverse the exposure network, add a feature, edit edges and explore a convention's adopters.

    python examples/network.py [FILE]

Without a file it runs on a simulated log.
"""

import sys

import polars as pl

import snapexposure as sx
from snapexposure.network import product_exposure, snap_is_installed

source = sys.argv[1] if len(sys.argv) > 1 else sx.simulate_reviews(3000)
if len(sys.argv) == 1:
    print("No file was given, so these reviews are simulated.")
usage = sx.find_usage(source, ["A:", "cream"])

view = sx.ExposureView(usage)
latest = view.reviews()[-1]
print(view)
print(f"Review {latest} was exposed to:", view.exposures(latest))
print("Its product exposure to 'cream':", product_exposure(view, latest, "cream"))


def exposers(network, review, convention):
    return sum(network.uses(e.source, convention) for e in network.in_edges(review, "product"))


table = sx.network_features(view, extra={"exposers": exposers}).to_frame()
print(table.group_by("convention", "uses", maintain_order=True).agg(pl.col("exposers").mean()))
print("The edges between reviews that use 'cream':", sx.exposure_edges(usage, adopters_of="cream"))
recent = view.where(pl.col("gap") <= 30 * 86_400)
print(recent)
if not snap_is_installed():
    print("The rest needs SNAP, which needs Python 3.9 on x86-64.")
    sys.exit()

network = sx.ExposureNetwork(recent)
print(network)

adopters = network.adopters("cream")
print(adopters)
print(len(adopters.sources()), "sources and", len(adopters.sinks()), "sinks")
print("The largest components:", [len(reviews) for reviews in adopters.components()[:5]])
print(adopters.degree_distribution("out"))

"""The paper's system: a SNAP ``TNEANet``, and the features as traversals of it."""

from snapexposure.exposure.traversal import (
    fan_out,
    prevalence,
    product_exposure,
    propagation,
    sink_fraction,
    source_fraction,
    user_breadth,
    user_exposure,
    user_peak_rate,
)
from snapexposure.network.graph import Edge, ExposureNetwork
from snapexposure.network.loading import snap_is_installed
from snapexposure.network.table import network_features

__all__ = [
    "Edge",
    "ExposureNetwork",
    "fan_out",
    "network_features",
    "prevalence",
    "product_exposure",
    "propagation",
    "sink_fraction",
    "snap_is_installed",
    "source_fraction",
    "user_breadth",
    "user_exposure",
    "user_peak_rate",
]

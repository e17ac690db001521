"""The whole feature table from one visit to each node, in time order."""

from __future__ import annotations

from itertools import groupby

import numpy as np

from snapexposure.exposure.features import PROTOCOLS, Features, allocate_own_features
from snapexposure.network.graph import ExposureNetwork, require_whole
from snapexposure.runtime.errors import require_choice
from snapexposure.runtime.progress import progress_bar


def network_features(
    network: ExposureNetwork, *, protocol: str = "causal", progress: bool = True
) -> Features:
    """The nine features of every review and convention, read from the graph's attributes.

    The time is linear in the edges. The table and the options are those of
    :func:`exposure_features`, which is hundreds of times faster.
    """
    require_whole(network)
    require_choice("protocol", protocol, PROTOCOLS)
    usage = network.usage
    own = allocate_own_features(usage, working_bytes=len(usage) * (100 + 5 * len(usage.names)))
    shared = np.zeros((2, len(usage)))
    past = _Past(network, finished_graph=protocol == "paper")
    edges = network.graph.GetEdges()
    with progress_bar("Traversing", total=edges, progress=progress, unit="edge") as bar:
        for _, tied in groupby(network.reviews(), key=network.moment):
            site_features = past.site_features()  # Read before any of the tied reviews is added.
            for review in tied:
                at = past.position[review]
                own[:, 2:, at] = site_features
                own[:, 0, at], own[:, 1, at], shared[:, at], in_degree = past.add(review)
                bar.update(in_degree)
    return Features(usage, network.rule, "network", shared, own, protocol)


class _Past:
    """Running totals over the reviews visited so far, with an entry for each convention."""

    def __init__(self, network: ExposureNetwork, *, finished_graph: bool) -> None:
        rows, names = network.usage.row.tolist(), network.conventions
        self.network = network
        self.position = {row: at for at, row in enumerate(rows)}
        self.uses = np.array([[network.uses(row, name) for name in names] for row in rows], bool)
        self.finished_graph = finished_graph
        self.out_degree = np.array(
            [len(network.out_neighbours(row)) if finished_graph else 0 for row in rows]
        )
        self.adopting_out_degree = np.zeros(self.uses.shape, np.int32)
        self.reviews = self.weight = 0.0
        self.adopters, self.adopter_weight, self.sources, self.sinks, self.fan_out = np.zeros(
            (5, len(names))
        )

    def site_features(self) -> np.ndarray:
        """Features 5 to 9."""
        return np.column_stack(
            [
                _share(self.adopters, self.reviews),
                _share(self.adopter_weight, self.weight),
                _share(self.sources, self.adopters),
                _share(self.sinks, self.adopters),
                _share(self.fan_out, self.adopters),
            ]
        )

    def add(self, review: int) -> tuple[np.ndarray, np.ndarray, tuple[float, float], int]:
        """Visit a review's in-edges. Return its features 1, 2, (3, 4), and its in-degree."""
        edges = self.network.in_edges(review)
        source = np.array([self.position[edge.source] for edge in edges], int)
        weight = np.array([edge.weight for edge in edges], float)
        by_user = np.array([edge.kind == "user" for edge in edges], bool)
        source_uses, uses = self.uses[source], self.uses[self.position[review]]

        self.reviews += 1
        self.weight += weight.sum()
        self.adopters += uses
        self.adopter_weight += uses * (weight @ source_uses)
        self.sources += uses & ~source_uses.any(axis=0)
        self.sinks += uses
        self._add_out_neighbour(np.unique(source), uses)

        user_exposure, product_exposure = (
            _share(weight[kind] @ source_uses[kind], weight[kind].sum())
            for kind in (by_user, ~by_user)
        )
        user_rates = _share(source_uses[by_user].sum(axis=0), by_user.sum())
        user_bias = (float(np.mean(user_rates > 0)), user_rates.max())
        return user_exposure, product_exposure, user_bias, len(edges)

    def _add_out_neighbour(self, seen: np.ndarray, uses: np.ndarray) -> None:
        """The reviews at the positions ``seen`` gain an out-neighbour that has these ``uses``."""
        passes = self.uses[seen] & uses
        self.sinks -= (passes & (self.adopting_out_degree[seen] == 0)).sum(axis=0)
        before = self._fan_outs(seen)
        self.adopting_out_degree[seen] += passes
        if not self.finished_graph:
            self.out_degree[seen] += 1
        self.fan_out += (self._fan_outs(seen) - before).sum(axis=0)

    def _fan_outs(self, at: np.ndarray) -> np.ndarray:
        return _share(self.adopting_out_degree[at], self.out_degree[at, None])


def _share(part: np.ndarray, whole: np.ndarray | float) -> np.ndarray:
    return part / np.where(whole == 0, 1, whole)

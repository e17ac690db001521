"""The whole feature table of a network or a view."""

from __future__ import annotations

import numpy as np

from snapexposure.exposure.bulk import fill_features
from snapexposure.exposure.extraction import extract_at, require_network
from snapexposure.exposure.extras import Aggregate, Extra, checked_extra
from snapexposure.exposure.features import PROTOCOLS, Features, allocate_own_features
from snapexposure.exposure.names import OWN_FEATURES, SHARED_FEATURES
from snapexposure.exposure.view import ExposureView
from snapexposure.network.graph import ExposureNetwork
from snapexposure.runtime.errors import DataError, require_choice


def network_features(
    network: ExposureNetwork | ExposureView,
    *,
    extra: Extra | None = None,
    protocol: str = "causal",
    progress: bool = True,
) -> Features:
    """The nine features of every review and convention, and your own, from a network's edges.

    Every edit to the network shows in the table. The time is linear in the edges, so for a large
    network that follows its rule, :func:`exposure_features` is much faster.

    Parameters
    ----------
    network : ExposureNetwork or ExposureView
        The network.
    extra : dict, optional
        More features by name: each an :class:`Aggregate`, or an *extractor*, a function of
        ``(network, review, convention)`` that returns a number. An extractor is handed the
        network as it stood just before its review.
    protocol : {"causal", "paper"}, default "causal"
        ``"paper"`` lets ``fan_out`` divide by out-neighbours in the finished graph.
    progress : bool, default True
        Show a bar on a terminal.

    Returns
    -------
    Features
        Its ``to_frame()`` has ``row``, ``convention``, ``uses``, the nine features and then each
        extra one. Its ``edits`` say how the network differed from its rule.

    Raises
    ------
    DataError
        If an extractor fails or asks for the future, or an edit let the future into the edges.

    Examples
    --------
    >>> def exposers(network, review, convention):
    ...     edges = network.in_edges(review, "product")
    ...     return sum(network.uses(edge.source, convention) for edge in edges)
    >>> view = sx.ExposureView(sx.find_usage(sx.example_reviews(), ["cream"]))
    >>> sx.network_features(view, extra={"exposers": exposers}).to_frame()["exposers"].to_list()
    [0.0, 1.0, 0.0, 1.0, 1.0, 2.0]
    """
    require_network(network)
    require_choice("protocol", protocol, PROTOCOLS)
    extra = checked_extra(extra)
    aggregates = {name: one for name, one in extra.items() if isinstance(one, Aggregate)}
    functions = {name: one for name, one in extra.items() if not isinstance(one, Aggregate)}
    snapshot = network._for_features()
    for name, aggregate in aggregates.items():
        if aggregate.over == "tie" and not snapshot.has_ties:
            raise DataError(
                f"The extra feature {name!r} is over ties, and this network has none. Add them "
                "with ExposureNetwork.with_ties."
            )

    nodes = snapshot.nodes
    working_bytes = len(nodes) * (100 + len(nodes.names) * (13 + 8 * len(aggregates)))
    own = allocate_own_features(nodes, working_bytes=working_bytes)
    shared = np.empty((len(SHARED_FEATURES), len(nodes)))
    table = dict(zip(OWN_FEATURES + SHARED_FEATURES, [*own.swapaxes(0, 1), *shared[:, None]]))
    values = fill_features(
        snapshot,
        table,
        range(len(nodes.names)),
        aggregates=aggregates,
        finished_graph=protocol == "paper",
        progress=progress,
    )
    everyone = np.arange(len(nodes))
    values |= extract_at(snapshot, network.rule, functions, everyone, progress=progress)
    return Features(
        usage=nodes,
        rule=network.rule,
        engine="network",
        shared=shared,
        own=own,
        protocol=protocol,
        extra=extra,
        extra_values={name: values[name] for name in extra},
        edits=snapshot.edits,
    )

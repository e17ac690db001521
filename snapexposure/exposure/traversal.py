"""The nine features, each written as its formula reads.

For a review r, T is the reviews strictly earlier than r, and S those of T that use the
convention. Every 0/0 is 0. Features 5 to 9 visit all of T on each call, so use
:func:`~snapexposure.network_features` for a whole table.
"""

from __future__ import annotations

from snapexposure.data.usage import convention_index
from snapexposure.network.graph import ExposureNetwork, require_whole


def user_exposure(network: ExposureNetwork, review: int, convention: str) -> float:
    """1. The share of r's incoming user weight that comes from reviews using the convention."""
    return _exposure(network, review, convention, "user")


def product_exposure(network: ExposureNetwork, review: int, convention: str) -> float:
    """2. The share of r's incoming product weight that comes from reviews using the convention."""
    return _exposure(network, review, convention, "product")


def user_breadth(network: ExposureNetwork, review: int, convention: str) -> float:
    """3. The share of all the conventions that r's user has used before."""
    rates = _user_rates(network, review, convention)
    return _share(sum(rate > 0 for rate in rates), len(rates))


def user_peak_rate(network: ExposureNetwork, review: int, convention: str) -> float:
    """4. The largest share of the user's earlier reviews that uses any one convention."""
    return max(_user_rates(network, review, convention))


def prevalence(network: ExposureNetwork, review: int, convention: str) -> float:
    """5. The size of S over the size of T."""
    earlier, adopters = _past(network, review, convention)
    return _share(len(adopters), len(earlier))


def propagation(network: ExposureNetwork, review: int, convention: str) -> float:
    """6. The weight of the edges within S over the weight of the edges within T."""
    earlier, adopters = _past(network, review, convention)
    edges = [edge for x in earlier for edge in network.in_edges(x)]
    passing = [edge for edge in edges if edge.source in adopters and edge.target in adopters]
    return _share(sum(edge.weight for edge in passing), sum(edge.weight for edge in edges))


def source_fraction(network: ExposureNetwork, review: int, convention: str) -> float:
    """7. The share of S with no in-neighbour in S."""
    _, adopters = _past(network, review, convention)
    return _share(sum(not network.in_neighbours(x) & adopters for x in adopters), len(adopters))


def sink_fraction(network: ExposureNetwork, review: int, convention: str) -> float:
    """8. The share of S with no out-neighbour in S."""
    _, adopters = _past(network, review, convention)
    return _share(sum(not network.out_neighbours(x) & adopters for x in adopters), len(adopters))


def fan_out(network: ExposureNetwork, review: int, convention: str) -> float:
    """9. The mean, over x in S, of x's out-neighbours in S over its out-neighbours in T."""
    earlier, adopters = _past(network, review, convention)
    outs = map(network.out_neighbours, adopters)
    return _share(
        sum(_share(len(out & adopters), len(out & earlier)) for out in outs), len(adopters)
    )


def _exposure(network: ExposureNetwork, review: int, convention: str, kind: str) -> float:
    _check(network, convention)
    edges = network.in_edges(review, kind)
    adopting = [edge for edge in edges if network.uses(edge.source, convention)]
    return _share(sum(edge.weight for edge in adopting), sum(edge.weight for edge in edges))


def _user_rates(network: ExposureNetwork, review: int, convention: str) -> list[float]:
    _check(network, convention)
    own = [edge.source for edge in network.in_edges(review, "user")]
    return [_share(sum(network.uses(x, c) for x in own), len(own)) for c in network.conventions]


def _past(network: ExposureNetwork, review: int, convention: str) -> tuple[set[int], set[int]]:
    """T and S."""
    _check(network, convention)
    now = network.moment(review)
    earlier = {x for x in network.reviews() if network.moment(x) < now}
    return earlier, {x for x in earlier if network.uses(x, convention)}


def _check(network: ExposureNetwork, convention: str) -> None:
    require_whole(network)
    convention_index(network.conventions, convention)


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0

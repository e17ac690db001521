"""What a report is about: a network, and whatever its log holds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np
import polars as pl

from snapexposure.data.conventions import Convention
from snapexposure.data.reviews import Reviews
from snapexposure.data.splits import held_out
from snapexposure.data.usage import Usage, chosen_names
from snapexposure.exposure.editable import Editable
from snapexposure.exposure.frozen_graph import FrozenGraph
from snapexposure.exposure.rule import ExposureRule
from snapexposure.exposure.studied import Network, as_network, graph_of, reviews_for
from snapexposure.exposure.view import ExposureView
from snapexposure.readers.values.times import as_datetime
from snapexposure.report.missing import NO_RATINGS, NO_TEXT, TEXT_NOT_HELD, Maybe
from snapexposure.report.samples import whole_users


@dataclass(frozen=True, eq=False)
class Subject:
    network: Editable
    graph: FrozenGraph
    reviews: Reviews
    """Without text, if the network was made of a usage."""

    @classmethod
    def of(cls, given: Network, rule: ExposureRule | None) -> Subject:
        network = as_network(given, rule)
        graph, reviews = graph_of(network), reviews_for(network)
        return cls(network, graph, _as_reviews(graph.nodes) if reviews is None else reviews)

    @cached_property
    def with_text(self) -> Maybe[Reviews]:
        if self.reviews.has_text:
            return self.reviews
        had_text = self.graph.conventions or (self.graph.nodes.length > 0).any()
        return TEXT_NOT_HELD if had_text else NO_TEXT

    @cached_property
    def with_ratings(self) -> Maybe[Reviews]:
        return self.reviews if self.reviews.frame["rating"].count() else NO_RATINGS

    @cached_property
    def user_sample(self) -> np.ndarray | None:
        """The reviews to which models are fitted. None stands for the whole log."""
        return whole_users(self.reviews.log)

    def first_tested(self, test_share: float) -> datetime:
        """The time at which the training period ends."""
        log = self.reviews.log
        is_tested = held_out(log.time, log.user, split="time", test_share=test_share, rng=0)
        return as_datetime(int(log.time[is_tested.argmax()]))

    def kinds_of(self, origin: str) -> list[str]:
        """The names of its ties, or of its replies."""
        return [kind for kind in self.graph.kinds if self.graph.origin(kind) == origin]

    def own_usage(self, conventions: tuple[Convention, ...] | None) -> Usage:
        """The conventions that the network came with, or some of them."""
        usage = self.graph.nodes
        names = chosen_names(usage, conventions)
        return usage if names == usage.names else with_only(usage, names)

    def on(self, usage: Usage) -> Editable:
        """The same edges, between reviews that are marked with other conventions."""
        if usage is self.graph.nodes:
            return self.network
        return ExposureView.of(self.graph.on(usage))


def with_only(usage: Usage, names: Sequence[str]) -> Usage:
    conventions = tuple(usage.conventions[usage.index(name)] for name in names)
    return Usage.of(usage, conventions, map(usage.uses, names), usage.audit)


def _as_reviews(usage: Usage) -> Reviews:
    frame = usage.review_frame().drop("length")
    return Reviews(frame.with_columns(text=pl.lit(None, pl.String)), usage.audit)

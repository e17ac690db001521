"""Whether anything passes along the edges that the researcher added: ties, or replies."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from snapexposure.exposure.frozen_graph import FrozenGraph
from snapexposure.exposure.studied import graph_of
from snapexposure.report.blocks import Answer, Block, Finding, Heading
from snapexposure.report.claims import Claim
from snapexposure.report.inquiry import Inquiry
from snapexposure.report.section import Section
from snapexposure.report.sections.contagion import ContagionSection
from snapexposure.report.sections.herding import HerdingSection


class _Extent(NamedTuple):
    edges: int
    exposed: int
    """The reviews that some edge leads to."""


@dataclass(frozen=True, eq=False)
class AddedSection(Section):
    """It runs the sections on contagion and herding again, along each kind of one origin."""

    origin: ClassVar[str]
    topic: ClassVar[str]
    extents: Mapping[str, _Extent] = field(default_factory=dict)
    tests: Mapping[str, list[ContagionSection | HerdingSection]] = field(default_factory=dict)
    """The kind that the whole report follows is not here: it has the main sections."""

    @classmethod
    def run(cls, inquiry: Inquiry) -> AddedSection:
        subject, settings = inquiry.subject, inquiry.settings
        kinds = subject.kinds_of(cls.origin)
        extents = {kind: _extent(graph_of(inquiry.network).along(kind)) for kind in kinds}
        others = [kind for kind in kinds if kind != settings.along]
        return cls(inquiry, extents, {kind: _tests(inquiry.along(kind)) for kind in others})

    def findings(self) -> list[Answer]:
        found: list[Answer] = []
        for kind in self.extents:
            found.append(self._about(kind))
            for test in self.tests.get(kind, []):
                for outcome, finding in test.by_outcome().items():
                    found.append(finding._replace(topic=f"{self._topic(kind)}: {outcome}"))
        return found

    def claims(self) -> list[Claim]:
        return [claim for tests in self.tests.values() for test in tests for claim in test.claims()]

    def headlines(self) -> list[Finding]:
        """How many were exposed, unless the table already has what followed from that."""
        return [] if self.claims() else super().headlines()

    def blocks(self) -> Iterator[Block]:
        for kind in self.extents:
            yield self._about(kind)
            for test in self.tests.get(kind, []):
                if test.has_answer:
                    yield Heading(f"{self._topic(kind)}: {test.outcomes}")
                    yield from test.blocks()

    @abstractmethod
    def _exposed(self) -> str:
        """What is true of the reviews that have such an edge."""

    def _topic(self, kind: str) -> str:
        return self.topic if kind == self.origin else f"“{kind}”"

    def _about(self, kind: str) -> Finding:
        edges, exposed = self.extents[kind]
        share = exposed / len(self.inquiry.subject.reviews)
        answer = f"{share:.0%} of {self.nouns.reviews} {self._exposed()}."
        if kind == self.inquiry.settings.along:
            answer += " The tests and cascades follow those edges, and not the page."
        return Finding(self._topic(kind), answer, f"That makes {edges:,} edges of kind “{kind}”.")


class TiesSection(AddedSection):
    name, title = "ties", "Does it pass between friends?"
    origin, topic = "tie", "Ties"

    def _exposed(self) -> str:
        return f"were exposed to a friend's earlier {self.nouns.review}"


class RepliesSection(AddedSection):
    name, title = "replies", "Does it pass along replies?"
    origin, topic = "reply", "Replies"

    def _exposed(self) -> str:
        return "answer an earlier one"


def _tests(inquiry: Inquiry) -> list[ContagionSection | HerdingSection]:
    tests = (ContagionSection, HerdingSection)
    return [test.run(inquiry) for test in tests if test.name in inquiry.settings.sections]


def _extent(graph: FrozenGraph) -> _Extent:
    if graph.edge_list.is_counted:
        in_degree = graph.edge_list.most_into()
        return _Extent(int(in_degree.sum()), int(np.count_nonzero(in_degree)))
    count = 0
    is_exposed = np.zeros(len(graph.nodes), bool)
    for _, edges in graph.blocks():
        count += len(edges.target)
        is_exposed[edges.target] = True
    return _Extent(count, int(is_exposed.sum()))

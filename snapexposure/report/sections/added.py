"""Whether anything passes along the edges that the researcher added: ties, or replies."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from snapexposure.report.analyses import Analyses
from snapexposure.report.blocks import Block, Finding, Gap, Heading
from snapexposure.report.missing import NO_RATINGS, NO_TEXT, TEXT_NOT_HELD
from snapexposure.report.sections import contagion, herding

_TESTS = {"contagion": contagion, "herding": herding}
_HEADINGS = {"contagion": "wording", "herding": "ratings"}
_TOPICS = {"Common words": "words", "Contagion": "terms", "Ratings": "ratings"}
_SAID_ELSEWHERE = [Finding.missing("", why).answer for why in (NO_RATINGS, NO_TEXT, TEXT_NOT_HELD)]


@dataclass(frozen=True)
class AddedSection:
    """It runs the sections on contagion and herding again, along each kind of one origin."""

    TITLE: str
    origin: str
    topic: str
    exposed: str
    """What is true of a review that has such an edge."""

    def findings(self, analyses: Analyses) -> list[Finding]:
        found = []
        for kind in analyses.subject.kinds_of(self.origin):
            topic = self._topic(kind)
            found.append(self._extent(analyses, kind))
            found += [
                finding._replace(topic=f"{topic}: {_TOPICS[finding.topic]}")
                for name in _tests_along(analyses, kind)
                for finding in _TESTS[name].findings(analyses.along[kind])
                if finding.topic in _TOPICS and finding.answer not in _SAID_ELSEWHERE
            ]
        return found

    def blocks(self, analyses: Analyses) -> Iterator[Block]:
        for kind in analyses.subject.kinds_of(self.origin):
            yield self._extent(analyses, kind)
            for name in _tests_along(analyses, kind):
                section, tested = _TESTS[name], analyses.along[kind]
                if not all(isinstance(finding, Gap) for finding in section.findings(tested)):
                    yield Heading(f"{self._topic(kind)}: {_HEADINGS[name]}")
                    yield from section.blocks(tested)

    def _topic(self, kind: str) -> str:
        return self.topic if kind == self.origin else f"“{kind}”"

    def _extent(self, analyses: Analyses, kind: str) -> Finding:
        edges, exposed = analyses.subject.extents[kind]
        answer = f"{exposed / len(analyses.reviews):.0%} of reviews {self.exposed}."
        if kind == analyses.settings.along:
            answer += " The tests and cascades follow those edges, and not the page."
        return Finding(self._topic(kind), answer, f"That makes {edges:,} edges of kind “{kind}”.")


def _tests_along(analyses: Analyses, kind: str) -> list[str]:
    """The kind that the whole report follows has its tests in the main sections."""
    return [
        name for name in _TESTS if name in analyses.settings.sections and kind in analyses.along
    ]


ties = AddedSection(
    "Does it pass between friends?", "tie", "Ties", "were exposed to a friend's earlier review"
)
replies = AddedSection("Does it pass along replies?", "reply", "Replies", "answer an earlier one")

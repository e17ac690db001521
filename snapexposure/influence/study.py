"""Running both tests on every outcome and subgroup, with the shared work done once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from snapexposure.data.log import Subgroups
from snapexposure.data.selection import Grouping, Selector
from snapexposure.data.usage import Usage
from snapexposure.exposure.frozen_graph import FrozenGraph
from snapexposure.exposure.rule import ExposureRule
from snapexposure.exposure.studied import Network, graph_of
from snapexposure.influence.endogenous_edges import refuse_edges_chosen_by
from snapexposure.influence.inference.evidence import Evidence
from snapexposure.influence.measures import (
    AssociationNull,
    ConventionTests,
    Measure,
    NumberTests,
    Subgroup,
)
from snapexposure.influence.null_model.copies import Copies, find_copies
from snapexposure.influence.null_model.factors import Control, named_control
from snapexposure.influence.null_model.model import NoContagionModel
from snapexposure.influence.outcomes import MIN_USES, Uses, column_names, numbers_of, tallies
from snapexposure.influence.peers import Peers, require_peers
from snapexposure.influence.settings import StudySettings
from snapexposure.runtime.cluster import compute_on_cluster, connect, map_on_cluster
from snapexposure.runtime.errors import DataError, require_type
from snapexposure.runtime.progress import progress_bar
from snapexposure.runtime.threads import CORES, map_in_threads

# With fewer, even a large effect is seldom found, so a large p-value would say nothing.
MIN_CLUSTERS = 10
THREADS = min(CORES, 4)  # Each holds about 120 bytes a review.
_TASKS = 64
_LABEL = "Testing for contagion"


@dataclass(frozen=True, eq=False)
class Study:
    """What is tested, along which edges, and in which reviews."""

    graph: FrozenGraph
    """It has only the kind of edge that is studied."""
    subgroups: Subgroups
    """A copy that is counted elsewhere is in no subgroup."""
    copies: Copies
    copies_left_out: list[int]
    """In each subgroup."""
    outcomes: Mapping[str, np.ndarray]
    """Each review's outcome in time order: whether it uses a convention, or a number."""
    controls: tuple[Control, ...]
    settings: StudySettings
    client: Any = None

    @property
    def usage(self) -> Usage:
        return self.graph.nodes

    @property
    def rule(self) -> ExposureRule:
        return self.graph.rule

    @property
    def n_copies(self) -> int:
        return sum(self.copies_left_out)

    def on(self, outcomes: Mapping[str, np.ndarray]) -> Study:
        """The same study of other outcomes, such as planted ones."""
        return replace(self, outcomes=outcomes)

    def model(self) -> NoContagionModel:
        return NoContagionModel(self.usage, self.copies, self.controls)

    def expected(self, name: str) -> np.ndarray:
        """Each review's chance of use, or its number, with no contagion and no user effect."""
        expected = np.empty(len(self.usage))
        expected[self.usage.by_product.members] = self.model().fit(self.outcomes[name]).baseline
        return expected

    def counts(self) -> list[int]:
        """How many reviews count in each subgroup."""
        return _sizes(self.subgroups).tolist()

    def measures(self, *, progress: bool) -> Iterator[list[Measure]]:
        """For each outcome, its measure in each subgroup."""
        if self.client is not None:
            yield from _measured_on_cluster(self, progress)
            return
        with progress_bar(_LABEL, total=len(self.outcomes), progress=progress) as bar:
            for row in map_in_threads(_Run(self).measured, self.outcomes, threads=THREADS):
                yield row
                bar.update()


def study_of(
    network: Network,
    *,
    outcome: str | Iterable[str] | None = None,
    along: str = "product",
    controls: str | Iterable[str] | None = None,
    rule: ExposureRule | None = None,
    among: Selector | None = None,
    by: Grouping | None = None,
    client: Any = None,
) -> Study:
    """Check the arguments of :func:`influence_test`."""
    require_type("along", along, str)
    graph = replace(graph_of(network, rule).along(along), reviews=None)
    require_peers(graph)
    if graph.steps is None and graph.edits:
        graph.mirrored()  # It says why that cannot be done, before any long work.
    usage, outcomes = graph.nodes, _outcomes(graph, outcome)
    refuse_edges_chosen_by(outcomes, graph)
    chosen = usage.subgroups(among, by, outcomes=None if outcome is None else list(outcomes))
    copies = find_copies(usage, () if outcome is None else outcomes.values())
    subgroups = copies.left_out_of(chosen)
    names = column_names("controls", controls)
    return Study(
        graph=graph,
        subgroups=subgroups,
        copies=copies,
        copies_left_out=(_sizes(chosen) - _sizes(subgroups)).tolist(),
        outcomes=outcomes,
        controls=tuple(named_control(usage, name) for name in names if name != "length"),
        settings=StudySettings.of(graph, of_numbers=outcome is not None, controls=names),
        client=client,
    )


def _outcomes(graph: FrozenGraph, outcome: str | Iterable[str] | None) -> Mapping[str, np.ndarray]:
    usage = graph.nodes
    if outcome is None and not usage.names:
        raise DataError(
            "There is nothing to test. Call find_usage first to test conventions, or name a "
            'numeric column, as in outcome="rating".'
        )
    return Uses(usage) if outcome is None else numbers_of(usage, column_names("outcome", outcome))


def _sizes(subgroups: Subgroups) -> np.ndarray:
    return np.bincount(subgroups.code + 1, minlength=len(subgroups) + 1)[1:]


class _Run:
    """A study that is ready to measure its outcomes, one by one and on any thread."""

    def __init__(self, study: Study) -> None:
        self._study, self._sizes = study, study.counts()
        self._subgroups: dict[int, Subgroup] = {}
        counted = (one for values in study.outcomes.values() for one in self._tallied(values))
        if all(one.reason for one in counted):
            return
        peers = Peers(study.graph)
        code = study.subgroups.code.take(peers.members)
        for group, size in enumerate(self._sizes):
            if size >= 2 * MIN_USES:
                self._subgroups[group] = Subgroup(peers, code == group)
        self._tests = _tests_of(study, peers, list(self._subgroups.values()))

    def measured(self, name: str) -> list[Measure]:
        outcome = self._study.outcomes[name]
        measures = self._tallied(outcome)
        tested = {at: one for at, one in self._subgroups.items() if not measures[at].reason}
        if not tested:
            return measures
        for group, found in zip(tested, self._tests.measures(outcome, list(tested.values()))):
            assert found.association is not None
            reason = _too_little(found.association, tested[group].clusters.name)
            measures[group] = found._replace(uses=measures[group].uses, reason=reason)
        return measures

    def _tallied(self, outcome: np.ndarray) -> list[Measure]:
        study = self._study
        found = tallies(outcome, study.usage, study.subgroups, self._sizes)
        return [
            Measure(uses, reason and reason + _after_copies(copies))
            for (uses, reason), copies in zip(found, study.copies_left_out)
        ]


def _tests_of(
    study: Study, peers: Peers, subgroups: Sequence[Subgroup]
) -> ConventionTests | NumberTests:
    make_null = partial(AssociationNull.of, study.model, subgroups)
    if not study.settings.of_numbers:
        return ConventionTests(peers, make_null())
    copies, controls = study.copies, study.settings.controls
    if len(study.outcomes) == 1:
        # Made for that one test and not kept, so that the regression has its memory.
        return NumberTests(peers, make_null, copies, controls)
    shared = make_null()
    return NumberTests(peers, lambda: shared, copies, controls)


def _after_copies(count: int) -> str:
    return f", once {count:,} copies of reviews on other products are left out" if count else ""


def _too_little(association: Evidence, cluster: str) -> str | None:
    if association.clusters < MIN_CLUSTERS:
        return (
            f"too few {cluster}s have enough reviews at different times along these edges "
            f"(in effect {int(association.clusters)}; the test needs {MIN_CLUSTERS})"
        )
    return None


def _measured_on_cluster(study: Study, progress: bool) -> Iterator[list[Measure]]:
    """One worker does the shared work, and then all of them take batches of outcomes."""
    names = list(study.outcomes)
    size = -(-len(names) // _TASKS)
    batches = [names[start : start + size] for start in range(0, len(names), size)]
    with connect(study.client) as client:
        run = compute_on_cluster(client, _Run, replace(study, client=None))
        done = map_on_cluster(
            client, _measured_batch, batches, label=_LABEL, progress=progress, common=[run]
        )
    return (row for batch in done for row in batch)


def _measured_batch(names: Sequence[str], run: _Run) -> list[list[Measure]]:
    # The queue keeps BLAS to one thread, as it does locally, so that the sums are the same.
    return list(map_in_threads(run.measured, names, threads=1))

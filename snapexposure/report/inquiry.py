"""What every section is given: the network, its wording, and the settings."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from snapexposure.exposure.editable import Editable
from snapexposure.exposure.features.table import Features
from snapexposure.exposure.view import ExposureView
from snapexposure.network import ExposureNetwork, network_features
from snapexposure.report.claims import exposure_of
from snapexposure.report.missing import Maybe, Missing, attempt
from snapexposure.report.settings import Settings
from snapexposure.report.subject import Subject
from snapexposure.report.wording import Wording
from snapexposure.sweep import exposure_features


@dataclass(frozen=True, eq=False)
class Inquiry:
    subject: Subject
    wording: Wording
    settings: Settings
    progress: bool

    def along(self, kind: str) -> Inquiry:
        """The same, for tests that follow another kind of edge."""
        return replace(self, settings=self.settings._replace(along=kind))

    @property
    def network(self) -> Editable:
        """For work on no term: the terms' own if there is one, so that edges are found once."""
        marked = self.wording.network
        return self.subject.network if isinstance(marked, Missing) else marked

    @property
    def exposure(self) -> str:
        """What the edges that are followed expose a review to, in words."""
        return exposure_of(self.subject.graph, self.settings.along, self.settings.nouns)

    @property
    def following(self) -> dict[str, Any]:
        """The options of an analysis that follows one kind of edge."""
        return {"along": self.settings.along, "progress": self.progress}

    @property
    def held_out(self) -> dict[str, Any]:
        """The options of an analysis that is scored on the latest reviews."""
        settings = self.settings
        return {"test_share": settings.test_share, "rng": settings.rng, "progress": self.progress}

    def about_user_sample(self, command: str) -> str:
        """A sentence on the sample to which models are fitted, if there is one."""
        if (sample := self.subject.user_sample) is None:
            return ""
        return (
            f"This is for a sample of whole users, with {sample.sum():,} of the "
            f"{self.settings.nouns.n_reviews(len(sample))}. "
            f"The command “{command}” studies them all."
        )

    def features(self) -> Maybe[Features]:
        """The table is larger than all results together, so it is made anew and never kept."""
        return attempt(self._features_of, self.wording.network)

    def traversed_features(self) -> Maybe[Features] | None:
        """None leaves them to the sweep, which holds only those of the reviews that are studied."""
        return self.features() if self.settings.engine == "network" else None

    def _features_of(self, network: ExposureView | ExposureNetwork) -> Features:
        if isinstance(network, ExposureView) and self.settings.engine == "network":
            network = ExposureNetwork(network, progress=self.progress)
        if isinstance(network, ExposureView):
            return exposure_features(network, progress=self.progress)
        return network_features(network, progress=self.progress)

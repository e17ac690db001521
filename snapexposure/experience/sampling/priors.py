"""What users, or products, have in common: the prior of their terms, learned from all of them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from snapexposure.experience.sampling.kernels import Normal
from snapexposure.experience.sampling.regressions import Regressions

_FIRST_VARIANCE = {"bias": 0.2, "factors": 0.05, "calendar": 0.005, "levels": 0.02}
_PRIOR_OWNERS = 3  # The first variances count for as much as this many owners.
_TRAIT_RIDGE = 10.0
_CENTRING = 1e3  # Holds a curve's mean at zero, which leaves the bias its meaning.


class Walk(NamedTuple):
    """A random curve: a straight line from end to end, and a wandering around it.

    With equal variances it is a plain random walk. Learning them apart keeps a steady drift from
    being shrunk, which would leave some of it for the levels to claim.
    """

    gaps: np.ndarray
    """Between the knots. They add up to 1."""
    line: float
    """The variance of the change from end to end."""
    wander: float

    @classmethod
    def plain(cls, knots: np.ndarray, step_variance: float) -> Walk:
        gaps = np.maximum(np.diff(knots) / np.ptp(knots), 0.01)
        return cls(gaps / gaps.sum(), *[step_variance * len(gaps)] * 2)

    def precision(self) -> np.ndarray:
        steps = np.diff(np.eye(len(self.gaps) + 1), axis=0)
        of_steps = (np.diag(1 / self.gaps) - 1) / self.wander + 1 / self.line
        return steps.T @ of_steps @ steps + _CENTRING

    def redrawn(self, curves: np.ndarray, rng: np.random.Generator) -> Walk:
        change = curves[:, -1] - curves[:, 0]
        off_line = (np.diff(curves) - change[:, None] * self.gaps) / np.sqrt(self.gaps)
        wander = draw_variance(off_line.ravel(), rng, constraints=len(curves))
        return Walk(self.gaps, draw_variance(change, rng), wander)


class Prior:
    """Bias and factors are jointly normal around a linear function of the owner's traits, and each
    curve is a :class:`Walk`. ``held`` maps a name of a variance to the penalty that fixes it.
    """

    def __init__(self, terms: Regressions, traits: np.ndarray, held: dict[str, float]) -> None:
        self.terms, self.traits, self._held = terms, traits, held
        self.centre = np.zeros((len(traits), terms.width))
        self.bias_slopes = np.zeros(traits.shape[1] - 1)
        """How much of the bias each trait explains."""
        first = _FIRST_VARIANCE
        self.covariance = np.diag([first["bias"], *[first["factors"]] * (terms.width - 1)])
        self._first_scatter = _PRIOR_OWNERS * self.covariance
        self.walks = {name: Walk.plain(terms.knots[name], first[name]) for name in terms.groups}
        ridge = np.diag([1, *[_TRAIT_RIDGE] * (traits.shape[1] - 1)])
        self._trait_covariance = np.linalg.inv(traits.T @ traits + ridge)

    @property
    def slope_precision(self) -> float:
        """The prior precision of each of the ``bias_slopes``."""
        return _TRAIT_RIDGE / self.covariance[0, 0]

    def add_to_slopes(self, change: np.ndarray) -> None:
        """Steepen the slopes, and move every bias along with them."""
        explained = self.traits[:, 1:] @ change
        self.terms.draw[:, 0] += explained
        self.centre[:, 0] += explained
        self.bias_slopes = self.bias_slopes + change

    def favour(self, name: str) -> None:
        """Let one curve change from end to end as freely as any other."""
        widest = max(walk.line for walk in self.walks.values())
        self.walks[name] = self.walks[name]._replace(line=widest)

    def normal(self, noise: float) -> Normal:
        """The prior as :meth:`Regressions.redraw` takes it, given the variance of the noise."""
        terms, width, held = self.terms, self.terms.width, self._held
        if held:
            self.covariance = np.diag(
                noise / np.array([held["bias"], *[held["factors"]] * (width - 1)])
            )
            if "levels" in self.walks:
                self.walks["levels"] = Walk.plain(terms.knots["levels"], noise / held["levels"])
        precision, score = np.zeros((terms.draw.shape[1],) * 2), np.zeros_like(terms.draw)
        precision[:width, :width] = np.linalg.inv(self.covariance)
        score[:, :width] = self.centre @ precision[:width, :width]
        for name, group in terms.groups.items():
            precision[group, group] = self.walks[name].precision()
        return Normal(precision, score)

    def rescale(
        self, weight: np.ndarray, residual: np.ndarray, rng: np.random.Generator, *, factors: bool
    ) -> None:
        """Stretch each group of terms as far as the ratings ask."""
        terms = self.terms
        groups = {"factors": slice(1, terms.width), **terms.groups}
        for part, (name, group) in zip(terms.parts, groups.items()):
            if name not in self._held and (factors or name != "factors") and part.any():
                terms.draw[:, group] *= stretch(part, weight, residual, rng)

    def redraw(self, rng: np.random.Generator) -> None:
        terms, covariance = self.terms, self._trait_covariance
        lasting, count = terms.draw[:, : terms.width], len(terms.draw)
        noise = rng.standard_normal((len(covariance), terms.width))
        noise = np.linalg.cholesky(covariance) @ noise @ np.linalg.cholesky(self.covariance).T
        slopes = covariance @ (self.traits.T @ lasting) + noise
        self.centre, self.bias_slopes = self.traits @ slopes, slopes[1:, 0]
        apart = lasting - self.centre
        self.covariance = (apart.T @ apart + self._first_scatter) / (count + _PRIOR_OWNERS)
        for name, group in terms.groups.items():
            self.walks[name] = self.walks[name].redrawn(terms.draw[:, group], rng)


def draw_variance(values: np.ndarray, rng: np.random.Generator, constraints: int = 0) -> float:
    return float((values @ values + 1e-4) / rng.chisquare(len(values) - constraints + 2))


def stretch(
    part: np.ndarray, weight: np.ndarray, residual: np.ndarray, rng: np.random.Generator
) -> float:
    """Draw a multiplier for some terms, from what they add to each rating, and update residuals.

    Where each owner has few ratings, terms and their variance hold each other still. Moving both
    at once frees them (Yu and Meng, "To Center or Not to Center", 2011).
    """
    weighted = weight * part
    information = weighted @ part + 1
    change = (weighted @ residual + np.sqrt(information) * rng.standard_normal()) / information
    change = min(max(change, -0.7), 1)
    residual -= np.multiply(part, change, out=weighted)
    return float(1 + change)

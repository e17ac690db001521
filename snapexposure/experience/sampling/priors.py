"""What users, or products, have in common: the prior of their terms, learned from all of them."""

from __future__ import annotations

import numpy as np

from snapexposure.experience.sampling.regressions import Regressions

_FIRST_VARIANCE = {"bias": 0.2, "factors": 0.05, "calendar": 0.005, "levels": 0.005}
_PRIOR_OWNERS = 3  # The first variances count for as much as this many owners.
_TRAIT_RIDGE = 10.0
_CENTRING = 1e3  # Holds a curve's mean at zero, which leaves the bias its meaning.


class Prior:
    """Bias and factors are jointly normal around a linear function of the owner's traits, and each
    curve is a random walk. ``held`` maps a name of a variance to the penalty that fixes it.
    """

    def __init__(self, terms: Regressions, traits: np.ndarray, held: dict[str, float]) -> None:
        self.terms, self.traits, self._held = terms, traits, held
        self.centre = np.zeros((len(traits), terms.width))
        first = _FIRST_VARIANCE
        self.covariance = np.diag([first["bias"], *[first["factors"]] * (terms.width - 1)])
        self._first_scatter = _PRIOR_OWNERS * self.covariance
        self.steps = {name: first[name] for name in terms.groups}
        """The variance of each curve's steps."""
        ridge = np.diag([1, *[_TRAIT_RIDGE] * (traits.shape[1] - 1)])
        self._trait_covariance = np.linalg.inv(traits.T @ traits + ridge)

    def precision_and_pull(self, noise: float) -> tuple[np.ndarray, np.ndarray]:
        """The prior as :meth:`Regressions.redraw` takes it, given the variance of the noise."""
        terms, width, held = self.terms, self.terms.width, self._held
        if held:
            self.covariance = np.diag(
                noise / np.array([held["bias"], *[held["factors"]] * (width - 1)])
            )
            self.steps |= {name: noise / held[name] for name in self.steps if name in held}
        precision, pull = np.zeros((terms.draw.shape[1],) * 2), np.zeros_like(terms.draw)
        precision[:width, :width] = np.linalg.inv(self.covariance)
        pull[:, :width] = self.centre @ precision[:width, :width]
        for name, group in terms.groups.items():
            precision[group, group] = walk_precision(group.stop - group.start, self.steps[name])
        return precision, pull

    def rescale(self, weight: np.ndarray, residual: np.ndarray, rng: np.random.Generator) -> None:
        """Stretch each group of terms as far as the ratings ask."""
        terms = self.terms
        groups = {"factors": slice(1, terms.width), **terms.groups}
        for part, (name, group) in zip(terms.parts, groups.items()):
            if name not in self._held and group.stop > group.start:
                terms.draw[:, group] *= stretch(part, weight, residual, rng)

    def redraw(self, rng: np.random.Generator) -> None:
        terms, covariance = self.terms, self._trait_covariance
        lasting, count = terms.draw[:, : terms.width], len(terms.draw)
        noise = rng.standard_normal((len(covariance), terms.width))
        noise = np.linalg.cholesky(covariance) @ noise @ np.linalg.cholesky(self.covariance).T
        self.centre = self.traits @ (covariance @ (self.traits.T @ lasting) + noise)
        apart = lasting - self.centre
        self.covariance = (apart.T @ apart + self._first_scatter) / (count + _PRIOR_OWNERS)
        for name, group in terms.groups.items():
            self.steps[name] = draw_variance(np.diff(terms.draw[:, group]).ravel(), rng)


def walk_precision(size: int, step_variance: float) -> np.ndarray:
    steps = np.diff(np.eye(size), axis=0)
    return steps.T @ steps / step_variance + _CENTRING


def draw_variance(values: np.ndarray, rng: np.random.Generator) -> float:
    return float((values @ values + 1e-4) / rng.chisquare(len(values) + 2))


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

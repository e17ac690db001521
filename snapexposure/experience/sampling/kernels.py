"""The compiled draws: owners' terms given the levels, and levels given the terms.

Indices are unsigned, which spares each look-up a test for a negative one.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from snapexposure.runtime.compiling import kernel

# The loops are too short to vectorise, so they gain nothing from reordered sums.
_fast_kernel = kernel(error_model="numpy", fastmath={"contract"})
_step = kernel(error_model="numpy", fastmath={"contract"}, inline="always")


class Errors(NamedTuple):
    """For each rating, how far it is trusted and what the present draw leaves of it."""

    weight: np.ndarray
    residual: np.ndarray


class Design(NamedTuple):
    """What each rating multiplies its owner's terms by. Ratings are grouped by owner."""

    start: np.ndarray  # Each owner's first rating; then the end of the last one's.
    partner: np.ndarray
    factors: np.ndarray  # Each partner's multipliers of the first terms. The first is 1.
    slot: np.ndarray  # Which later terms each rating uses, in ascending order.
    load: np.ndarray  # Its multipliers of those.
    part_of_slot: np.ndarray  # The row of ``Terms.parts`` that each column of slots adds to.


class Normal(NamedTuple):
    """A normal distribution: its precision, and that times its mean."""

    precision: np.ndarray
    score: np.ndarray  # In a prior, a row for each owner.


class Terms(NamedTuple):
    """Each owner's latest draw, and the mean that it was drawn around."""

    draw: np.ndarray
    mean: np.ndarray
    parts: np.ndarray  # What the factors (row 0) and each group of slots add to each rating.


class LevelTerms(NamedTuple):
    """What each user and each product add at each level."""

    user: np.ndarray
    product: np.ndarray
    product_of_rating: np.ndarray


class PathPrior(NamedTuple):
    """A free path weighs ``exp(-costs)``, times its user's ``step`` for each level climbed."""

    first_tick: np.ndarray  # Of each user; then the end of the last one's.
    first_rating: np.ndarray  # Of each tick; then the total.
    costs: np.ndarray  # Ticks by levels.
    step: np.ndarray
    uniform: np.ndarray  # Each tick's level on the uniform path.
    bar: np.ndarray  # The evidence that each user needs in order to leave it.


@_fast_kernel
def draw_terms(
    design: Design, errors: Errors, prior: Normal, noise: np.ndarray, terms: Terms
) -> None:
    """Redraw each owner's terms together, from the normal distribution that the rest leaves them.

    ``noise`` is standard normal, with the shape of the draw. Residuals are kept up to date.
    """
    size = len(prior.precision)
    precision, score, pivot = np.empty((size, size)), np.empty(size), np.empty(size)
    for owner in range(len(noise)):
        for i in range(size):
            score[i] = prior.score[owner, i]
            for j in range(i + 1):
                precision[i, j] = prior.precision[i, j]
        _add_ratings(owner, design, errors, terms.draw, precision, score)
        _factorise(precision, score, pivot)
        _substitute_back(owner, precision, score, pivot, noise, terms)
        _subtract_draw(owner, design, terms, errors.residual)


@_step
def _add_ratings(
    owner: int,
    design: Design,
    errors: Errors,
    draw: np.ndarray,
    precision: np.ndarray,
    score: np.ndarray,
) -> None:
    """Put the old draw back into the residuals, and add those to the lower normal equations."""
    start, partner, factors, slot, load, _ = design
    weight, residual = errors
    width, slots = factors.shape[1], slot.shape[1]
    for r in range(np.uint64(start[owner]), np.uint64(start[owner + 1])):
        p, left = partner[r], residual[r]
        for i in range(width):
            left += factors[p, i] * draw[owner, i]
        for s in range(slots):
            left += load[r, s] * draw[owner, slot[r, s]]
        residual[r] = left
        for i in range(width):
            weighted = weight[r] * factors[p, i]
            score[i] += weighted * left
            for j in range(i + 1):
                precision[i, j] += weighted * factors[p, j]
        for s in range(slots):
            row, weighted = slot[r, s], weight[r] * load[r, s]
            score[row] += weighted * left
            for j in range(width):
                precision[row, j] += weighted * factors[p, j]
            for t in range(s + 1):
                precision[row, slot[r, t]] += weighted * load[r, t]


@_step
def _factorise(matrix: np.ndarray, target: np.ndarray, pivot: np.ndarray) -> None:
    """Cholesky's factor and forward substitution, in place. ``pivot`` is 1 over the diagonal."""
    for i in range(len(target)):
        diagonal, left = matrix[i, i], target[i]
        for j in range(i):
            entry = matrix[i, j]
            for k in range(j):
                entry -= matrix[i, k] * matrix[j, k]
            entry *= pivot[j]
            matrix[i, j] = entry
            diagonal -= entry * entry
            left -= entry * target[j]
        pivot[i] = 1 / math.sqrt(diagonal)
        target[i] = left * pivot[i]


@_step
def _substitute_back(
    owner: int,
    factor: np.ndarray,
    target: np.ndarray,
    pivot: np.ndarray,
    noise: np.ndarray,
    terms: Terms,
) -> None:
    """Without the noise this gives the mean, and with it a draw."""
    draw, mean, _ = terms
    for i in range(len(target)):
        mean[owner, i] = target[i]
        draw[owner, i] = target[i] + noise[owner, i]
    for i in range(len(target) - 1, -1, -1):
        centre, drawn = mean[owner, i] * pivot[i], draw[owner, i] * pivot[i]
        mean[owner, i], draw[owner, i] = centre, drawn
        for j in range(i):
            mean[owner, j] -= factor[i, j] * centre
            draw[owner, j] -= factor[i, j] * drawn


@_step
def _subtract_draw(owner: int, design: Design, terms: Terms, residual: np.ndarray) -> None:
    start, partner, factors, slot, load, part_of_slot = design
    draw, _, parts = terms
    for r in range(np.uint64(start[owner]), np.uint64(start[owner + 1])):
        p, total = partner[r], 0.0
        for i in range(1, factors.shape[1]):
            total += factors[p, i] * draw[owner, i]
        parts[0, r] = total
        for s in range(slot.shape[1]):
            added = load[r, s] * draw[owner, slot[r, s]]
            parts[part_of_slot[s], r] += added
            total += added
        residual[r] -= total + draw[owner, 0]


@_fast_kernel
def draw_levels(
    prior: PathPrior,
    terms: LevelTerms,
    errors: Errors,
    chance: np.ndarray,
    odds: np.ndarray,
    level: np.ndarray,
    evidence: np.ndarray,
) -> None:
    """Redraw each user's whole path, by filtering forward and sampling backward.

    ``evidence`` gets the log of the weighted likelihood of all paths, over the likelihood of the
    uniform one. ``chance`` holds a number from 0 to 1 for each tick, and ``odds`` is scratch
    space with a row for each tick of a user.
    """
    user_terms, product_terms, product = terms
    first_rating, residual = prior.first_rating, errors.residual
    for user in range(len(user_terms)):
        evidence[user] = _filter_forward(user, prior, terms, errors, level, odds)
        begin, end = np.int64(prior.first_tick[user]), np.int64(prior.first_tick[user + 1])
        drawn = odds.shape[1] - 1
        for tick in range(end - 1, begin - 1, -1):
            if evidence[user] > prior.bar[user]:
                step = prior.step[user] if tick < end - 1 else 1.0
                drawn = _draw_at_most(drawn, odds, tick - begin, step, chance[tick])
            else:
                drawn = int(prior.uniform[tick])
            for r in range(np.uint64(first_rating[tick]), np.uint64(first_rating[tick + 1])):
                level[r] = drawn
                residual[r] -= user_terms[user, drawn] + product_terms[product[r], drawn]


@_step
def _filter_forward(
    user: int,
    prior: PathPrior,
    terms: LevelTerms,
    errors: Errors,
    level: np.ndarray,
    odds: np.ndarray,
) -> float:
    """Fill ``odds`` with each level's chance given the ticks so far, and return the evidence.

    The old levels' terms are put back into the residuals.
    """
    first_tick, first_rating, costs, step, uniform, _ = prior
    user_terms, product_terms, product = terms
    weight, residual = errors
    levels, begin, evidence = costs.shape[1], np.int64(first_tick[user]), 0.0
    for tick in range(begin, np.int64(first_tick[user + 1])):
        row = tick - begin
        for e in range(levels):
            odds[row, e] = costs[tick, e]
        for r in range(np.uint64(first_rating[tick]), np.uint64(first_rating[tick + 1])):
            p = product[r]
            residual[r] += user_terms[user, level[r]] + product_terms[p, level[r]]
            for e in range(levels):
                error = residual[r] - user_terms[user, e] - product_terms[p, e]
                odds[row, e] += 0.5 * weight[r] * error * error
        misfit = odds[row, uniform[tick]] - costs[tick, uniform[tick]]
        least, reaching, total = odds[row, 0], 0.0, 0.0
        for e in range(levels):
            if odds[row, e] < least:
                least = odds[row, e]
        for e in range(levels):
            reaching = reaching * step[user] + odds[row - 1, e] if row else 1.0
            # The floor leaves some path possible when the ratings contradict them all.
            odds[row, e] = reaching * (math.exp(least - odds[row, e]) + 1e-100)
            total += odds[row, e]
        evidence += math.log(total) - least + misfit
        scale = 1 / total
        for e in range(levels):
            odds[row, e] *= scale
    return evidence


@_step
def _draw_at_most(ceiling: int, odds: np.ndarray, row: int, step: float, chance: float) -> int:
    """A tick's level, given that the next one's is ``ceiling``."""
    total, onward = 0.0, 1.0
    for e in range(ceiling, -1, -1):
        odds[row, e] *= onward
        total += odds[row, e]
        onward *= step
    drawn = ceiling
    left = chance * total - odds[row, drawn]
    while left > 0 and drawn > 0:
        drawn -= 1
        left -= odds[row, drawn]
    return drawn

"""The compiled draws: owners' terms given the levels, and levels given the terms.

Indices are unsigned, which spares each look-up a test for a negative one.
"""

from __future__ import annotations

import math

import numpy as np

from snapexposure.runtime.compiling import kernel

_fast_kernel = kernel(
    error_model="numpy", fastmath={"contract"}
)  # The loops are too short to vectorise.


@_fast_kernel
def draw_terms(
    start: np.ndarray,
    partner: np.ndarray,
    factors: np.ndarray,
    slot: np.ndarray,
    load: np.ndarray,
    part_of_slot: np.ndarray,
    weight: np.ndarray,
    residual: np.ndarray,
    precision: np.ndarray,
    pull: np.ndarray,
    noise: np.ndarray,
    draw: np.ndarray,
    mean: np.ndarray,
    parts: np.ndarray,
    matrix: np.ndarray,
    vectors: np.ndarray,
) -> None:
    """Redraw each owner's terms together, from the normal distribution that the rest leaves them.

    A rating multiplies its owner's first terms by its partner's ``factors``, whose first is 1,
    and the terms in its ascending ``slot`` by its ``load``. The prior has the given ``precision``,
    and ``pull`` is that times its mean. ``residual`` is kept up to date, and ``parts`` gains what
    the factors (row 0) and each slot add to each rating. The last two arguments are scratch space.
    """
    size, width, slots = len(precision), factors.shape[1], slot.shape[1]
    target, pivot = vectors[0], vectors[1]
    for owner in range(len(draw)):
        for i in range(size):
            target[i] = pull[owner, i]
            for j in range(i + 1):
                matrix[i, j] = precision[i, j]
        first, stop = np.uint64(start[owner]), np.uint64(start[owner + 1])
        for r in range(first, stop):
            p, left = partner[r], residual[r]
            for i in range(width):
                left += factors[p, i] * draw[owner, i]
            for s in range(slots):
                left += load[r, s] * draw[owner, slot[r, s]]
            residual[r] = left
            for i in range(width):
                weighted = weight[r] * factors[p, i]
                target[i] += weighted * left
                for j in range(i + 1):
                    matrix[i, j] += weighted * factors[p, j]
            for s in range(slots):
                row, weighted = slot[r, s], weight[r] * load[r, s]
                target[row] += weighted * left
                for j in range(width):
                    matrix[row, j] += weighted * factors[p, j]
                for t in range(s + 1):
                    matrix[row, slot[r, t]] += weighted * load[r, t]

        # Cholesky's factor and forward substitution; then back, with and without noise.
        for i in range(size):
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
            mean[owner, i], draw[owner, i] = target[i], target[i] + noise[owner, i]
        for i in range(size - 1, -1, -1):
            centre, drawn = mean[owner, i] * pivot[i], draw[owner, i] * pivot[i]
            mean[owner, i], draw[owner, i] = centre, drawn
            for j in range(i):
                mean[owner, j] -= matrix[i, j] * centre
                draw[owner, j] -= matrix[i, j] * drawn

        for r in range(first, stop):
            p, total = partner[r], 0.0
            for i in range(1, width):
                total += factors[p, i] * draw[owner, i]
            parts[0, r] = total
            for s in range(slots):
                added = load[r, s] * draw[owner, slot[r, s]]
                parts[part_of_slot[s], r] += added
                total += added
            residual[r] -= total + draw[owner, 0]


@_fast_kernel
def draw_levels(
    first_tick: np.ndarray,
    first_rating: np.ndarray,
    product: np.ndarray,
    user_terms: np.ndarray,
    product_terms: np.ndarray,
    weight: np.ndarray,
    costs: np.ndarray,
    step: np.ndarray,
    uniform: np.ndarray,
    bar: np.ndarray,
    chance: np.ndarray,
    odds: np.ndarray,
    residual: np.ndarray,
    level: np.ndarray,
    evidence: np.ndarray,
) -> None:
    """Redraw each user's whole path, by filtering forward and sampling backward.

    A free path weighs ``exp(-costs)``, times the user's ``step`` for each level that it climbs.
    ``evidence`` gets the log of the weighted likelihood of all paths, over the likelihood of the
    ``uniform`` one, which a user keeps to unless that clears their ``bar``. ``chance`` holds a
    number from 0 to 1 for each tick, and ``odds`` is scratch space.
    """
    levels = costs.shape[1]
    for user in range(len(user_terms)):
        begin, end = np.int64(first_tick[user]), np.int64(first_tick[user + 1])
        evidence[user] = 0.0
        for tick in range(begin, end):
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
            evidence[user] += math.log(total) - least + misfit
            scale = 1 / total
            for e in range(levels):
                odds[row, e] *= scale
        ceiling = levels - 1
        for tick in range(end - 1, begin - 1, -1):
            if evidence[user] > bar[user]:
                row, total, onward = tick - begin, 0.0, 1.0
                for e in range(ceiling, -1, -1):
                    odds[row, e] *= onward
                    total += odds[row, e]
                    if tick < end - 1:
                        onward *= step[user]
                left = chance[tick] * total - odds[row, ceiling]
                while left > 0 and ceiling > 0:
                    ceiling -= 1
                    left -= odds[row, ceiling]
            else:
                ceiling = int(uniform[tick])
            for r in range(np.uint64(first_rating[tick]), np.uint64(first_rating[tick + 1])):
                level[r] = ceiling
                residual[r] -= user_terms[user, ceiling] + product_terms[product[r], ceiling]

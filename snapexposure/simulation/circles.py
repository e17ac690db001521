"""Circles of like-minded users, and the ties within them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from snapexposure.simulation.world import World


class CircleTies(NamedTuple):
    """An entry a tie, sorted by user: the user reads the friend."""

    user: np.ndarray
    friend: np.ndarray


def circle_of(user: np.ndarray, world: World) -> np.ndarray:
    """Users are numbered in the order of their trait, so a run of them is like-minded."""
    return user // world.circle_size


def draw_friendships(world: World, rng: np.random.Generator) -> CircleTies:
    """Each user names some others of their circle, or all of them in a small circle."""
    if not world.friends:
        return CircleTies(np.empty(0, int), np.empty(0, int))
    users = np.arange(world.n_users)[:, None]
    seats = np.arange(min(world.circle_size, world.n_users))
    members = circle_of(users, world) * world.circle_size + seats
    can_be_named = (members != users) & (members < world.n_users)
    lots = np.where(can_be_named, rng.random(members.shape), np.inf)
    place_in_draw = lots.argsort(axis=1).argsort(axis=1)
    user, seat = np.nonzero(can_be_named & (place_in_draw < world.friends))
    ties = np.column_stack([user, members[user, seat]])
    if world.mutual:
        ties = np.unique(np.vstack([ties, ties[:, ::-1]]), axis=0)
    return CircleTies(user=ties[:, 0], friend=ties[:, 1])

"""Rotations and reflections of a board, as permutations."""

from functools import cache
from typing import NamedTuple

import numpy as np

from gamesenv.core.simulator.rows import Ints


class Symmetry(NamedTuple):
    """Two permutations that turn a position into its rotated or mirrored image.

    The image's flat observation is `observation.ravel()[symmetry.observation]`. Its mask, or a policy,
    is `mask[symmetry.actions]`. So action `a` in the image is action `symmetry.actions[a]` in the original.

    Attributes:
        observation: Indices into a flat observation.
        actions: Indices into a mask.
    """

    observation: Ints
    actions: Ints


@cache
def square_symmetries(size: int) -> tuple[Ints, ...]:
    """The eight rotations and reflections of a square board, the identity first.

    Each is a permutation of the cells `row * size + column`: the image of a board is `board[permutation]`.
    """
    grid = np.arange(size * size).reshape(size, size)
    return tuple(np.rot90(side, turns).flatten() for side in (grid, np.fliplr(grid)) for turns in range(4))

"""Rotations and reflections of a board, as permutations."""

from functools import cache
from typing import NamedTuple

import numpy as np

from gamesenv.core.simulator.rows import Ints


class Symmetry(NamedTuple):
    """A rotation or reflection of the board, as permutations of the observation and of the actions.

    The transformed flat observation is `observation.ravel()[symmetry.observation]`. The transformed mask, or policy, is
    `mask[symmetry.actions]`. So action `a` in the transformed position is action `symmetry.actions[a]` in the original.

    Attributes:
        observation: Indices into a flat observation.
        actions: Indices into a mask.
    """

    observation: Ints
    actions: Ints


@cache
def square_symmetries(size: int) -> tuple[Ints, ...]:
    """Return the eight rotations and reflections of a square board, starting with the identity.

    Each is a permutation of the cells `row * size + column`. The transformed flat board is `board[permutation]`.
    """
    grid = np.arange(size * size).reshape(size, size)
    return tuple(np.rot90(side, turns).flatten() for side in (grid, np.fliplr(grid)) for turns in range(4))

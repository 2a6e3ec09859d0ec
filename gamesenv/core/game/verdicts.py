"""Functions that decide who has won a game, even if its returns do not sum to zero."""

import numpy as np
from numpy.typing import ArrayLike

from gamesenv.core.simulator.rows import Floats, Ints

_DIGITS = 9


def leads(returns: ArrayLike) -> Floats:
    """Return how far each seat's return is above the mean return of its game.

    The last axis of `returns` is the seat, and the result has the same shape. In a single-player game, the return is
    compared with zero.
    """
    values = np.asarray(returns, np.float64)
    par = values.mean(axis=-1, keepdims=True) if values.shape[-1] > 1 else 0.0
    rounded: Floats = (values - par).round(_DIGITS)
    return rounded


def verdicts(returns: ArrayLike) -> Ints:
    """Return 1 for each seat that has won, -1 for each that has lost, and 0 for a draw.

    The verdict is the sign of `leads`. With the returns (0.9, 0.1) the second seat has lost, and (0.5, 0.5) is a draw.
    """
    signs: Ints = np.sign(leads(returns)).astype(np.int64)
    return signs

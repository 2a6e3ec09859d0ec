"""Who has won a game, whatever its returns add up to."""

import numpy as np
from numpy.typing import ArrayLike

from gamesenv.core.simulator.rows import Floats, Ints

_DIGITS = 9


def leads(returns: ArrayLike) -> Floats:
    """How far each return is above the mean of its game's. The last axis holds the seats.

    A seat that plays alone is measured against zero.
    """
    values = np.asarray(returns, np.float64)
    par = values.mean(axis=-1, keepdims=True) if values.shape[-1] > 1 else 0.0
    rounded: Floats = (values - par).round(_DIGITS)
    return rounded


def verdicts(returns: ArrayLike) -> Ints:
    """1 for a seat that has won, -1 for one that has lost, and 0 for a draw.

    With the returns (0.9, 0.1) the second seat has lost, and (0.5, 0.5) is a draw.
    """
    signs: Ints = np.sign(leads(returns)).astype(np.int64)
    return signs

"""Wald's sequential probability ratio test, for choosing the stronger of two players in as few games as possible."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

ERROR_RATE = 0.05
BOUND = math.log((1 - ERROR_RATE) / ERROR_RATE)
_PRIOR_SCORES = (0.0, 0.5, 0.5, 1.0)
"""Imaginary scores that are added when estimating the variance, so that a few equal results do not look certain."""


@dataclass(frozen=True)
class SequentialTest:
    """The state of a sequential probability ratio test between two players.

    Attributes:
        elo: The smallest Elo lead that matters. With this lead or more, the wrong player is chosen at most 5% of the
            time.
        log_likelihood_ratio: The evidence so far, which favours the first player if it is positive. The test ends at
            plus or minus 2.94.
        stronger: The name of the player that was chosen, or None if the games ran out first.
    """

    elo: float
    log_likelihood_ratio: float
    stronger: str | None


def judge(scores: Sequence[float], elo: float, names: Sequence[str]) -> SequentialTest:
    """Test the hypothesis "the first player leads by `elo`" against "the second player leads by `elo`".

    Args:
        scores: The first player's mean score, from 0 to 1, over the games of each opening. Games that share an opening
            are not independent, but these means are, and they are assumed to be normally distributed.
        elo: The smallest Elo lead that matters.
        names: The names of the two players.
    """
    lead = 1 / (1 + 10 ** (-elo / 400)) - 0.5
    variance = np.var([*scores, *_PRIOR_SCORES])
    ratio = float(2 * lead * np.sum(np.subtract(scores, 0.5)) / variance)
    stronger = names[ratio < 0] if abs(ratio) >= BOUND else None
    return SequentialTest(elo, ratio, stronger)

"""Confidence intervals for a mean score, which stay right after a clean sweep and when games share an opening.

The intervals are those for independent wins and losses. Draws and shared openings change the variance by a factor, the
design effect, which is estimated from the spread between openings. The number of games is divided by that factor.
"""

import numpy as np

from gamesenv.core.simulator.rows import Floats, Ints

ERROR_RATE = 0.05
_PRIOR_GROUPS = 2.5
"""The number of imagined groups of games, each swept by one side, that are added when estimating a design effect."""


def design_effect(residuals: Floats, chances: Floats, weights: Floats, groups: Ints, fitted: int = 1) -> float:
    """Estimate the variance of a weighted sum of scores, relative to that of independent wins and losses.

    A few imagined groups with the largest possible spread are added. Without them, a match in which every opening
    split 1-1 would seem to have no variance at all.

    Args:
        residuals: Each game's score, from 0 to 1, minus its expected score. Shape (games,).
        chances: Each game's expected score. Shape (games,).
        weights: Each game's weight in the sum. Shape (games,).
        groups: A number from 0 up for each game, which is the same for games that share an opening. Shape (games,).
        fitted: The number of parameters that were estimated from these games.
    """
    largest = np.bincount(groups, np.abs(weights)) ** 2 / 4
    if not largest.any():
        return 1.0
    count = np.count_nonzero(np.bincount(groups))
    observed = np.square(np.bincount(groups, weights * residuals)).sum() * count / max(count - fitted, 1)
    expected = np.sum(weights**2 * chances * (1 - chances))
    # The imagined groups resemble those that weigh most in the sum.
    imagined = _PRIOR_GROUPS * np.average(largest, weights=largest)
    imagined_if_independent = _PRIOR_GROUPS * np.average(np.bincount(groups, weights**2) / 4, weights=largest)
    return float((observed + imagined) / (expected + imagined_if_independent))


def share_interval(share: float, trials: float) -> tuple[float, float]:
    """Return the 95% Clopper-Pearson interval of a share from 0 to 1, observed in `trials` independent trials."""
    from scipy.special import betaincinv  # SciPy is slow to import.

    hits, misses = share * trials, (1 - share) * trials
    low = betaincinv(hits, misses + 1, ERROR_RATE / 2) if hits > 0 else 0.0
    high = betaincinv(hits + 1, misses, 1 - ERROR_RATE / 2) if misses > 0 else 1.0
    return float(low), float(high)


def return_interval(mean_return: float, games: float) -> tuple[float, float]:
    """Return the 95% interval of a mean return from -1 to 1 that was observed in `games` independent games."""
    low, high = share_interval((mean_return + 1) / 2, games)
    return 2 * low - 1, 2 * high - 1

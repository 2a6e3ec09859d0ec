"""Elo ratings with 95% intervals.

The ratings are the Bradley-Terry fit, with a draw as half a win and a mean of zero. Each pair that
met is given half a drawn game more, which keeps a clean sweep finite. Games that share an opening
are not independent, so the intervals come from the spread between such groups (a sandwich
estimate), not from the number of games.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special, stats

from gamesenv.core.rows import Floats, Ints

ELO_PER_LOGIT = 400 / np.log(10)
_VIRTUAL_GAMES = 0.5


class Rating(NamedTuple):
    elo: float
    low: float
    high: float


def _fit(design: Floats, games: Floats, earned: Floats) -> tuple[Floats, Floats]:
    """The most likely strengths in logits, and the loss's Hessian there.

    `design` has a row for each pair, with 1 for its first player and -1 for its second. `games` and `earned`
    are each pair's games, and its first player's points. A penalty on the sum pins the mean at zero.
    """

    def loss_and_gradient(logits: Floats) -> tuple[float, Floats]:
        leads = design @ logits
        loss = games @ np.logaddexp(0, leads) - earned @ leads + logits.sum() ** 2 / 2
        gradient = design.T @ (games * special.expit(leads) - earned) + logits.sum()
        return loss, gradient

    def hessian(logits: Floats) -> Floats:
        chances = special.expit(design @ logits)
        return _weighted_gram(design, games * chances * (1 - chances)) + 1.0

    start = np.zeros(design.shape[1])
    with np.errstate(invalid="ignore"):  # SciPy divides 0 by 0 in a trial step that it then does not take.
        logits = optimize.minimize(loss_and_gradient, start, jac=True, hess=hessian, method="trust-exact").x
    return logits, hessian(logits)


def _weighted_gram(design: Floats, weights: Floats) -> Floats:
    return design.T @ (weights[:, None] * design)


def rate(players: int, pairs: Ints, points: Floats, groups: Ints, met: Ints | None = None) -> list[Rating]:
    """Comparison `k` is between the players `pairs[k]`, of whom the first earned `points[k]`: 1, 0.5 or 0.

    `met` lists the pairs that played, where not all did. They must join all players into one whole.
    """
    # Number the pairs, each with its lower player first.
    first, second = np.triu_indices(players, 1) if met is None else np.unique(np.sort(met, axis=1), axis=0).T
    design = np.eye(players)[first] - np.eye(players)[second]
    pair_numbers = np.zeros((players, players), np.int64)
    pair_numbers[first, second] = np.arange(len(first))
    pair = pair_numbers[pairs.min(axis=1), pairs.max(axis=1)]
    points = np.where(pairs[:, 0] < pairs[:, 1], points, 1 - points)

    games = np.bincount(pair, minlength=len(first)).astype(np.float64) + _VIRTUAL_GAMES
    earned = np.bincount(pair, points, minlength=len(first)).astype(np.float64) + _VIRTUAL_GAMES / 2
    logits, hessian = _fit(design, games, earned)

    # The sandwich estimate, from each player's residuals summed within each group.
    residuals = points - special.expit(design @ logits)[pair]
    labels, group = np.unique(groups, return_inverse=True)
    by_group = np.zeros((len(labels), players))
    np.add.at(by_group, (group, first[pair]), residuals)
    np.add.at(by_group, (group, second[pair]), -residuals)
    degrees_of_freedom = max(len(labels) - (players - 1), 1)
    # The virtual games bring their own variance, which stands in where the real ones show none.
    virtual_spread = _weighted_gram(design, np.full(len(first), _VIRTUAL_GAMES / 2))
    spread = by_group.T @ by_group * len(labels) / degrees_of_freedom + virtual_spread
    inverse = np.linalg.inv(hessian)
    margins = stats.t.ppf(0.975, degrees_of_freedom) * np.sqrt(np.diag(inverse @ spread @ inverse))
    return [
        Rating(*(float(ELO_PER_LOGIT * value) for value in (logit, logit - margin, logit + margin)))
        for logit, margin in zip(logits, margins, strict=True)
    ]

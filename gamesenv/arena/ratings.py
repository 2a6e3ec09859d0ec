"""Elo ratings with 95% intervals.

The ratings are the Bradley-Terry fit, with a draw as half a win and a mean of zero. Each pair that
met is given half a drawn game more, which keeps a clean sweep finite. Games that share an opening
are not independent, so the intervals come from the spread between such groups (a sandwich
estimate), not from the number of games.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special, stats

from gamesenv.games.rows import Floats, Ints

ELO_PER_LOGIT = 400 / np.log(10)
_VIRTUAL_GAMES = 0.5


class Rating(NamedTuple):
    elo: float
    low: float
    high: float


def rate(players: int, pairs: Ints, points: Floats, groups: Ints) -> list[Rating]:
    """Comparison `k` is between the players `pairs[k]`, of whom the first earned `points[k]`: 1, 0.5 or 0."""
    first, second = np.triu_indices(players, 1)
    design = np.eye(players)[first] - np.eye(players)[second]
    pair_index = np.zeros((players, players), np.int64)
    pair_index[first, second] = pair_index[second, first] = np.arange(len(first))
    which = pair_index[pairs[:, 0], pairs[:, 1]]
    points = np.where(pairs[:, 0] < pairs[:, 1], points, 1 - points)
    games = np.bincount(which, minlength=len(first)) + _VIRTUAL_GAMES
    earned = np.bincount(which, points, minlength=len(first)) + _VIRTUAL_GAMES / 2

    def weighted(weights: Floats) -> Floats:
        return design.T @ (weights[:, None] * design)

    def loss(logits: Floats) -> tuple[float, Floats]:
        leads = design @ logits
        gradient = design.T @ (games * special.expit(leads) - earned) + logits.sum()
        return games @ np.logaddexp(0, leads) - earned @ leads + logits.sum() ** 2 / 2, gradient

    def curvature(logits: Floats) -> Floats:
        chances = special.expit(design @ logits)
        return weighted(games * chances * (1 - chances)) + 1.0

    with np.errstate(invalid="ignore"):  # SciPy divides 0 by 0 in a trial step that it then does not take.
        logits = optimize.minimize(loss, np.zeros(players), jac=True, hess=curvature, method="trust-exact").x
    surprises = points - special.expit(design @ logits)[which]
    labels, group = np.unique(groups, return_inverse=True)
    by_group = np.zeros((len(labels), players))
    np.add.at(by_group, (group, first[which]), surprises)
    np.add.at(by_group, (group, second[which]), -surprises)
    freedom = max(len(labels) - (players - 1), 1)
    # The virtual games bring their own variance, which stands in where the real ones show none.
    spread = by_group.T @ by_group * len(labels) / freedom + weighted(np.full(len(first), _VIRTUAL_GAMES / 2))
    inverse = np.linalg.inv(curvature(logits))
    margins = stats.t.ppf(0.975, freedom) * np.sqrt(np.diag(inverse @ spread @ inverse))
    return [
        Rating(*(float(ELO_PER_LOGIT * value) for value in (logit, logit - margin, logit + margin)))
        for logit, margin in zip(logits, margins, strict=True)
    ]

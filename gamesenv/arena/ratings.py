"""Elo ratings with 95% intervals.

The ratings are the Bradley-Terry fit, with a draw as half a win and a mean of zero. A few virtual draws keep a clean
sweep finite. As in Firth's bias reduction, each pair gets them in proportion to its leverage. A draw between two
players who are far apart would pull the whole table together, and such a pair has almost no leverage.

To test a value of a rating, all ratings are fitted again under the constraint that this value is the true one. The
value is inside the interval unless both the score test and the likelihood-ratio test reject it. Each test alone covers
only about 85% at some scores near 0 or 1, and they fail on opposite sides. Both statistics are divided by the design
effect (see `intervals.py`), because games that share an opening are not independent.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from gamesenv.arena.intervals import ERROR_RATE, design_effect
from gamesenv.core.simulator.rows import Floats, Ints

ELO_PER_LOGIT = 400 / np.log(10)
_VIRTUAL_GAMES = 0.5
"""The drawn games that are added for a pair with a leverage of 1, such as the only pair of a match."""
_LEVERAGE_ROUNDS = 50
_NEWTON_STEPS = 200
_LONGEST_STEP = 4.0
"""The longest Newton step, in logits.

If one player wins nearly every game, the loss is almost linear and a full Newton step overshoots.
"""
_LOSS_TOLERANCE = 1e-9


class Rating(NamedTuple):
    """An Elo rating, with the lower and upper ends of its confidence interval."""

    elo: float
    low: float
    high: float


class Fit:
    """The Bradley-Terry fit of a set of games, which gives a rating with its interval for any player or lead.

    Args:
        players: The number of players.
        pairs: The two players of each comparison. Shape (comparisons, 2).
        points: The score of the first of the two players: 1, 0.5 or 0. Shape (comparisons,).
        groups: A number that is the same for comparisons from games that share an opening. Shape (comparisons,).
        met: The pairs that played, if not all did. They must connect all players. Shape (pairs, 2).
    """

    def __init__(self, players: int, pairs: Ints, points: Floats, groups: Ints, met: Ints | None = None) -> None:
        # Number the pairs, each with its lower player first.
        first, second = np.triu_indices(players, 1) if met is None else np.unique(np.sort(met, axis=1), axis=0).T
        pair_numbers = np.zeros((players, players), np.int64)
        pair_numbers[first, second] = np.arange(len(first))
        self._players, self._first, self._second = players, first, second
        self._pair = pair_numbers[pairs.min(axis=1), pairs.max(axis=1)]
        self._points = np.where(pairs[:, 0] < pairs[:, 1], points, 1 - points)
        self._groups = np.unique(groups, return_inverse=True)[1]
        games = np.bincount(self._pair, minlength=len(first))
        earned = np.bincount(self._pair, self._points, minlength=len(first))
        # The leverages and the ratings depend on each other, so they are found in turns.
        leverages = np.full(len(first), (players - 1) / len(first))
        self._logits: Floats = np.zeros(players)
        for _ in range(_LEVERAGE_ROUNDS):
            self._games = games + _VIRTUAL_GAMES * leverages
            self._earned = earned + _VIRTUAL_GAMES * leverages / 2
            self._logits = self._minimize(self._logits)[0]
            before, leverages = leverages, self._leverages()
            if np.allclose(before, leverages, rtol=0, atol=1e-4):
                break

    @property
    def elo(self) -> Floats:
        """The rating of each player. Shape (players,)."""
        ratings: Floats = ELO_PER_LOGIT * self._logits
        return ratings

    def _leads(self, values: Floats) -> Floats:
        leads: Floats = values[self._first] - values[self._second]
        return leads

    def _loss(self, logits: Floats) -> float:
        """Return the negative log-likelihood, plus a penalty that pins the mean of the logits at zero."""
        leads = self._leads(logits)
        return float(self._games @ np.logaddexp(0, leads) - self._earned @ leads + logits.sum() ** 2 / 2)

    def _information(self, logits: Floats) -> Floats:
        """Return each pair's Fisher information. A floor keeps the Hessian invertible at leads of thousands of Elo."""
        leads = self._leads(logits)
        information: Floats = self._games * special.expit(leads) * special.expit(-leads) + 1e-9
        return information

    def _leverages(self) -> Floats:
        """Return, for each pair, the share of what is known about its lead that comes from its own games."""
        covariance = np.linalg.inv(self._derivatives(self._logits)[1])
        variances = covariance.diagonal()
        of_leads = variances[self._first] + variances[self._second] - 2 * covariance[self._first, self._second]
        leverages: Floats = self._information(self._logits) * of_leads
        return leverages

    def _derivatives(self, logits: Floats) -> tuple[Floats, Floats]:
        """Return the gradient and the Hessian of the loss."""
        excess = self._games * special.expit(self._leads(logits)) - self._earned
        gradient = np.bincount(self._first, excess, self._players) - np.bincount(self._second, excess, self._players)
        information = np.zeros((self._players, self._players))
        information[self._first, self._second] = self._information(logits)
        information += information.T
        return gradient + logits.sum(), np.diag(information.sum(axis=1)) - information + 1.0

    def _minimize(self, logits: Floats, fixed: Floats | None = None) -> tuple[Floats, float]:
        """Minimize the loss by Newton's method from `logits`, and keep `fixed @ logits` as it is.

        Returns the logits, and the score statistic of that constraint.
        """
        score = 0.0
        for _ in range(_NEWTON_STEPS):
            gradient, hessian = self._derivatives(logits)
            step = -np.linalg.solve(hessian, gradient)
            if fixed is not None:
                score = float(-gradient @ step)
                direction = np.linalg.solve(hessian, fixed)
                step -= direction * (fixed @ step) / (fixed @ direction)
            step /= max(np.abs(step).max() / _LONGEST_STEP, 1)
            loss = self._loss(logits)
            while self._loss(logits + step) > loss and -gradient @ step > _LOSS_TOLERANCE:
                step /= 2
            logits = logits + step
            if -gradient @ step <= _LOSS_TOLERANCE:
                break
        return logits, score

    def rating(self, weights: Floats, error_rate: float = ERROR_RATE) -> Rating:
        """Return `weights @ elo` with its interval. A weight of 1 and one of -1 give one player's lead over another."""
        contrast = weights - weights.mean()
        direction = np.linalg.solve(self._derivatives(self._logits)[1], contrast)
        variance = contrast @ direction
        chances = special.expit(self._leads(self._logits))[self._pair]
        influence = self._leads(direction)[self._pair]
        effect = design_effect(self._points - chances, chances, influence, self._groups, self._players - 1)
        limit = effect * special.ndtri(1 - error_rate / 2) ** 2
        least_loss = self._loss(self._logits)

        def excess(shift: float) -> float:
            """Return a positive number if both tests reject a value that is `shift` logits from the estimate."""
            logits, score = self._minimize(self._logits + shift * direction / variance, contrast)
            statistic = min(score, 2 * (self._loss(logits) - least_loss))
            return float(np.sqrt(max(statistic, 0)) - np.sqrt(limit))

        def margin(sign: int) -> float:
            inside, outside = 0.0, sign * np.sqrt(limit * variance)
            while excess(outside) < 0:
                inside, outside = outside, 1.5 * outside
            return float(optimize.brentq(excess, inside, outside, xtol=1e-4))

        estimate = contrast @ self._logits
        return Rating(*(float(ELO_PER_LOGIT * (estimate + shift)) for shift in (0, margin(-1), margin(1))))

    def ratings(self) -> list[Rating]:
        """Return each player's rating, with its 95% interval."""
        return [self.rating(weights) for weights in np.eye(self._players)]


def rate(players: int, pairs: Ints, points: Floats, groups: Ints, met: Ints | None = None) -> list[Rating]:
    """Return each player's rating, with its 95% interval. The arguments are those of `Fit`."""
    return Fit(players, pairs, points, groups, met).ratings()

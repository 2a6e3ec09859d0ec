"""Conversion of expected returns to chances of winning, in which reviews measure mistakes."""

from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gamesenv.core.game import Game
from gamesenv.core.game.openings import typical_length
from gamesenv.core.game.random_games import random_plies
from gamesenv.core.game.trials import trial_states
from gamesenv.players.base import Opinion
from gamesenv.search.exact.graph.graph_values import TOLERANCE

_LONGEST_DELAY = 60
"""The number of plies for which a side that is certain to lose is assumed to be able to hold out."""
_WHOLE_GAMES = 20
"""The most random games that are played to their end to find one with a winner."""


class Stakes(NamedTuple):
    """The returns of a loss, a draw and a win, in a game that has no other results."""

    loss: float
    draw: float
    win: float

    def chance(self, value: float) -> float:
        """Return the chance of winning, from 0 to 1, that an expected return stands for.

        A draw counts as an even share of a win, which is a half with two players.
        """
        return (value - self.loss) / (self.win - self.loss)

    def covers(self, value: float) -> bool:
        return self.loss - TOLERANCE <= value <= self.win + TOLERANCE

    def result(self, value: float) -> str | None:
        """Return "a loss", "a draw" or "a win" if `value` is the return of one of those, and otherwise None."""
        names = zip(self, ("a loss", "a draw", "a win"), strict=True)
        return next((name for own, name in names if abs(value - own) <= TOLERANCE), None)


def _sample_results(game: Game) -> Iterator[tuple[float, ...]]:
    """Yield the returns of the trial games. Those are cut short, so whole games follow until one has a winner."""
    results = [state.returns for state in trial_states(game) if state.done]
    rng = np.random.default_rng(0)
    yield from results
    for _ in range(_WHOLE_GAMES):
        if any(len(set(returns)) > 1 for returns in results):
            return
        results = [ply.after.returns for ply in deque(random_plies(game.new(rng), rng), maxlen=1)]
        yield from results


@lru_cache(maxsize=256)
def stakes_of(game: Game) -> Stakes | None:
    """Return the game's `Stakes`, or None if it has other results too, such as returns that grow with a score."""
    if game.is_zero_sum and game.num_players == 2:
        return Stakes(-1.0, 0.0, 1.0)
    results = {tuple(sorted(returns)) for returns in _sample_results(game.public)}
    decisive = [returns for returns in results if returns[0] != returns[-1]]
    if len(decisive) != 1 or len(set(decisive[0])) != 2:
        return None
    (returns,) = decisive
    stakes = Stakes(returns[0], round(float(np.mean(returns)), 9) + 0.0, returns[-1])
    return stakes if all(stakes.result(draw[0]) == "a draw" for draw in results - {returns}) else None


def undiscounted(opinion: Opinion, game: Game) -> Opinion:
    """Return an opinion whose values depend on who wins, and not on how soon.

    A player that discounts by 0.99 a ply values a certain loss at -0.99 if it comes next, but at only -0.55 if it is 60
    plies away. Its values are therefore stretched until that distant loss is a full one, and are then clipped. Moves
    that only hasten or delay the end then have the same value.
    """
    if opinion.discount >= 1:
        return opinion
    distant = max(opinion.discount ** min(typical_length(game), _LONGEST_DELAY), TOLERANCE)
    lowest, _, highest = stakes_of(game) or (-1.0, 0.0, 1.0)

    def stretched(value: float) -> float:
        return float(min(max(value / distant, lowest), highest))

    by_action = opinion.by_action
    if opinion.are_values:
        by_action = {action: stretched(value) for action, value in by_action.items()}
    seat_values = opinion.seat_values and tuple(map(stretched, opinion.seat_values))
    return opinion._replace(by_action=by_action, seat_values=seat_values, discount=1.0)

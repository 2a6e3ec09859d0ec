"""The classic recipe's match between a newly trained network and the best so far."""

import math

import numpy as np

from gamesenv.arena.matches import Boards, run_games
from gamesenv.core.game.verdicts import leads
from gamesenv.core.simulator.interface import Simulator
from gamesenv.core.simulator.rows import Ints, Rows
from gamesenv.search.guided.search import Evaluator, Search

MARGIN = 0.0
"""The mean lead that a challenger needs in order to be promoted."""
_OPENING_PLIES = 2


def challenge(search: Search, challenger: Evaluator, best: Evaluator, starts: Rows) -> float:
    """Play each start from every seat against `best`, and return the challenger's total lead over the mean return."""
    simulator = search.simulator
    boards = Boards(simulator.game, np.repeat(starts, simulator.seats, axis=0))
    is_challenger = np.tile(np.eye(simulator.seats, dtype=bool), (len(starts), 1))

    def choose(player: int, indices: Ints) -> Ints:
        return search.run(simulator.public(boards.rows[indices]), challenger if player else best).actions

    run_games(boards, is_challenger.astype(np.int64), choose)
    return float(leads(simulator.status(boards.rows).returns)[is_challenger].sum())


def make_matches(simulator: Simulator, games: int, parts: int, rng: np.random.Generator) -> list[Rows]:
    """Return random openings for at least `games` games, split into at most `parts` matches."""
    starts = simulator.openings(np.full(math.ceil(games / simulator.seats), _OPENING_PLIES), rng)
    return np.array_split(starts, min(parts, len(starts)))

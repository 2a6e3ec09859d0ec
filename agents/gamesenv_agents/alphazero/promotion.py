"""The classic recipe's match between a newly trained network and the best so far."""

from typing import NamedTuple

import numpy as np

from gamesenv.search.guided.search import Evaluator, Search
from gamesenv.search.guided.simulator import Positions, Simulator
from gamesenv_agents.alphazero.actor import openings, play_with_chance

MARGIN = 0.0
"""A challenger is promoted if its mean return is at least this."""
_OPENING_PLIES = 2


class Match(NamedTuple):
    starts: Positions
    seed: int


def challenge(search: Search, challenger: Evaluator, best: Evaluator, starts: Positions, seed: int) -> float:
    """The challenger's total return, from every seat of each start, with `best` in the others."""
    simulator = search.simulator
    rng = np.random.default_rng(seed)
    positions = np.repeat(starts, simulator.seats, axis=0)
    seats = np.tile(np.arange(simulator.seats), len(starts))
    while not (status := simulator.status(positions)).done.all():
        for evaluate, turn in ((challenger, status.movers == seats), (best, status.movers != seats)):
            if (moving := turn & ~status.done).any():
                actions = search.run(positions[moving], evaluate).actions
                positions[moving] = play_with_chance(simulator, positions[moving], actions, rng)
    return float(status.returns[np.arange(len(seats)), seats].sum())


def make_matches(simulator: Simulator, games: int, parts: int, rng: np.random.Generator) -> list[Match]:
    """At least so many games, as random openings in at most so many parts."""
    starts = openings(simulator, np.full(-(-games // simulator.seats), _OPENING_PLIES), rng)
    return [Match(part, int(rng.integers(2**63))) for part in np.array_split(starts, min(parts, len(starts)))]

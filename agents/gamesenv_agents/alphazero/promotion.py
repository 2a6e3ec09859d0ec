"""The classic recipe's match between a newly trained network and the best so far."""

import numpy as np

from gamesenv.search.guided.search import Evaluator, Search
from gamesenv_agents.alphazero.actor import advance, openings

MARGIN = 0.0
"""A challenger is promoted if its mean return is at least this."""
_OPENING_PLIES = 2


def challenge(search: Search, challenger: Evaluator, best: Evaluator, games: int, rng: np.random.Generator) -> float:
    """The challenger's mean return, from every seat of each random opening, with `best` in the others."""
    world = search.world
    starts = openings(world, np.full(-(-games // world.seats), _OPENING_PLIES), rng)
    positions, seats = np.repeat(starts, world.seats, axis=0), np.tile(np.arange(world.seats), len(starts))
    while not (status := world.status(positions)).done.all():
        for evaluate, turn in ((challenger, status.movers == seats), (best, status.movers != seats)):
            if (moving := turn & ~status.done).any():
                positions[moving] = advance(
                    world, positions[moving], search.run(positions[moving], evaluate).actions, rng
                )
    return float(status.returns[np.arange(len(seats)), seats].mean())

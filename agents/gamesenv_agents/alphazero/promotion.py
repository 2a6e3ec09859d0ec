"""The classic recipe's match between a newly trained network and the best so far."""

import math
from typing import NamedTuple

import numpy as np

from gamesenv.arena.matches import run_games
from gamesenv.core.rows import Floats
from gamesenv.core.verdicts import leads
from gamesenv.search.guided.search import Evaluator, Search
from gamesenv.search.guided.simulator import Positions, Simulator

MARGIN = 0.0
"""A challenger is promoted if its mean lead is at least this."""
_OPENING_PLIES = 2


class Match(NamedTuple):
    starts: Positions
    seed: int


class _Game(NamedTuple):
    position: Positions
    """An array of one."""
    mover: int
    done: bool
    returns: Floats


def _as_games(simulator: Simulator, positions: Positions) -> list[_Game]:
    status = simulator.status(positions)
    return [
        _Game(positions[index : index + 1], status.movers[index], status.done[index], status.returns[index])
        for index in range(len(positions))
    ]


def challenge(search: Search, challenger: Evaluator, best: Evaluator, starts: Positions, seed: int) -> float:
    """The challenger's total lead over the mean return. It plays each start from every seat, against `best`."""
    simulator = search.simulator
    rng = np.random.default_rng(seed)

    def move(evaluator: Evaluator, games: list[_Game]) -> list[_Game]:
        positions = np.concatenate([game.position for game in games])
        actions = search.run(positions, evaluator).actions
        return _as_games(simulator, simulator.play_with_chance(positions, actions, rng))

    seats = range(simulator.seats)
    challenger_seats = list(seats) * len(starts)
    seatings = [[challenger if seat == own else best for seat in seats] for own in challenger_seats]
    finished = run_games(_as_games(simulator, np.repeat(starts, len(seats), axis=0)), seatings, move)
    return float(sum(leads(game.returns)[seat] for game, seat in zip(finished, challenger_seats, strict=True)))


def make_matches(simulator: Simulator, games: int, parts: int, rng: np.random.Generator) -> list[Match]:
    """Random openings for at least `games` games, split into at most `parts` matches."""
    starts = simulator.openings(np.full(math.ceil(games / simulator.seats), _OPENING_PLIES), rng)
    return [Match(part, int(rng.integers(2**63))) for part in np.array_split(starts, min(parts, len(starts)))]

"""A seeded sample of solved positions from random play, in each of which some move loses value."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gamesenv.core.game import Game, State
from gamesenv.core.openings import random_action
from gamesenv.search.solver import GIGABYTES, SECONDS, shared_solver

_GAMES_PER_ROUND = 100
_GIVE_UP_AFTER = 3
"""Rounds in a row that find no new position."""


class Endgame(NamedTuple):
    state: State
    secret: int
    values: dict[int, float]
    """The mover's value after each legal action."""


def _one_of_a_random_game(game: Game, rng: np.random.Generator) -> tuple[State, int] | None:
    secret = game.draw_secret(rng)
    state = game.start_state(secret)
    suitable = []
    while not state.done:
        if len(state.legal_actions()) > 1 and game.is_endgame(state):
            suitable.append(state)
        state = state.play(random_action(state, rng))
    return (suitable[int(rng.random() * len(suitable))], secret) if suitable else None


@lru_cache(maxsize=4)
def sample(game: Game, count: int, seed: int) -> list[Endgame]:
    """Distinct positions, at most one from each game. Fewer than `count` if random play finds no more."""
    rng = np.random.default_rng(seed)
    solver = shared_solver(game, SECONDS, GIGABYTES)
    if game.is_endgame(game.new(seed)):
        solver.solve(game.new(seed))  # One table from the start then serves every position.
    found: dict[State, Endgame] = {}
    rounds_without_new = 0
    while len(found) < count and rounds_without_new < _GIVE_UP_AFTER:
        before = len(found)
        picks = [pick for _ in range(_GAMES_PER_ROUND) if (pick := _one_of_a_random_game(game, rng))]
        for (state, secret), values in zip(picks, solver.move_values([state for state, _ in picks]), strict=True):
            if len(set(values.values())) > 1:
                found.setdefault(state.public(), Endgame(state, secret, values))
        rounds_without_new = rounds_without_new + 1 if len(found) == before else 0
    return list(found.values())[:count]

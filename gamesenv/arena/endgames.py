"""A seeded sample of solved positions from random play, in each of which some move loses value."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gamesenv.core.game import Game, State
from gamesenv.core.game.random_games import random_plies
from gamesenv.core.simulator.rows import Ints
from gamesenv.core.system import workers
from gamesenv.search.exact.solver import GIGABYTES, SECONDS, quick_move_values, shared_solver

_GAMES_PER_ROUND = 100
_GIVE_UP_AFTER = 3
"""Rounds in a row that find no new position."""


class Endgame(NamedTuple):
    state: State
    secret: int
    values: dict[int, float]
    """The mover's value after each legal action."""


def _random_game(game: Game, rng: np.random.Generator) -> tuple[list[State], int]:
    """Its positions that offer a choice, and its secret."""
    secret = game.draw_secret(rng)
    plies = random_plies(game.start_state(secret), rng)
    return [ply.before for ply in plies if len(ply.before.legal_actions()) > 1], secret


def _named_by_the_game(game: Game, rng: np.random.Generator) -> list[Endgame]:
    picks = []
    for _ in range(_GAMES_PER_ROUND):
        states, secret = _random_game(game, rng)
        if suitable := [state for state in states if game.is_endgame(state)]:
            picks.append((suitable[int(rng.random() * len(suitable))], secret))
    values = shared_solver(game, SECONDS, GIGABYTES).move_values([state for state, _ in picks])
    return [Endgame(*pick, by_action) for pick, by_action in zip(picks, values, strict=True)]


def _found_by_trying(game: Game, rng: np.random.Generator) -> list[Endgame]:
    """It works back from the end of each game for as long as the solver is quick."""

    def decisive_ones(played: tuple[list[State], int], stop: Ints) -> list[Endgame]:
        states, secret = played
        found = []
        for state in reversed(states):
            if (values := quick_move_values(state.public(), stop)) is None:
                break
            found.append(Endgame(state, secret, values))
        return list(filter(_is_decisive, found))

    by_game = workers.map_jobs(decisive_ones, [_random_game(game, rng) for _ in range(_GAMES_PER_ROUND)])
    return [found[int(rng.random() * len(found))] for found in by_game if found]


def _is_decisive(endgame: Endgame) -> bool:
    return len(set(endgame.values.values())) > 1


@lru_cache(maxsize=4)
def sample(game: Game, count: int, seed: int) -> list[Endgame]:
    """Distinct positions, at most one from each game. Fewer than `count` if random play finds no more."""
    rng = np.random.default_rng(seed)
    starts_as_endgame = game.is_endgame(game.new(seed))
    if starts_as_endgame:  # One table from the start then serves every position.
        shared_solver(game, SECONDS, GIGABYTES).solve(game.new(seed))
    pick = _found_by_trying if starts_as_endgame is None else _named_by_the_game
    found: dict[State, Endgame] = {}
    rounds_without_new = 0
    while len(found) < count and rounds_without_new < _GIVE_UP_AFTER:
        before = len(found)
        for endgame in filter(_is_decisive, pick(game, rng)):
            found.setdefault(endgame.state.public(), endgame)
        rounds_without_new = rounds_without_new + 1 if len(found) == before else 0
    return list(found.values())[:count]

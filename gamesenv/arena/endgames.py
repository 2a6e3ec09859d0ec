"""A seeded sample of solved positions from random games, on which players of large games are graded.

A position is included only if it is possible to make a mistake in it.
"""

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
"""Sampling stops after this many consecutive rounds that find no new position."""


class Endgame(NamedTuple):
    """A solved position, with the secret that its game started with."""

    state: State
    secret: int
    values: dict[int, float]
    """`values[action]` is the exact value for the mover of playing that legal action."""


def _random_game(game: Game, rng: np.random.Generator) -> tuple[list[State], int]:
    """Play a random game, and return its positions that have several legal actions, and its secret."""
    secret = game.draw_secret(rng)
    plies = random_plies(game.start_state(secret), rng)
    return [ply.before for ply in plies if len(ply.before.legal_actions()) > 1], secret


def _named_by_the_game(game: Game, rng: np.random.Generator) -> list[Endgame]:
    """Play a round of random games, and solve one random position of each that `Game.is_endgame` accepts."""
    picks = []
    for _ in range(_GAMES_PER_ROUND):
        states, secret = _random_game(game, rng)
        if suitable := [state for state in states if game.is_endgame(state)]:
            picks.append((suitable[int(rng.random() * len(suitable))], secret))
    values = shared_solver(game, SECONDS, GIGABYTES).move_values([state for state, _ in picks])
    return [Endgame(*pick, by_action) for pick, by_action in zip(picks, values, strict=True)]


def _found_by_trying(game: Game, rng: np.random.Generator) -> list[Endgame]:
    """Play a round of random games, and pick from each a random decisive position that is quick to solve.

    This serves games that do not define `is_endgame`. It solves each game's positions from the end backwards, until one
    needs too many nodes.
    """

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
    """Return whether some legal action is worse than another."""
    return len(set(endgame.values.values())) > 1


@lru_cache(maxsize=4)
def sample(game: Game, count: int, seed: int) -> list[Endgame]:
    """Return distinct solved positions in which a mistake is possible, at most one from each random game.

    Args:
        game: The game to sample.
        count: The number of positions wanted. Fewer are returned if random play stops finding new ones.
        seed: The seed of the random games. The same seed gives the same positions.
    """
    rng = np.random.default_rng(seed)
    starts_as_endgame = game.is_endgame(game.new(seed))
    if starts_as_endgame:  # Solving the start fills a table that then serves every position.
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

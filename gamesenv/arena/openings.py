"""The positions from which the arena's games start: random ones, or the most balanced of many random ones."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import cycle
from typing import NamedTuple

import numpy as np

from gamesenv.arena.matches import play_games
from gamesenv.core.errors import checked_int
from gamesenv.core.game import Game, State
from gamesenv.core.game.openings import MAX_PLIES, random_opening, typical_length
from gamesenv.core.game.trials import what_is_hidden
from gamesenv.core.game.verdicts import verdicts
from gamesenv.core.system import workers
from gamesenv.players.specs import player
from gamesenv.search.baselines import alphabeta
from gamesenv.search.exact.graph.graph_values import TOLERANCE
from gamesenv.search.exact.solver import is_small, solve

_GREEDY_GAMES = 9
_DRAWS_WITHOUT_A_WIN = 20
_CANDIDATES_PER_OPENING = 8
_FEWEST_OPENINGS = 8
MOST_BALANCED_OPENINGS = 500
"""A longer match uses them again."""
_BALANCE_SEARCH_LEAVES = 30_000
"""The judge looks as deep as makes about this many lines of play."""
_BALANCE_SEARCH_MAX_DEPTH = 10


class Opening(NamedTuple):
    secret: int
    state: State


@lru_cache(maxsize=64)
def default_plies(game: Game) -> int:
    """A fifth of a random game, but at most half of a game between `greedy` players; from 2 to 6.

    Random games can be far longer than real ones. In Quoridor, an opening cut to their size uses up the walls.
    """
    if what_is_hidden(game):  # `greedy` cannot play it.
        return 2
    greedy = player("greedy", game)
    starts = [game.new(seed) for seed in range(_GREEDY_GAMES)]
    played = play_games(starts, [[greedy] * game.num_players] * len(starts), np.random.default_rng(0))
    greedy_length = np.median([len(result.state.history) for result in played])
    return min(max(round(min(typical_length(game) / 5, greedy_length / 2)), 2), 6)


def draw_opening(game: Game, plies: int, rng: np.random.Generator) -> Opening:
    """It is drawn again if the mover can win at once: such a game would say nothing about either player."""
    secret = game.draw_secret(rng)
    start = game.start_state(secret)
    for _ in range(_DRAWS_WITHOUT_A_WIN if plies else 1):
        state = random_opening(start, plies, rng)
        afters = (after for action in state.legal_actions() for _, after in state.chances(action))
        if not any(after.done and verdicts(after.returns)[state.mover] > 0 for after in afters):
            break
    return Opening(secret, state)


def random_openings(game: Game, plies: int, rng: np.random.Generator) -> Iterator[Opening]:
    while True:
        yield draw_opening(game, plies, rng)


def _estimated_imbalance(state: State) -> float:
    """How far the best seat is ahead of the worst, by a search of the game's heuristic.

    It takes the mean of two depths, because each depth favours the side that moves last. No player plays like that.
    """
    game = state.game
    branching = max(len(state.legal_actions()), 2)
    depth = min(max(int(math.log(_BALANCE_SEARCH_LEAVES, branching)), 2), _BALANCE_SEARCH_MAX_DEPTH)
    row = state.public().row
    rules = game.simulator.rules

    def value(seat: int) -> float:
        return (alphabeta.value(rules, row, seat, depth - 1) + alphabeta.value(rules, row, seat, depth)) / 2

    if game.num_players == 2:
        return 2 * abs(value(0))
    values = [value(seat) for seat in range(game.num_players)]
    return max(values) - min(values)


class Choice(NamedTuple):
    openings: Iterator[Opening]
    plies: int
    is_balanced: bool = False
    """Whether a judge found them balanced."""
    is_pool: bool = False
    """Whether a long match uses the same ones again."""

    def group(self, number: int) -> int:
        """The same for openings that are not independent draws."""
        return number % MOST_BALANCED_OPENINGS if self.is_pool else number


def _is_solved(game: Game) -> bool:
    return game.num_players == 2 and is_small(game)


def balanced_openings(game: Game, plies: int, wanted: int, rng: np.random.Generator) -> Choice:
    """The most balanced of many random openings, in random order, over and over.

    The solver judges a small two-player game. The estimate decides among its equals, and in all other games.
    """
    wanted = min(wanted, MOST_BALANCED_OPENINGS)
    drawn = [draw_opening(game, plies, rng) for _ in range(_CANDIDATES_PER_OPENING * wanted)]
    candidates = list({opening.state: opening for opening in drawn}.values())
    estimates = workers.map_jobs(lambda opening, _: _estimated_imbalance(opening.state), candidates)
    solved = _is_solved(game)
    exact = [abs(solve(opening.state).value) if solved else 0.0 for opening in candidates]
    # Where there are few openings, half of them stay, so that the games still differ.
    count = min(wanted, math.ceil(len(candidates) / 2))
    # An opening that is known to be less balanced is used only if the others are very few.
    count = min(count, max(exact.count(min(exact)), _FEWEST_OPENINGS))
    kept = np.lexsort((estimates, exact))[:count]
    is_balanced = all(exact[index] < TOLERANCE for index in kept) if solved else len(set(estimates)) > 1
    return Choice(cycle([candidates[index] for index in rng.permutation(kept)]), plies, is_balanced, is_pool=True)


def _can_measure_balance(game: Game) -> bool:
    return not game.is_slow and (game.has_heuristic or _is_solved(game))


def choose(game: Game, opening_plies: int | None, wanted: int, rng: np.random.Generator) -> Choice:
    """Openings of so many random moves, or with None the most balanced ones where the game has a judge of that."""
    plies = default_plies(game) if opening_plies is None else checked_int("opening_plies", opening_plies, 0, MAX_PLIES)
    if opening_plies is None and _can_measure_balance(game):
        return balanced_openings(game, plies, wanted, rng)
    return Choice(random_openings(game, plies, rng), plies)

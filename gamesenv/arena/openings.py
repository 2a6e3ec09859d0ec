"""The positions from which the arena's games start: random ones, or the most balanced of many random ones."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import cycle
from typing import NamedTuple

import numpy as np

from gamesenv.arena.matches import NOBODY, Boards, numbered, run_games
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
_LONGEST_OPENING = 6
_DRAWS_WITHOUT_A_WIN = 20
_CANDIDATES_PER_OPENING = 8
_FEWEST_OPENINGS = 8
MOST_BALANCED_OPENINGS = 500
"""The largest number of balanced openings that are chosen for a match. A longer match reuses them."""
_BALANCE_SEARCH_LEAVES = 30_000
"""The approximate number of leaves, before pruning, of the search that estimates an opening's balance."""
_BALANCE_SEARCH_MAX_DEPTH = 10


class Opening(NamedTuple):
    """The position after an opening, and the secret that fixes its game's hidden chance."""

    secret: int
    state: State


@lru_cache(maxsize=64)
def default_plies(game: Game) -> int:
    """Return the default length of an opening, from 2 to 6 plies.

    The length is a fifth of a random game, but at most half of a game between `greedy` players. The second limit is
    needed because random games can be far longer than real ones. In Quoridor, a fifth of one uses up the walls.
    """
    if what_is_hidden(game):  # `greedy` cannot play a game with hidden information.
        return 2
    greedy = player("greedy", game)
    starts = [game.new(seed) for seed in range(_GREEDY_GAMES)]
    boards = Boards(game, game.stack(starts), [state.history for state in starts])
    rng = np.random.default_rng(0)
    _, seating = numbered([[greedy] * game.num_players] * len(starts), rng)

    def stop_long_games() -> None:
        seating[boards.lengths >= 2 * _LONGEST_OPENING] = NOBODY  # Playing on would not change the result.

    run_games(boards, seating, lambda _, indices: boards.ask(greedy, indices, rng), stop_long_games)
    return min(max(round(min(typical_length(game) / 5, np.median(boards.lengths) / 2)), 2), _LONGEST_OPENING)


def draw_opening(game: Game, plies: int, rng: np.random.Generator) -> Opening:
    """Return an opening of `plies` random moves, or fewer where the next move would end the game.

    If the mover could win at once, the game would say nothing about either player. The opening is then drawn again, up
    to `_DRAWS_WITHOUT_A_WIN` times in all.
    """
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
    """Estimate how far the best seat is ahead of the worst, by alpha-beta search with the game's heuristic.

    The values at two consecutive depths are averaged, because each depth favours the side that moves last. None of the
    built-in players evaluates positions in this way.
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
    """The openings of a match, as an endless iterator, and their length in plies."""

    openings: Iterator[Opening]
    plies: int
    is_balanced: bool = False
    """True if the solver or the heuristic search found the openings balanced."""
    is_pool: bool = False
    """True if the openings come from a fixed pool, which a long match reuses."""

    def group(self, number: int) -> int:
        """Return the group of opening `number`. Openings that are not independent samples share a group."""
        return number % MOST_BALANCED_OPENINGS if self.is_pool else number


def _is_solved(game: Game) -> bool:
    return game.num_players == 2 and is_small(game)


def balanced_openings(game: Game, plies: int, wanted: int, rng: np.random.Generator) -> Choice:
    """Draw many random openings, and cycle through up to `wanted` of the most balanced ones in random order.

    In a small two-player game, openings are ranked by their exact value, and the heuristic estimate breaks ties. In
    other games they are ranked by the estimate alone.
    """
    wanted = min(wanted, MOST_BALANCED_OPENINGS)
    drawn = [draw_opening(game, plies, rng) for _ in range(_CANDIDATES_PER_OPENING * wanted)]
    candidates = list({opening.state: opening for opening in drawn}.values())
    estimates = workers.map_jobs(lambda opening, _: _estimated_imbalance(opening.state), candidates)
    solved = _is_solved(game)
    exact = [abs(solve(opening.state).value) if solved else 0.0 for opening in candidates]
    # If there are few distinct openings, the better half is kept, so that the games still differ.
    count = min(wanted, math.ceil(len(candidates) / 2))
    # An opening that is known to be less balanced is used only if the others are very few.
    count = min(count, max(exact.count(min(exact)), _FEWEST_OPENINGS))
    kept = np.lexsort((estimates, exact))[:count]
    is_balanced = all(exact[index] < TOLERANCE for index in kept) if solved else len(set(estimates)) > 1
    return Choice(cycle([candidates[index] for index in rng.permutation(kept)]), plies, is_balanced, is_pool=True)


def _can_measure_balance(game: Game) -> bool:
    return not game.is_slow and (game.has_heuristic or _is_solved(game))


def choose(game: Game, opening_plies: int | None, wanted: int, rng: np.random.Generator) -> Choice:
    """Return the openings for a match.

    Args:
        game: The game to be played.
        opening_plies: The number of random moves in each opening. With None, the openings have the default length, and
            are balanced if the game's balance can be measured.
        wanted: The number of openings that the match will use.
        rng: The generator that draws the openings.
    """
    plies = default_plies(game) if opening_plies is None else checked_int("opening_plies", opening_plies, 0, MAX_PLIES)
    if opening_plies is None and _can_measure_balance(game):
        return balanced_openings(game, plies, wanted, rng)
    return Choice(random_openings(game, plies, rng), plies)

"""Random openings, which keep deterministic players from repeating one game."""

from functools import lru_cache

import numpy as np

from gamesenv.core.game.game import Game
from gamesenv.core.game.state import State
from gamesenv.core.simulator import row_loops
from gamesenv.core.simulator.move_log import logged_state
from gamesenv.core.system.deadlines import check_time_limit
from gamesenv.core.system.notices import announcing

MAX_PLIES = 10_000
"""The largest allowed `opening_plies`. It also serves as a bound on the length of a game."""
_SAMPLE_GAMES = 200
_SAMPLE_GAMES_OF_A_SLOW_GAME = 40
_SAMPLE_PLIES_OF_A_SLOW_GAME = 1200
"""No further sample game of a slow game starts after this many plies. Defaults treat all games that long alike."""


def random_action(state: State, rng: np.random.Generator) -> int:
    """Return a uniformly random legal action of an unfinished state, using one number from `rng`."""
    actions = state.legal_actions()
    return actions[int(rng.random() * len(actions))]


def random_opening(state: State, plies: int, rng: np.random.Generator) -> State:
    """Play uniformly random moves from `state`, without ever finishing the game.

    Args:
        state: The state to play from.
        plies: The number of moves to play. The opening stops early if the move that it draws would end the game.
        rng: The source of random numbers.

    Returns:
        The state after the opening, with the opening's moves added to its history.
    """
    if plies == 0:
        return state
    game = state.game
    simulator = game.simulator
    rows = simulator.with_dice(game.stack([state]), rng)
    start = game.state_at(rows[0].copy(), state.history)
    log = np.zeros(plies, np.uint16)
    played = simulator.runnable(row_loops.play_opening)(simulator.rules, rows, plies, simulator.borrow_stream(rng), log)
    return logged_state(game, start, log[:played], rows[0])


@lru_cache(maxsize=256)
def typical_length(game: Game) -> float:
    """Return the mean number of plies in a fixed sample of random games.

    The games are played on the simulator, with its own random numbers. Default settings such as `opening_plies` are
    derived from the result, so the sample must not change.
    """
    simulator = game.simulator
    play_out = simulator.runnable(row_loops.play_out_rows)

    def plies_of(seeds: range) -> int:
        rows = game.stack([game.public.new(seed) for seed in seeds])
        return play_out(simulator.rules, rows, np.array(seeds, np.uint64))

    with announcing(f"playing random games of {game} to find their length"):
        if not game.is_slow:
            return plies_of(range(_SAMPLE_GAMES)) / _SAMPLE_GAMES
        games = plies = 0
        while games < _SAMPLE_GAMES_OF_A_SLOW_GAME and plies < _SAMPLE_PLIES_OF_A_SLOW_GAME:
            check_time_limit()
            plies += plies_of(range(games, games + 1))
            games += 1
        return plies / games

"""Random openings, which keep deterministic players from repeating one game."""

import numpy as np

from gamesenv.core.game.game_and_state import Game, State
from gamesenv.core.simulator import row_loops
from gamesenv.core.simulator.move_log import logged_state

MAX_PLIES = 10_000
"""The largest allowed `opening_plies`. It also serves as a bound on the length of a game."""
_SAMPLE_GAMES = 200
_SAMPLE_GAMES_OF_A_SLOW_GAME = 40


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


def typical_length(game: Game) -> float:
    """Return the mean number of plies in a fixed sample of random games.

    The games are played on the simulator, with its own random numbers. Default settings such as `opening_plies` are
    derived from the result, so the sample must not change.
    """
    simulator = game.simulator
    games = _SAMPLE_GAMES_OF_A_SLOW_GAME if game.is_slow else _SAMPLE_GAMES
    rows = game.stack([game.public.new(seed) for seed in range(games)])
    return simulator.runnable(row_loops.play_out_rows)(simulator.rules, rows, np.arange(games, dtype=np.uint64)) / games

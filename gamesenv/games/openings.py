"""Random first moves, which keep deterministic players from repeating one game."""

import numpy as np

from gamesenv.games import batch
from gamesenv.games.game import Game
from gamesenv.games.state import State

MAX_PLIES = 10_000
_SAMPLE = 200


def random_action(state: State, rng: np.random.Generator) -> int:
    actions = state.legal_actions()
    return actions[int(rng.random() * len(actions))]


def random_opening(state: State, plies: int, rng: np.random.Generator) -> State:
    """The state after so many random moves, or fewer where the next would end the game."""
    for _ in range(plies):
        after = state.play(random_action(state, rng))
        if after.done:
            break
        state = after
    return state


def typical_length(game: Game) -> float:
    """The mean number of plies in a fixed sample of random games."""
    rows = game.stack([game.public.new(seed) for seed in range(_SAMPLE)])
    return batch.play_out_rows(game.rules, rows, np.arange(_SAMPLE, dtype=np.uint64)) / _SAMPLE

"""Hints for each action, against what playing the action shows."""

import numpy as np
import pytest

import gamesenv
from gamesenv.games.quoridor import action_hints, rules
from tests.support import random_game


def hints_of(state):
    return state.game.action_hints(state.observation().reshape(1, -1))[0]


@pytest.mark.parametrize("options", [{}, {"width": 5, "height": 8}, {"players": 4}], ids=str)
def test_quoridors_are_the_changes_in_path_length(options):
    game = gamesenv.load("Quoridor-9x9", **options)

    def ways(state, mover):
        seats = [(mover + turn) % game.num_players for turn in range(game.num_players)]
        return np.array([rules.path_length(game.params, state.row, seat) for seat in seats])

    for state in (state for seed in range(3) for state in random_game(game, seed)[:24]):
        hints, before = hints_of(state), ways(state, state.mover)
        rival = 1 + before[1:].argmin()
        for move, action in zip(state.legal_moves(), state.legal_actions(), strict=True):
            own, theirs = (ways(state.play(action), state.mover) - before)[[0, rival]]
            if len(move) == 2:
                assert hints[action_hints.PROGRESS, action] == max(-own, 0)
            else:
                delays = hints[[action_hints.OWN_DELAY, action_hints.RIVAL_DELAY], action]
                assert delays == pytest.approx([2 * own / (own + 4), 2 * theirs / (theirs + 4)])


@pytest.mark.parametrize("size", [4, 8])
def test_reversis_count_the_replies(size):
    game = gamesenv.load(f"Reversi-{size}x{size}")
    for state in random_game(game, 0)[:-1]:
        for action in set(state.legal_actions()) - {size**2}:
            replies = set(state.play(action).legal_moves()) - {"pass"}
            assert hints_of(state)[1, action] == len(replies) / size

"""The solvers beside plain minimax, in games whose boards fill whole 64-bit words."""

from functools import cache

import numpy as np
import pytest

import gamesenv
from tests.examples import hex_board
from tests.support import random_game


@cache
def minimax(state):
    """Return the mover's value after each move."""
    children = {move: state.play(move) for move in state.legal_moves()}
    return {
        move: child.returns[state.mover] if child.done else -max(minimax(child).values())
        for move, child in children.items()
    }


def hex_endgame(game, rng, empty):
    """Leave cells empty that are the highest bits of a word, or 29 bits below them. Weak hashes confuse those."""
    while True:
        kept = {"h8", "h7", "g8", "c5", "e3", "b5", "e2", "h6", "f8"}
        state = game.new()
        while not state.done and len(state.legal_moves()) > empty:
            moves = sorted(rng.permutation(state.legal_moves()), key=lambda move: move in kept and rng.random() < 0.97)
            state = next((after for move in moves if not (after := state.play(str(move))).done), state.play(moves[0]))
        if not state.done:
            return state


def assert_agrees(state):
    values = minimax(state)
    value = max(values.values())
    best = {move for move in values if values[move] == value}
    solution = gamesenv.solve(state)
    assert solution.value == value, state.history
    if solution.score is None:
        assert set(solution.best_moves) == best, state.history
    else:  # The margin then decides among the moves with the best value.
        assert set(solution.best_moves) <= best, state.history


@pytest.mark.parametrize("count", [40, pytest.param(1000, marks=pytest.mark.slow)])
def test_endgames_of_hex_8x8(count):
    game, rng = hex_board(8), np.random.default_rng(count)
    for _ in range(count):
        assert_agrees(hex_endgame(game, rng, empty=7))
        minimax.cache_clear()


@pytest.mark.slow
def test_endgames_of_reversi_8x8():
    game = gamesenv.load("Reversi-8x8")
    for seed in range(100):
        assert_agrees(random_game(game, seed)[-10])
        minimax.cache_clear()


def test_the_guided_tree_proves_the_values_of_hex_8x8():
    game, rng = hex_board(8), np.random.default_rng(0)
    player = gamesenv.GuidedSearch(game, lambda _, masks: (0.0 * masks, np.zeros((len(masks), 2))), 20_000)
    states = [hex_endgame(game, rng, empty=6) for _ in range(40)]
    opinions = player.opinions(states, np.zeros(1, np.int64))
    for state, opinion in zip(states, opinions, strict=True):
        assert opinion.seat_values[state.mover] == max(minimax(state).values())

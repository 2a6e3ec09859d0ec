"""The solvers beside plain minimax, in games whose boards fill whole 64-bit words."""

from functools import cache

import numpy as np
import pytest

import gamesenv
from tests.examples import hex_board
from tests.support import random_game

CONFUSED_RECORDS = [
    "a7 f8 e1 a6 b7 d1 b3 h4 a2 g2 d7 c7 h6 d8 e6 b5 d2 c1 g4 c8 e7 b2 b4 f7 h5 f3 e5 e8 g7 h3 f6 g6 g3 b8 h1 d6 g1 c3 "
    "e4 f4 f5 a8 b1 a3 c2 b6 f1 c6 d5 h2 d4 a4 a5 a1 c5 d3 g5",
    "a4 g2 h3 e8 b7 b1 b4 d6 c5 c6 a1 e6 g3 g1 h4 g5 f7 g6 f3 d5 g4 f4 a2 a6 d8 f1 c1 f8 g7 a5 f2 h1 c7 d1 h2 d3 f6 c3 "
    "d4 e7 f5 b6 c8 e1 e5 b2 c2 b5 a3 b3 d7 h5 h6 a8 b8 a7 d2",
]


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
        kept = {"h8", "g8", str(rng.choice(["f8", "e8"])), "e3", "e2", "e1"}
        state = game.new()
        while not state.done and len(state.legal_moves()) > empty:
            moves = sorted(rng.permutation(state.legal_moves()), key=lambda move: move in kept and rng.random() < 0.995)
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
        assert_agrees(hex_endgame(game, rng, empty=8))
        minimax.cache_clear()


@pytest.mark.parametrize("record", CONFUSED_RECORDS)
def test_endgames_whose_positions_a_weaker_hash_confused(record):
    start = hex_board(8).replay(record)
    for state in [start, *map(start.play, start.legal_moves())]:
        if not state.done:
            assert_agrees(state)


@pytest.mark.slow
def test_endgames_of_reversi_8x8():
    game = gamesenv.load("Reversi-8x8")
    for seed in range(100):
        assert_agrees(random_game(game, seed)[-9])
        minimax.cache_clear()


def test_the_guided_tree_proves_the_values_of_hex_8x8():
    game, rng = hex_board(8), np.random.default_rng(0)
    player = gamesenv.GuidedSearch(game, lambda _, masks: (0.0 * masks, np.zeros((len(masks), 2))), 20_000)
    states = [hex_endgame(game, rng, empty=6) for _ in range(40)]
    opinions = player.opinions(states, np.zeros(1, np.int64))
    for state, opinion in zip(states, opinions, strict=True):
        assert opinion.seat_values[state.mover] == max(minimax(state).values())

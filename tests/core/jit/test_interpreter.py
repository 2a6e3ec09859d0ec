"""Generic kernels on a game in Python: they give the compiled results, or they are refused."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import gamesenv
from gamesenv.core.jit import bits, inline, kernel
from gamesenv.core.jit.bits import ONE, Bits, popcount
from gamesenv.core.jit.interpreter import NotInterpretableError, interpreted
from gamesenv.core.simulator.rows import HEADER, MOVER, won_by
from gamesenv.games.discs.reversi import remaining
from tests.examples import connect_four

PRIME = Bits(0x9E3779B97F4A7C15)
WIDTH = HEIGHT = 4


def enclosing(number):
    return kernel(lambda: number)


@inline
def own_word(row):
    return row[HEADER]


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (kernel(lambda row: own_word(row)), "own_word .* follow its header"),
        (kernel(lambda seed: seed * PRIME), "wrapping round"),
        (kernel(lambda seed: ~seed & ONE), "wrapping round"),
        (kernel(lambda seat: won_by(seat)), "bit .* wrapping round"),
        (kernel(lambda word: popcount(word)), "the instruction popcount"),
        (kernel(lambda seed: bits.next_random(seed)), "bits.next_random through its module"),
        (kernel(lambda params, row: remaining(params, row)), "rules or rows to remaining"),
        (enclosing(3), "enclosing function"),
    ],
)
def test_a_kernel_that_python_cannot_run_faithfully_is_refused_every_time(function, reason):
    for _ in range(2):
        with pytest.raises(NotInterpretableError, match=reason):
            interpreted(function)


def test_a_kernel_keeps_its_default_arguments():
    assert interpreted(kernel(lambda row, step=2: row[MOVER] + step))([1]) == 3


class FourInPython(gamesenv.PythonGame):
    """Connect Four, as in train/scripts/connect_four.py. A position holds each column's discs from the bottom up."""

    num_actions, observation_shape = WIDTH, (2, HEIGHT, WIDTH)

    def start(self):
        return ((),) * WIDTH

    def mover(self, position):
        return sum(map(len, position)) % 2

    def legal_actions(self, position):
        return [column for column in range(WIDTH) if len(position[column]) < HEIGHT]

    def play(self, position, action):
        return (*position[:action], (*position[action], self.mover(position)), *position[action + 1 :])

    def returns(self, position):
        board = self.observe(position, 1 - self.mover(position))[0]
        if any(line.all() for line in (*board, *board.T, board.diagonal(), board[::-1].diagonal())):
            return (1, -1) if self.mover(position) else (-1, 1)
        return None if self.legal_actions(position) else (0, 0)

    def observe(self, position, seat):
        planes = np.zeros(self.observation_shape, np.float32)
        for column, discs in enumerate(position):
            for height, owner in enumerate(discs):
                planes[int(owner != seat), height, column] = 1
        return planes


@pytest.fixture
def both_ways():
    gamesenv.register("FourInPython", FourInPython)
    return connect_four(WIDTH, HEIGHT), gamesenv.load("FourInPython")


@pytest.mark.parametrize("opponent", ["random", "alphabeta:2", "mcts:8"])
def test_one_game_written_both_ways_plays_the_same_episodes(both_ways, opponent):
    compiled, in_python = (
        gym.make_vec(game.id, 4, opponent=opponent, opening_plies=3, **game.options) for game in both_ways
    )
    assert data_equivalence(compiled.reset(seed=0), in_python.reset(seed=0), exact=True)
    for step in range(30):
        actions = (compiled.action_masks() * np.random.default_rng(step).random((4, WIDTH))).argmax(axis=1)
        assert data_equivalence(compiled.step(actions), in_python.step(actions), exact=True)


def test_one_game_written_both_ways_is_searched_and_solved_alike(both_ways):
    for record in ([0, 1, 0, 1, 2, 3, 3, 2], [1, 1, 2, 2, 3, 0, 0, 3, 1], [0, 1, 0, 1, 0, 1, 2]):
        states = [game.replay(record) for game in both_ways]
        for spec in ("alphabeta:4", "mcts:200"):
            compiled, in_python = (gamesenv.player(spec, state.game, seed=1).act(state) for state in states)
            assert compiled == in_python
        compiled, in_python = (gamesenv.solve(state, seconds=2) for state in states)
        assert compiled.seat_values == in_python.seat_values
        assert [*map(states[0].action, compiled.best_moves)] == [*map(states[1].action, in_python.best_moves)]

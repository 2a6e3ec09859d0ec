"""Searches and solvers that are stopped, interrupted or short of time."""

import os
import time

import numpy as np
import pytest

import gamesenv
from gamesenv import SolverLimitError
from gamesenv.core.system import deadlines, workers
from gamesenv.search.exact import solver
from tests.examples import family
from tests.support import ROOT, python


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs setitimer")
def test_every_search_and_solver_works_after_it_was_interrupted_at_random():
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "GAMESENV_THREADS": "3"}
    code = "import runpy; runpy.run_module('tests.search.interrupting', run_name='__main__')"
    assert python(code, cwd=ROOT, env=environment).stdout.split() == ["player"] * 18 + ["solver"] * 5


@pytest.mark.parametrize("spec", ["mcts:200", "alphabeta:3"])
def test_a_search_that_is_stopped_before_it_starts_chooses_legal_actions(spec):
    game = gamesenv.load("Reversi-6x6")
    states = [game.new(), game.replay("c2"), game.replay("c2 b4")] * 20
    chosen = np.full(len(states), -1)
    seeds = np.arange(len(states), dtype=np.uint64)
    gamesenv.player(spec, game).search(game.stack(states), seeds, chosen, np.ones(1, np.int64))
    assert all(state.is_legal(action) for state, action in zip(states, chosen, strict=True))


def test_an_error_in_the_evaluator_does_not_spoil_a_timed_players_tree():
    calls = []

    def evaluator(observations, masks):
        calls.append(len(masks))
        if len(calls) == 3:
            raise ZeroDivisionError
        return np.zeros(masks.shape), np.zeros((len(masks), 2))

    state = gamesenv.load("Reversi-8x8").new()
    player = gamesenv.GuidedSearch(state.game, evaluator, seconds=5)
    with pytest.raises(ZeroDivisionError):
        player.act(state)
    assert player._timed is None
    player.seconds = 0.01
    assert state.game.replay(player.best_line(state)).history


@pytest.fixture
def slow_game(monkeypatch):
    """Returns a function that makes a large game, each of whose moves takes 4 ms on the solver's clock."""
    moves = [0]

    def clock():
        return moves[0] / 250

    for module in (deadlines, workers, solver):
        monkeypatch.setattr(module, "clock", clock)
    monkeypatch.setattr(workers, "_POLL_SECONDS", 0.001)

    def make(*, is_checked, length=14):
        class Slow(gamesenv.PythonGame):
            num_actions, observation_shape, perfect_information = 3, (length,), not is_checked

            def start(self):
                return ()

            def mover(self, position):
                return len(position) % 2

            def legal_actions(self, position):
                return [0, 1, 2]

            def play(self, position, action):
                moves[0] += 1
                time.sleep(0.0001)  # This lets the thread that watches the clock run.
                return (*position, action)

            def returns(self, position):
                return None if len(position) < length else (1, -1) if sum(position) % 2 else (-1, 1)

            def observe(self, position, seat):
                return [(action + 1) / 3 for action in position] + [0] * (length - len(position))

        gamesenv.register("Slow", Slow)
        return gamesenv.load("Slow"), clock

    return make


def test_a_late_position_of_a_slow_game_is_solved_without_exploring_the_whole_game(slow_game):
    game, clock = slow_game(is_checked=False)
    assert gamesenv.solve(game.replay([0] * 13), seconds=4).value == 1
    assert clock() < 4
    before = clock()
    assert gamesenv.solve(game.replay([1] * 13), seconds=4).value == 1
    assert clock() - before < 0.1


def test_the_trial_games_count_against_the_limit(slow_game):
    game, clock = slow_game(is_checked=True, length=60)
    state = game.replay([0] * 59)
    before = clock()
    with pytest.raises(SolverLimitError, match="limit of 1 seconds"):
        gamesenv.solve(state, seconds=1)
    assert clock() - before < 1.1


def test_working_out_values_for_each_number_of_plies_counts_against_the_limit():
    gamesenv.register("Pig", family("pig.py", "Pig"), goal=5)
    game = gamesenv.load("Pig")
    with pytest.raises(deadlines.OutOfTimeError):
        solver.whole_game(game).best_play(deadline=0)

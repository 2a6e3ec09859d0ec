"""The choice of an exact method, and the agreement of the methods with each other."""

import math

import pytest

import gamesenv
from gamesenv.core.system import workers
from gamesenv.search.exact.chooser import Chooser
from gamesenv.search.exact.methods.base import Call
from gamesenv.search.exact.solver import whole_game
from tests.examples import connect_four
from tests.support import random_game

MEMORY = 1e7


def chosen(state):
    return type(Chooser(state.game, MEMORY).method_for(state.public())).__name__


def test_each_kind_of_position_gets_the_method_that_the_manual_lists():
    assert chosen(gamesenv.load("Quoridor-5x5").new()) == "TablebaseMethod"
    assert chosen(gamesenv.load("Reversi-6x6").new()) == "MarginMethod"
    assert chosen(connect_four(5, 4).new()) == "RulesMethod"
    assert chosen(gamesenv.load("Tricolore-5x5").new(seed=0)) == "GraphMethod"
    assert chosen(gamesenv.load("Counting-30-3p").new()) == "GraphMethod"


def test_timed_play_gives_no_time_to_a_graph():
    state = gamesenv.load("Counting-30-3p").new()
    assert Chooser(state.game, MEMORY).method_for(state).share_for(state, 1000.0) == 0


@pytest.mark.parametrize("name", ["Reversi-4x4", "Stones-21"])
def test_alphabeta_agrees_with_the_graph_of_the_whole_game_with_and_without_a_clock(name):
    game = gamesenv.load(name)
    searching = Chooser(game, MEMORY)
    looking_up = Chooser(game, MEMORY)
    looking_up.whole_game.graph = whole_game(game)
    call = Call(math.inf)
    for state in [state for seed in range(3) for state in random_game(game, seed)[:-1]]:
        method, graph = searching.method_for(state), looking_up.method_for(state)
        assert graph is looking_up.whole_game
        assert method is not searching.whole_game
        (values,) = graph.move_values([state], call)
        assert method.solve(state, call) == graph.solve(state, call)
        assert method.move_values([state], call) == [values]
        verdict = method.judge(state, state.legal_actions(), math.inf, workers.new_stop())
        assert verdict.values.items() <= values.items()
        assert values[verdict.best_action] == max(values.values())

from functools import cache

import numpy as np
import pytest

import gamesenv
from gamesenv import GamesenvError, grade
from gamesenv.arena import endgames, grading
from gamesenv.arena.look_ahead import open_actions
from gamesenv_agents import AlphaZero
from tests.dice import Dice
from tests.examples import connect_four
from tests.support import first_legal, random_game
from tests.toys import Moves, loaded

LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))


class TicTacToe(gamesenv.PythonGame):
    num_actions = 9
    observation_shape = (9,)

    def start(self):
        return (0,) * 9

    def mover(self, position):
        return sum(position)

    def legal_actions(self, position):
        return [cell for cell in range(9) if not position[cell]]

    def play(self, position, action):
        return (*position[:action], 1 - 2 * sum(position), *position[action + 1 :])

    def returns(self, position):
        for a, b, c in LINES:
            if position[a] == position[b] == position[c] != 0:
                return position[a], -position[a]
        return (0, 0) if all(position) else None

    def observe(self, position, seat):
        return np.array(position, np.float32) / 2 + 0.5


class LastMoveDecides(Moves):
    """Only the third move matters: action 0 wins, and the other two lose."""

    num_actions = 3
    observation_shape = (1,)

    def legal_actions(self, position):
        return [0, 1, 2]

    def returns(self, position):
        return None if len(position) < 3 else (-1, 1) if position[-1] else (1, -1)

    def observe(self, position, seat):
        return np.array([len(position) / 3], np.float32)


class AlwaysDrawn(LastMoveDecides):
    def returns(self, position):
        return None if len(position) < 3 else (0, 0)


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr(grading, "whole_game", lambda game: None)


@cache
def minimax(state, seat, plies):
    """The return that `seat` can force within `plies`, where an unfinished game counts as 0."""
    if state.done or not plies:
        return state.returns[seat]
    values = [minimax(state.play(action), seat, plies - 1) for action in state.legal_actions()]
    return max(values) if state.mover == seat else min(values)


def move_values(state, plies):
    return {action: minimax(state.play(action), state.mover, plies - 1) for action in state.legal_actions()}


@pytest.mark.parametrize("name", ["Reversi-4x4", "Quoridor-3x3", "Stones-21"])
@pytest.mark.parametrize("plies", [2, 4])
def test_the_look_ahead_is_plain_minimax_whatever_the_games_heuristic(name, plies):
    for state in (state for seed in range(3) for state in random_game(gamesenv.load(name), seed)[:-1]):
        values = move_values(state, plies)
        expected = [] if 1 in values.values() else [action for action, value in values.items() if value == 0]
        assert open_actions(state, plies) == expected


@pytest.mark.parametrize(
    ("make", "look_ahead"),
    [(lambda: connect_four(4, 4), 4), pytest.param(lambda: loaded(TicTacToe), 2, marks=pytest.mark.slow)],
)
def test_sampled_positions_are_distinct_exactly_solved_and_hard(make, look_ahead):
    sample = endgames.sample(make(), 12, seed=1)
    assert (sample.look_ahead, len({each.state for each in sample.endgames})) == (look_ahead, 12)
    for state, _, values in sample.endgames:
        assert values == move_values(state, 16)
        seen = move_values(state, look_ahead)
        guesses = [action for action in seen if seen[action] == max(seen.values())]
        assert np.mean([values[action] == max(values.values()) for action in guesses]) <= 0.5


@pytest.mark.slow
def test_the_sample_depends_on_the_seed_but_not_on_threads_or_the_cache(monkeypatch):
    def histories(threads, count, seed):
        monkeypatch.setenv("GAMESENV_THREADS", str(threads))
        endgames._round.cache_clear()
        return [each.state.history for each in endgames.sample(connect_four(4, 4), count, seed).endgames]

    assert histories(1, 5, seed=5) == histories(3, 15, seed=5)[:5] != histories(1, 5, seed=6)


@pytest.mark.slow
def test_a_grade_tells_players_apart_and_a_shallow_search_is_no_worse_than_random():
    game = connect_four(7, 6)
    players = ["random", "alphabeta:2", "alphabeta:4", AlphaZero(game, seed=0), "mcts:5000"]
    grades = [grade(player, game, positions=100) for player in players]
    random, two_plies, four_plies, untrained, strong = (each.optimal_share for each in grades)
    assert random == pytest.approx(grades[0].random_share)
    assert random <= two_plies <= four_plies <= 0.5
    assert strong > untrained + 0.3
    assert "4 moves ahead" in grades[0].sample_text()


@pytest.mark.slow
def test_the_line_of_a_game_that_names_no_endgames_is_lost_from_a_position_that_was_not():
    game = connect_four(7, 6)
    line = grade(first_legal, game, positions=20).line
    end = game.replay(line.record)
    assert end.returns[line.seat] == -1
    start = game.replay(end.history[: line.random_plies])
    assert start.mover == line.seat
    assert gamesenv.solve(start).value >= 0


@pytest.mark.usefixtures("as_if_large")
def test_a_game_without_hard_positions_is_graded_on_easy_ones_and_says_so():
    result = grade("random", loaded(LastMoveDecides))
    assert (result.look_ahead, result.positions) == (0, 3 * 3)
    assert result.optimal_share == pytest.approx(1 / 3)
    assert "may be easy" in result.sample_text()
    assert "may be easy" in result._repr_html_()


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize(
    ("family", "reason"), [(Dice, "large game with chance"), (AlwaysDrawn, "no position in which")]
)
def test_a_large_game_that_cannot_be_graded_says_why(family, reason):
    with pytest.raises(GamesenvError, match=f"cannot be graded.*{reason}.*arena"):
        grade("random", loaded(family))

"""A player knows only what its seat knows, and a position is never confused with another."""

import contextlib
from functools import cache

import numpy as np
import pytest

import gamesenv
import gamesenv_train
from gamesenv import GamesenvError
from gamesenv.core.game.trials import what_is_hidden
from gamesenv_agents import AlphaZero
from tests import measuring, nim, toys
from tests.dice import Dice

HIDING = {
    "a move in PettingZoo": lambda: gamesenv.from_pettingzoo(toys.PenniesEnv()),
    "a move in Python": lambda: toys.loaded(toys.Pennies),
    "dice in PettingZoo": lambda: gamesenv.from_pettingzoo(nim.NimFromASeededPile()),
}
SEARCHES = {
    **{
        spec: lambda game, spec=spec: gamesenv.player(spec, game).act(game.new(0))
        for spec in ("greedy", "alphabeta:2", "mcts:20", "level:3", "perfect")
    },
    "solve": lambda game: gamesenv.solve(game.new(0)),
    "grade": lambda game: gamesenv.grade("random", game),
    "labels": lambda game: gamesenv.dataset(game, "random", games=2, labels="solver"),
    "guided": lambda game: gamesenv.GuidedSearch(game, lambda seen, masks: (masks, masks)),
    "alphazero plays": lambda game: AlphaZero(game).act(game.new(0)),
    "alphazero learns": lambda game: AlphaZero(game).learn(1),
}


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("hidden", HIDING)
def test_every_search_refuses_a_game_that_hides_something(hidden, search):
    with pytest.raises(GamesenvError, match=r"Trial games show .* hides"):
        SEARCHES[search](HIDING[hidden]())


@pytest.mark.parametrize(
    ("agent", "length"), [("dqn", {"steps": 200}), ("genetic", {"generations": 1, "population": 4, "games": 4})]
)
def test_learning_without_search_works_there(agent, length, tmp_path, monkeypatch):
    measuring.sparingly(monkeypatch, rows=1)
    run = gamesenv_train.train(agent, toys.loaded(toys.Pennies), out=tmp_path, **length)
    assert (run.against_greedy, run.exploitability) == (None, None)
    assert abs(gamesenv.evaluate(run, run.game, games=2000, seat=1).mean_return) < 0.15
    assert gamesenv.tournament([run, "random"], run.game, games=4).games == 4


def test_games_that_hide_nothing_are_not_refused():
    games = [
        toys.loaded(Dice),
        toys.loaded(toys.Share),
        toys.loaded(toys.Walk, limit=20),
        gamesenv.from_pettingzoo(nim.Nim()),
    ]
    assert [what_is_hidden(game) for game in games] == [None] * len(games)


def test_positions_that_look_alike_are_kept_apart():
    game = gamesenv.from_pettingzoo(toys.LockEnv())
    assert game.replay([0] * 12).returns == (0, 0)
    with contextlib.suppress(GamesenvError):
        gamesenv.solve(game.new(seed=0))
    assert game.replay(toys.LockEnv.LINE).returns == (1, -1)


@pytest.mark.parametrize("limit", [1, 4, 5, 6, 9])
def test_the_solver_counts_the_plies_that_are_left(limit):
    game = toys.loaded(toys.Walk, limit=limit)
    rules = toys.Walk(limit)

    @cache
    def value(position, left):
        if result := rules.returns(position):
            return result[0]
        return (max, min)[position[2]](value(rules.play(position, a), left - 1) for a in range(3)) if left else 0

    rng = np.random.default_rng(limit)
    for _ in range(20):
        state = game.new()
        while not state.done:
            assert gamesenv.solve(state).seat_values[0] == value(state.position, limit - len(state.history))
            state = state.play(rng.integers(3))


def test_with_returns_that_do_not_sum_to_zero_the_higher_one_wins():
    game = toys.loaded(toys.Share)
    assert gamesenv.solve(game.new()).seat_values == pytest.approx((0.9, 0.1))
    for spec in ("greedy", "mcts:20", "perfect"):
        assert gamesenv.player(spec, game).act(game.new()) == 0
    for standing in gamesenv.tournament(["perfect", "greedy"], game, games=20, opening_plies=0).standings:
        assert (standing.wins, standing.draws, standing.losses) == (10, 0, 10)
    result = gamesenv.evaluate(lambda observation: 1, game, "greedy", games=2)
    assert (result.wins, result.draws, result.losses) == (0, 1, 1)


def test_an_error_in_a_generator_of_outcomes_keeps_its_traceback():
    class Broken(Dice):
        def outcomes(self, position, action):
            yield 1.0, int("six")

    with pytest.raises(ValueError, match="six") as caught:
        toys.loaded(Broken).new(0).play(0)
    assert caught.traceback[-1].name == "outcomes"

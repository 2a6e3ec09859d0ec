"""A figure means what its label says."""

import random

import numpy as np
import pytest

import gamesenv
import gamesenv_train
from gamesenv_agents import AlphaZero
from gamesenv_train import cli
from tests import toys
from tests.dice import Dice


@pytest.mark.filterwarnings("ignore:Only")
@pytest.mark.parametrize(
    ("name", "player", "opening_plies"),
    [
        ("Reversi-4x4", "greedy", 0),
        ("Stones-21", "random", 0),
        ("Quoridor-3x3", "greedy", 2),
        ("Counting-30-3p", "random", 4),
    ],
)
def test_the_standard_error_is_the_spread_over_seeds(name, player, opening_plies):
    results = [gamesenv.evaluate(player, name, games=120, opening_plies=opening_plies, seed=seed) for seed in range(60)]
    spread = np.std([result.mean_return for result in results], ddof=1)
    assert 0.7 < np.mean([result.standard_error for result in results]) / spread < 1.4


class Slips(gamesenv.Player):
    """Perfect, but for one move in fifty."""

    def __init__(self, game, draw=None):
        super().__init__()
        self.best = {}
        self.draw = draw

    def act(self, state):
        if (self.draw or self.rng.random)() < 0.02:
            return state.legal_actions()[-1]
        if state not in self.best:
            self.best[state] = state.action(gamesenv.solve(state).best_moves[0])
        return self.best[state]


@pytest.mark.parametrize("draw", [None, random.Random(0).random], ids=["its rng", "chance of its own"])
def test_a_player_that_slips_now_and_then_is_never_called_perfect(draw):
    game = gamesenv.load("Stones-21")
    result = gamesenv.grade(Slips(game, draw), game)
    assert result.draws > 1
    assert "estimate" in result.exploitability_text()
    assert 0.03 < result.exploitability < 0.2  # It has five or six chances to slip, and a slip costs 2 in one seat.


@pytest.mark.parametrize("name", ["Reversi-4x4", "Stones-21", "Tricolore-5x5", "Quoridor-3x3", "Dice"])
@pytest.mark.parametrize("spec", ["greedy", "alphabeta:3", "warm alphazero"])
def test_stated_probabilities_are_how_a_player_plays(name, spec):
    game = toys.loaded(Dice) if name == "Dice" else gamesenv.load(name)
    is_agent = spec == "warm alphazero"
    player = AlphaZero(game, simulations=0, temperature=1.0, seed=0) if is_agent else gamesenv.player(spec, game, 0)
    start = game.new(0)
    for state in (start, start.play(start.legal_actions()[0])):
        shares = np.bincount(player.act_batch([state] * 600), minlength=game.num_actions) / 600
        assert player.probabilities([state.public()])[0] == pytest.approx(shares, abs=0.09)


def test_openings_are_called_level_only_if_a_judge_finds_them_so():
    def is_level(game):
        return gamesenv.tournament(["random", "random"], game, games=100).balanced_openings

    assert all(map(is_level, ["Tricolore-5x5", "Reversi-6x6"]))
    assert not any(map(is_level, ["Stones-21", "Counting-30-3p", toys.loaded(Dice)]))


def test_a_runs_figures_agree_with_the_arena_and_show_its_weakness(tmp_path, capsys):
    run = gamesenv_train.train("genetic", "Reversi-4x4", generations=3, eval_games=400, out=tmp_path / "run")
    arena = gamesenv.evaluate(run, run.game, "greedy", games=2000, opening_plies=None, seed=5)
    assert run.metrics[-1]["eval/return_vs_greedy"] == pytest.approx(arena.mean_return, abs=0.25)
    assert run.exploitability == gamesenv.grade(run, run.game).exploitability
    assert cli.run(["train", "genetic", "Stones-21", "--generations", "1", "--out", str(tmp_path / "other")]) == 0
    assert "Exploitability" in capsys.readouterr().out

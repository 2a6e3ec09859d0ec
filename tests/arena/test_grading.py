import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO

import gamesenv
from gamesenv import GamesenvError, grade
from tests.support import first_legal


def test_random_on_tricolore_has_the_published_worst_case():
    result = grade("random", "Tricolore-5x5")
    assert result.worst_case == pytest.approx((-0.9791, -0.9415), abs=5e-5)
    assert result.exploitability == pytest.approx(0.9603, abs=5e-5)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Tricolore-5x5", (0, 0)),
        ("Reversi-4x4", (-1, 1)),
        ("Quoridor-3x3", (-1, 1)),
        ("Counting-30", (1, -1)),
        ("Counting-30-3p", (-1, -1, -1)),
    ],
)
def test_perfect_cannot_be_exploited(name, values):
    result = grade("perfect", name)
    assert (result.worst_case, result.exploitability, result.optimal_share) == (values, 0, 1)
    assert (result.line is None) == (min(values) == 0)


def test_an_open_fixed_centre_is_graded_as_that_game():
    assert grade("perfect", gamesenv.load("Tricolore-5x5", backs="open", centre=0), positions=10).worst_case == (1, -1)


def test_a_game_small_enough_to_grade_by_hand():
    """To 4, seat 0 wins only by saying 3. Seat 1 meets the counts 1, 2 and 3, and is lost on 3."""
    game = gamesenv.load("Counting-30", target=4)
    result = grade("random", game)
    assert result.worst_case == pytest.approx((1 / 3 - 2 / 3, -1))
    assert result.exploitability == pytest.approx(2 / 3)
    # Count 0 for seat 0, count 1 for seat 1, and count 2 for either.
    assert (result.positions, result.optimal_share) == (4, pytest.approx((1 / 3 + 1 / 3 + 1 / 2 + 1 / 2) / 4))


def test_one_hole_is_found_and_shown():
    def flawed(observation):
        count = int(observation["observation"].argmax())
        return 0 if count == 14 or count % 4 == 1 else (1 - count) % 4 - 1

    result = grade(flawed, "Counting-30")
    assert (result.worst_case, result.exploitability, result.line.seat) == ((-1, -1), 1, 0)
    end = gamesenv.load("Counting-30").replay(result.line.record)
    assert end.returns == (-1, 1)
    assert 14 in np.cumsum([int(move) for move in end.history])[1::2]


@pytest.mark.parametrize("name", ["Tricolore-5x5", "Reversi-4x4", "Quoridor-3x3", "Reversi-6x6", "Tricolore-6x6"])
def test_the_line_is_one_that_the_player_really_plays_and_loses(name):
    game, line = gamesenv.load(name), grade(first_legal, name, positions=50).line
    end = game.replay(line.record)
    assert end.returns[line.seat] == line.result == -1
    tag = line.record.removesuffix(" ".join(end.history))
    for ply in range(line.random_plies, len(end.history)):
        state = game.replay(tag + " ".join(end.history[:ply]))
        assert state.mover != line.seat or end.history[ply] == state.legal_moves()[0]


def test_a_seed_repeats_the_grade_of_a_random_player():
    player = gamesenv.player("mcts:10", "Stones-21", seed=3)
    results = [grade(player, "Stones-21"), grade(player, "Stones-21"), grade("mcts:10", "Stones-21", seed=3)]
    assert results[0] == results[1] == results[2] != grade("mcts:10", "Stones-21", seed=4)
    assert results[0].draws >= 16


@pytest.mark.parametrize(
    ("name", "options"), [("Reversi-6x6", {}), ("Quoridor-5x5", {"walls": 1}), ("Quoridor-7x7", {})]
)
def test_a_large_game_is_graded_on_a_sample(name, options):
    game = gamesenv.load(name, **options)
    perfect, random = (grade(spec, game, positions=60) for spec in ("perfect", "random"))
    assert (perfect.optimal_share, perfect.positions, perfect.sampled, perfect.worst_case) == (1, 60, True, None)
    assert 0.1 < random.optimal_share < 0.8


def test_a_users_sb3_models_are_graded_with_or_without_masks():
    env = gym.make("Reversi-4x4-v0")
    masked, unmasked = (grade(kind("MultiInputPolicy", env, seed=0), "Reversi-4x4") for kind in (MaskablePPO, PPO))
    assert masked.illegal_moves == 0 < unmasked.illegal_moves
    assert unmasked.worst_case == (-1, -1)
    assert unmasked.optimal_share < masked.optimal_share


def test_what_cannot_be_graded_says_why():
    with pytest.raises(GamesenvError, match="cannot be graded"):
        grade("random", "Quoridor-9x9-4p")
    with pytest.raises(GamesenvError, match="has 17 actions, but Reversi-6x6"):
        grade(PPO("MultiInputPolicy", gym.make("Reversi-4x4-v0")), "Reversi-6x6")

    class Overconfident(gamesenv.Player):
        def act(self, state):
            return 0

        def probabilities(self, states):
            return np.ones((len(states), 3))

    with pytest.raises(GamesenvError, match="sum to 1"):
        grade(Overconfident(), "Stones-21")

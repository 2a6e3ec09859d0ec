"""A model is a player only if it declares the observations and actions that the game gives."""

import io

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary
from sb3_contrib import MaskablePPO

import gamesenv
from gamesenv import GamesenvError

GAME = gamesenv.load("Reversi-4x4")
BOARD = Box(0, 1, (2, 4, 4))
MASK = Box(0, 1, (17,), np.int8)
ACTIONS = Discrete(17)


class FirstLegal:
    def __init__(self, observation_space, action_space=ACTIONS):
        self.observation_space = observation_space
        self.action_space = action_space

    def predict(self, observation, action_masks):
        return action_masks.argmax(axis=-1), None


def both(board=BOARD, mask=MASK, **others):
    return Dict({"observation": board, "action_mask": mask, **others})


@pytest.mark.parametrize("space", [both(), both(mask=MultiBinary(17)), BOARD, Box(0, 1, (32,))], ids=str)
def test_the_games_observation_its_board_and_its_flat_board_are_accepted(space):
    assert gamesenv.player(FirstLegal(space), GAME).act(GAME.new()) == GAME.new().legal_actions()[0]


@pytest.mark.parametrize(
    "space",
    [
        Box(-1, 1, (32,)),
        Box(0, 255, (2, 4, 4), np.uint8),
        Box(-np.inf, np.inf, (32,)),
        Box(0, 1, (32,), np.int8),
        Box(0, 1, (4, 4, 2)),
        Box(np.zeros(32, np.float32), np.float32([2] + [1] * 31)),
        both(Box(-1, 1, (2, 4, 4))),
        both(Box(0, 1, (2, 4, 4), np.float64)),
        both(mask=Box(-1, 1, (17,), np.int8)),
        both(mask=Box(0, 1, (16,), np.int8)),
        both(time=Box(0, 1, (1,))),
        Dict({"observation": BOARD}),
        Dict({"obs": BOARD, "mask": MASK}),
        Discrete(32),
    ],
)
def test_other_bounds_dtypes_keys_and_shapes_are_refused(space):
    with pytest.raises(GamesenvError, match=r"(?s)takes observations of .*values from 0 to 1"):
        gamesenv.player(FirstLegal(space), GAME)


@pytest.mark.parametrize("actions", [Discrete(16), Discrete(17, start=1), Box(0, 1, (17,))])
def test_other_actions_are_refused(actions):
    with pytest.raises(GamesenvError, match="17 actions"):
        gamesenv.player(FirstLegal(both(), actions), GAME)


def test_a_loaded_model_that_was_trained_on_rescaled_boards_is_refused_as_a_player_and_as_an_opponent():
    env = gym.wrappers.RescaleObservation(gamesenv.adapt(gym.make(GAME.id), "flat"), np.float32(-1), np.float32(1))
    file = io.BytesIO()
    MaskablePPO("MlpPolicy", env).save(file)
    file.seek(0)
    model = MaskablePPO.load(file)
    with pytest.raises(GamesenvError, match=r"Box\(-1.0, 1.0"):
        gamesenv.evaluate(model, GAME)
    with pytest.raises(GamesenvError, match=r"Box\(-1.0, 1.0"):
        gym.make(GAME.id, opponent=model.policy)


def test_a_model_with_the_spaces_of_a_pettingzoo_environment_plays_the_game_made_from_it():
    env = pettingzoo.make("aec", "classic/tictactoe-v3")
    game = gamesenv.from_pettingzoo(env)
    own = env.observation_space(env.possible_agents[0])
    assert own["observation"].dtype == np.int8
    for space in (own, own["observation"], gym.spaces.flatten_space(own["observation"])):
        assert gamesenv.player(FirstLegal(space, Discrete(9)), game).act(game.replay([0])) == 1
    with pytest.raises(GamesenvError, match="takes observations"):
        gamesenv.player(FirstLegal(Box(-1, 1, (3, 3, 2), np.int8), Discrete(9)), game)

"""`adapt` over wrappers that change observations gives observations in its space, or refuses by name."""

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from pettingzoo.utils import BaseWrapper

import gamesenv
from gamesenv import GamesenvError

ID = "Reversi-4x4-v0"
BOARD_KEYS = {"flat": None, "rllib": "observations", "tianshou": "obs"}
MASK_KEYS = {"rllib": "action_mask", "tianshou": "mask"}
CHANGES = {
    "channels last": (lambda board: np.moveaxis(board, -3, -1), spaces.Box(0, 1, (4, 4, 2))),
    "rescaled": (lambda board: 0.2 * board.astype(float) - 0.1, spaces.Box(-0.1, 0.1, (2, 4, 4), np.float64)),
    "bytes": (lambda board: (255 * board).astype(np.uint8), spaces.Box(0, 255, (2, 4, 4), np.uint8)),
    "booleans": (lambda board: board > 0, spaces.Box(0, 1, (2, 4, 4), np.bool_)),
}


class Changed(BaseWrapper):
    def __init__(self, env, change, space):
        super().__init__(env)
        self.change, self.space = change, space

    def observation_space(self, agent):
        return self.space

    def observe(self, agent):
        return self.change(self.env.observe(agent))


def first_observation(kind, form, key, change, part):
    """Return the first observation and its space, under a wrapper that changes `key` and declares `part` for it."""
    space = spaces.Dict({**gym.make(ID).observation_space, **({key: part} if part else {})})

    def changed(observation):
        return {**observation, key: change(observation[key])}

    if kind == "pettingzoo":
        env = gamesenv.adapt(Changed(pettingzoo.make("aec", ID), changed, space), form)
        env.reset(seed=0)
        return env.last()[0], env.observation_space("player_0")
    if kind == "single":
        env = gym.wrappers.TransformObservation(gym.make(ID, seat=0), changed, space)
    else:
        env = gym.wrappers.vector.TransformObservation(gym.make_vec(ID, 1, seat=0), changed, None, space)
    env = gamesenv.adapt(env, form)
    return env.reset(seed=0)[0], env.observation_space


@pytest.mark.parametrize("kind", ["single", "vector", "pettingzoo"])
@pytest.mark.parametrize("form", BOARD_KEYS)
@pytest.mark.parametrize("name", CHANGES)
def test_a_changed_board_keeps_its_values_and_lies_in_the_space(name, form, kind):
    change, part = CHANGES[name]
    observation, space = first_observation(kind, form, "observation", change, part)
    board = observation[BOARD_KEYS[form]] if BOARD_KEYS[form] else observation
    assert observation in space
    assert board.dtype == np.float32
    assert np.allclose(board.ravel(), change(gamesenv.load(ID).new().observation()).ravel())


@pytest.mark.parametrize("kind", ["single", "vector", "pettingzoo"])
@pytest.mark.parametrize(
    ("key", "change", "part", "cause"),
    [
        ("observation", lambda board: 2 * board, None, "values from 0 to 1"),
        ("observation", lambda board: board[..., :2], None, "shape"),
        ("action_mask", lambda mask: 2 * mask - 1, spaces.Box(-1, 1, (17,), np.int8), "other than 0 and 1"),
        ("action_mask", lambda mask: mask[..., None], spaces.Box(0, 1, (17, 1), np.int8), "neither a mask"),
    ],
)
def test_what_does_not_fit_is_refused_with_the_wrappers_name(key, change, part, cause, kind):
    with pytest.raises(GamesenvError, match=f"(TransformObservation|Changed).*{cause}"):
        first_observation(kind, "tianshou", key, change, part)


@pytest.mark.parametrize("form", BOARD_KEYS)
@pytest.mark.parametrize("in_vector", [False, True])
def test_a_stack_of_frames_gives_every_board_and_the_newest_mask(form, in_vector):
    def stacked():
        return gym.wrappers.FrameStackObservation(gym.make(ID), 3)

    def make():
        return gym.vector.SyncVectorEnv([stacked] * 3, autoreset_mode="SameStep") if in_vector else stacked()

    env, plain = gamesenv.adapt(make(), form), make()
    seen, (expected, info) = env.reset(seed=0)[0], plain.reset(seed=0)
    for _ in range(20 if in_vector else 3):
        assert seen in env.observation_space
        assert np.array_equal(
            (seen[BOARD_KEYS[form]] if form in MASK_KEYS else seen).flat, expected["observation"].flat
        )
        assert form not in MASK_KEYS or np.array_equal(seen[MASK_KEYS[form]], info["action_mask"])
        action = info["action_mask"].argmax(-1)
        seen, (expected, *_, info) = env.step(action)[0], plain.step(action)


def test_observations_without_their_keys_are_refused_with_the_wrappers_name():
    with pytest.raises(GamesenvError, match="FlattenObservation"):
        gamesenv.adapt(gym.wrappers.FlattenObservation(gym.make(ID)), "flat")

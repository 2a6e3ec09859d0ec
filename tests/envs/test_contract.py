"""What every id promises, in both APIs."""

import copy
import pickle
import warnings
from functools import partial
from numbers import Number

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils import env_checker
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo import test as zoo_checks
from stable_baselines3.common import env_checker as sb3_checker

from gamesenv.envs.table import METADATA
from tests import transcripts
from tests.support import IDS, every_id, first_legal

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def aec(env_id, **keywords):
    env = pettingzoo.make("aec", env_id, **keywords)
    env.metadata["render_fps"] = 0  # No pause between frames.
    return env


def illegal_action(observation):
    return int(np.flatnonzero(observation["action_mask"] == 0)[0])


def with_an_illegal_action(env_id):
    """Options for `reset`: counting games have no illegal action until the end is near."""
    return {"moves": "3 " * {"C": 9, "S": 6}[env_id[0]] + "1"} if env_id[0] in "CS" else None


def finish_gym(env):
    steps, done = [], False
    while not done:
        steps.append(env.step(np.flatnonzero(env.action_masks())[-1]))
        done = steps[-1][2]
    return steps


def finish_aec(env):
    steps = []
    for agent in env.agent_iter():
        steps.append((agent, *env.last()))
        observation, _, terminated, truncated, _ = env.last()
        env.step(None if terminated or truncated else first_legal(observation))
    return steps


@every_id
def test_gymnasiums_and_sb3s_checkers_pass(env_id, monkeypatch):
    monkeypatch.setitem(METADATA, "render_fps", 1000)
    env_checker.check_env(gym.make(env_id))
    sb3_checker.check_env(gym.make(env_id, render_mode="rgb_array"), skip_render_check=False)


@every_id
def test_pettingzoos_checkers_pass(env_id):
    zoo_checks.api_test(aec(env_id), num_cycles=200)
    zoo_checks.seed_test(partial(aec, env_id), num_cycles=50)
    zoo_checks.render_test(partial(aec, env_id))


@every_id
def test_a_stored_transcript_pins_the_version(env_id):
    entries = [entry for entry in transcripts.stored() if entry["id"] == env_id]
    assert entries
    for entry in entries:
        now = transcripts.transcribe(env_id, entry["options"], entry["actions"])
        assert now == {"moves": entry["moves"], "digest": entry["digest"]}


@every_id
def test_observations_masks_and_infos_have_the_promised_form(env_id):
    env = gym.make(env_id)
    observation, info = env.reset(seed=0, options={"not ours": 1})
    assert (observation["observation"].dtype, observation["action_mask"].dtype) == (np.float32, np.int8)
    assert env.action_masks().dtype == bool
    assert env.action_masks().tolist() == observation["action_mask"].tolist() == info["action_mask"].tolist()
    steps = finish_gym(env)
    for later, _, _, truncated, later_info in steps:
        assert later in env.observation_space
        assert not truncated
        assert {key: np.shape(value) for key, value in later_info.items()} == {k: np.shape(v) for k, v in info.items()}
        assert all(isinstance(value, Number | np.ndarray) for value in later_info.values())
    assert [step[1] for step in steps] == [0] * (len(steps) - 1) + [env.game_state.returns[info["seat"]]]


@every_id
def test_callers_may_scribble_on_what_they_are_given(env_id):
    single, multi = gym.make(env_id), aec(env_id)
    observation, info = single.reset(seed=0)
    multi.reset(seed=0)
    expected = copy.deepcopy(((observation, info), multi.observe("player_0")))
    for array in (*observation.values(), *multi.observe("player_0").values(), multi.infos["player_0"]["action_mask"]):
        array[...] = 0
    single.action_masks()[...] = False
    assert info["action_mask"].any()
    assert single.action_masks().any()
    assert data_equivalence((single.reset(seed=0), multi.observe("player_0")), expected, exact=True)


@every_id
def test_every_agent_gets_its_final_reward_exactly_once(env_id):
    env = aec(env_id)
    env.reset(seed=0)
    steps = finish_aec(env)
    assert sorted(step[0] for step in steps if step[3]) == env.possible_agents
    totals = [sum(step[2] for step in steps if step[0] == agent) for agent in env.possible_agents]
    assert tuple(totals) == env.game_state.returns
    assert sum(totals) == pytest.approx(0)


@every_id
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["copy", "pickle"])
def test_a_copy_in_mid_game_continues_alike_and_leaves_the_original_alone(env_id, clone):
    for env, finish in ((gym.make(env_id, seat=0), finish_gym), (aec(env_id), finish_aec)):
        env.reset(seed=1)
        env.step(env.game_state.legal_actions()[0])
        before = env.game_state
        copied = finish(clone(env))
        assert env.game_state == before
        assert data_equivalence(finish(env), copied, exact=True)


@every_id
def test_an_illegal_action_loses_warns_once_and_leaves_no_trace(env_id):
    env, options = gym.make(env_id), with_an_illegal_action(env_id)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            observation, _ = env.reset(seed=0, options=options)
            _, reward, terminated, truncated, info = env.step(illegal_action(observation))
            assert (reward, terminated, truncated, info["illegal_action"]) == (-1, True, False, True)
    assert len(caught) == 1
    fresh = gym.make(env_id)
    assert data_equivalence((env.reset(seed=5), finish_gym(env)), (fresh.reset(seed=5), finish_gym(fresh)), exact=True)


@every_id
def test_an_illegal_action_ends_an_aec_game_with_zero_sum(env_id):
    env, fresh = aec(env_id), aec(env_id)
    env.reset(seed=0, options=with_an_illegal_action(env_id))
    offender = env.agent_selection
    env.step(illegal_action(env.observe(offender)))
    assert all(env.terminations.values())
    assert (env.rewards[offender], sum(env.rewards.values())) == (-1, pytest.approx(0))
    assert [agent for agent, info in env.infos.items() if info["illegal_action"]] == [offender]
    env.reset(seed=5)
    fresh.reset(seed=5)
    assert data_equivalence(finish_aec(env), finish_aec(fresh), exact=True)


@every_id
@pytest.mark.parametrize("make", [gym.make, aec])
def test_strict_mode_and_actions_outside_the_space_raise(env_id, make):
    strict, lenient = make(env_id, illegal="raise"), make(env_id)
    for env in (strict, lenient):
        with pytest.raises(ResetNeeded):
            env.step(0)
        env.reset(seed=0, options=with_an_illegal_action(env_id))
        for action in (-1, env.game.num_actions, 0.5, None):
            with pytest.raises(ValueError, match="whole number from 0"):
                env.step(action)
    with pytest.raises(ValueError, match="not legal"):
        strict.step(np.flatnonzero(~strict.action_masks())[0])
    assert not strict.game_state.done


@every_id
def test_frames_have_even_sides_and_follow_the_game(env_id):
    env = gym.make(env_id, render_mode="rgb_array")
    env.reset(seed=0)
    first = env.render()
    finish_gym(env)
    assert first.shape == env.render().shape
    assert (first.shape[0] % 2, first.shape[1] % 2, first.shape[2]) == (0, 0, 3)
    assert not np.array_equal(first, env.render())


@every_id
def test_sync_vector_env_runs_through_many_episodes(env_id):
    envs = gym.make_vec(env_id, 3, vectorization_mode="sync")
    observations, _ = envs.reset(seed=0)
    ended = 0
    for _ in range(200):
        observations, _, terminated, _, infos = envs.step(observations["action_mask"].argmax(axis=1))
        assert not infos["illegal_action"].any()
        ended += terminated.sum()
    assert ended >= 3


def test_metadata_is_each_instances_own():
    for make in (gym.make, aec):
        make(IDS[0]).metadata["render_modes"].clear()
        assert make(IDS[0]).metadata["render_modes"] == ["ansi", "rgb_array", "human"]

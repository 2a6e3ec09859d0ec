"""Everyday lines of SB3, against the real library."""

import io
import warnings
import zipfile

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import CheckpointCallback, EvalCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import gamesenv
from gamesenv import GamesenvError
from gamesenv_agents import MaskedDQN, SnapshotPool, make_vec_env
from tests.support import random_game

GAME = gamesenv.load("Reversi-4x4")
STATES = [state for seed in range(30) for state in random_game(GAME, seed)[:-1]]
OBSERVATIONS = {
    "observation": np.stack([state.observation() for state in STATES]),
    "action_mask": np.stack([state.action_mask() for state in STATES]),
}


def dqn(env=None, seed=0):
    return MaskedDQN(env or make_vec_env(GAME, 4), seed=seed, learning_starts=100, policy_kwargs={"net_arch": [16]})


def ppo(env):
    return MaskablePPO("MultiInputPolicy", env, n_steps=32, n_epochs=1, seed=0)


def normalized():
    return VecNormalize(make_vec_env(GAME, 4), norm_obs_keys=["observation"])


def moves(model, observations=OBSERVATIONS):
    masks = {"action_masks": OBSERVATIONS["action_mask"].astype(bool)} if isinstance(model, MaskablePPO) else {}
    return model.predict(observations, deterministic=True, **masks)[0].tolist()


def played(model):
    return list(gamesenv.player(model, GAME).act_batch(STATES))


@pytest.mark.parametrize("make", [dqn, ppo])
def test_a_model_and_its_snapshots_get_the_statistics_of_vec_normalize(make):
    env = normalized()
    pool = SnapshotPool(noise=0)
    model = make(env).learn(400)
    wanted = moves(model, env.normalize_obs(OBSERVATIONS))
    assert played(model) == wanted != moves(model)
    pool.init_callback(model)
    pool.on_training_start({}, {})
    model.learn(400)
    assert list(pool.snapshots[0].act_batch(STATES)) == wanted


def test_a_saved_dqn_keeps_those_statistics(tmp_path):
    model = dqn(normalized()).learn(400)
    model.save(tmp_path / "run")
    assert played(tmp_path / "run") == played(MaskedDQN.load(tmp_path / "run")) == played(model)


def test_a_model_that_lacks_its_wrapper_is_told_so(tmp_path):
    env = normalized()
    ppo(env).learn(128).save(tmp_path / "model")
    env.save(tmp_path / "statistics")
    with pytest.raises(GamesenvError, match="VecNormalize, whose statistics it lacks"):
        played(MaskablePPO.load(tmp_path / "model"))
    with warnings.catch_warnings(action="error"):
        played(MaskablePPO.load(tmp_path / "model", VecNormalize.load(tmp_path / "statistics", make_vec_env(GAME, 4))))
        played(dqn().learn(200))
    with pytest.raises(GamesenvError, match="VecFrameStack"):
        played(ppo(VecFrameStack(make_vec_env(GAME, 4), 2)))


def test_callbacks_save_twice_into_one_folder_and_their_files_load(tmp_path):
    saved = []
    for seed in range(2):
        evaluation = EvalCallback(Monitor(gym.make(GAME.id)), best_model_save_path=tmp_path, eval_freq=100, verbose=0)
        model = dqn(seed=seed).learn(400, callback=[evaluation, CheckpointCallback(100, tmp_path)])
        best = MaskedDQN.load(tmp_path / "best_model.zip")
        assert moves(best) == moves(MaskedDQN.load(tmp_path / "best_model"))
        assert moves(best) == moves(MaskedDQN.load(tmp_path / "rl_model_400_steps.zip"))
        assert best.num_timesteps == model.num_timesteps
        saved.append(moves(best))
    assert saved[0] != saved[1]
    assert not [
        name for name in zipfile.ZipFile(tmp_path / "best_model.zip").namelist() if name.endswith((".pth", ".pkl"))
    ]


def test_parameters_custom_objects_and_open_files(tmp_path):
    model = dqn().learn(400)
    model.save(tmp_path / "model.zip")
    other = dqn(seed=1)
    assert moves(other) != moves(model)
    other.set_parameters(tmp_path / "model.zip")
    assert moves(other) == moves(model)

    changed = MaskedDQN.load(tmp_path / "model", make_vec_env(GAME, 4), custom_objects={"learning_rate": 0.5})
    assert changed.learn(400).policy.optimizer.param_groups[0]["lr"] == 0.5

    file = io.BytesIO()
    model.save(file)
    file.seek(0)
    assert moves(MaskedDQN.load(file)) == moves(model)


def test_a_run_folder_is_never_replaced_unasked_and_a_pickle_is_never_loaded(tmp_path):
    dqn().save(tmp_path / "run")
    with pytest.raises(GamesenvError, match="overwrite"):
        dqn().save(tmp_path / "run")
    ppo(make_vec_env(GAME, 4)).save(tmp_path / "pickled")
    with pytest.raises(GamesenvError):
        MaskedDQN.load(tmp_path / "pickled.zip")


@pytest.mark.parametrize("make", [dqn, ppo])
def test_a_snapshot_pool_takes_a_model_that_has_trained(make):
    model = make(make_vec_env(GAME, 4)).learn(400)
    before = moves(model)
    pool = SnapshotPool(size=9, every=200, noise=0)
    model.learn(400, callback=pool, reset_num_timesteps=False)
    assert len(pool.snapshots) > 1
    assert list(pool.snapshots[0].act_batch(STATES)) == before


@pytest.mark.slow
def test_torchrls_pettingzoo_wrapper_rolls_on_past_the_ends_of_games():
    import pettingzoo
    from torchrl.envs import PettingZooWrapper

    torch.manual_seed(0)
    env = PettingZooWrapper(env=pettingzoo.make("aec", "Tricolore-5x5-v0"), use_mask=True)
    rollout = env.rollout(200, break_when_any_done=False)
    assert len(rollout) == 200
    assert rollout["next", "done"].sum() > 5

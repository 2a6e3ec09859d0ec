from itertools import pairwise

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import data_equivalence
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import gamesenv
from gamesenv_agents import MaskedDQN, SnapshotPool, make_vec_env
from gamesenv_agents.dqn.duel import Duel
from gamesenv_agents.dqn.settings import DQNRunSettings
from tests.support import SEED, first_legal


@pytest.mark.parametrize("name", ["Tricolore-5x5", "Counting-30-3p"])
def test_our_vec_env_steps_like_sb3s_own(name):
    ours = make_vec_env(name, 5, opponent=first_legal, opening_plies=3)
    theirs = DummyVecEnv([lambda: gym.make(f"{name}-v0", opponent=first_legal, opening_plies=3)] * 5)
    for env in (ours, theirs):
        env.seed(0)
    observations, rng = ours.reset(), np.random.default_rng(0)
    assert data_equivalence(dict(observations), dict(theirs.reset()), exact=True)
    for _ in range(60):
        actions = (observations["action_mask"] * (1 + rng.random(observations["action_mask"].shape))).argmax(axis=1)
        (observations, *rest, infos), (expected, *expected_rest, expected_infos) = (
            ours.step(actions),
            theirs.step(actions),
        )
        assert data_equivalence((observations, rest), (dict(expected), expected_rest), exact=True)
        for info, other in zip(infos, expected_infos, strict=True):
            assert data_equivalence(info.get("terminal_observation", 0), other.get("terminal_observation", 0))


@pytest.mark.filterwarnings("ignore:.*illegal action")
@pytest.mark.parametrize("algorithm", [A2C, PPO, MaskablePPO])
@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make("Reversi-4x4-v0"),
        lambda: VecNormalize(make_vec_env("Reversi-4x4", 1), norm_obs_keys=["observation"]),
    ],
)
def test_the_pool_serves_any_sb3_algorithm_and_its_snapshots_stay_frozen(algorithm, make):
    model, pool = algorithm("MultiInputPolicy", make(), n_steps=64, seed=0), SnapshotPool(size=3, every=64)
    model.learn(256, pool)
    assert model.env.get_attr("opponent")[0].players == list(pool.snapshots)
    weights = [policy.action_net.weight for policy in (*(snapshot.model for snapshot in pool.snapshots), model.policy)]
    assert len(weights) == 4
    assert not any(torch.equal(one, other) for one, other in pairwise(weights))


@pytest.mark.slow
@pytest.mark.learning
def test_self_play_finds_perfect_play_in_stones():
    model = MaskedDQN(
        make_vec_env("Stones-21", 32, opening_plies=6),
        policy_kwargs={"net_arch": [64]},
        target_update_interval=500,
        buffer_size=10_000,
        batch_size=128,
        seed=SEED,
    )
    model.learn(100_000, SnapshotPool(every=1000))
    assert gamesenv.grade(model, "Stones-21").worst_case == (-1, 1)


def test_a_duel_stores_the_outcome_of_every_legal_move():
    duel = Duel.from_settings(
        gamesenv.load("Stones-21", target=3), DQNRunSettings(recipe="duel", envs=2, opening_plies=0)
    )
    duel._visit(0)
    buffer = duel.models[0].replay_buffer
    assert buffer.actions[: buffer.pos].ravel().tolist() == [0, 1, 2]
    # Taking 2 leaves the other DQN the last stone; taking 3 takes it.
    assert buffer.rewards[1:3].ravel().tolist() == [1, -1]
    assert buffer.dones[1:3].all()
    assert duel.models[1].replay_buffer.pos == 0

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import CheckpointCallback, EvalCallback
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.logger import configure
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecNormalize

import gamesenv
from gamesenv import GamesenvError
from gamesenv_agents import MaskedDQN, make_vec_env
from gamesenv_agents.common.augmentation import SymmetryAugmenter
from gamesenv_agents.dqn.training import augmented
from tests.support import SEED, every_id

VARIANTS = pytest.mark.parametrize(("double", "dueling"), [(False, False), (True, False), (False, True), (True, True)])
TINY = {"policy_kwargs": {"net_arch": [16]}, "buffer_size": 1000, "batch_size": 16, "seed": 0}


class Doors(gym.Env):
    """An external environment: twice, two of five doors are open, and the higher one pays."""

    observation_space = gym.spaces.Dict(
        {"observation": gym.spaces.Box(-np.inf, np.inf, (1,)), "action_mask": gym.spaces.MultiBinary(5)}
    )
    action_space = gym.spaces.Discrete(5)

    def _observe(self):
        self.mask = self.np_random.permutation(np.int8([1, 1, 0, 0, 0]))
        return {"observation": np.float32([self.turn]), "action_mask": self.mask * (self.turn < 2)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.turn = 0
        return self._observe(), {}

    def step(self, action):
        assert self.mask[action]
        reward, self.turn = float(action == np.flatnonzero(self.mask)[-1]), self.turn + 1
        return self._observe(), reward, False, self.turn == 2, {}


@every_id
def test_no_illegal_action_in_warm_up_exploration_or_greedy_play(env_id):
    model = MaskedDQN(make_vec_env(env_id, 4, illegal="raise"), learning_starts=100, augment=True, **TINY).learn(400)
    assert isinstance(model, DQN)
    assert all(parameter.isfinite().all() for parameter in model.q_net.parameters())
    assert gamesenv.evaluate(model, env_id, games=4).illegal_moves == 0


@VARIANTS
def test_a_huge_q_on_an_illegal_action_changes_neither_choice_nor_target(double, dueling):
    model = MaskedDQN(gym.make("Tricolore-5x5-v0"), double=double, dueling=dueling, **TINY).learn(200)
    batch = model.replay_buffer.sample(200)
    observations = {key: value.numpy() for key, value in batch.observations.items()}
    before = model.predict(observations, deterministic=True)[0], model.targets(batch)
    with torch.no_grad():
        for network in (model.q_net, model.q_net_target):
            network.q_net[-1].bias[12] = 1e20  # The centre is never empty.
    assert np.array_equal(model.predict(observations, deterministic=True)[0], before[0])
    assert torch.equal(model.targets(batch), before[1])


@pytest.mark.parametrize(("double", "next_value"), [(False, 0.5), (True, 0.25)])
def test_targets_by_hand(double, next_value):
    env = gym.make("Stones-21-v0", seat=0, max_episode_steps=1)
    model = MaskedDQN(env, double=double, dueling=False, gamma=0.5, **TINY).learn(16)
    with torch.no_grad():
        for network, values in ((model.q_net, [0.0, 1.0, 0.5]), (model.q_net_target, [0.5, 0.25, 0.0])):
            network.q_net[-1].weight[:] = 0
            network.q_net[-1].bias[:] = torch.tensor(values)
    # Every step was truncated, so it keeps its mask and looks ahead.
    batch = model.replay_buffer.sample(8)
    assert model.targets(batch).flatten().tolist() == [0.5 * next_value] * 8
    ended = batch._replace(dones=torch.ones(8, 1), rewards=-torch.ones(8, 1))
    assert model.targets(ended).flatten().tolist() == [-1] * 8


def test_each_environment_explores_on_its_own():
    model, state = MaskedDQN(gym.make("Reversi-8x8-v0"), **TINY), gamesenv.load("Reversi-8x8").new()
    model.exploration_rate = 0.4
    boards, masks = state.game.observe([state] * 4000)
    counts = np.bincount(model.predict({"observation": boards, "action_mask": masks})[0])
    assert np.flatnonzero(counts).tolist() == state.legal_actions()
    assert sorted(counts[counts > 0] / 4000) == pytest.approx([0.1, 0.1, 0.1, 0.7], abs=0.03)


@pytest.mark.learning
@VARIANTS
@pytest.mark.slow
def test_it_learns_an_external_environment_and_loads_again(double, dueling, tmp_path):
    quick = {"learning_starts": 100, "train_freq": 2, "learning_rate": 0.02}
    model = MaskedDQN("MultiInputPolicy", Doors(), double=double, dueling=dueling, **quick, **(TINY | {"seed": SEED}))
    model.learn(900).save(tmp_path / "run")
    loaded = MaskedDQN.load(tmp_path / "run")
    assert loaded.observation_space == Doors.observation_space
    assert evaluate_policy(loaded, Monitor(Doors()), n_eval_episodes=50) == (2, 0)


@pytest.mark.learning
@pytest.mark.parametrize("channels", [[], pytest.param([8], marks=pytest.mark.slow)])
@pytest.mark.slow
def test_it_learns_reversi_4x4_against_random(channels):
    policy = {"net_arch": [128], "features_extractor_kwargs": {"channels": channels}}
    model = MaskedDQN(make_vec_env("Reversi-4x4", 64), policy_kwargs=policy, batch_size=128, augment=True, seed=SEED)
    result = gamesenv.evaluate(model.learn(200_000), "Reversi-4x4", games=4000)
    assert result.mean_return > 0.55
    assert min(result.by_seat) > 0.3


def test_augmented_transitions_are_ones_that_the_game_allows():
    game = gamesenv.load("Reversi-4x4")
    model = MaskedDQN(gym.make(game.id), **TINY).learn(100)
    batch = model.replay_buffer.sample(64)
    turned = augmented(batch, SymmetryAugmenter(game, model.device))
    assert not torch.equal(turned.actions, batch.actions)
    for index, action in enumerate(turned.actions.flatten().tolist()):
        own, other = turned.observations["observation"][index].flatten(1).int()
        state = game.position("".join("-XO"[cell] for cell in own + 2 * other) + "X")
        assert state.action_mask().tolist() == turned.observations["action_mask"][index].tolist()
        occupied = turned.next_observations["observation"][index].sum(dim=0).numpy()
        assert np.all(occupied >= state.play(action).observation().sum(axis=0))


def test_sb3s_callbacks_and_logger_work(tmp_path):
    model = MaskedDQN(gym.make("Stones-21-v0"), learning_starts=10, **TINY)
    model.set_logger(configure(str(tmp_path), ["csv"]))
    judge = EvalCallback(
        Monitor(gym.make("Stones-21-v0")), eval_freq=100, best_model_save_path=str(tmp_path), verbose=0
    )
    model.learn(1000, [judge, CheckpointCallback(500, str(tmp_path))], log_interval=10)
    assert {"train/loss", "eval/mean_reward", "rollout/ep_rew_mean"} <= set(
        (tmp_path / "progress.csv").read_text().splitlines()[0].split(",")
    )
    assert MaskedDQN.load(tmp_path / "rl_model_500_steps.zip").num_timesteps == 500
    assert MaskedDQN.load(tmp_path / "best_model").num_timesteps % 100 == 0


def test_schedules_follow_the_minutes():
    model = MaskedDQN(gym.make("Stones-21-v0"), **TINY).learn(minutes=0.01)
    assert (model.progress, model.exploration_rate) == (1, 0.2)


def test_bad_use_is_refused_with_the_reason():
    with pytest.raises(GamesenvError, match="action_mask"):
        MaskedDQN(gym.make("CartPole-v1"))
    with pytest.raises(GamesenvError, match="got 'MlpPolicy'"):
        MaskedDQN("MlpPolicy", Doors())
    with pytest.raises(GamesenvError, match="augment"):
        MaskedDQN(Doors(), augment=True)
    with pytest.raises(GamesenvError, match="norm_obs_keys"):
        MaskedDQN(VecNormalize(make_vec_env("Stones-21", 1)))
    with pytest.raises(GamesenvError, match="total_timesteps or minutes"):
        MaskedDQN(Doors()).learn()

"""Train RLlib's PPO on Tricolore: `single` against random, or `multi` with one policy in both PettingZoo seats.

python train/scripts/with_rllib.py single|multi [STEPS] [FILE] [SEED]

RLlib pins gymnasium, so give it an environment of its own: pip install ".[rllib]". This starts Ray.
"""

import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import gymnasium as gym
import numpy as np
import pettingzoo
import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune import register_env
from safetensors.torch import save_file
from torch import nn

import gamesenv

GAME = gamesenv.load("Tricolore-5x5")
BATCH = 2000
multi = sys.argv[1:2] == ["multi"]
steps = int(sys.argv[2]) if len(sys.argv) > 2 else 30_000
path = sys.argv[3] if len(sys.argv) > 3 else "rllib.safetensors"
seed = int(sys.argv[4]) if len(sys.argv) > 4 else 0


class Masked(TorchRLModule, ValueFunctionAPI):
    def setup(self):
        inputs = self.observation_space["observations"].shape[0]
        self.network = nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, self.action_space.n))
        self.value = nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 1))

    def _forward(self, batch, **kwargs):
        logits = self.network(batch[Columns.OBS]["observations"])
        return {Columns.ACTION_DIST_INPUTS: logits.masked_fill(batch[Columns.OBS]["action_mask"] == 0, -1e9)}

    def compute_values(self, batch, embeddings=None):
        return self.value(batch[Columns.OBS]["observations"]).squeeze(-1)


def make(config):
    if multi:
        return PettingZooEnv(gamesenv.adapt(pettingzoo.make("aec", GAME.id, illegal="raise"), "rllib"))
    return gamesenv.adapt(gym.make(GAME.id, illegal="raise"), "rllib")


# Ray asks cloud metadata addresses when it starts, unless its home folder holds this file.
ray_home = tempfile.TemporaryDirectory()
Path(ray_home.name, "ray_bootstrap_config.yaml").write_text("{}")
with patch.dict(os.environ, HOME=ray_home.name, USERPROFILE=ray_home.name, RAY_USAGE_STATS_ENABLED="0"):
    ray.init("local", num_cpus=1, include_dashboard=False)
register_env("game", make)
config = (
    PPOConfig()
    .environment("game", disable_env_checking=True)  # RLlib's check ignores the action mask.
    .env_runners(num_env_runners=0, num_envs_per_env_runner=32)
    .rl_module(rl_module_spec=RLModuleSpec(module_class=Masked))
    .training(
        train_batch_size_per_learner=BATCH, minibatch_size=250, num_epochs=4, lr=3e-3, lambda_=0.9, use_kl_loss=False
    )
    .debugging(seed=seed)
)
if multi:
    config.multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
algorithm = config.build_algo()
for _ in range(steps // BATCH):
    algorithm.train()
network = algorithm.get_module("shared" if multi else "default_policy").network
save_file(network.state_dict(), path)
ray.shutdown()


def play(observation):
    logits = network(torch.from_numpy(observation["observation"]).flatten()).detach().numpy()
    return np.where(observation["action_mask"], logits, -np.inf).argmax()


print(gamesenv.evaluate(play, GAME, games=2000))

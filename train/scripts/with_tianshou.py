"""Train Tianshou's DQN on Tricolore against random.

python train/scripts/with_tianshou.py [STEPS] [FILE] [SEED]
"""

import sys

import gymnasium as gym
import numpy as np
import torch
from safetensors.torch import save_file
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import gamesenv

GAME = gamesenv.load("Tricolore-5x5")
ENVS = 32
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 30_000
path = sys.argv[2] if len(sys.argv) > 2 else "tianshou.safetensors"
seed = int(sys.argv[3]) if len(sys.argv) > 3 else 0
torch.manual_seed(seed)
np.random.seed(seed)

envs = DummyVectorEnv([lambda: gamesenv.adapt(gym.make(GAME.id, illegal="raise"), "tianshou")] * ENVS)
envs.seed(seed)
net = Net(state_shape=GAME.observation_shape, action_shape=GAME.num_actions, hidden_sizes=[128])
policy = DiscreteQLearningPolicy(model=net, action_space=envs.action_space[0], eps_training=0.2)
dqn = DQN(policy=policy, optim=AdamOptimizerFactory(lr=2e-3), n_step_return_horizon=2, target_update_freq=50)
collector = Collector(dqn, envs, VectorReplayBuffer(50_000, ENVS), exploration_noise=True)
dqn.run_training(
    OffPolicyTrainerParams(
        training_collector=collector,
        max_epochs=1,
        epoch_num_steps=steps,
        collection_step_num_env_steps=2 * ENVS,
        update_step_num_gradient_steps_per_sample=1 / ENVS,
        batch_size=128,
        show_progress=False,
    )
)
network = net.model.model  # These are the plain layers inside Tianshou's wrappers.
save_file(network.state_dict(), path)


def play(observation):
    scores = network(torch.from_numpy(observation["observation"]).flatten()).detach().numpy()
    return np.where(observation["action_mask"], scores, -np.inf).argmax()


print(gamesenv.evaluate(play, GAME, games=2000))

"""Train TorchRL's PPO on batched Tricolore against random.

python train/scripts/with_torchrl.py [STEPS] [FILE] [SEED]
"""

import sys

import gymnasium as gym
import numpy as np
import torch
from safetensors.torch import save_file
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.collectors import Collector
from torchrl.envs import ActionMask, GymWrapper, TransformedEnv
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import gamesenv

GAME = gamesenv.load("Tricolore-5x5")
BATCH = 4096
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
path = sys.argv[2] if len(sys.argv) > 2 else "torchrl.safetensors"
seed = int(sys.argv[3]) if len(sys.argv) > 3 else 0
torch.manual_seed(seed)

# TorchRL resets finished games itself, and wants the mask as booleans: that is also Tianshou's form.
envs = gamesenv.adapt(gym.make_vec(GAME.id, 256, autoreset_mode="Disabled", illegal="raise"), "tianshou")
env = TransformedEnv(GymWrapper(envs, categorical_action_encoding=True), ActionMask(mask_key="mask"))
env.set_seed(seed)

network, value = (
    nn.Sequential(nn.Linear(GAME.observation_size, 128), nn.ReLU(), nn.Linear(128, outputs))
    for outputs in (GAME.num_actions, 1)
)
scores = TensorDictModule(nn.Sequential(nn.Flatten(-3), network), ["obs"], ["logits"])
actor = ProbabilisticActor(scores, ["logits", "mask"], distribution_class=MaskedCategorical, return_log_prob=True)
critic = ValueOperator(nn.Sequential(nn.Flatten(-3), value), ["obs"])
advantage = GAE(gamma=1.0, lmbda=0.9, value_network=critic)
objective = ClipPPOLoss(actor, critic)
optimizer = torch.optim.Adam(objective.parameters(), 3e-3)

for batch in Collector(env, actor, frames_per_batch=BATCH, total_frames=steps // BATCH * BATCH):
    with torch.no_grad():
        batch = advantage(batch).reshape(-1)
    for indices in torch.cat([torch.randperm(BATCH) for _ in range(4)]).split(512):
        losses = objective(batch[indices])
        (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
        optimizer.step()
        optimizer.zero_grad()
save_file(network.state_dict(), path)


def play(observation):
    logits = network(torch.from_numpy(observation["observation"]).flatten()).detach().numpy()
    return np.where(observation["action_mask"], logits, -np.inf).argmax()


print(gamesenv.evaluate(play, GAME, games=2000))

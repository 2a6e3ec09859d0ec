"""Train a network on the solver's labels for Reversi 4x4, and grade it. This is imitation, not reinforcement learning.

python train/scripts/supervised.py [EPOCHS] [SEED]
"""

import sys

import torch
from torch import nn

import gamesenv

GAME = "Reversi-4x4"
epochs = int(sys.argv[1]) if len(sys.argv) > 1 else 60
seed = int(sys.argv[2]) if len(sys.argv) > 2 else 0
torch.manual_seed(seed)

# You can also np.load a file from `gamesenv dataset`. Repeated and symmetric positions are dropped by default, so no
# test position is also in the training set.
data = gamesenv.dataset(GAME, "random", games=10_000, labels="solver", seed=seed)
observations = torch.from_numpy(data["observations"])
illegal = torch.from_numpy(data["action_masks"]) == 0
policies = torch.from_numpy(data["policies"])
order = torch.randperm(len(policies))
test, train = order.tensor_split([len(order) // 10])

inputs = observations[0].numel()
layers = [nn.Linear(inputs, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, policies.shape[1])]
network = nn.Sequential(nn.Flatten(), *layers)
optimizer = torch.optim.AdamW(network.parameters(), lr=0.003, weight_decay=0.1)


def logits(rows):
    return network(observations[rows]).masked_fill(illegal[rows], -1e9)


for _ in range(epochs):
    for rows in train[torch.randperm(len(train))].split(128):
        loss = nn.functional.cross_entropy(logits(rows), policies[rows])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

for name, rows in (("training", train), ("test", test)):
    optimal = policies[rows, logits(rows).argmax(dim=1)] > 0
    print(f"{optimal.float().mean():.1%} optimal moves in {len(rows):,} {name} positions")


def play(observation):
    scores = network(torch.tensor(observation["observation"])[None])[0]
    return int(scores.masked_fill(torch.tensor(observation["action_mask"]) == 0, -1e9).argmax())


print(gamesenv.grade(play, GAME, positions=2000))

"""Q-learning by self-play in plain torch: one network moves for both seats of `make_vec(opponent=None)`.

python train/scripts/self_play.py [GAME] [ROUNDS] [SEED]
"""

import sys

import gymnasium as gym
import numpy as np
import torch
from torch import nn

import gamesenv

game = gamesenv.load(sys.argv[1] if len(sys.argv) > 1 else "Reversi-4x4")
rounds = int(sys.argv[2]) if len(sys.argv) > 2 else 500
seed = int(sys.argv[3]) if len(sys.argv) > 3 else 0
GAMES, STEPS, BATCH, GAMMA, EPSILON = 128, 16, 256, 0.99, 0.2

torch.manual_seed(seed)
rng = np.random.default_rng(seed)
envs = gym.make_vec(game.id, GAMES, opponent=None, opening_plies=6, autoreset_mode="SameStep")
layers = [nn.Linear(game.observation_size, 128), nn.LayerNorm(128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU()]
network = nn.Sequential(*layers, nn.Linear(128, game.num_actions))
optimizer = torch.optim.AdamW(network.parameters(), 2e-3)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, rounds)


def boards_of(observation):
    return torch.tensor(observation["observation"]).view(-1, game.observation_size)


@torch.no_grad()
def best(observation):
    """Return the highest legal Q-value and its action for each game, from the mover's point of view."""
    illegal = torch.tensor(observation["action_mask"] == 0)
    return network(boards_of(observation)).masked_fill(illegal, -1e9).max(dim=1)


observation, info = envs.reset(seed=seed)
for _ in range(rounds):
    examples = []
    _, greedy = best(observation)
    for _ in range(STEPS):
        actions = np.where(rng.random(GAMES) < EPSILON, envs.unwrapped.random_actions(), greedy.numpy())
        boards, movers = boards_of(observation), info["mover"]
        observation, rewards, terminated, _, info = envs.step(actions)
        next_values, greedy = best(observation)
        # The next value is the next mover's. It counts against us unless we move again, and not at all after the end.
        signs = np.where(info["mover"] == movers, 1, -1) * ~terminated
        targets = rewards + GAMMA * signs * next_values.numpy()
        examples.append((boards, torch.tensor(actions), torch.tensor(targets).float()))

    boards, actions, targets = map(torch.cat, zip(*examples, strict=True))
    for part in torch.randperm(len(boards)).split(BATCH):
        q_values = network(boards[part]).gather(1, actions[part, None])[:, 0]
        optimizer.zero_grad()
        nn.functional.mse_loss(q_values, targets[part]).backward()
        optimizer.step()
    schedule.step()

grade = gamesenv.grade(lambda observation: best(observation).indices.item(), game)
print(f"Exploitability {grade.exploitability:.2f}, and an optimal move in {grade.optimal_share:.0%} of positions")

"""Count an AlphaZero network's dead units: the hidden units that are off in every position of some of its own games.

python -m benchmarks.learning.dead_units [RUN GAME]    By default, it counts those of every pretrained network.
"""

import sys

import numpy as np
import torch

import gamesenv
from benchmarks.common.tiny import pick
from gamesenv.core.simulator.rows import Rows
from gamesenv_agents import AlphaZero
from gamesenv_agents.alphazero.network import Block, network_inputs

GAMES = pick(200, 2)


def positions(agent: AlphaZero) -> Rows:
    """Return the unfinished positions of games that the agent plays against itself from random openings."""
    simulator = agent.game.simulator
    rng = np.random.default_rng(0)
    seen = [simulator.public(simulator.openings(np.arange(GAMES) % 12, rng))]
    while len(seen[-1]):
        rows = simulator.play_by_chance(seen[-1], agent.choose_rows(seen[-1]), rng)
        seen.append(rows[~simulator.done(rows)])
    return np.concatenate(seen)


def report(run: str, name: str) -> None:
    """Print the share of dead units in the run's network, and their number in each layer."""
    agent = AlphaZero.load(run, name, simulations=0)
    alive = []
    trunk = agent.network.trunk
    blocks = [layer for layer in trunk if isinstance(layer, Block)]
    for layer in (trunk[0], *blocks, *(block.first for block in blocks)):
        layer.register_forward_hook(lambda _, inputs, outputs: alive.append((outputs > 0).any(dim=0)))
    inputs = network_inputs(
        agent.network, agent.game.observation_shape, *agent.game.simulator.observe(positions(agent))
    )
    with torch.no_grad():
        agent.network(*map(torch.from_numpy, inputs))
    by_layer = ", ".join(f"{(~layer).sum()} of {len(layer)}" for layer in alive)
    print(f"{name}: {(~torch.cat(alive)).float().mean():.1%} are dead ({by_layer})")


if __name__ == "__main__":
    shipped = [("pretrained", name) for name in pick(gamesenv.names(), ["Stones-21", "Reversi-8x8"])]
    for arguments in [sys.argv[1:]] if sys.argv[1:] else shipped:
        report(*arguments)

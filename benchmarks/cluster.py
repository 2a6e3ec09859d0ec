"""AlphaZero's self-play rate on this machine's cores: by local threads, and on a Ray cluster of two nodes.

tests/isolated.sh python benchmarks/cluster.py [GAME]
"""

import os
import sys
import time

import numpy as np
import torch
from ray.cluster_utils import Cluster
from timing import rates

from gamesenv.search import workers
from gamesenv_agents import AlphaZero
from gamesenv_train.cluster import RayActorPool, connect

ITERATIONS = 10


def positions(agent: AlphaZero) -> int:
    before = agent.positions
    return agent.learn(ITERATIONS).positions - before


def learners_rate(agent: AlphaZero) -> float:
    """Positions a second that the learner alone can take in, on one thread."""
    trainer = agent._trainer
    settings = agent.settings
    rng = np.random.default_rng(0)
    started = time.perf_counter()
    for _ in range(40):
        trainer.learner.update(trainer.replay.sample(settings.batch_size, rng))
    return 40 * settings.batch_size / settings.reuse / (time.perf_counter() - started)


def main(game: str) -> None:
    if not os.environ.get("GAMESENV_ISOLATED"):
        sys.exit(__doc__)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    cores = max(workers.cores(), 2)
    cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": cores // 2, "include_dashboard": False})
    cluster.add_node(num_cpus=cores - cores // 2)
    with connect(cluster.address):
        local, remote = (AlphaZero(game, seed=0, actors=cores) for _ in range(2))
        remote.make_pool = RayActorPool
        for agent in (local, remote):
            agent.learn(30)  # Until games end, so that the learner has work.
        rate = rates({"local": lambda: positions(local), "ray": lambda: positions(remote)})
        learner = learners_rate(local)
    cluster.shutdown()
    actor = 1 / (cores / rate["local"] - 1 / learner)
    here, there = rate["local"], rate["ray"]
    print(f"{game}: {here:,.0f} positions/s locally, {there:,.0f} on Ray: {there / here:.0%}")
    print(f"One actor makes {actor:,.0f} a second and the learner takes {learner:,.0f}: {learner / actor:.1f} actors")


if __name__ == "__main__":
    main("".join(sys.argv[1:2]) or "Reversi-8x8")

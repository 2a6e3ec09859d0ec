"""Time random play on one core, with observations and masks, beside pgx, OpenSpiel and PettingZoo.

python benchmarks/environments.py
"""

import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pettingzoo
from common import peers
from common.timing import rates, use_one_core
from common.tiny import pick

BATCH = pick(1024, 16)
STEPS = pick(400_000, 400)


def vector_steps(name: str, batch: int = BATCH, least: int = STEPS, **keywords) -> peers.Job:
    """Return a job that makes at least `least` random steps in a vector environment of `batch` games.

    A step that only resets a game is not counted. The `keywords` go to `gym.make_vec`.
    """
    envs = gym.make_vec(f"gamesenv:{name}-v0", batch, **keywords)
    envs.reset(seed=0)

    def job() -> int:
        steps = 0
        while steps < least:
            _, _, terminated, truncated, _ = envs.step(envs.random_actions())
            steps += batch - np.count_nonzero(terminated | truncated)
        return steps

    return job


def single_steps(name: str) -> peers.Job:
    """Return a job that makes random steps in one Gymnasium environment."""
    env = gym.make(f"{name}-v0")

    def job() -> int:
        observation, _ = env.reset()
        for _ in range(peers.PLIES // 2):
            observation, _, terminated, _, _ = env.step(peers.random_action(observation))
            if terminated:
                observation, _ = env.reset()
        return peers.PLIES // 2

    return job


def main() -> None:
    use_one_core()
    runpy.run_path(str(Path(__file__).parent.parent / "train" / "scripts" / "connect_four.py"))
    pgx = f"pgx Othello, batch {BATCH:,}"
    othello, quoridor, opening = "OpenSpiel Othello", "OpenSpiel Quoridor", "OpenSpiel Quoridor, first 20 plies"
    connect_four = "PettingZoo Connect Four"
    theirs = {}
    if peers.wanted("pgx"):
        theirs[pgx] = peers.pgx_plies("othello", BATCH)
    if peers.wanted("pyspiel"):
        theirs[othello] = peers.open_spiel_plies("othello")
        theirs[quoridor] = peers.open_spiel_plies("quoridor")
        theirs[opening] = peers.open_spiel_plies("quoridor", longest=20)
    theirs[connect_four] = peers.aec_plies(pettingzoo.make("aec", "classic/connect_four-v3"), pick(3000, 30))
    ours = {
        "Reversi-8x8, batched self-play, plies": (vector_steps("Reversi-8x8", opponent=None), pgx),
        "Reversi-8x8, batched, steps": (vector_steps("Reversi-8x8"), othello),
        "Reversi-8x8, one PettingZoo env, plies": (peers.aec_plies(pettingzoo.make("aec", "Reversi-8x8-v0")), othello),
        "Reversi-8x8, one Gymnasium env, steps": (single_steps("Reversi-8x8"), othello),
        "Quoridor-9x9, batched, steps": (vector_steps("Quoridor-9x9"), quoridor),
        # Each player has ten walls, so it still holds one in each of its first ten turns.
        "Quoridor-9x9, batched, walls in hand, steps": (
            vector_steps("Quoridor-9x9", least=STEPS // 2, max_episode_steps=10, seat=0),
            opening,
        ),
        "Connect Four, one PettingZoo env, plies": (
            peers.aec_plies(pettingzoo.make("aec", "ConnectFour-v0")),
            connect_four,
        ),
    }
    rate = rates(theirs | {name: job for name, (job, _) in ours.items()})
    print("| Ours | A second | Peer | Its plies a second | Ratio |")
    for name, (_, peer) in ours.items():
        comparison = f"{rate[peer]:,.0f} | {rate[name] / rate[peer]:.2f}" if peer in rate else "- | -"
        print(f"| {name} | {rate[name]:,.0f} | {peer} | {comparison} |")


if __name__ == "__main__":
    main()

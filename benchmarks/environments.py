"""Random play on one core, with observations and masks: ours beside pgx, OpenSpiel and PettingZoo in one run."""

import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import peers
import pettingzoo
from timing import rates, use_one_core

BATCH = 1024


def vector_steps(name: str, batch: int = BATCH, least: int = 400_000, **keywords) -> peers.Job:
    """Counts the steps in which a move is made, and not those that only reset a game."""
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
    theirs = {
        "pgx Othello, batch 1,024": peers.pgx_plies("othello", BATCH),
        "OpenSpiel Othello": peers.open_spiel_plies("othello"),
        "OpenSpiel Quoridor": peers.open_spiel_plies("quoridor"),
        "OpenSpiel Quoridor, first 20 plies": peers.open_spiel_plies("quoridor", longest=20),
        "PettingZoo Connect Four": peers.aec_plies(pettingzoo.make("aec", "classic/connect_four-v3"), 3000),
    }
    pgx, othello, quoridor, opening, connect_four = theirs
    ours = {
        "Reversi-8x8, batched self-play, plies": (vector_steps("Reversi-8x8", opponent=None), pgx),
        "Reversi-8x8, batched, steps": (vector_steps("Reversi-8x8"), othello),
        "Reversi-8x8, one PettingZoo env, plies": (peers.aec_plies(pettingzoo.make("aec", "Reversi-8x8-v0")), othello),
        "Reversi-8x8, one Gymnasium env, steps": (single_steps("Reversi-8x8"), othello),
        "Quoridor-9x9, batched, steps": (vector_steps("Quoridor-9x9"), quoridor),
        # Ten walls each last for the first ten turns.
        "Quoridor-9x9, batched, walls in hand, steps": (
            vector_steps("Quoridor-9x9", least=200_000, max_episode_steps=10, seat=0),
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
        print(f"| {name} | {rate[name]:,.0f} | {peer} | {rate[peer]:,.0f} | {rate[name] / rate[peer]:.2f} |")


if __name__ == "__main__":
    main()

"""Kills a trainer at random moments, and checks that its run always loads, resumes, and ends as an unbroken one.

python benchmarks/kills.py dqn|alphazero|genetic [KILLS]
"""

import multiprocessing
import os
import random
import sys
import tempfile
import time
from pathlib import Path

import torch

import gamesenv
from gamesenv_agents.runs import checkpoints, folders
from gamesenv_train import cli
from gamesenv_train.training import monitor

GAME = "Stones-21"
LENGTHS = {"dqn": "--steps=120000 --opponent=self", "alphazero": "--iterations=150", "genetic": "--generations=400"}


def train(agent: str, folder: Path, *more: str) -> None:
    sys.stdout = sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    if folder.name == "killed":
        monitor.LONGEST_GAP = 0.0  # A checkpoint after every round, so that many kills fall into a write.
    sys.exit(cli.run(["train", agent, GAME, *LENGTHS[agent].split(), "--out", str(folder), *more]))


def done(folder: Path) -> int:
    return (checkpoints.latest(folder) or {"done": 0})["done"]


def main(agent: str, kills: int) -> None:
    os.environ["GAMESENV_THREADS"] = "1"
    torch.set_num_threads(1)  # A forked trainer would wait forever for the OpenMP threads of its parent.
    scratch, fork, rng = (
        Path(tempfile.mkdtemp(prefix="gamesenv-")),
        multiprocessing.get_context("fork"),
        random.Random(),
    )
    whole, killed, in_writes = scratch / "whole", scratch / "killed", 0
    cli.run(["train", agent, GAME, *LENGTHS[agent].split(), "--out", str(whole)])
    for kill in range(kills):
        trainer = fork.Process(target=train, args=(agent, killed, *["--resume"] * bool(kill)))
        before = done(killed)
        trainer.start()
        while trainer.is_alive() and not list(killed.glob(f"{checkpoints.FOLDER}/.*.tmp")):
            time.sleep(0.0002)
        time.sleep(rng.choice([0, rng.uniform(0, 0.01), rng.uniform(0, 0.4)]))
        trainer.kill()
        trainer.join()
        in_writes += bool(list(killed.rglob(".*.tmp")))
        gamesenv.player(killed, GAME)
        if trainer.exitcode != -9 or done(killed) < before:
            sys.exit(f"Kill {kill + 1}: the trainer ended with {trainer.exitcode}, at {done(killed)} after {before}.")
        for draft in killed.glob(f"{checkpoints.FOLDER}/.*.tmp"):
            draft.rename(draft.with_suffix(".left"))  # So that the next wait is for the next trainer's write.
    reached = done(killed)
    cli.run(["train", agent, GAME, "--out", str(killed), "--resume"])
    same = (whole / folders.WEIGHTS).read_bytes() == (killed / folders.WEIGHTS).read_bytes()
    print(f"{agent}: {kills} kills up to round {reached:,}, {in_writes} in a write. Equal to the unbroken run: {same}")
    sys.exit(not same)


if __name__ == "__main__":
    main(sys.argv[1], int("".join(sys.argv[2:]) or 20))

"""Kill a trainer at random moments, and check that its run always loads, resumes, and ends like an unbroken run.

python -m benchmarks.learning.kills dqn|alphazero|genetic [KILLS]    It needs Linux. KILLS is 20 by default.
"""

import multiprocessing
import os
import random
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import torch

import gamesenv
from benchmarks.common.tiny import pick
from gamesenv_agents.runs import checkpoints, folders
from gamesenv_train import cli
from gamesenv_train.training import monitor

GAME = "Stones-21"
LENGTHS = {
    "dqn": pick("--steps=120000 --opponent=self", "--steps=2000 --opponent=self --set envs=2 --set eval_games=4"),
    "alphazero": pick("--iterations=150", "--iterations=20 --set games=4 --set eval_games=4"),
    "genetic": pick("--generations=400", "--generations=30 --set population=16 --set eval_games=4"),
}
LONGEST_DELAY = pick(0.4, 0.01)
"""The most seconds from the start of a checkpoint's write to the kill. The trainer must not finish in that time."""


def train(agent: str, folder: Path, *more: str) -> None:
    """Train with no output, and with a checkpoint after every round, so that many kills fall into a write."""
    sys.stdout = Path(os.devnull).open("w")  # noqa: SIM115
    with patch.object(monitor, "LONGEST_GAP", 0.0):
        sys.exit(cli.run(["train", agent, GAME, *LENGTHS[agent].split(), "--out", str(folder), *more]))


def done(folder: Path) -> int:
    """Return the number of rounds in the run's latest checkpoint, or 0 if it has none."""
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
    if status := cli.run(["train", agent, GAME, *LENGTHS[agent].split(), "--out", str(whole)]):
        sys.exit(status)
    for kill in range(kills):
        trainer = fork.Process(target=train, args=(agent, killed, *["--resume"] * bool(kill)))
        before = done(killed)
        trainer.start()
        while trainer.is_alive() and not list(killed.glob(f"{checkpoints.FOLDER}/.*.tmp")):
            time.sleep(0.0002)
        time.sleep(rng.choice([0, rng.uniform(0, 0.01), rng.uniform(0, LONGEST_DELAY)]))
        trainer.kill()
        trainer.join()
        in_writes += bool(list(killed.rglob(".*.tmp")))
        gamesenv.player(killed, GAME)
        if trainer.exitcode != -9 or done(killed) < before:
            sys.exit(f"Kill {kill + 1}: the trainer ended with {trainer.exitcode}, at {done(killed)} after {before}.")
        for draft in killed.glob(f"{checkpoints.FOLDER}/.*.tmp"):
            draft.rename(draft.with_suffix(".left"))  # The next wait must see only the next trainer's write.
    reached = done(killed)
    cli.run(["train", agent, GAME, "--out", str(killed), "--resume"])
    same = (whole / folders.WEIGHTS).read_bytes() == (killed / folders.WEIGHTS).read_bytes()
    print(f"{agent}: {kills} kills up to round {reached:,}, {in_writes} in a write. Equal to the unbroken run: {same}")
    sys.exit(not same)


if __name__ == "__main__":
    main(sys.argv[1], pick(int("".join(sys.argv[2:]) or 20), 2))

"""Measure how AlphaZero's training uses cores and a GPU.

python -m benchmarks.learning.cores strength GAME THREADS MINUTES THREADS MINUTES    A match between two runs.
python -m benchmarks.learning.cores serial GAME THREADS    The share of the work that threads cannot divide.
python -m benchmarks.learning.cores waiting GAME    Self-play with an evaluator that sleeps, as if for a GPU.
python -m benchmarks.learning.cores device GAME DEVICE    Search and training with a residual network.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import numpy as np
import torch

import gamesenv
import gamesenv_train
from benchmarks.common.scores import summary
from benchmarks.common.timing import rates
from benchmarks.common.tiny import pick
from gamesenv.core.system import workers
from gamesenv_agents import AlphaZero
from gamesenv_agents.alphazero import scaling
from gamesenv_agents.alphazero.inference import frozen_evaluator
from gamesenv_agents.alphazero.self_play import actor_pool
from gamesenv_agents.common.pattern_tables import PatternTables

MINUTES = pick(0.5, 0.001)
SMALL = pick({}, {"games": 2, "plies": 2, "search_simulations": 2})
RESIDUAL = {"network": "convolutions", "action_features": False, "margins": False, "search_simulations": 32}
RESIDUAL |= pick({"width": 128, "blocks": 6}, {"width": 8, "blocks": 1})


def strength(name: str, *arms: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        runs = []
        for number, (threads, minutes) in enumerate(zip(arms[::2], arms[1::2], strict=True)):
            with patch.dict(os.environ, GAMESENV_THREADS=threads):
                settings = pick({"minutes": float(minutes)}, {"minutes": 0.001, "eval_games": 4, **SMALL})
                runs.append(
                    gamesenv_train.train("alphazero", name, seed=number, out=Path(folder, str(number)), **settings)
                )
            print(f"{threads} threads for {minutes} minutes played {runs[-1].agent.positions:,} positions.", flush=True)
        match = gamesenv.tournament([os.fspath(run) for run in runs], name, games=pick(400, 2))
        first = next(each for each in match.standings if each.player == os.fspath(runs[0]))
    print(f"The first against the second: {summary(first.wins, first.draws, first.losses)}")


def serial(name: str, threads: str) -> None:
    """Add up the CPU time of the calling thread and of the pattern tables' steps, which are never divided."""
    os.environ["GAMESENV_THREADS"] = threads
    agent = AlphaZero(name, seed=0, **SMALL).learn(minutes=MINUTES / 5)
    steps = PatternTables.steps
    table_seconds = []

    def timed(step):
        def run():
            started = time.thread_time()
            step()
            table_seconds.append(time.thread_time() - started)

        return run

    is_split = agent._trainer.learner._shards > 1  # Otherwise the calling thread takes those steps.
    with patch.object(PatternTables, "steps", lambda *given: [*map(timed, steps(*given))]):
        before = np.array([time.perf_counter(), time.process_time(), time.thread_time(), agent.positions])
        agent.learn(minutes=MINUTES)
    wall, cpu, own, positions = [time.perf_counter(), time.process_time(), time.thread_time(), agent.positions] - before
    share = (own + is_split * sum(table_seconds)) / cpu
    print(f"{name}: {positions / wall:,.0f} positions a second, {cpu / wall:.2f} cores busy, {share:.1%} serial work.")


def waiting(name: str) -> None:
    game = gamesenv.load(name)
    trainer = AlphaZero(game, seed=0, network="convolutions", margins=False, **scaling.ON_A_GPU | SMALL)._trainer

    def self_play(seconds: float) -> int:
        def evaluator(observations, masks):
            if seconds:
                time.sleep(seconds)
            return np.zeros(masks.shape, np.float32), np.zeros((len(masks), game.num_players), np.float32)

        with patch.object(actor_pool, "frozen_evaluator", lambda *_: evaluator):
            trainer.learner.samples_due = -np.inf
            return sum(trainer.iterate(0.0)[0]["positions"] for _ in range(pick(3, 1)))

    free, sleeping = rates({"free": lambda: self_play(0), "sleeping": lambda: self_play(0.001)}).values()
    print(
        f"{free:,.0f} positions a second without waiting, and {sleeping:,.0f} with 1 ms a batch: {sleeping / free:.0%}."
    )


def device(name: str, device_name: str) -> None:
    agent = AlphaZero(name, seed=0, device=device_name, **RESIDUAL | SMALL)
    search = agent._trainer.actors._search
    evaluator = frozen_evaluator(agent.network, agent.game)
    rng = np.random.default_rng(0)
    roots = search.simulator.public(search.simulator.openings(rng.integers(0, 45, pick(4096, 4)), rng))
    parts = np.array_split(roots, 4)

    def search_all() -> int:
        workers.map_jobs(lambda part, _: search.run(part, evaluator, np.random.default_rng(0)), parts, threads=4)
        return len(roots) * search.simulations

    print(f"Search in {len(roots):,} games: {rates({'': search_all})['']:,.0f} simulations a second.")
    busy = []
    is_cuda = torch.device(device_name).type == "cuda"  # Reading its load needs the package nvidia-ml-py.
    agent.learn(2)
    positions, started = agent.positions, time.perf_counter()
    agent.learn(minutes=MINUTES, callback=lambda *_: busy.append(torch.cuda.utilization() if is_cuda else np.nan))
    rate = (agent.positions - positions) * search.simulations / (time.perf_counter() - started)
    print(f"Inside learn: {rate:,.0f} simulations a second." + is_cuda * f" The GPU was {fmean(busy):.0f}% busy.")


if __name__ == "__main__":
    commands = {"strength": (strength, 5), "serial": (serial, 2), "waiting": (waiting, 1), "device": (device, 2)}
    command, count = commands.get("".join(sys.argv[1:2]), (None, None))
    if count != len(sys.argv[2:]):
        sys.exit(__doc__)
    command(*sys.argv[2:])

"""Plays the arena's games on a Ray cluster. Each batch is a task, which Ray runs again if its node is lost."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import ray

import gamesenv
from gamesenv import Game, GamesenvError, Player
from gamesenv.arena.matches import Played
from gamesenv.arena.tally import Matchup
from gamesenv.arena.tournament import Referee, play_batch
from gamesenv_agents.common import user_code
from gamesenv_agents.common.user_code import NetworkClass
from gamesenv_train.cluster.connection import send_users_code

_TASKS_PER_CPU = 2


@lru_cache(maxsize=1)
def _players(specs: tuple[str, ...], game: Game) -> list[Player]:
    """Build the players from their specs. The cache lets a worker reuse them from one task to the next."""
    return [gamesenv.player(spec, game) for spec in specs]


def _play(
    specs: tuple[str, ...], game: Game, batch: list[Matchup], seed: int, folder: Path, networks: list[NetworkClass]
) -> list[Played]:
    os.environ["GAMESENV_THREADS"] = "1"
    if folder.is_dir():  # Relative paths in specs refer to the command's working directory.
        os.chdir(folder)
    with user_code.offering(networks):
        return play_batch(_players(specs, game), batch, np.random.default_rng(seed))


def _results(batch: list[Matchup], task: Any) -> Iterator[tuple[Matchup, Played]]:
    try:
        return zip(batch, ray.get(task), strict=True)
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", None) or str(error).strip().splitlines()[-1]
        raise GamesenvError(f"A game on the cluster failed: {cause}") from None


def referee(cpus: int) -> Referee:
    """Return a `Referee` that plays a tournament's batches on the joined cluster, which has `cpus` CPUs."""
    remote: Any = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(_play)

    def play(
        specs: Sequence[Any], game: Game, batches: Iterator[list[Matchup]], rng: np.random.Generator
    ) -> Iterator[tuple[Matchup, Played]]:
        running = deque[tuple[list[Matchup], Any]]()
        networks = user_code.offered()
        send_users_code(game, networks)
        for batch in batches:
            seed = int(rng.integers(2**63))
            running.append((batch, remote.remote(tuple(specs), game, batch, seed, Path.cwd(), networks)))
            if len(running) > _TASKS_PER_CPU * cpus:
                yield from _results(*running.popleft())
        while running:
            yield from _results(*running.popleft())

    return play

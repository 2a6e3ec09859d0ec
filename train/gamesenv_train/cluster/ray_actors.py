"""Runs AlphaZero's self-play on a Ray cluster. Each remote worker plays a part of the games with a local pool."""

import io
import logging
import os
import pickle
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import ray
import torch
from torch.nn import Module

from gamesenv import Game, GamesenvError
from gamesenv.core.simulator.rows import Rows
from gamesenv.core.system import workers
from gamesenv.search.guided.search import Search
from gamesenv_agents.agent import Agent
from gamesenv_agents.alphazero.agent import AlphaZero
from gamesenv_agents.alphazero.network import make_network
from gamesenv_agents.alphazero.self_play.actor_pool import ThreadActorPool
from gamesenv_agents.alphazero.self_play.moves import Games, Moves, Openings, new_moves, part_of
from gamesenv_agents.alphazero.settings import AlphaZeroSettings
from gamesenv_agents.common.user_code import NetworkClass
from gamesenv_agents.runs.checkpoints import Checkpoint, to_arrays, to_tensors
from gamesenv_train.cluster.connection import send_users_code

PATIENCE = 600.0
"""The number of seconds to wait for a worker to start when no worker is running."""
_FAILED_STARTS = 3
"""The number of lost workers to tolerate, per worker, before an iteration of self-play must succeed again."""
_log = logging.getLogger("gamesenv")


def _dumped(value: object, game: Game) -> bytes:
    """Pickle a value without the game that its states refer to. Each copy of that would be built anew."""

    class Pickler(ray.cloudpickle.CloudPickler):  # type: ignore[misc]
        def persistent_id(self, part: object) -> bool | None:
            return part is game if part is game or part is game.public else None

    file = io.BytesIO()
    Pickler(file).dump(value)
    return file.getvalue()


def _loaded(data: bytes, game: Game) -> Any:
    """Undo `_dumped`, with this process's copy of the game."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, is_game: Any) -> Game:
            return game if is_game else game.public

    return Unpickler(io.BytesIO(data)).load()


class _Worker:
    """The Ray actor that plays games on one CPU. It receives weights as arrays, and keeps no games between calls."""

    def __init__(self, search: Search, settings: AlphaZeroSettings, network_class: NetworkClass | None) -> None:
        os.environ["GAMESENV_THREADS"] = "1"
        torch.set_num_threads(1)
        self._game = search.simulator.game
        self._pool = ThreadActorPool(search, settings)
        self._networks = [make_network(search.simulator, settings, network_class) for _ in range(2)]

    def _with(self, *weights: Checkpoint) -> list[Module]:
        for network, arrays in zip(self._networks, weights, strict=False):
            network.load_state_dict(to_tensors(arrays))
        return self._networks[: len(weights)]

    def ping(self) -> None:
        """Return as soon as the worker has started."""

    def play(self, weights: Checkpoint, task: bytes) -> bytes:
        games, openings = _loaded(task, self._game)
        moves = self._pool.play(self._with(weights)[0], games, openings, meanwhile=lambda: None)
        return _dumped(
            (games, moves._replace(probabilities=moves.probabilities[..., : moves.counts.max()])), self._game
        )

    def challenge(self, challenger: Checkpoint, best: Checkpoint, match: Rows) -> float:
        first, second = self._with(challenger, best)
        return self._pool.challenge(first, second, [match])


class RayActorPool:
    """An `ActorPool` with a Ray worker for each of the `actors`.

    The work of a worker that is lost is given to another. A new worker joins in once the cluster has a CPU for it.
    """

    def __init__(self, search: Search, settings: AlphaZeroSettings, network_class: NetworkClass | None = None) -> None:
        send_users_code(search.simulator.game, [network_class] if network_class else [])
        self._worker_arguments = (search, settings, network_class)
        self._simulator = search.simulator
        self._settings = settings
        self._failures = 0
        self._workers: dict[int, Any] = {}
        self._starting: dict[int, Any] = {}
        for index in range(settings.actors):
            self._start(index)

    def _start(self, index: int) -> None:
        remote: Any = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(_Worker)
        self._workers[index] = remote.remote(*self._worker_arguments)
        self._starting[index] = self._workers[index].ping.remote()

    def _collect(self, calls: dict[int, Any]) -> dict[int, Any]:
        """Wait for the calls, and return their results by worker index. Lost workers are left out and replaced."""
        answers = {}
        for index, call in calls.items():
            try:
                answers[index] = ray.get(call)
            except (
                ray.exceptions.RayActorError,
                ray.exceptions.ObjectLostError,
                ray.exceptions.OutOfMemoryError,
            ) as error:
                self._failures += 1
                if self._failures > _FAILED_STARTS * len(self._workers):
                    cause = str(error).strip().splitlines()[-1]
                    raise GamesenvError(f"Ray's workers keep failing. Is gamesenv on every node? {cause}") from None
                _log.warning("gamesenv: Worker %d was lost. Its moves are played again, and another is started.", index)
                ray.kill(self._workers[index])
                self._start(index)
        return answers

    def _ready(self) -> list[int]:
        """Return the indices of the workers that have started, waiting until there is at least one."""
        deadline = time.perf_counter() + PATIENCE
        while self._starting:
            calls = list(self._starting.values())
            if len(self._starting) == len(self._workers):
                ray.wait(calls, num_returns=1, timeout=1)
            finished, _ = ray.wait(calls, num_returns=len(calls), timeout=0)
            started = {index: call for index, call in self._starting.items() if call in finished}
            for index in started:
                del self._starting[index]
            self._collect(started)
            if len(self._starting) < len(self._workers):
                break
            if time.perf_counter() > deadline:
                raise GamesenvError(f"The Ray cluster had no CPU free for a worker within {PATIENCE:g} seconds.")
        return [index for index in sorted(self._workers) if index not in self._starting]

    def _map(
        self, call: Callable[[Any, Any], Any], tasks: Sequence[Any], meanwhile: Callable[[], object] | None = None
    ) -> list[Any]:
        """Return the result of `call(worker, task)` for each task. A task whose worker is lost is run again."""
        results: dict[int, Any] = {}
        while left := [number for number in range(len(tasks)) if number not in results]:
            assigned = dict(zip(self._ready(), left, strict=False))
            calls = {index: call(self._workers[index], tasks[number]) for index, number in assigned.items()}
            if meanwhile:
                meanwhile()
                meanwhile = None
            results |= {assigned[index]: answer for index, answer in self._collect(calls).items()}
        self._failures = 0
        return [results[number] for number in range(len(tasks))]

    def play(self, network: Module, games: Games, openings: Openings, meanwhile: Callable[[], object]) -> Moves:
        game = self._simulator.game
        weights = ray.put(to_arrays(network.state_dict()))
        groups = workers.slices(len(games.positions), self._settings.games)
        tasks = [_dumped((part_of(games, slots), openings), game) for slots in groups]
        answers = self._map(lambda worker, task: worker.play.remote(weights, task), tasks, meanwhile)
        moves = new_moves(self._simulator, len(games.positions), self._settings.plies)
        for slots, answer in zip(groups, answers, strict=True):
            for wholes, parts in zip((games, moves), _loaded(answer, game), strict=True):
                for whole, part in zip(wholes, parts, strict=True):
                    whole[slots][tuple(map(slice, part.shape))] = part  # A worker leaves out unused probabilities.
        return moves

    def challenge(self, challenger: Module, best: Module, matches: Sequence[Rows]) -> float:
        weights = [ray.put(to_arrays(network.state_dict())) for network in (challenger, best)]
        return float(sum(self._map(lambda worker, match: worker.challenge.remote(*weights, match), matches)))


def use_ray_actors(agent: Agent) -> None:
    """Make an AlphaZero agent play its games on the joined cluster. Call this before the agent first learns."""
    assert isinstance(agent, AlphaZero)
    agent.make_pool = partial(RayActorPool, network_class=agent.network_class)

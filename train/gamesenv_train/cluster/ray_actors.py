"""Runs AlphaZero's self-play on a Ray cluster. Each remote worker holds a `ThreadActorPool` with one actor."""

import logging
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import ray
import torch
from torch.nn import Module

from gamesenv import GamesenvError
from gamesenv.core.simulator.rows import Rows
from gamesenv.search.guided.search import Search
from gamesenv_agents.agent import Agent
from gamesenv_agents.alphazero.actor import SelfPlayResult
from gamesenv_agents.alphazero.actor_pool import ThreadActorPool
from gamesenv_agents.alphazero.agent import AlphaZero
from gamesenv_agents.alphazero.network import make_network
from gamesenv_agents.alphazero.settings import AlphaZeroSettings
from gamesenv_agents.alphazero.targets import Targets
from gamesenv_agents.common.user_code import NetworkClass
from gamesenv_agents.runs.checkpoints import Checkpoint, to_arrays, to_tensors
from gamesenv_train.cluster.connection import send_users_code

PATIENCE = 600.0
"""The number of seconds to wait for a worker to start when no worker is running."""
_PATIENCE_FOR_THE_REST = 120.0
"""The number of seconds to wait at the start for the other workers, for which the cluster has CPUs that may be busy."""
_FAILED_STARTS = 3
"""The number of lost workers to tolerate, per worker, before an iteration of self-play must succeed again."""
_log = logging.getLogger("gamesenv")


class _Worker:
    """The Ray actor that plays games on one CPU. It receives weights as arrays."""

    def __init__(
        self,
        search: Search,
        settings: AlphaZeroSettings,
        targets: Targets,
        network_class: NetworkClass | None,
        rng: np.random.Generator,
    ) -> None:
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        self._pool = ThreadActorPool(search, settings, targets, [rng])
        self._networks = [make_network(search.simulator, settings, network_class) for _ in range(2)]

    def _loaded(self, *weights: Checkpoint) -> list[Module]:
        for network, arrays in zip(self._networks, weights, strict=False):
            network.load_state_dict(to_tensors(arrays))
        return self._networks[: len(weights)]

    def restore(self, checkpoint: Checkpoint | None) -> None:
        self._pool.restore([checkpoint])

    def play(self, weights: Checkpoint) -> SelfPlayResult:
        return self._pool.play(self._loaded(weights)[0], meanwhile=lambda: None)[0]

    def challenge(self, challenger: Checkpoint, best: Checkpoint, match: Rows) -> float:
        first, second = self._loaded(challenger, best)
        return self._pool.challenge(first, second, [match])

    def checkpoint(self) -> Checkpoint | None:
        return self._pool.checkpoints()[0]


class RayActorPool:
    """An `ActorPool` whose actors are Ray workers, one for each random generator in `streams`.

    A worker that is lost is replaced by one with new games, which joins in once the cluster has a CPU for it.
    """

    def __init__(
        self,
        search: Search,
        settings: AlphaZeroSettings,
        targets: Targets,
        streams: list[np.random.Generator],
        network_class: NetworkClass | None = None,
    ) -> None:
        send_users_code(
            search.simulator.game, [*targets.functions.values(), *([network_class] if network_class else [])]
        )
        self._worker_arguments = (search, settings, targets, network_class)
        self._streams = streams
        self._failures = 0
        self._has_begun = False
        self._workers: dict[int, Any] = {}
        self._starting: dict[int, Any] = {}
        for index, stream in enumerate(streams):
            self._start(index, stream)

    def _start(self, index: int, stream: np.random.Generator) -> None:
        remote: Any = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(_Worker)
        self._workers[index] = remote.remote(*self._worker_arguments, stream)
        self._starting[index] = self._workers[index].restore.remote(None)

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
                if self._failures > _FAILED_STARTS * len(self._streams):
                    cause = str(error).strip().splitlines()[-1]
                    raise GamesenvError(f"Ray's workers keep failing. Is gamesenv on every node? {cause}") from None
                _log.warning("gamesenv: worker %d was lost, with its games in flight. Starting another.", index)
                ray.kill(self._workers[index])
                self._start(index, np.random.default_rng())
        return answers

    def _ready(self) -> list[int]:
        """Return the indices of the workers that have started, waiting until there is at least one.

        The first call waits for all that the cluster has CPUs for. Otherwise the size of the first iterations would
        depend on which worker starts sooner, and a seeded run would not repeat.
        """
        if not self._has_begun:
            self._has_begun = True
            room = min(len(self._starting), max(int(ray.cluster_resources().get("CPU", 0)), 1))
            ray.wait(list(self._starting.values()), num_returns=room, timeout=_PATIENCE_FOR_THE_REST)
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

    def play(self, network: Module, meanwhile: Callable[[], object]) -> list[SelfPlayResult]:
        """Run one iteration of self-play on each ready worker, call `meanwhile`, and return the results."""
        weights = ray.put(to_arrays(network.state_dict()))
        calls = {index: self._workers[index].play.remote(weights) for index in self._ready()}
        meanwhile()
        results = list(self._collect(calls).values())
        if results:
            self._failures = 0
        return results

    def challenge(self, challenger: Module, best: Module, matches: Sequence[Rows]) -> float:
        """Play the promotion matches and return the challenger's total return. Interrupted matches are redone."""
        weights = [ray.put(to_arrays(network.state_dict())) for network in (challenger, best)]
        total = 0.0
        while matches:
            assigned = dict(zip(self._ready(), matches, strict=False))
            calls = {index: self._workers[index].challenge.remote(*weights, match) for index, match in assigned.items()}
            results = self._collect(calls)
            total += sum(results.values())
            lost = [match for index, match in assigned.items() if index not in results]
            matches = [*lost, *matches[len(assigned) :]]
        return total

    def checkpoints(self) -> list[Checkpoint | None]:
        """Return each worker's checkpoint, or None for a worker that is starting or was lost."""
        running = [index for index in self._workers if index not in self._starting]
        answers = self._collect({index: self._workers[index].checkpoint.remote() for index in running})
        return [answers.get(index) for index in sorted(self._workers)]

    def restore(self, checkpoints: Sequence[Checkpoint | None]) -> None:
        """Restore each worker from its checkpoint. A worker without one starts new games."""
        for index, checkpoint in zip(sorted(self._workers), checkpoints, strict=False):
            self._starting[index] = self._workers[index].restore.remote(checkpoint)


def use_ray_actors(agent: Agent) -> None:
    """Make an AlphaZero agent play its games on the joined cluster. Call this before the agent first learns."""
    assert isinstance(agent, AlphaZero)
    agent.make_pool = partial(RayActorPool, network_class=agent.network_class)

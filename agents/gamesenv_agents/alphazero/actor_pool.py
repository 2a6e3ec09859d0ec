"""Who plays the games of self-play and of promotion matches: by default, threads of this process."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

import numpy as np
from torch.nn import Module

from gamesenv.search import workers
from gamesenv.search.guided.search import Evaluator, Search
from gamesenv_agents.alphazero import promotion
from gamesenv_agents.alphazero.actor import Actor, SelfPlayResult
from gamesenv_agents.alphazero.inference import frozen_evaluator
from gamesenv_agents.alphazero.settings import AlphaZeroSettings
from gamesenv_agents.checkpoints import Snapshot


class ActorPool(Protocol):
    def start(self, network: Module) -> AbstractContextManager[Callable[[], list[SelfPlayResult]]]:
        """Start one iteration of every actor, with a copy of the weights. Yields a function that waits for them."""

    def challenge(self, challenger: Module, best: Module, matches: Sequence[promotion.Match]) -> float:
        """The challenger's total return."""

    def snapshots(self) -> list[Snapshot | None]:
        """Of each actor that can be reached."""

    def restore(self, snapshots: Sequence[Snapshot | None]) -> None:
        """Actors without a snapshot start new games."""


PoolFactory = Callable[[Search, AlphaZeroSettings, list[np.random.Generator]], ActorPool]
"""Makes a pool with an actor for each random stream."""


class ThreadActorPool:
    def __init__(self, search: Search, settings: AlphaZeroSettings, streams: list[np.random.Generator]) -> None:
        self._search = search
        self._precision = settings.precision
        self._actors = [Actor(search, settings, stream) for stream in streams]

    def _frozen(self, network: Module) -> Evaluator:
        return frozen_evaluator(network, self._search.simulator.game, self._precision)

    def start(self, network: Module) -> AbstractContextManager[Callable[[], list[SelfPlayResult]]]:
        evaluator = self._frozen(network)
        return workers.in_background(lambda actor, stop: actor.play(evaluator, stop), self._actors)

    def challenge(self, challenger: Module, best: Module, matches: Sequence[promotion.Match]) -> float:
        evaluators = (self._frozen(challenger), self._frozen(best))
        return sum(workers.map_jobs(lambda match, _: promotion.challenge(self._search, *evaluators, *match), matches))

    def snapshots(self) -> list[Snapshot | None]:
        return [actor.snapshot() for actor in self._actors]

    def restore(self, snapshots: Sequence[Snapshot | None]) -> None:
        for actor, snapshot in zip(self._actors, snapshots, strict=False):
            if snapshot:
                actor.restore(snapshot)

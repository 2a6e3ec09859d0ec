"""The pool of actors that plays self-play games and promotion matches. By default they are local threads."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from torch.nn import Module

from gamesenv.core.simulator.rows import Rows
from gamesenv.core.system import workers
from gamesenv.search.guided.search import Evaluator, Search
from gamesenv_agents.alphazero import promotion
from gamesenv_agents.alphazero.actor import Actor, SelfPlayResult
from gamesenv_agents.alphazero.inference import frozen_evaluator
from gamesenv_agents.alphazero.settings import AlphaZeroSettings
from gamesenv_agents.alphazero.targets import Targets
from gamesenv_agents.runs.checkpoints import Checkpoint


class ActorPool(Protocol):
    """The interface between the training loop and its actors, which may be threads or Ray workers."""

    def play(self, network: Module, meanwhile: Callable[[], object]) -> list[SelfPlayResult]:
        """Run one iteration of every actor with a copy of the weights, and call `meanwhile` while they play."""

    def challenge(self, challenger: Module, best: Module, matches: Sequence[Rows]) -> float:
        """Play each match's openings from every seat, and return the challenger's total lead over the mean return."""

    def checkpoints(self) -> list[Checkpoint | None]:
        """Return a checkpoint for each actor, or None for one that cannot be reached."""

    def restore(self, checkpoints: Sequence[Checkpoint | None]) -> None:
        """Restore each actor from its checkpoint. An actor without one starts new games."""


PoolFactory = Callable[[Search, AlphaZeroSettings, Targets, list[np.random.Generator]], ActorPool]
"""A function that makes a pool with one actor for each of the random generators that it is given."""


class ThreadActorPool:
    """An `ActorPool` whose actors run in threads of this process."""

    def __init__(
        self, search: Search, settings: AlphaZeroSettings, targets: Targets, streams: list[np.random.Generator]
    ) -> None:
        self._search = search
        self._precision = settings.precision
        self._actors = [Actor(search, settings, targets, stream) for stream in streams]

    def _frozen(self, network: Module) -> Evaluator:
        return frozen_evaluator(network, self._search.simulator.game, self._precision)

    def play(self, network: Module, meanwhile: Callable[[], object]) -> list[SelfPlayResult]:
        evaluator = self._frozen(network)
        return workers.map_jobs(lambda actor, stop: actor.play(evaluator, stop), self._actors, meanwhile)

    def challenge(self, challenger: Module, best: Module, matches: Sequence[Rows]) -> float:
        evaluators = (self._frozen(challenger), self._frozen(best))
        return sum(workers.map_jobs(lambda match, _: promotion.challenge(self._search, *evaluators, match), matches))

    def checkpoints(self) -> list[Checkpoint | None]:
        return [actor.checkpoint() for actor in self._actors]

    def restore(self, checkpoints: Sequence[Checkpoint | None]) -> None:
        for actor, checkpoint in zip(self._actors, checkpoints, strict=False):
            if checkpoint:
                actor.restore(checkpoint)

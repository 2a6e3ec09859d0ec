"""Who plays the games of self-play and of promotion matches: by default, threads of this process."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

import numpy as np

from gamesenv.core.rows import Ints
from gamesenv.search import workers
from gamesenv.search.guided.search import Search
from gamesenv_agents.alphazero import promotion
from gamesenv_agents.alphazero.actor import Actor, SelfPlayResult
from gamesenv_agents.alphazero.inference import self_play_evaluator
from gamesenv_agents.alphazero.network import Network
from gamesenv_agents.alphazero.settings import AlphaZeroSettings
from gamesenv_agents.checkpoints import Snapshot


class ActorPool(Protocol):
    def play(self, network: Network, meanwhile: Callable[[Ints], None]) -> list[SelfPlayResult]:
        """One iteration of every actor, with the weights as they are now. `meanwhile` may change them."""

    def challenge(self, challenger: Network, best: Network, matches: Sequence[promotion.Match]) -> float:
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

    def play(self, network: Network, meanwhile: Callable[[Ints], None]) -> list[SelfPlayResult]:
        evaluate = self_play_evaluator(network, self._precision)
        played = dict[int, SelfPlayResult]()

        def act(index: int, stop: Ints) -> None:
            played[index] = self._actors[index].play(evaluate, stop)

        workers.run([meanwhile, *(partial(act, index) for index in range(len(self._actors)))])
        return [played[index] for index in sorted(played)]

    def challenge(self, challenger: Network, best: Network, matches: Sequence[promotion.Match]) -> float:
        evaluators = (self_play_evaluator(challenger, self._precision), self_play_evaluator(best, self._precision))
        totals = np.zeros(len(matches))

        def play(index: int, stop: Ints) -> None:
            totals[index] = promotion.challenge(self._search, *evaluators, *matches[index])

        workers.run([partial(play, index) for index in range(len(matches))])
        return float(totals.sum())

    def snapshots(self) -> list[Snapshot | None]:
        return [actor.snapshot() for actor in self._actors]

    def restore(self, snapshots: Sequence[Snapshot | None]) -> None:
        for actor, snapshot in zip(self._actors, snapshots, strict=False):
            if snapshot:
                actor.restore(snapshot)

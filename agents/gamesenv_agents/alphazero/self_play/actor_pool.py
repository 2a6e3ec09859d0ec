"""The pool of actors that plays self-play games and promotion matches. By default they are local threads."""

import math
from collections.abc import Callable, Sequence
from typing import Protocol

from torch.nn import Module

from gamesenv.core.simulator.rows import Ints, Rows
from gamesenv.core.system import workers
from gamesenv.networks.forward import CompiledNetwork
from gamesenv.search.guided.search import Evaluator, Search
from gamesenv_agents.alphazero.gpu.graph_evaluator import GraphEvaluator
from gamesenv_agents.alphazero.inference import frozen_evaluator
from gamesenv_agents.alphazero.self_play import promotion
from gamesenv_agents.alphazero.self_play.actor import Actor
from gamesenv_agents.alphazero.self_play.moves import Games, Moves, Openings, new_moves
from gamesenv_agents.alphazero.settings import AlphaZeroSettings

_FEWEST_JOBS = 16
"""With many small jobs, the threads finish together, even those that share a core with the learner."""
_MOST_WAITING_THREADS = 64


class ActorPool(Protocol):
    """The interface between the training loop and its actors, which may be threads or Ray workers.

    Actors keep nothing between iterations, so every pool gives the same results.
    """

    def play(self, network: Module, games: Games, openings: Openings, meanwhile: Callable[[], object]) -> Moves:
        """Play one iteration of `games` in place with a copy of the weights, and call `meanwhile` in the meantime."""

    def challenge(self, challenger: Module, best: Module, matches: Sequence[Rows]) -> float:
        """Play each match's openings from every seat, and return the challenger's total lead over the mean return."""


PoolFactory = Callable[[Search, AlphaZeroSettings], ActorPool]


class ThreadActorPool:
    """An `ActorPool` whose actors run in threads of this process."""

    def __init__(self, search: Search, settings: AlphaZeroSettings) -> None:
        self._search = search
        self._settings = settings
        self._actor = Actor(search, settings)
        self._evaluator: Evaluator | None = None
        """The last iteration's evaluator, whose memory the next one may use again."""

    def play(self, network: Module, games: Games, openings: Openings, meanwhile: Callable[[], object]) -> Moves:
        settings = self._settings
        simulator = self._search.simulator
        count = len(games.positions)
        self._evaluator = evaluator = frozen_evaluator(network, simulator.game, settings.precision, self._evaluator)
        moves = new_moves(simulator, count, settings.plies)
        threads = workers.cores()
        if isinstance(evaluator, CompiledNetwork):
            groups = workers.slices(count, math.ceil(count / max(_FEWEST_JOBS, 2 * threads)))
        else:
            groups = workers.slices(count, settings.games)
            # Each group gets a thread of its own, so its trees can grow while the others wait for the evaluator.
            if threads > 1 or isinstance(evaluator, GraphEvaluator):
                threads = min(len(groups), max(threads, _MOST_WAITING_THREADS))
            if isinstance(evaluator, GraphEvaluator):
                evaluator.reserve(threads, settings.games)

        def play(slots: slice, stop: Ints) -> None:
            self._actor.play(evaluator, games, openings, moves, slots, stop)

        workers.map_jobs(play, groups, meanwhile, threads)
        return moves

    def challenge(self, challenger: Module, best: Module, matches: Sequence[Rows]) -> float:
        game = self._search.simulator.game
        first, second = (frozen_evaluator(network, game, self._settings.precision) for network in (challenger, best))
        return sum(workers.map_jobs(lambda match, _: promotion.challenge(self._search, first, second, match), matches))

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_evaluator": None}

"""AlphaZero's training loop, for both recipes.

Each actor and the learner has its own random generator, and the actors' results are taken in a fixed order. So the
number of threads does not change what is learnt.
"""

import copy
from collections import Counter
from typing import Any

import numpy as np
from torch.nn import Module

from gamesenv.search.guided.search import Search
from gamesenv_agents.alphazero import promotion
from gamesenv_agents.alphazero.actor_pool import PoolFactory
from gamesenv_agents.alphazero.examples import Examples, Policies
from gamesenv_agents.alphazero.learner import Changes, Learner
from gamesenv_agents.alphazero.replay import ReplayBuffer
from gamesenv_agents.alphazero.settings import AlphaZeroSettings
from gamesenv_agents.runs import checkpoints, migrations


class Trainer:
    """Runs self-play and training at the same time, and holds the replay buffer between them."""

    def __init__(
        self,
        network: Module,
        search: Search,
        settings: AlphaZeroSettings,
        changes: Changes,
        rng: np.random.Generator,
        make_pool: PoolFactory,
    ) -> None:
        """Prepare to train `network` in place.

        With promotion matches a copy is trained instead, and `network` holds the best weights so far.
        """
        simulator = search.simulator
        no_examples = Examples(
            positions=simulator.pack(simulator.game.stack([simulator.game.new(seed=0)])[:0]),
            policies=Policies(np.empty(0, np.int32), np.empty(0, np.float16)),
            values=np.empty((0, simulator.seats + settings.margins + changes.targets.size), np.float32),
        )
        self.best_network = network
        self.actors = make_pool(search, settings, changes.targets, rng.spawn(settings.actors))
        trained = copy.deepcopy(network) if settings.promotion_every else network
        self.learner = Learner(trained, simulator, settings, changes)
        self.replay = ReplayBuffer(settings.window, no_examples)
        self._simulator = simulator
        self._settings = settings
        self._rng = rng
        self._iterations = 0

    def iterate(self, progress: float) -> tuple[Counter[str], dict[str, float]]:
        """Run one iteration at the share `progress` of training, and return self-play's counts and the metrics."""
        metrics: dict[str, float] = {}

        def train() -> None:
            metrics.update(self.learner.train(self.replay, progress, self._rng))

        results = self.actors.play(self.best_network, meanwhile=train)
        total_counts = Counter[str]()
        for examples, counts in results:
            self.replay.add(examples)
            self.learner.samples_due += self._settings.reuse * len(examples.values)
            total_counts.update(counts)
        metrics["train/replay_window"] = float(len(self.replay))

        self._iterations += 1
        if self._settings.promotion_every and self._iterations % self._settings.promotion_every == 0:
            metrics.update(self._play_for_promotion())
        return total_counts, metrics

    def _play_for_promotion(self) -> dict[str, float]:
        settings = self._settings
        matches = promotion.make_matches(self._simulator, settings.promotion_games, settings.actors, self._rng)
        games = self._simulator.seats * sum(map(len, matches))
        result = self.actors.challenge(self.learner.network, self.best_network, matches) / games
        if result >= promotion.MARGIN:
            self.best_network.load_state_dict(self.learner.network.state_dict())
        return {"promotion/return": result, "promotion/promoted": float(result >= promotion.MARGIN)}

    def checkpoint(self) -> checkpoints.Checkpoint:
        """Return the state of the learner, the actors, the replay buffer and the random generator."""
        return {
            "learner": self.learner.checkpoint(),
            "actors": self.actors.checkpoints(),
            "replay": self.replay.checkpoint(),
            "rng": self._rng.bit_generator.state,
            "counts": [self._iterations, self.learner.updates, self.learner.samples_due],
        }

    def restore(self, checkpoint: checkpoints.Checkpoint) -> None:
        """Continue from a `checkpoint`."""
        self.learner.restore(checkpoint["learner"])
        self.actors.restore(checkpoint["actors"])
        self.replay = ReplayBuffer.restored(self._settings.window, checkpoint["replay"], self._simulator)
        self._rng.bit_generator.state = checkpoint["rng"]
        self._iterations, self.learner.updates, self.learner.samples_due = checkpoint["counts"]

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if old := migrations.pickled_ring_buffer(vars(self.replay)):
            self.replay = ReplayBuffer.restored(self._settings.window, old, self._simulator)

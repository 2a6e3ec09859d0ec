"""AlphaZero's training loop: the actors play an iteration while the learner trains on the earlier ones."""

import copy
from collections import Counter
from typing import Any

import numpy as np
from torch.nn import Module

from gamesenv.search.guided.search import Search
from gamesenv_agents.alphazero.examples import Examples
from gamesenv_agents.alphazero.inference import frozen_evaluator
from gamesenv_agents.alphazero.learner import Changes, Learner
from gamesenv_agents.alphazero.replay import ReplayBuffer
from gamesenv_agents.alphazero.self_play import promotion
from gamesenv_agents.alphazero.self_play.actor_pool import PoolFactory, ThreadActorPool
from gamesenv_agents.alphazero.self_play.game_log import GameLog
from gamesenv_agents.alphazero.self_play.moves import Games, Moves, Openings
from gamesenv_agents.alphazero.self_play.openings import new_openings
from gamesenv_agents.alphazero.settings import AlphaZeroSettings
from gamesenv_agents.runs import checkpoints, migrations

_FEWEST_OPENINGS = 16


class Trainer:
    """Runs self-play and training at the same time. It holds the games in flight and the replay buffer."""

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
        self.best_network = network
        self.actors = make_pool(search, settings)
        trained = copy.deepcopy(network) if settings.promotion_every else network
        self.learner = Learner(trained, simulator, settings, changes)
        columns = simulator.seats + settings.margins + changes.targets.size
        self.replay = ReplayBuffer(settings.window, Examples.none(simulator, columns), is_slow=simulator.game.is_slow)
        self._log = GameLog(simulator, settings, changes.targets)
        self._search = search
        self._simulator = simulator
        self._settings = settings
        self._rng = rng
        self._iterations = 0
        self._ended = 0
        """The number of games that ended in the last iteration."""
        positions, greedy = self._openings(settings.actors * settings.games)
        self._games = Games(positions, np.zeros(len(positions), np.int64), greedy, np.empty(0, np.uint64))

    def _openings(self, count: int) -> Openings:
        settings = self._settings
        judge = frozen_evaluator(self.best_network, self._simulator.game) if settings.opening_draws > 1 else None
        return new_openings(count, self._search, settings, judge, self._rng)

    def iterate(self, progress: float) -> tuple[Counter[str], dict[str, float]]:
        """Run one iteration at the share `progress` of training, and return self-play's counts and the metrics."""
        metrics: dict[str, float] = {}

        def train() -> None:
            metrics.update(self.learner.train(self.replay, progress, self._rng))

        # The actors play on in a copy, so that an interrupted iteration leaves the games and their log as they were.
        seeds = self._rng.bit_generator.random_raw(len(self._games.positions))
        games = Games._make(array.copy() for array in self._games._replace(seeds=seeds))
        openings = self._openings(max(2 * self._ended, _FEWEST_OPENINGS))
        moves = self.actors.play(self.best_network, games, openings, meanwhile=train)
        log = copy.copy(self._log)
        examples = log.add(moves)
        self._games, self._log, self._ended = games, log, int(moves.done.sum())

        self.replay.add(examples)
        self.learner.samples_due += self._settings.reuse * len(examples.values)
        metrics["train/replay_window"] = float(len(self.replay))
        self._iterations += 1
        if self._settings.promotion_every and self._iterations % self._settings.promotion_every == 0:
            metrics.update(self._play_for_promotion())
        return self._counts(moves), metrics

    def _counts(self, moves: Moves) -> Counter[str]:
        return Counter(
            positions=moves.done.size,
            games=self._ended,
            plies=int(moves.lengths[moves.done].sum()),
            cut_short=int(self._simulator.cut_short(moves.after[moves.done]).sum()),
        )

    def _play_for_promotion(self) -> dict[str, float]:
        settings = self._settings
        matches = promotion.make_matches(self._simulator, settings.promotion_games, settings.actors, self._rng)
        games = self._simulator.seats * sum(map(len, matches))
        result = self.actors.challenge(self.learner.network, self.best_network, matches) / games
        if result >= promotion.MARGIN:
            self.best_network.load_state_dict(self.learner.network.state_dict())
        return {"promotion/return": result, "promotion/promoted": float(result >= promotion.MARGIN)}

    def checkpoint(self) -> checkpoints.Checkpoint:
        """Return the state of the learner, the replay buffer, the random generator and the games in flight.

        The games are left out if their positions are Python objects.
        """
        checkpoint = {
            "learner": self.learner.checkpoint(),
            "replay": self.replay.checkpoint(),
            "rng": self._rng.bit_generator.state,
            "counts": [self._iterations, self.learner.updates, self.learner.samples_due, self._ended],
        }
        if self._simulator.stored(self._games.positions) is not None:
            checkpoint |= {"games": list(self._games[:3]), "log": self._log.checkpoint()}
        return checkpoint

    def _restore_games(self, stored: list[Any], log: checkpoints.Checkpoint | None) -> None:
        """Put stored games into the first slots. If there are now fewer actors, the games of the others are dropped."""
        count = min(len(stored[0]), len(self._games.positions))
        self._simulator.checked(stored[0])
        for ours, theirs in zip(self._games[:3], stored, strict=True):
            ours[:count] = theirs[:count]
        if log:
            self._log.restore(log, count)

    def restore(self, checkpoint: checkpoints.Checkpoint) -> None:
        """Continue from a `checkpoint`, after checking that its positions are safe for the kernels."""
        checkpoint = migrations.upgraded_training_loop(checkpoint, self._simulator)
        self.learner.restore(checkpoint["learner"])
        self.replay = ReplayBuffer.restored(self._settings.window, checkpoint["replay"], self._simulator)
        self._rng.bit_generator.state = checkpoint["rng"]
        self._iterations, self.learner.updates, self.learner.samples_due, self._ended = checkpoint["counts"]
        if "games" in checkpoint:
            self._restore_games(checkpoint["games"], checkpoint.get("log"))

    def __setstate__(self, state: dict[str, Any]) -> None:
        if old := migrations.pickled_training_loop(state):
            search, checkpoint = old
            changes = Changes(state["learner"]._targets, None, None)
            Trainer.__init__(
                self, state["best_network"], search, state["_settings"], changes, state["_rng"], ThreadActorPool
            )
            self.learner = state["learner"]
            self.restore(checkpoint)
        else:
            vars(self).update(state)

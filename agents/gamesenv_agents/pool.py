"""Self-play for any SB3 algorithm."""

import copy
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from gamesenv import Game, GamesenvError
from gamesenv.core.batch import are_legal, sample_rows
from gamesenv.core.errors import checked_int
from gamesenv.core.rows import Ints, Rows
from gamesenv.players.adapters import Mixture, ModelPlayer
from gamesenv_agents.vec import game_of


class FrozenPolicy(ModelPlayer):
    """A frozen policy. It plays at random with the chance `noise`, and where its own choice is illegal."""

    def __init__(self, game: Game, policy: Any, normalizer: Any, noise: float) -> None:
        optimizer = getattr(policy, "optimizer", None)
        super().__init__(game, copy.deepcopy(policy, {id(optimizer): None}))
        self._normalizer = copy.deepcopy(normalizer)
        self._noise = noise

    def prepare(self, observation: Any) -> Any:
        return self._normalizer.normalize_obs(observation) if self._normalizer else observation

    def choose_rows(self, rows: Rows) -> Ints:
        chosen = super().choose_rows(rows).astype(np.int64)
        legal = are_legal(self.game.rules, rows, chosen)
        noisy = self.rng.random(len(rows)) < self._noise
        random_actions = sample_rows(self.game.rules, rows, int(self.rng.integers(2**63)))
        return np.where(legal & ~noisy, chosen, random_actions)


class SnapshotPool(BaseCallback):
    """Self-play for any SB3 algorithm: a callback that makes the opponent a pool of the learner's own snapshots.

    Each game draws one snapshot for each other seat.

    Args:
        size: How many of the latest snapshots to keep.
        every: Steps between snapshots. The first is taken when training starts.
        noise: The chance that a snapshot moves at random, so that the learner also meets other replies.

    Examples:
        >>> model = MaskedDQN(make_vec_env("Stones-21"), seed=0)
        >>> model = model.learn(2000, callback=SnapshotPool(size=3, every=500))
    """

    def __init__(self, size: int = 3, every: int = 4000, noise: float = 0.3) -> None:
        super().__init__()
        if not 0 <= noise <= 1:
            raise GamesenvError(f"noise must be from 0 to 1, got {noise}.")
        self.noise = noise
        self.every = checked_int("every", every, 1, 10**12)
        self.snapshots: deque[ModelPlayer] = deque(maxlen=checked_int("size", size, 1, 10_000))
        self.taken_at = 0
        self._resumed = False

    def resume_with(self, snapshots: Sequence[ModelPlayer]) -> None:
        """Take over snapshots that are the environment's opponent already. No new one is taken when training starts."""
        self.snapshots.extend(snapshots)
        self._resumed = True

    def _take_snapshot(self) -> None:
        game = game_of(self.training_env)
        if game is None:
            raise GamesenvError("SnapshotPool needs a gamesenv environment, whose opponent it replaces.")
        self.snapshots.append(FrozenPolicy(game, self.model.policy, self.model.get_vec_normalize_env(), self.noise))
        self.taken_at = self.num_timesteps
        self.training_env.env_method("set_wrapper_attr", "opponent", Mixture(self.snapshots))

    def _on_training_start(self) -> None:
        if not self._resumed:
            self._take_snapshot()
        self._resumed = False

    def _on_step(self) -> bool:
        if self.num_timesteps - self.taken_at >= self.every:
            self._take_snapshot()
        return True

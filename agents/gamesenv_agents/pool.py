"""Self-play for any SB3 algorithm."""

import copy
from collections import deque
from collections.abc import Sequence
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from gamesenv import Game, GamesenvError, State
from gamesenv.errors import whole_number
from gamesenv.games.openings import random_action
from gamesenv.players.adapters import Mixture, ModelPlayer
from gamesenv_agents.vec import game_of


class _Snapshot(ModelPlayer):
    """A frozen policy. It plays at random with the chance `noise`, and where its own choice is illegal."""

    def __init__(self, game: Game, policy: Any, normalizer: Any, noise: float) -> None:
        optimizer = getattr(policy, "optimizer", None)
        super().__init__(game, copy.deepcopy(policy, {id(optimizer): None}))
        self._normalizer, self._noise = copy.deepcopy(normalizer), noise

    def prepare(self, observation: Any) -> Any:
        return self._normalizer.normalize_obs(observation) if self._normalizer else observation

    def choose(self, states: Sequence[State]) -> list[int]:
        return [
            action if state.is_legal(action) and self.rng.random() >= self._noise else random_action(state, self.rng)
            for state, action in zip(states, super().choose(states), strict=True)
        ]


class SnapshotPool(BaseCallback):
    """A callback that makes the learner's opponent a pool of its own latest snapshots.

    It takes one when training starts and then every `every` steps, and keeps the last `size`.
    Each game draws one of them for each other seat. A snapshot moves at random with the chance
    `noise`, so that the learner also meets the replies that no snapshot would choose.
    """

    def __init__(self, size: int = 3, every: int = 4000, noise: float = 0.3) -> None:
        super().__init__()
        if not 0 <= noise <= 1:
            raise GamesenvError(f"noise must be from 0 to 1, got {noise}.")
        self.noise = noise
        self.every = whole_number("every", every, 1, 10**12)
        self.snapshots: deque[ModelPlayer] = deque(maxlen=whole_number("size", size, 1, 10_000))
        self._taken_at = 0

    def _take(self) -> None:
        game = game_of(self.training_env)
        if game is None:
            raise GamesenvError("SnapshotPool needs a gamesenv environment, whose opponent it replaces.")
        self.snapshots.append(_Snapshot(game, self.model.policy, self.model.get_vec_normalize_env(), self.noise))
        self._taken_at = self.num_timesteps
        self.training_env.env_method("set_wrapper_attr", "opponent", Mixture(self.snapshots))

    def _on_training_start(self) -> None:
        self._take()

    def _on_step(self) -> bool:
        if self.num_timesteps - self._taken_at >= self.every:
            self._take()
        return True

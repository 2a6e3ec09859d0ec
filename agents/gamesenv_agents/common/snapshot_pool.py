"""Self-play for any SB3 algorithm."""

import copy
from collections import deque
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from gamesenv import Game, GamesenvError, Player, State
from gamesenv.core.errors import checked_int
from gamesenv.core.simulator.rows import Ints, Rows
from gamesenv.envs.episodes.batch import Batch
from gamesenv.envs.episodes.opponents import OpponentSet
from gamesenv.players.adapters import Mixture
from gamesenv.players.baselines import RandomPlayer
from gamesenv.players.models import ModelPlayer, normalizer_of, refuse_missing_wrappers, with_memory_if_needed
from gamesenv_agents.common.vec_env import game_of
from gamesenv_agents.runs import checkpoints


def _copy_of(policy: Any) -> Any:
    """Return a deep copy of a policy, without its optimizer and without its last action distribution.

    The distribution's tensors belong to an autograd graph, and torch refuses to copy them.
    """
    distribution = getattr(policy, "action_dist", None)
    parts = [distribution, *getattr(distribution, "distributions", ())]
    left_out = [getattr(policy, "optimizer", None), *(getattr(part, "distribution", None) for part in parts)]
    return copy.deepcopy(policy, {id(each): None for each in left_out})


class FrozenPolicy(ModelPlayer):
    """A frozen copy of a policy. It moves at random with probability `noise`, and if its own choice is illegal."""

    def __init__(self, game: Game, policy: Any, normalizer: Any, noise: float) -> None:
        super().__init__(game, _copy_of(policy))
        self._normalizer = copy.deepcopy(normalizer)
        self._noise = noise

    def prepare(self, observation: Any) -> Any:
        return self._normalizer.normalize_obs(observation) if self._normalizer else observation

    def choose_rows(self, rows: Rows) -> Ints:
        chosen = super().choose_rows(rows).astype(np.int64)
        return self._with_noise(rows, chosen)

    def step(self, state: State, memory: Any) -> tuple[int, Any]:
        action, memory = super().step(state, memory)
        return int(self._with_noise(self.game.stack([state]), np.array([action]))[0]), memory

    def _with_noise(self, rows: Rows, chosen: Ints) -> Ints:
        legal = self.game.simulator.are_legal(rows, chosen)
        noisy = self.rng.random(len(rows)) < self._noise
        random_actions = self.game.simulator.random_actions(rows, int(self.rng.integers(2**63)))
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
        self.snapshots: deque[Player] = deque(maxlen=checked_int("size", size, 1, 10_000))
        self.taken_at = 0
        self._resumed = False

    def checkpoint(self, batch: Batch) -> list[Any]:
        """Return the weights of the opponents of all unfinished games, the pool's size, and its last snapshot's step.

        The pool's own snapshots come first among the weights, and `random` has None.
        """
        weights = [
            checkpoints.to_arrays(member.model.q_net.state_dict()) if isinstance(member, FrozenPolicy) else None
            for member in batch.opponent_set.members
        ]
        return [weights, len(self.snapshots), self.taken_at]

    def restore(self, checkpoint: list[Any], batch: Batch, policy: Any) -> None:
        """Make the stored snapshots the opponent again. No new one is taken when training starts."""

        def opponent(weights: checkpoints.Checkpoint | None) -> Player:
            if weights is None:
                return RandomPlayer()
            frozen = FrozenPolicy(batch.game, policy, None, self.noise)
            frozen.model.q_net.load_state_dict(checkpoints.to_tensors(weights))
            return frozen

        all_weights, size, self.taken_at = checkpoint
        members = list(map(opponent, all_weights))
        self.snapshots.extend(members[:size])
        self._resumed = True
        batch.use(OpponentSet([Mixture(self.snapshots)], retired=members[size:]))

    def _take_snapshot(self) -> None:
        game = game_of(self.training_env)
        if game is None:
            raise GamesenvError("SnapshotPool needs a gamesenv environment, whose opponent it replaces.")
        frozen = FrozenPolicy(game, self.model.policy, normalizer_of(self.model), self.noise)
        self.snapshots.append(with_memory_if_needed(frozen))
        self.taken_at = self.model.num_timesteps
        self.training_env.env_method("set_wrapper_attr", "opponent", Mixture(self.snapshots))

    def _on_training_start(self) -> None:
        refuse_missing_wrappers(self.model)
        if not self._resumed:
            self._take_snapshot()
        self._resumed = False

    def _on_step(self) -> bool:
        if self.num_timesteps - self.taken_at >= self.every:
            self._take_snapshot()
        return True

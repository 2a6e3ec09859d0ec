"""A DQN in mid-training as a checkpoint: its networks, replay buffer, games in flight and pool of opponents."""

from typing import Any, cast

import numpy as np
from stable_baselines3.common.buffers import DictReplayBuffer

from gamesenv import Player
from gamesenv.envs.vector.opponents import OpponentSet
from gamesenv.players.adapters import Mixture
from gamesenv.players.baselines import RandomPlayer
from gamesenv_agents import checkpoints
from gamesenv_agents.checkpoints import Snapshot
from gamesenv_agents.dqn.model import MaskedDQN
from gamesenv_agents.pool import FrozenPolicy, SnapshotPool
from gamesenv_agents.vec import GameVecEnv

_COUNTS = ("num_timesteps", "_n_updates", "_n_calls", "_episode_num", "exploration_rate")


def _columns(buffer: DictReplayBuffer) -> list[np.ndarray[Any, Any]]:
    observed = [*buffer.observations.values(), *buffer.next_observations.values()]
    return [*observed, buffer.actions, buffer.rewards, buffer.dones, buffer.timeouts]


def of_model(model: MaskedDQN) -> Snapshot:
    buffer = cast(DictReplayBuffer, model.replay_buffer)
    return {
        "policy": checkpoints.network_snapshot(model.policy, model.policy.optimizer),
        "replay": [buffer.pos, buffer.full, [column[: buffer.size()] for column in _columns(buffer)]],
        "counts": {name: getattr(model, name) for name in _COUNTS},
        "rng": model.rng.bit_generator.state,
        "numpy": np.random.get_state(legacy=False),  # SB3 draws its batches from the global generator.
    }


def into_model(snapshot: Snapshot, model: MaskedDQN) -> None:
    checkpoints.restore_network(snapshot["policy"], model.policy, model.policy.optimizer)
    buffer = cast(DictReplayBuffer, model.replay_buffer)
    buffer.pos, buffer.full, columns = snapshot["replay"]
    for column, stored in zip(_columns(buffer), columns, strict=True):
        column[: len(stored)] = stored
    vars(model).update({name: snapshot["counts"][name] for name in _COUNTS})
    model.rng.bit_generator.state = snapshot["rng"]
    np.random.set_state(snapshot["numpy"])


def weights_into_model(weights: Snapshot, counters: Snapshot, model: MaskedDQN) -> None:
    """For a run without a checkpoint. The replay buffer is empty, so it first fills again."""
    for network in (model.q_net, model.q_net_target):
        network.load_state_dict(checkpoints.to_tensors(weights))
    model.num_timesteps = counters["steps"]
    model._n_updates = counters["updates"]
    model.learning_starts += model.num_timesteps


def _of_member(member: Player) -> Snapshot | None:
    """None for `random`, which sits in the very first games."""
    return checkpoints.to_arrays(member.model.q_net.state_dict()) if isinstance(member, FrozenPolicy) else None


class DQNState:
    """A model on `make_vec_env`'s environments, with its pool if it plays itself."""

    def __init__(self, model: MaskedDQN, pool: SnapshotPool | None) -> None:
        assert model.env is not None
        self._model = model
        self._pool = pool
        self._batch = cast(GameVecEnv, model.env.unwrapped).envs.batch

    def snapshot(self) -> Snapshot:
        model = self._model
        batch = self._batch
        snapshot = {"model": of_model(model), "games": list(batch.games), "rng": batch.rng.bit_generator.state}
        if self._pool:
            members = [_of_member(member) for member in batch.opponent_set.members]
            snapshot["pool"] = [members, len(self._pool.snapshots), self._pool.taken_at]
        return snapshot

    def _member(self, weights: Snapshot | None, noise: float) -> Player:
        if weights is None:
            return RandomPlayer()
        member = FrozenPolicy(self._batch.game, self._model.policy, None, noise)
        member.model.q_net.load_state_dict(checkpoints.to_tensors(weights))
        return member

    def restore(self, snapshot: Snapshot) -> None:
        model = self._model
        batch = self._batch
        if "model" not in snapshot:
            weights_into_model(snapshot["weights"], snapshot["counters"], model)
            return
        assert model.env is not None
        model.env.reset()
        into_model(snapshot["model"], model)
        if self._pool:
            weights, current, self._pool.taken_at = snapshot["pool"]
            members: list[Any] = [self._member(stored, self._pool.noise) for stored in weights]
            self._pool.resume_with(members[:current])
            batch.use(OpponentSet([Mixture(members[:current])], members[current:]))
        batch.restore(snapshot["games"])
        batch.rng.bit_generator.state = snapshot["rng"]
        boards, masks = batch.game.observe_rows(batch.games.rows)
        model._last_obs = {"action_mask": masks, "observation": boards.reshape(-1, *batch.game.observation_shape)}

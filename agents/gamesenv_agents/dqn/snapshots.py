"""The parts of a DQN's checkpoint: its networks and replay buffer, its games in flight, and its pool of opponents."""

from typing import Any, cast

import numpy as np
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import DictReplayBuffer

from gamesenv import Player
from gamesenv.envs.vector.batch import Batch
from gamesenv.envs.vector.opponents import OpponentSet
from gamesenv.envs.vector.state_batch import StateBatch
from gamesenv.players.adapters import Mixture
from gamesenv.players.baselines import RandomPlayer
from gamesenv_agents import checkpoints
from gamesenv_agents.checkpoints import Snapshot
from gamesenv_agents.pool import FrozenPolicy, SnapshotPool

_COUNTS = ("num_timesteps", "_n_updates", "_n_calls", "_episode_num", "exploration_rate")


def _columns(buffer: DictReplayBuffer) -> list[np.ndarray[Any, Any]]:
    observations = [*buffer.observations.values(), *buffer.next_observations.values()]
    return [*observations, buffer.actions, buffer.rewards, buffer.dones, buffer.timeouts]


def model_snapshot(model: DQN, rng: np.random.Generator) -> Snapshot:
    buffer = cast(DictReplayBuffer, model.replay_buffer)
    return {
        "policy": checkpoints.network_snapshot(model.policy, model.policy.optimizer),
        "replay": [buffer.pos, buffer.full, [column[: buffer.size()] for column in _columns(buffer)]],
        "counts": {name: getattr(model, name) for name in _COUNTS},
        "rng": rng.bit_generator.state,
        "numpy": np.random.get_state(legacy=False),  # SB3 draws its batches from the global generator.
    }


def restore_model(snapshot: Snapshot, model: DQN, rng: np.random.Generator) -> None:
    checkpoints.restore_network(snapshot["policy"], model.policy, model.policy.optimizer)
    buffer = cast(DictReplayBuffer, model.replay_buffer)
    buffer.pos, buffer.full, columns = snapshot["replay"]
    for column, stored in zip(_columns(buffer), columns, strict=True):
        column[: len(stored)] = stored
    for name in _COUNTS:
        setattr(model, name, snapshot["counts"][name])
    rng.bit_generator.state = snapshot["rng"]
    np.random.set_state(snapshot["numpy"])


def restore_weights(weights: Snapshot, counters: Snapshot, model: DQN) -> None:
    """For a run without a checkpoint. The replay buffer is empty, so learning waits until it has filled again."""
    for network in (model.q_net, model.q_net_target):
        network.load_state_dict(checkpoints.to_tensors(weights))
    model.num_timesteps = counters["steps"]
    model._n_updates = counters["updates"]
    model.learning_starts += model.num_timesteps


def pool_snapshot(pool: SnapshotPool, batch: Batch | StateBatch) -> list[Any]:
    """The weights of every opponent in a game in flight; the first ones are the pool's. `random` has None."""
    members = batch.opponent_set.members if isinstance(batch, Batch) else pool.snapshots
    weights = [
        checkpoints.to_arrays(member.model.q_net.state_dict()) if isinstance(member, FrozenPolicy) else None
        for member in members
    ]
    return [weights, len(pool.snapshots), pool.taken_at]


def restore_pool(snapshot: list[Any], pool: SnapshotPool, batch: Batch | StateBatch, model: DQN) -> None:
    def opponent(weights: Snapshot | None) -> Player:
        if weights is None:
            return RandomPlayer()
        frozen = FrozenPolicy(batch.game, model.policy, None, pool.noise)
        frozen.model.q_net.load_state_dict(checkpoints.to_tensors(weights))
        return frozen

    all_weights, pool_size, pool.taken_at = snapshot
    members: list[Any] = [opponent(weights) for weights in all_weights]
    in_pool = members[:pool_size]
    retired = members[pool_size:]
    pool.resume_with(in_pool)
    if isinstance(batch, Batch):
        batch.use(OpponentSet([Mixture(in_pool)], retired))
    else:
        batch.set_opponent(Mixture(in_pool), np.arange(batch.size))

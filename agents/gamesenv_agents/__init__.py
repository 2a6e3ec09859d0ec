"""Agents that learn on masked environments."""

from gamesenv_agents.dqn.features import BoardFeatures
from gamesenv_agents.dqn.model import MaskedDQN
from gamesenv_agents.pool import SnapshotPool
from gamesenv_agents.vec import make_vec_env

__all__ = ["BoardFeatures", "MaskedDQN", "SnapshotPool", "make_vec_env"]

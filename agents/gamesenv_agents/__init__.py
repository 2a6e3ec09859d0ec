"""Agents that learn on masked environments. Each one, and torch with it, is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gamesenv  # noqa: F401  # Importing it lets old pickles find the modules that have moved.

if TYPE_CHECKING:
    from gamesenv_agents.agent import Agent
    from gamesenv_agents.alphazero.agent import AlphaZero
    from gamesenv_agents.alphazero.losses import alphazero_loss
    from gamesenv_agents.common.run_settings import RunSettings
    from gamesenv_agents.common.snapshot_pool import SnapshotPool
    from gamesenv_agents.common.vec_env import make_vec_env
    from gamesenv_agents.dqn.features import BoardFeatures
    from gamesenv_agents.dqn.model import MaskedDQN
    from gamesenv_agents.genetic.agent import Genetic

__all__ = [
    "Agent",
    "AlphaZero",
    "BoardFeatures",
    "Genetic",
    "MaskedDQN",
    "RunSettings",
    "SnapshotPool",
    "alphazero_loss",
    "make_vec_env",
]

_MODULES = {
    "Agent": "agent",
    "AlphaZero": "alphazero.agent",
    "BoardFeatures": "dqn.features",
    "Genetic": "genetic.agent",
    "MaskedDQN": "dqn.model",
    "RunSettings": "common.run_settings",
    "SnapshotPool": "common.snapshot_pool",
    "alphazero_loss": "alphazero.losses",
    "make_vec_env": "common.vec_env",
}


def __dir__() -> list[str]:
    """List the names that are not imported yet too, so that `help()` and completion find them."""
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

"""Wraps each agent's network in a torch module with named inputs and outputs, which ONNX can express."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import nn

from gamesenv import GamesenvError, Player
from gamesenv_agents.alphazero.agent import AlphaZero
from gamesenv_agents.alphazero.network import Network
from gamesenv_agents.dqn.action_features import ILLEGAL
from gamesenv_agents.dqn.player import DQNPlayer
from gamesenv_agents.export.tables import PlainTables

Inputs = dict[str, torch.Tensor]


def _with_plain_tables(network: Any) -> Any:
    """Replace the network's compiled pattern tables, if it has any, with `PlainTables`, and return it."""
    if getattr(network, "patterns", None):
        network.patterns = PlainTables(network.patterns)
    return network


class Exported(nn.Module, ABC):
    """A player's network, prepared for export. This modifies the network, so the player must not be reused."""

    outputs: dict[str, str]
    """A description of each output, keyed by its name, in the order in which `forward` returns them."""
    feature_inputs: list[str]
    """The names of the inputs that the network needs besides `observation` and `action_mask`."""
    for_search = False
    """The `for_search` argument of `gamesenv.features` that gives the features which the network reads."""

    @abstractmethod
    def forward(self, inputs: Inputs) -> tuple[torch.Tensor, ...]: ...


class _ExportedAlphaZero(Exported):
    for_search = True

    def __init__(self, agent: AlphaZero) -> None:
        super().__init__()
        network = agent.network
        self.outputs = {
            "logits": f"The policy's, shape (n, actions). Those of illegal actions are {ILLEGAL:g}.",
            "values": "Expected returns from -1 to 1, shape (n, seats): in turn order, from the mover on.",
        }
        self.feature_inputs = []
        if isinstance(network, Network):
            counts = {
                "position_features": network.position_feature_count,
                "action_features": network.action_feature_count,
            }
            self.feature_inputs = [name for name, count in counts.items() if count]
            _with_plain_tables(network)
        self.network = network

    def forward(self, inputs: Inputs) -> tuple[torch.Tensor, ...]:
        observations = inputs["observation"]
        masks = inputs["action_mask"]
        if isinstance(self.network, Network):
            extras = [masks, *([inputs["position_features"]] if "position_features" in inputs else [])]
            by_action = inputs.get("action_features", masks[:, None][:, :0])
            extras += [by_action.amax(dim=2)] if "action_features" in inputs else []
            logits, values, *_ = self.network(observations.flatten(1), torch.cat(extras, dim=1), by_action)
        else:
            logits, values, *_ = self.network(observations)
        return torch.where(masks > 0, logits, ILLEGAL), values


class _ExportedDQN(Exported):
    def __init__(self, player: DQNPlayer) -> None:
        super().__init__()
        self._models: list[Any] = [each.model for each in player.players]
        self.networks = nn.ModuleList(_with_plain_tables(model.q_net) for model in self._models)
        meaning = f"The mover's expected return after each action, shape (n, actions). An illegal one has {ILLEGAL:g}."
        names = ["q_values"] if len(self._models) == 1 else [f"q_values_of_seat_{n}" for n in range(len(self._models))]
        self.outputs = dict.fromkeys(names, meaning)
        features = player.game.features
        counts = {"position_features": features.position_size, "action_features": features.action_size}
        reads_features = self._models[0].policy.features_of is not None
        self.feature_inputs = [name for name, count in counts.items() if count and reads_features]

    def forward(self, inputs: Inputs) -> tuple[torch.Tensor, ...]:
        masks = inputs["action_mask"]
        of_positions = inputs.get("position_features", masks[:, :0])
        features = (of_positions, inputs.get("action_features", masks[:, None][:, :0])) if self.feature_inputs else None
        q_values = []
        for model in self._models:
            observations = inputs["observation"]
            if normalizer := model.stored_normalizer:
                mean, deviation, clip = (torch.as_tensor(each).float() for each in normalizer)
                observations = ((observations - mean) / deviation).clamp(-clip, clip)
            q_values.append(model.q_net.given_features({"observation": observations, "action_mask": masks}, features))
        return tuple(q_values)


def exported(player: Player) -> Exported:
    """Return the network of an AlphaZero or DQN player, prepared for export and in evaluation mode.

    Raises:
        GamesenvError: If the player is of another kind.
    """
    if isinstance(player, AlphaZero):
        return _ExportedAlphaZero(player).eval()
    if isinstance(player, DQNPlayer):
        return _ExportedDQN(player).eval()
    raise GamesenvError(f"Only AlphaZero and the DQN have a network to export, and {player} is neither.")

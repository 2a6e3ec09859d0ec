"""The Q-network and the SB3 policy of `MaskedDQN`, which never prefer an illegal action."""

from typing import Any, cast

import torch
from stable_baselines3.common.torch_layers import create_mlp
from stable_baselines3.common.type_aliases import PyTorchObs
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import nn
from torch.nn import functional

from gamesenv import Game
from gamesenv.core.game.features import NO_FEATURES
from gamesenv.networks.layouts import lay_out
from gamesenv.networks.patterns import VECTOR_LENGTH
from gamesenv_agents.common.pattern_tables import PatternTables
from gamesenv_agents.common.progress import DivergedError
from gamesenv_agents.dqn.action_features import ILLEGAL, ActionFeatureQNetwork, Features
from gamesenv_agents.dqn.features import BoardFeatures

_PATTERN_GAIN = 0.25
"""The factor on the pattern tables' logits. It is small because many are summed, and a Q-value is at most 1."""


class MaskedQNetwork(QNetwork):
    """A Q-network that gives illegal actions the value `ILLEGAL`.

    Args:
        *args: The arguments of SB3's `QNetwork`.
        dueling: Compute Q as a state value plus advantages that are centred over the legal actions.
        patterns_of: The game whose board is also read through pattern tables, or None.
        features_of: The game whose features are read along with the patterns, or None. The position's features are
            extra inputs, and the network outputs a weight for each action feature.
        **kwargs: The keywords of SB3's `QNetwork`.
    """

    def __init__(
        self, *args: Any, dueling: bool, patterns_of: Game | None, features_of: Game | None, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.dueling = dueling
        self._game = features_of
        layout = patterns_of and lay_out(patterns_of)
        self.patterns = PatternTables(layout) if layout else None
        features = features_of.features if features_of else NO_FEATURES
        if dueling or layout:
            inputs = self.features_dim + (VECTOR_LENGTH if layout else 0) + features.position_size
            outputs = features.action_size + int(self.action_space.n) + dueling  # The last is the state value.
            self.q_net = nn.Sequential(*create_mlp(inputs, outputs, self.net_arch, self.activation_fn))

    def _outputs(self, obs: dict[str, torch.Tensor], features: Features | None) -> torch.Tensor:
        """Return an unmasked output for each action, followed by the state value if the network is dueling."""
        inputs = self.extract_features(obs, self.features_extractor)
        if self.patterns is None:
            return cast(torch.Tensor, self.q_net(inputs))
        vectors, logits = self.patterns(obs["observation"].flatten(1), obs["action_mask"])
        inputs = torch.cat([inputs, vectors], dim=1)
        by_action = _PATTERN_GAIN * logits
        if features is None:
            outputs = self.q_net(inputs)
        else:
            of_positions, of_actions = features
            gains, outputs = self.q_net(torch.cat([inputs, of_positions], dim=1)).tensor_split([of_actions.shape[1]], 1)
            by_action = by_action + (gains[:, None] @ of_actions)[:, 0]
        return cast(torch.Tensor, outputs + functional.pad(by_action, (0, int(self.dueling))))

    def forward(self, obs: PyTorchObs) -> torch.Tensor:
        """Return the Q-values, shape (batch, actions). An illegal action has the value `ILLEGAL`."""
        named = cast(dict[str, torch.Tensor], obs)
        if self._game is None:
            return self.given_features(named, None)
        boards = named["observation"]
        flat = boards.flatten(1).float().cpu().numpy()
        reader = self._game.feature_reader
        of_positions = torch.from_numpy(reader.of_positions(flat)).to(boards.device)
        return self.given_features(named, (of_positions, torch.from_numpy(reader.of_actions(flat)).to(boards.device)))

    def given_features(self, obs: dict[str, torch.Tensor], features: Features | None) -> torch.Tensor:
        """Return what `forward` returns, from precomputed game features, or from None if the network reads none."""
        legal = obs["action_mask"] > 0
        values = self._outputs(obs, features)
        if self.dueling:
            advantages = torch.where(legal, values[:, :-1], 0.0)
            mean = advantages.sum(dim=1, keepdim=True) / legal.sum(dim=1, keepdim=True).clamp(min=1)
            values = advantages + (values[:, -1:] - mean)
        return torch.where(legal, values, ILLEGAL)

    def of_actions(self, obs: dict[str, torch.Tensor], actions: torch.Tensor) -> torch.Tensor:
        """Return the Q-value of one action for each observation. `actions` and the result have the shape (batch, 1)."""
        return self.forward(obs).gather(1, actions)


class MaskedDQNPolicy(DQNPolicy):
    """The SB3 policy of `MaskedDQN`. It uses `BoardFeatures` and fused Adam by default.

    Its Q-network is a `MaskedQNetwork`, which describes the keywords. With `features_of` but no `patterns_of`, it is an
    `ActionFeatureQNetwork` instead, and `dueling` does not apply.
    """

    def __init__(
        self,
        *args: Any,
        dueling: bool = False,
        features_of: Game | None = None,
        patterns_of: Game | None = None,
        **kwargs: Any,
    ) -> None:
        self.dueling = dueling
        self.features_of = features_of
        self.patterns_of = patterns_of
        defaults: dict[str, Any] = {"features_extractor_class": BoardFeatures}
        if "optimizer_class" not in kwargs:
            defaults["optimizer_kwargs"] = {"fused": True}
        super().__init__(*args, **{**defaults, **kwargs})

    def make_q_net(self) -> QNetwork:
        arguments = self._update_features_extractor(self.net_args, features_extractor=None)
        if self.features_of and not self.patterns_of:
            return ActionFeatureQNetwork(**arguments, game=self.features_of).to(self.device)
        return MaskedQNetwork(
            **arguments, dueling=self.dueling, patterns_of=self.patterns_of, features_of=self.features_of
        ).to(self.device)

    def _predict(self, obs: PyTorchObs, deterministic: bool = True) -> torch.Tensor:
        best, actions = self.q_net(obs).max(dim=1)
        if best.isnan().any():
            raise DivergedError("The network's Q-values hold NaN. If it is learning, try a lower learning_rate.")
        return cast(torch.Tensor, actions)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("dueling", "features_of", "patterns_of")}
        return {**super()._get_constructor_parameters(), **own}

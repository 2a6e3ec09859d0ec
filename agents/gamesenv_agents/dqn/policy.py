"""A Q-network that cannot prefer an illegal action."""

from typing import Any, cast

import torch
from stable_baselines3.common.torch_layers import create_mlp
from stable_baselines3.common.type_aliases import PyTorchObs
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import nn
from torch.nn import functional

from gamesenv import Game
from gamesenv.networks.layouts import lay_out
from gamesenv.networks.patterns import VECTOR_LENGTH
from gamesenv_agents.dqn.action_features import ILLEGAL, ActionFeatureQNetwork
from gamesenv_agents.dqn.features import BoardFeatures
from gamesenv_agents.pattern_tables import PatternTables
from gamesenv_agents.progress import DivergedError

_PATTERN_GAIN = 0.25
"""Many logits speak for an action, and its value is at most 1."""


class MaskedQNetwork(QNetwork):
    def __init__(self, *args: Any, dueling: bool, patterns_of: Game | None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.dueling = dueling
        layout = patterns_of and lay_out(patterns_of)
        self.patterns = PatternTables(layout) if layout else None
        if dueling or layout:
            inputs = self.features_dim + (VECTOR_LENGTH if layout else 0)
            outputs = int(self.action_space.n) + dueling  # The last is then the value of the position.
            self.q_net = nn.Sequential(*create_mlp(inputs, outputs, self.net_arch, self.activation_fn))

    def _outputs(self, obs: dict[str, torch.Tensor]) -> torch.Tensor:
        features = self.extract_features(obs, self.features_extractor)
        if self.patterns is None:
            return cast(torch.Tensor, self.q_net(features))
        vectors, logits = self.patterns(obs["observation"].flatten(1), obs["action_mask"])
        outputs = self.q_net(torch.cat([features, vectors], dim=1))
        return cast(torch.Tensor, outputs + functional.pad(_PATTERN_GAIN * logits, (0, int(self.dueling))))

    def forward(self, obs: PyTorchObs) -> torch.Tensor:
        named = cast(dict[str, torch.Tensor], obs)
        legal = named["action_mask"] > 0
        values = self._outputs(named)
        if self.dueling:
            advantages = torch.where(legal, values[:, :-1], 0.0)
            mean = advantages.sum(dim=1, keepdim=True) / legal.sum(dim=1, keepdim=True).clamp(min=1)
            values = advantages + (values[:, -1:] - mean)
        return torch.where(legal, values, ILLEGAL)

    def of_actions(self, obs: dict[str, torch.Tensor], actions: torch.Tensor) -> torch.Tensor:
        """The values of one action for each observation, both of shape (batch, 1)."""
        return self.forward(obs).gather(1, actions)


class MaskedDQNPolicy(DQNPolicy):
    def __init__(
        self,
        *args: Any,
        dueling: bool = False,
        features_of: Game | None = None,
        patterns_of: Game | None = None,
        **kwargs: Any,
    ) -> None:
        """With `features_of`, actions are valued by that game's features of them, and `dueling` does not apply."""
        self.dueling = dueling
        self.features_of = features_of
        self.patterns_of = patterns_of
        defaults: dict[str, Any] = {"features_extractor_class": BoardFeatures}
        if "optimizer_class" not in kwargs:
            defaults["optimizer_kwargs"] = {"fused": True}
        super().__init__(*args, **{**defaults, **kwargs})

    def make_q_net(self) -> QNetwork:
        arguments = self._update_features_extractor(self.net_args, features_extractor=None)
        if self.features_of:
            return ActionFeatureQNetwork(**arguments, game=self.features_of).to(self.device)
        return MaskedQNetwork(**arguments, dueling=self.dueling, patterns_of=self.patterns_of).to(self.device)

    def _predict(self, obs: PyTorchObs, deterministic: bool = True) -> torch.Tensor:
        best, actions = self.q_net(obs).max(dim=1)
        if best.isnan().any():
            raise DivergedError("The network's Q-values hold NaN. If it is learning, try a lower learning_rate.")
        return cast(torch.Tensor, actions)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("dueling", "features_of", "patterns_of")}
        return {**super()._get_constructor_parameters(), **own}

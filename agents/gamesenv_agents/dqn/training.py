"""Helpers around SB3's training loop: the model's keywords, augmented batches, and a callback between rounds."""

from collections.abc import Callable
from typing import Any, cast

import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.type_aliases import DictReplayBufferSamples
from stable_baselines3.common.utils import LinearSchedule, obs_as_tensor
from stable_baselines3.common.vec_env import VecEnv, VecNormalize, unwrap_vec_normalize

from gamesenv import Game, GamesenvError
from gamesenv.envs.base import observation_space
from gamesenv.networks.layouts import lay_out
from gamesenv.players.models import wrappers_that_change_observations
from gamesenv_agents.common import origins
from gamesenv_agents.common.augmentation import SymmetryAugmenter
from gamesenv_agents.common.progress import Progress
from gamesenv_agents.common.vec_env import game_of
from gamesenv_agents.common.wrappers import our_game
from gamesenv_agents.dqn import description
from gamesenv_agents.dqn.defaults import default_network
from gamesenv_agents.dqn.settings import DQNRunSettings

_SAME_NAME_IN_SB3 = {
    "batch_size",
    "buffer_size",
    "learning_starts",
    "gamma",
    "target_update_interval",
    "exploration_fraction",
    "exploration_final_eps",
}


def sb3_keywords(settings: DQNRunSettings) -> dict[str, Any]:
    """Return the keywords for SB3's own `DQN`. The learning rate decays linearly to a hundredth of its setting."""
    keywords = settings.model_dump(include=_SAME_NAME_IN_SB3)
    keywords["learning_rate"] = LinearSchedule(settings.learning_rate, settings.learning_rate / 100, 1.0)
    return keywords


def own_game(env: Any) -> Game | None:
    """Return the gamesenv game behind `env` if its observations reach the model unchanged, and otherwise None."""
    if isinstance(env, VecEnv):
        normalizer = unwrap_vec_normalize(env)
        game = None if normalizer and normalizer.norm_obs else game_of(env)
    else:
        game = our_game(env)
    if game is None or env.observation_space != observation_space(game) or wrappers_that_change_observations(env):
        return None
    return game


def network_defaults(env: Any, action_features: bool | None, patterns: bool | None, is_plain: bool) -> dict[str, Any]:
    """Return the default settings of the network for the game behind `env`, or `{}` if there is no such game.

    If the network reads action features or patterns, the result also has the policy keyword that holds the game.

    Args:
        env: The model's environment, or None.
        action_features: The user's choice, or None for the game's default.
        patterns: The user's choice, or None for the game's default.
        is_plain: True if the user has configured the network, which turns action features off by default.

    Raises:
        GamesenvError: If action features or patterns are requested, and the environment cannot provide them.
    """
    game = None if env is None else own_game(env)
    if is_plain and action_features is None:
        action_features = False
    defaults = default_network(game, action_features, patterns) if game else {}
    if action_features and not (game and game.features.action_size):
        raise GamesenvError("action_features=True needs a game with Features of its actions, and its own observations.")
    if patterns and not (game and lay_out(game)):
        raise GamesenvError("patterns=True needs a game's own observations of a board.")
    return defaults | {keyword: game for name, keyword in description.GAME_KEYWORD_OF.items() if defaults.get(name)}


def filled_in(settings: DQNRunSettings, game: Game) -> DQNRunSettings:
    """Return the settings completed with the architecture of the run `init_from` and the game's defaults.

    Raises:
        GamesenvError: If a given setting contradicts the architecture of that run.
    """
    if settings.init_from is not None:
        source, _ = origins.read(settings.init_from, game, "dqn")
        network = description.network_settings(description.read(source, 0, None))
        for name in network.keys() & settings.model_fields_set:
            if getattr(settings, name) != network[name]:
                raise origins.misfit(settings.init_from, name, network[name], getattr(settings, name))
        settings = settings.checked(settings.model_dump(exclude_unset=True) | network)
    return settings.for_game(game)


def model_keywords(settings: DQNRunSettings) -> dict[str, Any]:
    """Return the keywords of `MaskedDQN` that correspond to a run's settings."""
    return {
        **sb3_keywords(settings),
        "double": settings.double,
        "dueling": settings.dueling,
        "augment": settings.augment,
        "action_features": settings.action_features,
        "patterns": settings.patterns,
        "init_from": settings.init_from,
        "device": settings.device,
        "policy_kwargs": {"net_arch": settings.layers, "features_extractor_kwargs": {"channels": settings.channels}},
    }


def augmented(batch: DictReplayBufferSamples, augmenter: SymmetryAugmenter) -> DictReplayBufferSamples:
    """Return a batch of transitions with the board's symmetries applied to its observations and actions."""
    return batch._replace(
        observations=augmenter.dict_observations(batch.observations),
        next_observations=augmenter.dict_observations(batch.next_observations),
        actions=augmenter.actions(batch.actions),
    )


def normalized(batch: DictReplayBufferSamples, normalizer: VecNormalize) -> DictReplayBufferSamples:
    """Return a batch of raw transitions as `normalizer` would show them."""

    def shown(observations: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        arrays = normalizer.normalize_obs({key: tensor.cpu().numpy() for key, tensor in observations.items()})
        return cast(dict[str, torch.Tensor], obs_as_tensor(arrays, batch.rewards.device))

    return batch._replace(
        observations=shown(batch.observations),
        next_observations=shown(batch.next_observations),
        rewards=batch.rewards.new_tensor(normalizer.normalize_reward(batch.rewards.cpu().numpy())),
    )


class RoundCallback(BaseCallback):
    """Advances a `Progress`, and calls `after_round` between an update and the next step."""

    def __init__(self, progress: Progress, after_round: Callable[[], None]) -> None:
        super().__init__()
        self._progress = progress
        self._after_round = after_round

    def _catch_up(self) -> None:
        episodes = self.model.ep_info_buffer
        if episodes:
            self.logger.record("rollout/ep_rew_mean", sum(float(episode["r"]) for episode in episodes) / len(episodes))
        self._progress.advance(self.model.num_timesteps - self._progress.done)

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps > self._progress.done:
            self._catch_up()
            self._after_round()

    def _on_step(self) -> bool:
        return True

    def _on_training_end(self) -> None:
        self._catch_up()

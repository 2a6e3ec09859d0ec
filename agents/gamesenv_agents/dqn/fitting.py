"""Checks that an environment shows a DQN the observations that its weights were trained on."""

from collections.abc import Sequence
from typing import Any

from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnv, unwrap_vec_normalize

from gamesenv import GamesenvError
from gamesenv.envs.base import observation_space
from gamesenv.players.models import wrappers_that_change_observations
from gamesenv_agents.common.vec_env import game_of, self_play_env
from gamesenv_agents.dqn.description import GAME_KEYWORDS, StoredNormalizer
from gamesenv_agents.dqn.training import own_game


def check_env(model: DQN, env: VecEnv, augment: bool) -> None:
    """Refuse an environment that the model cannot learn in."""
    spaces = env.observation_space, env.action_space
    if spaces != (model.observation_space, model.action_space):
        raise GamesenvError(
            f"The model has the spaces {model.observation_space} and {model.action_space}, but this environment has "
            f"{spaces[0]} and {spaces[1]}. Give it the game and the wrappers that it was made for."
        )
    normalizer = unwrap_vec_normalize(env)
    if normalizer and self_play_env(env):
        raise GamesenvError(
            "Self-play needs the game's own observations and returns, so it cannot run under VecNormalize. "
            "Leave the wrapper out, or train against an opponent with make_vec_env."
        )
    if normalizer and normalizer.norm_obs and "action_mask" in (normalizer.norm_obs_keys or ()):
        raise GamesenvError("VecNormalize would scale the mask: pass it norm_obs_keys=['observation'].")
    game = game_of(env)
    if augment and (game is None or model.observation_space != observation_space(game)):
        raise GamesenvError("augment=True needs a gamesenv environment with its own observations.")
    for keyword in GAME_KEYWORDS:
        read: Any = model.policy_kwargs.get(keyword)
        shown = own_game(env) if read else None
        if read and (shown is None or shown.public != read.public):
            raise GamesenvError(
                f"The network reads patterns or action features from the unchanged observations of {read.public}. "
                "Give it an environment of that game, without VecNormalize or another wrapper that changes them."
            )


def check_wrappers(env: VecEnv, trained_under: Sequence[str], statistics: StoredNormalizer | None) -> None:
    """Refuse an environment that lacks a wrapper under which the weights were trained."""
    shown = wrappers_that_change_observations(env)
    missing = [name for name in trained_under if name not in shown]
    if missing and not isinstance(env.unwrapped, SubprocVecEnv):  # The wrappers in other processes cannot be seen.
        raise GamesenvError(
            f"The weights were trained under {', '.join(missing)}, which this environment lacks. Wrap it the same way."
        )
    if statistics and StoredNormalizer.of(unwrap_vec_normalize(env)) is None:
        raise GamesenvError(
            "The weights were trained under VecNormalize, which this environment lacks. Give "
            "VecNormalize(env, norm_obs_keys=['observation']), which will receive the model's statistics."
        )

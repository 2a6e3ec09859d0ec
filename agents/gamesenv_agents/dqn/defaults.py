"""The DQN's default settings for a game, where they differ from the defaults of the fields in `settings.py`.

The generic defaults here are overridden by what `gamesenv.games.tuned_settings` lists for the game.
"""

from typing import Any

from gamesenv import Game
from gamesenv.core.game.openings import typical_length
from gamesenv.core.game.trials import returns_sum_to_zero, what_is_hidden
from gamesenv.games.tuned_settings import tuned_settings
from gamesenv_agents.common import sizes

BUFFER_SIZE = 100_000
_BUFFER_BYTES = 800_000_000
"""The most memory that a replay buffer takes by default."""
_SMALLEST_BUFFER = 4096


def default_buffer_size(game: Game) -> int:
    """Return the default number of transitions to keep. SB3 stores two whole observations and masks for each."""
    transition_bytes = 2 * (4 * game.observation_size + game.num_actions)
    return min(max(_BUFFER_BYTES // transition_bytes, _SMALLEST_BUFFER), BUFFER_SIZE)


def suits_self_play(game: Game) -> bool:
    """Return whether the game is zero-sum for two players, so that one seat's value is minus the other's."""
    return game.num_players == 2 and returns_sum_to_zero(game.public)


def default_opponent(game: Game) -> str:
    """Return the default training opponent: "self", or a player spec.

    With hidden information, good play must be random and self-play would cycle, so such a game gets `random`.
    """
    generic = "self" if suits_self_play(game) and not what_is_hidden(game.public) else "random"
    return str(tuned_settings(game, "dqn").get("opponent", generic))


def default_network(game: Game, action_features: bool | None, patterns: bool | None) -> dict[str, Any]:
    """Choose what the network reads beside the observation, and return the settings that suit that choice.

    Args:
        game: The game to learn.
        action_features: The user's choice of whether to read action features, or None for the default.
        patterns: The user's choice of whether to use pattern tables, or None for the default.
    """
    if patterns is None:
        patterns = tuned_settings(game, "dqn").get("patterns")
    if patterns is None:
        patterns = action_features is None and sizes.is_learnt_by_patterns(game)
    if action_features is None:
        action_features = sizes.is_learnt_by_features(game) or (patterns and game.features.action_size > 0)
    settings: dict[str, Any] = {}
    if action_features:
        settings = {"action_features": True, "layers": [64, 64], "augment": patterns, "envs": 128}
        settings |= {"opening_plies": 8, "gamma": 1.0, "exploration_fraction": 0.1, "exploration_final_eps": 0.03}
        settings |= tuned_settings(game, "dqn with action features")
    if (buffer_size := default_buffer_size(game)) < BUFFER_SIZE:
        settings["buffer_size"] = buffer_size
    if patterns:  # Pattern tables need only a small network behind them.
        settings |= {"patterns": True, "layers": [64], "learning_rate": 5e-3}
    return settings


def for_self_play(game: Game) -> dict[str, Any]:
    """Return the default settings of self-play. Its random openings reach positions that the network would avoid."""
    settings: dict[str, Any] = {"envs": 32, "batch_size": 128} if game.is_slow else {"envs": 256, "batch_size": 512}
    settings |= {"opening_plies": min(round(0.5 * typical_length(game)), 8), "learning_starts": 0}
    return settings | {"exploration_fraction": 0.1, "exploration_final_eps": 0.1}

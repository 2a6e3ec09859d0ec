"""The settings that the DQN starts from in a game, where they differ from those in `settings.py`."""

from typing import Any

from gamesenv import Game
from gamesenv_agents import sizes


def default_settings(game: Game) -> dict[str, Any]:
    if not sizes.is_learnt_by_features(game):
        return {}
    settings = {
        "action_features": True,
        "layers": [64, 64],
        "augment": False,
        "opponent": sizes.first_opponents(game),
        "envs": 128,
    }
    if sizes.can_repeat(game):  # A discount makes a quick win worth more than a slow one.
        return settings | {
            "opening_plies": 6,
            "gamma": 0.98,
            "exploration_fraction": 0.15,
            "exploration_final_eps": 0.04,
        }
    return settings | {"opening_plies": 8, "gamma": 1.0, "exploration_fraction": 0.1, "exploration_final_eps": 0.03}

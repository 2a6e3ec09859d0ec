"""The settings that the DQN starts from in each game, where they differ from those in `settings.py`."""

from typing import Any

from gamesenv import Game
from gamesenv_agents.presets import Preset, Traits, settings_for, up_to

BY_GAME = (
    Preset(when={"has_action_features": False}, settings={}, games=("Counting-30", "Counting-30-3p", "Stones-21")),
    # A small board is learnt by heart, which ends nearer to perfect play than any few features can get.
    Preset(when={"actions": up_to(26)}, settings={}, games=("Reversi-4x4", "Tricolore-5x5", "Quoridor-3x3")),
    Preset(
        games=("Reversi-6x6", "Reversi-8x8", "Tricolore-6x6"),
        when={"can_repeat": False},
        settings={
            "action_features": True,
            "layers": [64, 64],
            "augment": False,
            "opponent": "greedy+alphabeta:2",
            "opening_plies": 8,
            "envs": 128,
            "gamma": 1.0,
            "exploration_fraction": 0.1,
            "exploration_final_eps": 0.03,
        },
    ),
    # At first it loses every game against `greedy`, and only those against `random` show it the way to the goal.
    # Nearly every random move wastes a wall, so it explores little.
    Preset(
        games=("Quoridor-5x5", "Quoridor-7x7", "Quoridor-9x9", "Quoridor-9x9-4p"),
        when={},
        settings={
            "action_features": True,
            "layers": [64, 64],
            "augment": False,
            "opponent": "random+greedy+greedy+greedy",
            "opening_plies": 6,
            "envs": 128,
            "gamma": 0.98,
            "exploration_fraction": 0.15,
            "exploration_final_eps": 0.04,
        },
    ),
)


def default_settings(game: Game) -> dict[str, Any]:
    return settings_for(BY_GAME, Traits(game, game.observation_shape, game.num_actions))

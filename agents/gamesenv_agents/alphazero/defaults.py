"""The settings that AlphaZero starts from in a game, where they differ from those in `settings.py`.

Each rule that holds for a game changes some settings. A later rule wins over an earlier one.
"""

from typing import Any

from gamesenv import Game
from gamesenv.core.game.openings import typical_length
from gamesenv.networks.boards import cell_count
from gamesenv_agents.common import sizes

_MANY_ACTIONS = 80


def _for_a_slow_game(game: Game) -> dict[str, Any]:
    """Positions are few, so they are reused more."""
    settings: dict[str, Any] = {
        "actors": 1,
        "games": 32,
        "batch_size": 128,
        "reuse": 16.0,
        "window": 20_000,
        "opening_plies": 4,
    }
    if sizes.is_learnt_by_patterns(game):
        settings["network"] = "patterns"
    if game.has_dice:
        # The outcome is mostly luck, so the value is learnt from the search, which knows the odds.
        settings |= {"outcome_weight": 0.0, "search_simulations": 48, "search_scale": 0.3}
        # Moves differ by little, and the policy must not settle early on a worse one.
        settings |= {"prior_temperature": 4.0, "random_moves": 0.25, "opening_plies": 8}
    return settings


def _for_a_small_game(game: Game) -> dict[str, Any]:
    """It is learnt whole, so long random openings take self-play everywhere."""
    length = typical_length(game)
    if sizes.can_repeat(game):  # Random games are long then, and a discount makes a quick win worth more.
        return {"opening_plies": min(round(length / 4), 8), "discount": 0.99, "outcome_weight": 0.8}
    return {"opening_plies": round(0.8 * length)}


def _for_a_large_game(game: Game) -> dict[str, Any]:
    """The time goes to the positions that good play reaches."""
    settings: dict[str, Any] = {"action_features": True, "blocks": 2, "search_simulations": 16, "learning_rate": 3e-3}
    settings |= {
        "random_moves": 0.02,
        "detours": 0.1,
        "prior_temperature": 1.4,
        "outcome_weight": 0.8,
        "window": 600_000,
    }
    if not sizes.can_repeat(game):
        settings |= {"opening_plies": round(0.37 * typical_length(game)), "width": 192, "search_scale": 0.4}
        # Pattern tables need little network behind them, and many positions.
        if sizes.is_learnt_by_patterns(game):
            settings |= {"network": "patterns", "width": 96, "blocks": 1, "learning_rate": 4e-3, "batch_size": 1024}
            settings |= {"search_simulations": 24, "search_scale": 0.8, "games": 512, "plies": 2}
            settings |= {"window": 1_500_000, "reuse": 2.0, "margins": game.scoring is not None}
            settings["decided"] = 0.9 if cell_count(game) > 36 and not game.scoring else 1.0
            if game.features.cell_groups:  # The network then sees no observation, so it must be told where they lie.
                settings |= {"quarters": True, "width": 128, "games": 128, "plies": 8, "outcome_weight": 0.85}
        return settings

    # A random move mostly throws such a game away, and its long endings teach nothing.
    settings |= {"discount": 0.99, "opening_plies": 4, "opening_share": 0.3, "detours": 0.2, "decided": 0.75}
    settings["batch_size"] = 256
    if game.num_actions > _MANY_ACTIONS:  # Search tries few of them, so what it finds needs a high weight.
        settings |= {"search_simulations": 32, "search_scale": 1.2, "prior_temperature": 1.15, "detours": 0.05}
        settings |= {"games": 128, "decided": 0.9, "outcome_weight": 0.9, "reuse": 3.0, "batch_size": 512}
    if game.num_players > 2:  # In pure self-play, each seat learns to count on the others to stop the leader.
        settings |= {"greedy_seats": 0.8, "opening_plies": 8, "opening_share": 0.7}
        settings |= {"blocks": 1, "search_simulations": 16, "reuse": 2.0, "batch_size": 256}
    return settings


def _classic(game: Game) -> dict[str, Any]:
    """AlphaGo Zero's method, with none of the additions."""
    settings: dict[str, Any] = {
        "network": "mlp",
        "action_features": False,
        "margins": False,
        "search_simulations": 50,
        "search_scale": 1.5,
        "discount": 1.0,
    }
    settings |= {"games": 32 if game.is_slow else 64, "plies": 8, "temperature_plies": max(cell_count(game) // 3, 4)}
    settings |= {"opening_plies": 0, "random_moves": 0.0, "detours": 0.0, "prior_temperature": 1.0, "decided": 1.0}
    settings |= {"outcome_weight": 1.0, "batch_size": 128, "learning_rate": 2e-3, "promotion_every": 8}
    if len(game.observation_shape) == 3:
        settings |= {"network": "convolutions", "width": 32, "blocks": 2 if cell_count(game) <= 25 else 3}
    return settings


def default_settings(game: Game, recipe: object) -> dict[str, Any]:
    if game.is_slow:
        settings = _for_a_slow_game(game)
    elif cell_count(game) <= (9 if sizes.can_repeat(game) else 25):
        settings = _for_a_small_game(game)
    else:
        settings = _for_a_large_game(game)
    return settings | _classic(game) if recipe == "classic" else settings

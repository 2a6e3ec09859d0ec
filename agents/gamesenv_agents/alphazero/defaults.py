"""AlphaZero's default settings for a game, where they differ from the defaults of the fields in `settings.py`.

A game gets its tuned settings if `gamesenv.games.tuned_settings` lists any, and otherwise the generic defaults here.
"""

from typing import Any

from gamesenv import Game
from gamesenv.core.game.openings import typical_length
from gamesenv.games.tuned_settings import tuned_settings
from gamesenv.networks.boards import cell_count
from gamesenv_agents.common import sizes

_SLOW_RULES = {"actors": 1, "games": 32, "batch_size": 128, "reuse": 16.0, "window": 20_000, "opening_plies": 4}
"""Settings for rules that run in Python. Self-play yields few positions, so each is trained on more often."""
_DICE_IN_PYTHON = {
    # The outcome is mostly luck, so the value is learnt from the search, which knows the odds.
    "outcome_weight": 0.0,
    "search_simulations": 48,
    "search_scale": 0.3,
    # Moves differ by little, and the policy must not settle early on a worse one.
    "prior_temperature": 4.0,
    "random_moves": 0.25,
    "opening_plies": 8,
}
_COMPILED_DICE = {
    "search_simulations": 12,
    "search_scale": 0.5,
    "random_moves": 0.03,
    "outcome_weight": 0.8,
    "window": 600_000,
    "reuse": 3.0,
    "batch_size": 256,
    "learning_rate": 4e-3,
    "weight_decay": 0.1,
}
"""Settings for a small board with dice. A search sees few plies past the dice, so many quick games teach more."""
_MANY_ACTIONS = 1000
"""The number of actions from which a replay window is kept shorter, so that training stays under 2 GB."""
_LARGE_BOARD = {
    "action_features": True,
    "random_moves": 0.02,
    "detours": 0.1,
    "prior_temperature": 1.4,
    "outcome_weight": 0.8,
}
"""Settings for a board of over 25 cells. They spend the time on the positions that good play reaches."""
_WITHOUT_PATTERNS = {
    "width": 192,
    "blocks": 2,
    "search_simulations": 16,
    "search_scale": 0.4,
    "window": 600_000,
    "learning_rate": 3e-3,
}
_WITH_PATTERNS = {
    "network": "patterns",
    "width": 96,
    "search_simulations": 16,
    "opening_share": 0.9,
    "search_scale": 0.8,
    "games": 512,
    "plies": 2,
    "window": 1_500_000,
    "reuse": 2.0,
    "batch_size": 1024,
    "learning_rate": 4e-3,
}
"""Settings for a large board that pattern tables can read. They need only a small network, but many positions."""


def _generic(game: Game) -> dict[str, Any]:
    if game.is_slow:
        network = {"network": "patterns"} if sizes.is_learnt_by_patterns(game) else {}
        return _SLOW_RULES | network | (_DICE_IN_PYTHON if game.has_dice else {})
    if not sizes.has_large_board(game):  # A small game is learnt whole, so long openings take self-play everywhere.
        return {"opening_plies": round(0.8 * typical_length(game))} | (_COMPILED_DICE if game.has_dice else {})
    settings = _LARGE_BOARD | {"opening_plies": round(0.37 * typical_length(game))}
    if not sizes.is_learnt_by_patterns(game):
        return settings | _WITHOUT_PATTERNS
    return {
        **settings,
        **_WITH_PATTERNS,
        "margins": game.has_margin,
        **({"window": _WITHOUT_PATTERNS["window"]} if game.num_actions > _MANY_ACTIONS else {}),
        "decided": 0.9 if cell_count(game) > 36 and not game.has_margin else 1.0,
        # With `cell_groups` the network does not read the observation, so only quarters tell it where a pattern lies.
        "quarters": bool(game.features.cell_groups),
    }


def _classic(game: Game) -> dict[str, Any]:
    """Return the settings of AlphaGo Zero's method, with none of the later additions."""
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
        settings |= {"network": "convolutions", "width": 32, "blocks": 3 if sizes.has_large_board(game) else 2}
    return settings


def default_settings(game: Game, recipe: object) -> dict[str, Any]:
    """Return AlphaZero's default settings for a game, by name. `recipe` is "classic", or anything else for ours."""
    settings = tuned_settings(game, "alphazero") or _generic(game)
    return settings | _classic(game) if recipe == "classic" else settings

"""The settings that AlphaZero starts from in each game, where they differ from those in `settings.py`.

A game gets the first preset of `BY_GAME` that fits it. The recipe `classic` then overrides some of that.
"""

from typing import Any

from gamesenv_agents.presets import Preset, Traits, settings_for, up_to

_IN_PYTHON = {"actors": 1, "games": 32, "batch_size": 128, "reuse": 16.0, "window": 20_000}
"""Where each step runs in Python, positions are few and are reused more."""

BY_GAME = (
    # With dice, a game's outcome is mostly luck, so the value is learnt from the search, which knows the odds.
    # Moves differ by little, so a flatter policy and more random moves keep it from settling early on a worse one.
    Preset(
        when={"has_dice": True},
        settings={
            **_IN_PYTHON,
            "opening_plies": 8,
            "search_simulations": 48,
            "search_scale": 0.3,
            "outcome_weight": 0.0,
            "prior_temperature": 4.0,
            "random_moves": 0.25,
        },
    ),
    Preset(when={"external": True}, settings={**_IN_PYTHON, "opening_plies": 4}),
    # A small game is learnt whole, so long random openings take self-play everywhere.
    Preset(
        games=("Counting-30", "Counting-30-3p", "Stones-21", "Reversi-4x4", "Tricolore-5x5"),
        when={"can_repeat": False, "cells": up_to(25)},
        settings={"opening_plies": lambda game: round(0.8 * game.length)},
    ),
    # In a larger game, the time goes to the positions that good play reaches.
    Preset(
        games=("Reversi-6x6", "Reversi-8x8"),
        when={"can_repeat": False, "has_cell_groups": True},
        settings={
            "network": "patterns",
            "action_hints": True,
            "width": 96,
            "search_simulations": 24,
            "search_scale": 0.8,
            "games": 512,
            "plies": 2,
            "opening_plies": lambda game: round(0.37 * game.length),
            "random_moves": 0.02,
            "detours": 0.1,
            "prior_temperature": 1.4,
            # On the full board, much time would go to endings that are long decided.
            "decided": lambda game: 0.9 if game.cells > 36 else 1.0,
            "outcome_weight": 0.8,
            "window": 1_500_000,
            "reuse": 2.0,
            "batch_size": 1024,
            "learning_rate": 4e-3,
        },
    ),
    Preset(
        games=("Tricolore-6x6",),
        when={"can_repeat": False},
        settings={
            "action_hints": True,
            "width": 192,
            "blocks": 2,
            "search_simulations": 16,
            "search_scale": 0.4,
            "opening_plies": lambda game: round(0.37 * game.length),
            "random_moves": 0.02,
            "detours": 0.1,
            "prior_temperature": 1.4,
            "outcome_weight": 0.8,
            "window": 600_000,
            "learning_rate": 3e-3,
        },
    ),
    # From here on, play can go round in circles. A discount makes a quick win worth more than a slow one.
    # Random games are long and say little about real ones, so openings are short.
    Preset(
        games=("Quoridor-3x3",),
        when={"cells": up_to(9)},
        settings={
            "discount": 0.99,
            "opening_plies": lambda game: min(round(game.length / 4), 8),
            "outcome_weight": 0.8,
        },
    ),
    # On a larger board a random move mostly throws the game away, and long endings teach nothing.
    Preset(
        games=("Quoridor-5x5",),
        when={"cells": up_to(25)},
        settings={
            "action_hints": True,
            "blocks": 2,
            "search_simulations": 16,
            "discount": 0.99,
            "opening_plies": 4,
            "opening_share": 0.3,
            "random_moves": 0.02,
            "detours": 0.2,
            "prior_temperature": 1.4,
            "decided": 0.75,
            "outcome_weight": 0.8,
            "window": 600_000,
            "batch_size": 256,
            "learning_rate": 3e-3,
        },
    ),
    # In pure self-play each seat learns to count on the others to stop the leader, so `greedy` takes most seats.
    Preset(
        games=("Quoridor-9x9-4p",),
        when={"has_more_than_two_seats": True},
        settings={
            "action_hints": True,
            "search_simulations": 16,
            "search_scale": 1.2,
            "discount": 0.99,
            "games": 128,
            "opening_plies": 8,
            "opening_share": 0.7,
            "random_moves": 0.02,
            "detours": 0.05,
            "greedy_seats": 0.8,
            "prior_temperature": 1.15,
            "decided": 0.9,
            "outcome_weight": 0.9,
            "window": 600_000,
            "reuse": 2.0,
            "batch_size": 256,
            "learning_rate": 3e-3,
        },
    ),
    # Search tries 16 of some 100 moves. Unless what it finds has a high weight, the policy stays flat.
    Preset(
        games=("Quoridor-7x7", "Quoridor-9x9"),
        when={},
        settings={
            "action_hints": True,
            "blocks": 2,
            "search_simulations": 32,
            "search_scale": 1.2,
            "discount": 0.99,
            "games": 128,
            "opening_plies": 4,
            "opening_share": 0.3,
            "random_moves": 0.02,
            "detours": 0.05,
            "prior_temperature": 1.15,
            "decided": 0.9,
            "outcome_weight": 0.9,
            "window": 600_000,
            "reuse": 3.0,
            "batch_size": 512,
            "learning_rate": 3e-3,
        },
    ),
)

CLASSIC = Preset(
    when={},
    settings={
        "action_hints": False,
        "search_simulations": 50,
        "search_scale": 1.5,
        "discount": 1.0,
        "games": lambda game: 32 if game.external else 64,
        "plies": 8,
        "opening_plies": 0,
        "random_moves": 0.0,
        "detours": 0.0,
        "prior_temperature": 1.0,
        "decided": 1.0,
        "temperature_plies": lambda game: max(game.cells // 3, 4),
        "outcome_weight": 1.0,
        "batch_size": 128,
        "learning_rate": 2e-3,
        "promotion_every": 8,
    },
)

CLASSIC_NETWORK = (
    Preset(when={"has_planes": False}, settings={}),
    Preset(when={"cells": up_to(25)}, settings={"network": "convolutions", "width": 32, "blocks": 2}),
    Preset(when={}, settings={"network": "convolutions", "width": 32, "blocks": 3}),
)


def default_settings(traits: Traits, recipe: object) -> dict[str, Any]:
    settings = settings_for(BY_GAME, traits)
    if recipe == "classic":
        settings.update(settings_for([CLASSIC], traits))
        settings.update(settings_for(CLASSIC_NETWORK, traits))
    return settings

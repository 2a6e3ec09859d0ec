"""The settings that the genetic agent starts from, where they differ from those in `settings.py`.

A game gets the first preset of its recipe that fits it. A genome with a gene for each count also needs
`COUNT_OPERATORS`.
"""

from typing import Any

from gamesenv_agents.presets import Preset, Traits, settings_for, up_to

COUNT_OPERATORS = {"crossover": "uniform", "mutation": "redraw", "shrink": 0.0}
_RECIPE_GENOMES = {"league": "values", "gauntlet": "actions"}
_FEW_ACTIONS = 26


def _one_gene_a_child(game: Traits) -> float:
    return min(round(1 / (game.count_genes or 1), 4), 0.5)


BY_RECIPE = {
    "default": (
        # Each step of an external environment runs in Python, so games are few.
        Preset(
            when={"external": True, "gene_per_count": True},
            settings={
                "population": 48,
                "games": 24,
                "hall_games": 0,
                "playoff": 2,
                "immigrants": 2,
                "mutation_rate": _one_gene_a_child,
            },
        ),
        Preset(
            when={"external": True},
            settings={"population": 48, "games": 24, "hall_games": 0, "playoff": 2},
        ),
        # Openings put the early genes to the test, and the random moves of past champions test the rest.
        Preset(
            games=("Counting-30", "Counting-30-3p", "Stones-21"),
            when={"gene_per_count": True},
            settings={
                "population": 48,
                "games": 8,
                "hall_games": 56,
                "opening_plies": lambda game: round(0.2 * game.length) + 1,
                "playoff": 12,
                "immigrants": 2,
                "mutation_rate": _one_gene_a_child,
            },
        ),
        Preset(
            games=("Reversi-4x4", "Tricolore-5x5", "Quoridor-3x3"),
            when={"actions": up_to(_FEW_ACTIONS)},
            settings={},
        ),
        # On a larger board, random play is soon too weak to tell individuals apart.
        Preset(
            games=("Reversi-6x6", "Reversi-8x8", "Tricolore-6x6"),
            when={"scores_features": True, "can_repeat": False},
            settings={
                "opponent": "greedy+alphabeta:2",
                "population": 128,
                "games": 32,
                "hall_games": 0,
                "opening_plies": 12,
                "playoff": 0,
                "smoothing": 0.8,
                "mutation_rate": 0.3,
                "shrink": 0.01,
            },
        ),
        # The first individuals lose every game against `greedy`, so only those against `random` tell them apart.
        Preset(
            games=("Quoridor-5x5", "Quoridor-7x7", "Quoridor-9x9", "Quoridor-9x9-4p"),
            when={"scores_features": True},
            settings={
                "opponent": "random+greedy+greedy+greedy",
                "population": 128,
                "games": 96,
                "hall_games": 0,
                "opening_plies": 6,
                "playoff": 0,
                "smoothing": 0.8,
                "mutation_rate": 0.3,
                "shrink": 0.01,
            },
        ),
        # The other genomes have many weights. Without long openings, they would learn a few games by heart.
        Preset(
            when={"can_repeat": False},
            settings={
                "opponent": "greedy",
                "population": 512,
                "games": 32,
                "hall_games": 0,
                "opening_plies": lambda game: round(0.55 * game.length),
                "playoff": 0,
                "smoothing": 0.95,
                "mutation_rate": 0.3,
                "shrink": 0.004,
            },
        ),
        Preset(
            when={},
            settings={
                "opponent": "greedy",
                "population": 512,
                "games": 32,
                "hall_games": 0,
                "opening_plies": 4,
                "playoff": 0,
                "smoothing": 0.95,
                "mutation_rate": 0.3,
                "shrink": 0.004,
            },
        ),
    ),
    "league": (
        Preset(
            when={},
            settings={
                "population": 20,
                "league": True,
                "games": 0,
                "hall_games": 0,
                "playoff": 0,
                "elite": 1,
                "survivors": 4,
                "immigrants": 5,
                "selection": "roulette",
                "crossover": "uniform",
                "mutation_rate": 0.0,
            },
        ),
    ),
    "gauntlet": (
        Preset(
            when={},
            settings={
                "population": 100,
                "games": 100,
                "hall_games": 0,
                "playoff": 0,
                "elite": 10,
                "selection": "roulette",
                "crossover": "uniform",
                "mutation_rate": 0.0,
            },
        ),
    ),
}


def default_genome(traits: Traits, recipe: str) -> str | None:
    """None leaves the choice to what random play shows."""
    if recipe == "default" and traits.has_action_features and traits.actions > _FEW_ACTIONS:
        return "features"
    return _RECIPE_GENOMES.get(recipe)


def default_settings(traits: Traits, recipe: str) -> dict[str, Any]:
    """They include an `opponent` where that is not `random`."""
    settings = settings_for(BY_RECIPE[recipe], traits)
    if traits.gene_per_count:
        settings.update(COUNT_OPERATORS)
    return settings

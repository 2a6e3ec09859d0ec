"""The settings that the genetic agent starts from in a game, where they differ from those in `settings.py`."""

from typing import Any

from gamesenv import Game
from gamesenv.core.openings import typical_length
from gamesenv_agents import sizes
from gamesenv_agents.genetic.genomes import Genome

_RECIPE_GENOMES = {"league": "values", "gauntlet": "actions"}
_PLAIN = {"hall_games": 0, "playoff": 0, "selection": "roulette", "crossover": "uniform", "mutation_rate": 0.0}
_RECIPES = {
    "league": {**_PLAIN, "population": 20, "league": True, "games": 0, "elite": 1, "survivors": 4, "immigrants": 5},
    "gauntlet": {**_PLAIN, "population": 100, "games": 100, "elite": 10},
}
_FOR_COUNTS = {"crossover": "uniform", "mutation": "redraw", "shrink": 0.0}
"""The operators for a genome with a gene for each count."""


def default_genome(game: Game, recipe: str) -> str | None:
    """None leaves the choice to what random play shows."""
    if recipe == "default" and sizes.is_learnt_by_features(game):
        return "features"
    return _RECIPE_GENOMES.get(recipe)


def _for_a_large_game(game: Game, genome: Genome) -> dict[str, Any]:
    """Random play is soon too weak to tell individuals apart, and the champion moves slowly in place of a playoff."""
    settings = {"games": 32, "hall_games": 0, "playoff": 0, "mutation_rate": 0.3}
    if genome.kind == "features":
        settings |= {"games": 96, "opening_plies": 6} if sizes.can_repeat(game) else {"opening_plies": 12}
        return settings | {"opponent": sizes.first_opponents(game), "population": 128, "smoothing": 0.8, "shrink": 0.01}
    # The other genomes have many weights. Without long openings, they would learn a few games by heart.
    settings["opening_plies"] = 4 if sizes.can_repeat(game) else round(0.55 * typical_length(game))
    return settings | {"opponent": "greedy", "population": 512, "smoothing": 0.95, "shrink": 0.004}


def _default_recipe(game: Game, genome: Genome) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    if genome.by_count:  # One gene of a child mutates.
        settings = {"population": 48, "immigrants": 2, "mutation_rate": min(round(1 / genome.size, 4), 0.5)}
    if game.is_slow:
        return settings | {"population": 48, "games": 24, "hall_games": 0, "playoff": 2}
    if genome.by_count:  # Openings put the early genes to the test, and past champions' random moves test the rest.
        opening_plies = round(0.2 * typical_length(game)) + 1
        return settings | {"games": 8, "hall_games": 56, "opening_plies": opening_plies, "playoff": 12}
    return settings if sizes.has_few_actions(game) else _for_a_large_game(game, genome)


def default_settings(game: Game, genome: Genome, recipe: str) -> dict[str, Any]:
    """They include an `opponent` where that is not `random`."""
    settings = _RECIPES.get(recipe) or _default_recipe(game, genome)
    return settings | (_FOR_COUNTS if genome.by_count else {})

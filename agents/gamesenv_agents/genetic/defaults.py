"""The genetic agent's default settings for a game, where they differ from those of the fields in `settings.py`.

The generic defaults here are overridden by what `gamesenv.games.tuned_settings` lists for the game.
"""

from typing import Any

from gamesenv import Game
from gamesenv.core.game.openings import typical_length
from gamesenv.core.game.trials import what_is_hidden
from gamesenv.games.tuned_settings import tuned_settings
from gamesenv_agents.common import sizes
from gamesenv_agents.genetic.fitness import SELF
from gamesenv_agents.genetic.genomes import Genome, counts_up, fills_cells

_RECIPE_GENOMES = {"league": "values", "gauntlet": "actions"}
_PLAIN = {"hall_games": 0, "playoff": 0, "selection": "roulette", "crossover": "uniform", "mutation_rate": 0.0}
_RECIPES = {
    "league": {**_PLAIN, "population": 20, "league": True, "games": 0, "elite": 1, "survivors": 4, "immigrants": 5},
    "gauntlet": {**_PLAIN, "population": 100, "games": 100, "elite": 10},
}
_FOR_COUNTS = {"crossover": "uniform", "mutation": "redraw", "shrink": 0.0}
"""The operators for a genome with a gene for each count."""
_SHORT_COUNT = 40
"""The largest observation size at which a counting game defaults to the genome "actions".

A longer count uses "values", because one good value is then worth as much as several right actions.
"""


def default_genome(game: Game, recipe: str) -> str | None:
    """Return the default kind of genome, or None to let `choose_genome` pick one from random games."""
    if recipe != "default":
        return _RECIPE_GENOMES[recipe]
    if tuned := tuned_settings(game, "genetic").get("genome"):
        return str(tuned)
    if game.observation_size > _SHORT_COUNT and counts_up(game):
        return "values"
    if sizes.is_learnt_by_patterns(game) and fills_cells(game):
        return "windows"
    return "features" if sizes.is_learnt_by_features(game) else None


def default_opponent(game: Game, recipe: str) -> str:
    """Return the default opponent, which is the population itself or `random`.

    Slow rules give too few games for self-play, and with hidden information self-play would cycle.
    """
    if recipe != "default" or game.is_slow or game.num_players == 1 or what_is_hidden(game.public):
        return "random"
    return SELF


def _for_a_large_game(game: Game, genome: Genome) -> dict[str, Any]:
    """Return the settings for a large game. Smoothing changes the champion slowly, in place of a playoff."""
    settings = {"games": 32, "hall_games": 0, "playoff": 0, "mutation_rate": 0.3}
    if genome.kind == "windows":
        opening_plies = min(round(typical_length(game)), 12)
        return settings | {"opening_plies": opening_plies, "smoothing": 0.9, "shrink": 0.008}
    if genome.kind == "features":
        settings |= {"opening_plies": 12, "population": 128, "smoothing": 0.8, "shrink": 0.01}
        return settings | tuned_settings(game, "genetic with features")
    # The other genomes have many weights. Without long openings, they would learn a few games by heart.
    settings["opening_plies"] = round(0.55 * typical_length(game))
    settings |= {"population": 512, "smoothing": 0.95, "shrink": 0.004}
    return settings | tuned_settings(game, "genetic with many weights")


def _default_recipe(game: Game, genome: Genome, self_play: bool) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    if genome.by_count:  # On average, one gene of a child mutates.
        settings = {"population": 48, "immigrants": 2, "mutation_rate": min(round(1 / genome.size, 4), 0.5)}
    if game.is_slow:
        games = {"games": 4, "hall_games": 20, "hall_noise": 0.5} if self_play else {"games": 24, "hall_games": 0}
        return settings | games | {"population": 48, "playoff": 2}
    if genome.kind == "values" and game.observation_size > _SHORT_COUNT:
        # A rival that errs in most games would hide early mistakes, so it errs less, and openings reach every count.
        length = typical_length(game)
        settings |= {"opening_plies": round(length), "hall_noise": round(1 / length, 3), "playoff": 0}
        return settings | {"games": 8, "hall_games": 56, "mutation_rate": round(3 / genome.size, 4)}
    if genome.by_count:  # Openings put the early genes to the test, and past champions' random moves test the rest.
        opening_plies = round(0.2 * typical_length(game)) + 1
        return settings | {"games": 8, "hall_games": 56, "opening_plies": opening_plies, "playoff": 12}
    if sizes.has_few_actions(game) and genome.kind not in ("windows", "features"):
        # A small game is learnt whole, and past champions' random moves lead to all of it.
        return {"games": 16, "hall_games": 112, "hall_noise": 0.4} if self_play else {}
    settings = _for_a_large_game(game, genome)
    if self_play:  # Past champions are the stronger rivals, and the population the more varied.
        games_in_all = settings["games"]
        settings |= {"games": games_in_all // 4, "hall_games": 3 * games_in_all // 4}
        # Where pieces fill the board, a few random moves teach the population to answer play unlike its own.
        settings["hall_noise"] = 0.1 if genome.kind == "windows" else 0.0
    return settings


def default_settings(game: Game, genome: Genome, recipe: str, self_play: bool) -> dict[str, Any]:
    """Return the default settings by name. `self_play` says whether the opponent is the population itself."""
    settings = _RECIPES.get(recipe) or _default_recipe(game, genome, self_play)
    return settings | (_FOR_COUNTS if genome.by_count else {})

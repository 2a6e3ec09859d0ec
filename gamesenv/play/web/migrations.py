"""Migrations that upgrade the browser app's older files to the current format."""

from gamesenv.core.game import Game
from gamesenv.core.game.openings import typical_length
from gamesenv.play.web.views import Json


def upgraded_game(stored: Json) -> Json:
    """Return a stored game's JSON in the current format."""
    if stored["format"] > 1:
        return stored
    # In format 1, "review" held the name of the reviewer. It is now a boolean.
    return stored | {"settings": stored["settings"] | {"review": bool(stored["settings"].get("review"))}}


def population_settings(stored: Json, game: Game) -> Json:
    """Return the genetic agent's settings for a stored population.

    Format 1 stored no settings, so such a population gets the old values of the defaults that have changed since.
    """
    if stored["format"] > 1:
        return dict(stored["settings"])
    if stored["asked"]["recipe"] != "default":
        return {"opponent": "random"}
    return {
        "opponent": "random",
        "genome": "actions",
        "opening_plies": round(0.2 * typical_length(game)) + 1,
        "hall_noise": 0.2,
        "playoff": 12,
        "mutation_rate": min(round(1 / (game.observation_size - 1), 4), 0.5),
    }

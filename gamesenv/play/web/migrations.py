"""Brings the browser app's older files up to today's format."""

from gamesenv.core.game import Game
from gamesenv.core.game.openings import typical_length
from gamesenv.play.web.views import Json


def upgraded_game(stored: Json) -> Json:
    if stored["format"] > 1:
        return stored
    # Format 1 named the judge of a review.
    return stored | {"settings": stored["settings"] | {"review": bool(stored["settings"].get("review"))}}


def population_settings(stored: Json, game: Game) -> Json:
    """Format 1 holds none. It gets those defaults of its time that have changed since."""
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

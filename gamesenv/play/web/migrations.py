"""Migrations that upgrade the browser app's older files to the current format."""

import math
import time
from contextlib import suppress

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game
from gamesenv.core.game.openings import typical_length
from gamesenv.games import catalog
from gamesenv.play.web.player_catalog import PERSON
from gamesenv.play.web.views import Json, result_in_words


def _last_used(stored: Json) -> float:
    """Return the time in the summary of a game of format 1 or 2, or the present time if the summary is damaged."""
    summary = stored.get("summary")
    used = summary.get("time") if isinstance(summary, dict) else None
    return used if isinstance(used, float) and math.isfinite(used) else time.time()


def upgraded_game(stored: Json) -> Json:
    """Return a stored game's JSON in the current format."""
    if stored["format"] < 2:  # "review" held the name of the reviewer. It is now a boolean.
        stored = stored | {"settings": stored["settings"] | {"review": bool(stored["settings"].get("review"))}}
    if stored["format"] < 3:
        # The time of play was not stored, and the time of the last use is the nearest to it. Nor were records marked,
        # but they were opened with a person in every seat, with their names, and in review.
        is_record = set(stored["seats"]) == {PERSON} and (any(stored["names"]) or stored["settings"].get("review"))
        stored = stored | {"played": _last_used(stored), "stand_in": "level:1" if is_record else ""}
    return stored


def upgraded_summary(stored: Json) -> object:
    """Return a stored game's summary in the current format, without loading its players. It may be damaged."""
    summary = stored.get("summary")
    if stored["format"] > 2 or not isinstance(summary, dict):
        return summary
    result = ""
    with suppress(GamesenvError, LookupError, TypeError):  # A game whose rules are missing is still listed.
        seats = list(stored["seats"])
        end = catalog.load(stored["game"], **stored["options"]).replay(stored["record"], seed=stored["seed"])
        result = result_in_words(end, seats.index(PERSON) if seats.count(PERSON) == 1 else None)
    return summary | {"result": result}


def population_start(stored: Json) -> float | None:
    """Return the time at which a stored population was started, or None for formats 1 and 2, which did not store it."""
    started = stored.get("started")
    return None if started is None else float(started)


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

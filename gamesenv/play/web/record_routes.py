"""The route that reads a pasted or uploaded file of records."""

from itertools import islice

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game
from gamesenv.play.session import record_of, secret_of
from gamesenv.play.web.requests import GameChoice
from gamesenv.play.web.views import Json
from gamesenv.records import guessing, reader
from gamesenv.records.entries import Entry
from gamesenv.records.text import UndecodableError

MOST_GAMES = 300
"""The largest number of games listed from one uploaded file."""
_MOST_SKIPPED_SHOWN = 5
_LONGEST_SKIPPED_TEXT = 40

router = APIRouter(prefix="/api")


def _entry_json(entry: Entry) -> Json:
    if entry.error:
        return {"line": entry.line, "error": entry.error.replace("with --column", "under Column")}
    end = entry.states[-1]
    record = record_of(entry.states, secret_of(end.game, entry.tags, 0), {})
    return {
        "line": entry.line,
        "names": entry.names,
        "plies": len(end.history),
        "status": end.status(),
        "record": record,
    }


def _is_blank(entry: Entry) -> bool:
    """Return whether a record holds no game. One that was copied before the first move still names its game."""
    return entry.is_empty and not {"format", "environment"} <= entry.tags.keys()


def _read(content: bytes, preferred: Game, column: str | None) -> Json:
    """Return the likeliest game of a file, its first records, and the lines that were skipped among them."""
    try:
        text = reader.as_text(content, "The file")
    except UndecodableError:
        raise GamesenvError("The file is not text in an encoding that this page can read. Save it as UTF-8.") from None
    game, *others = guessing.likely_games(text, preferred, column)
    found = reader.read(game, text, column=column)
    entries = list(islice(found, MOST_GAMES + 1))
    if all(map(_is_blank, entries)):
        raise GamesenvError("There are no moves to read. Paste a record, or choose a file.")
    entries = [Entry(entry.line, [], "The record has no moves.") if _is_blank(entry) else entry for entry in entries]
    titles_first = sorted(found.skipped, key=lambda each: each.kind != "title")
    listed = [_entry_json(entry) for entry in entries[:MOST_GAMES]]
    if all(entry.error for entry in entries):
        raise GamesenvError(
            f"No record could be read. The closest game is {game}. Line {listed[0]['line']}: {listed[0]['error']}"
        )
    return {
        "game": game.name,
        "options": game.changed_options,
        "title": str(game),
        "seatNames": game.seat_names,
        "alternatives": [other.name for other in others if other.name != game.name],
        "entries": listed,
        "skippedCount": len(found.skipped),
        "skipped": [
            {"line": each.line, "kind": each.kind, "text": each.text[:_LONGEST_SKIPPED_TEXT]}
            for each in sorted(titles_first[:_MOST_SKIPPED_SHOWN])
        ],
        "hasMore": len(entries) > MOST_GAMES,
    }


@router.post("/records")
async def records(request: Request, prefer: str, column: str | None = None) -> Json:
    """Read the file in the request body, and return its game and its records.

    `prefer` is a `GameChoice` as JSON, which names the game to choose if the records fit several.
    """
    try:
        choice = GameChoice.model_validate_json(prefer)
    except ValueError:
        raise GamesenvError("The page named no game to prefer. Reload it.") from None
    return await run_in_threadpool(_read, await request.body(), choice.load(), column or None)

"""Detection of the game that a file of records belongs to, for when the user has not named it."""

import re
from itertools import islice
from typing import NamedTuple

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game
from gamesenv.core.game.notation import TAG
from gamesenv.games import catalog
from gamesenv.records import reader

_SAMPLE_CHARACTERS = 20_000
_SAMPLE_GAMES = 3


class _Fit(NamedTuple):
    """A measure of how well a game's rules fit the first records of a file. A greater tuple is a better fit."""

    read: int
    """The number of records that were read without an error, and hold moves or a position."""
    finished: int
    """The number of those records that reach the end of the game."""
    legal_moves: int
    """The number of legal moves before the first bad one, summed over the records that could not be read."""


def _named_game(text: str) -> Game | None:
    """Return the game that the first record's tags name, if gamesenv wrote that record, and otherwise None."""
    tags: dict[str, str] = {}
    for found in TAG.finditer(text):
        if found[1].lower() in tags:  # The next record has begun.
            break
        tags[found[1].lower()] = found[2]
    if "environment" not in tags or "format" not in tags:
        return None
    pairs = (word.partition("=") for word in tags.get("options", "").split())
    options = {name: int(value) if re.fullmatch(r"-?\d{1,18}", value) else value for name, _, value in pairs}
    return catalog.load(tags["environment"], **options).public


def _fit(game: Game, sample: bytes | str, column: str | None) -> _Fit:
    entries = list(islice(reader.read(game, sample, column=column), _SAMPLE_GAMES))
    read = [entry for entry in entries if len(entry.states) > 1 or "position" in entry.tags]
    bad_moves = (re.match(r"Move (\d+)", entry.error or "") for entry in entries)
    return _Fit(
        len(read), sum(entry.states[-1].done for entry in read), sum(int(bad[1]) - 1 for bad in bad_moves if bad)
    )


def likely_games(content: bytes | str, preferred: Game, column: str | None = None) -> list[Game]:
    """Return the games whose rules fit the first records best, with the likeliest first.

    Args:
        content: The file's text, or its bytes if it is a WTHOR file.
        preferred: The game to list first if several fit equally well.
        column: The column of a table that holds the moves, if the user has named one.

    Returns:
        The best-fitting games. If no game fits, the list holds the one that accepts the most moves.

    Raises:
        GamesenvError: If a WTHOR file holds no readable game.
    """
    sample = content
    if isinstance(content, str):
        sample = content[:_SAMPLE_CHARACTERS]
        if named := _named_game(sample):
            return [named]
    # Where a short record fits several boards, the largest is the usual one.
    others = sorted(map(catalog.load, catalog.names()), key=lambda game: (game.num_players, -game.num_actions))
    fits = {game: _fit(game, sample, column) for game in (preferred, *others)}
    best = max(fits.values())
    if best.read == 0 and not isinstance(content, str):
        raise GamesenvError("This WTHOR file holds no game that can be read.")
    likely = [game for game, fit in fits.items() if fit[:2] == best[:2] and (best.read or fit == best)]
    return likely if best.read else likely[:1]

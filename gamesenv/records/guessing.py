"""Which game a file of records is of, for a reader who has not been told."""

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
    """The greater, the better."""

    read: int
    finished: int
    legal_moves: int
    """In the records that could not be read, before the first bad one."""


def _named_game(text: str) -> Game | None:
    """From the tags that our own records carry."""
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
    """The games that the first records fit best, the likeliest first. If they fit none, the one that gets furthest."""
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

"""The one reader of files of records. It tells the formats apart, and replays each game."""

import re
from typing import NamedTuple

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game, State, replay_states
from gamesenv.core.notation import normalize_text
from gamesenv.records import ggf, lines, tables
from gamesenv.records.chunks import Chunk

_FIRST_MOVE_NUMBER = re.compile(r"1 ?[.:)]")


class Entry(NamedTuple):
    """One game of a file: its states from the start, or else the reason why it cannot be read."""

    line: int
    """Where the record begins, from 1."""
    states: list[State]
    error: str | None = None


def _replay(game: Game, chunk: Chunk) -> list[State]:
    secret = game.possible_secrets()[0]
    try:
        return replay_states(game, chunk.text, secret)
    except GamesenvError:
        if chunk.tagged or "\n" in chunk.text:
            raise
        moves = tables.first_column(game, chunk.text)
        if moves == chunk.text:
            raise
        return replay_states(game, moves, secret)


def _entry(game: Game, chunk: Chunk) -> Entry:
    try:
        return Entry(chunk.line, _replay(game, chunk))
    except GamesenvError as error:
        return Entry(chunk.line, [], str(error))


def _looks_wrapped(chunk: Chunk, entry: Entry, previous_text: str, line_above: str) -> bool:
    """Whether a line that is a game by itself is more likely the rest of the game before it."""
    if not line_above or _FIRST_MOVE_NUMBER.match(chunk.text):
        return False
    is_one_move = len(entry.states) == 2
    return is_one_move or "\n" in previous_text


def read(game: Game, text: str) -> list[Entry]:
    """The games in a file's text. A line is joined to an unfinished game before it if it fits only or better there."""
    all_lines = [normalize_text(line) for line in text.split("\n")]
    split = ggf.split if ggf.is_ggf(all_lines) else lines.split
    entries: list[Entry] = []
    previous_text = ""
    for chunk in split(all_lines):
        entry = _entry(game, chunk)
        entry_text = chunk.text
        may_continue = not chunk.tagged and entries and entries[-1].states and not entries[-1].states[-1].done
        if may_continue and (entry.error or _looks_wrapped(chunk, entry, previous_text, all_lines[chunk.line - 2])):
            joined = Chunk(entries[-1].line, f"{previous_text}\n{chunk.text}")
            longer = _entry(game, joined)
            if not longer.error:
                entries.pop()
                entry = longer
                entry_text = joined.text
        if entry.error or len(entry.states) > 1 or chunk.tagged:
            entries.append(entry)
            previous_text = entry_text
    return entries

"""The reader for GGF (Generic Game Format), which Othello servers use. A game is enclosed in "(;" and ";)"."""

import re
from collections.abc import Iterator

from gamesenv.core.game import Game
from gamesenv.records import lines
from gamesenv.records.chunks import Chunk

_START = re.compile(r"^[ \t]*+(\d++ )?\(;", re.MULTILINE)
_WHOLE_GAME = r"\(;(?:(?!\(;|;\)).)*+;\)"
# A game that is cut short ends where the next begins, or with the last line that starts with a property.
_CUT_GAME = r"\(;(?:(?!\(;)[^\n]|\n(?=[ \t]*+[A-Z]++\[))*+"
_GAME = re.compile(f"{_WHOLE_GAME}|{_CUT_GAME}", re.DOTALL)
_MOVE = re.compile(r"\b[BW]\[")
_COUNT = re.compile(r"(?<!\S)\d++ ++\Z")
"""The number of games on a line, which servers write before those games."""


def is_ggf(text: str) -> bool:
    return bool(_START.search(text))


def split(game: Game, text: str) -> Iterator[Chunk]:
    """Split GGF text into a chunk for each game. Text between the games is read as plain lines."""
    line = 1
    position = 0
    for found in _GAME.finditer(text):
        yield from _between(game, _COUNT.sub("", text[position : found.start()]), line)
        line += text.count("\n", position, found.start())
        yield Chunk(line, found[0], tagged=True)
        line += found[0].count("\n")
        position = found.end()
    yield from _between(game, text[position:], line)


def _between(game: Game, text: str, first_line: int) -> Iterator[Chunk]:
    if text.isspace():
        return
    for chunk in lines.split(game, text, first_line):
        is_lost = not chunk.is_remark and _MOVE.search(str(chunk.content))
        error = "These moves stand outside a game's '(;' and ';)'." if is_lost else None
        yield chunk._replace(error=error, is_between_games=True)

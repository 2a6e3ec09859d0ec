"""GGF, the format of Othello servers: each game stands between "(;" and ";)"."""

import re
from collections.abc import Iterator

from gamesenv.records import lines
from gamesenv.records.chunks import Chunk

_START = re.compile(r"^[ \t]*+(\d++ )?\(;", re.MULTILINE)
# A game that is cut short ends where the next begins.
_GAME = re.compile(r"\(;(?:(?!\(;|;\)).)*+(?:;\))?", re.DOTALL)
_COUNT = re.compile(r"[\s\d]*")
"""Before the games of a line, servers write how many there are."""


def is_ggf(text: str) -> bool:
    return bool(_START.search(text))


def split(text: str) -> Iterator[Chunk]:
    """Whatever stands between the games is read as plain lines."""
    line = 1
    position = 0
    for found in _GAME.finditer(text):
        yield from _between(text[position : found.start()], line)
        line += text.count("\n", position, found.start())
        yield Chunk(line, found[0], tagged=True)
        line += found[0].count("\n")
        position = found.end()
    yield from _between(text[position:], line)


def _between(text: str, first_line: int) -> Iterator[Chunk]:
    if not _COUNT.fullmatch(text):
        yield from lines.split(text.rstrip(" 0123456789") if text.endswith(" ") else text, first_line)

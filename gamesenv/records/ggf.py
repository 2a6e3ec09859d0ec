"""GGF, the format of Othello servers: each game stands between "(;" and ";)"."""

import re
from collections.abc import Iterator, Sequence

from gamesenv.records.chunks import Chunk

_START = re.compile(r"(\d+ )?\(;")
# A game that is cut short ends where the next begins.
_GAME = re.compile(r"\(;(?:(?!\(;).)*?(?:;\)|(?=\(;)|\Z)", re.DOTALL)


def is_ggf(lines: Sequence[str]) -> bool:
    return any(_START.match(line) for line in lines)


def split(lines: Sequence[str]) -> Iterator[Chunk]:
    text = "\n".join(lines)
    line = 1
    position = 0
    for found in _GAME.finditer(text):
        line += text.count("\n", position, found.start())
        position = found.start()
        yield Chunk(line, found[0], tagged=True)

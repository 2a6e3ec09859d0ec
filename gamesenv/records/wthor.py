"""The reader for WTHOR's .wtb, the binary format of the French Othello federation's archive. It omits passes."""

import struct
from collections.abc import Iterator

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game.notation import Record
from gamesenv.records.chunks import Chunk

_HEADER = struct.Struct("<4BI2H4B")
"""The file header: the date, the number of games, two unused numbers, the board size, the kind, and two more."""
_GAME = struct.Struct("<3H2B60s")
"""One game: the ids of the tournament and the two players, two disc counts, and the moves as `10 * rank + file`."""


def is_wthor(content: bytes) -> bool:
    """Return whether content is a WTHOR file. Such a file opens with its date in binary, which no text does."""
    return len(content) >= _HEADER.size and content[0] in (19, 20, 21) and 1 <= content[2] <= 12 and content[7] == 0


def _move(code: int) -> str:
    rank, file = divmod(code, 10)
    return f"{chr(ord('a') + file - 1)}{rank}" if file else f"code {code}"


def split(content: bytes) -> Iterator[Chunk]:
    """Yield a chunk for each game, and a last chunk with an error if the file is truncated or damaged."""
    count, _, _, size, kind = _HEADER.unpack_from(content)[4:9]
    if size not in (0, 8) or kind:
        raise GamesenvError("This WTHOR file holds puzzles or games on another board. Only games on 8x8 are read.")
    whole, rest = divmod(len(content) - _HEADER.size, _GAME.size)
    for index in range(whole):
        _, black, white, _, _, moves = _GAME.unpack_from(content, _HEADER.size + index * _GAME.size)
        tags = {"size": "8", "black": f"WTHOR player {black}", "white": f"WTHOR player {white}"}
        yield Chunk(index + 1, Record([_move(code) for code in moves.rstrip(b"\0")], tags), tagged=True)
    if rest or whole != count:
        error = f"The file is cut short or damaged: it should hold {count:,} games, and has {whole:,} whole ones."
        yield Chunk(whole + 1, "", tagged=True, error=error)

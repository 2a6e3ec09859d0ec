"""Plain text with a game a line, which may be mixed with PGN games and numbered moves that run over several."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from gamesenv.records import pgn
from gamesenv.records.chunks import Chunk

_LINE = re.compile(r"^.*$", re.MULTILINE)
_LATER_MOVE_NUMBER = re.compile(r"(?!1\b)\d++ ?(?!\.0++[,;\t|])[.:)]")
"""But not a row's first cell, where a spreadsheet has written 2 as 2.0."""
_OPENS_A_CELL = re.compile(r'(?:^|[,;\t])"')


@dataclass
class _OpenGame:
    """The lines so far of a game that may go on."""

    first_line: int
    lines: list[str] = field(default_factory=list)
    has_moves: bool = False
    in_comment: bool = False
    in_pgn: bool = False
    """A line of tags opens a PGN game, which runs to its result or to the next tags."""
    in_cell: bool = False
    """A quoted cell of a table may hold line breaks."""

    def continues_with(self, line: str) -> bool:
        if self.in_comment or self.in_cell or _LATER_MOVE_NUMBER.match(line):
            return True
        starts_next_game = self.has_moves and line.startswith("[")
        return self.in_pgn and not starts_next_game

    def add(self, line: str) -> None:
        self.lines.append(line)
        line = line.strip()
        if not self.in_comment and pgn.is_tag_line(line):
            self.in_pgn = True
            return
        if not self.in_pgn and line.count('"') % 2 and (self.in_cell or _OPENS_A_CELL.search(line)):
            self.in_cell = not self.in_cell
        movetext, self.in_comment = pgn.movetext(line, self.in_comment, self.in_pgn)
        self.has_moves |= bool(movetext)
        if pgn.ends_with_result(movetext):
            self.in_pgn = False

    def chunk(self) -> Chunk:
        return Chunk(self.first_line, "\n".join(self.lines), tagged=self.lines[0].lstrip().startswith("["))


def split(text: str, first_line: int = 1) -> Iterator[Chunk]:
    game: _OpenGame | None = None
    for number, found in enumerate(_LINE.finditer(text), start=first_line):
        line = found[0].strip()
        is_blank_or_remark = not line or line.startswith(("#", "%"))
        if is_blank_or_remark and not (game and (game.in_comment or game.in_cell)):
            continue
        if game and not game.continues_with(line):
            yield game.chunk()
            game = None
        if game is None:
            game = _OpenGame(number)
        game.add(found[0])
    if game:
        yield game.chunk()

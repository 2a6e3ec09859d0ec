"""Plain text with a game a line, which may be mixed with PGN games and numbered moves that run over several."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gamesenv.records import pgn
from gamesenv.records.chunks import Chunk

_LATER_MOVE_NUMBER = re.compile(r"(?!1\b)\d+ ?[.:)]")


@dataclass
class _OpenGame:
    """The lines so far of a game that may go on."""

    first_line: int
    lines: list[str] = field(default_factory=list)
    has_moves: bool = False
    in_comment: bool = False
    in_pgn: bool = False
    """A line of tags opens a PGN game, which runs to its result or to the next tags."""

    def continues_with(self, line: str) -> bool:
        if self.in_comment or _LATER_MOVE_NUMBER.match(line):
            return True
        starts_next_game = self.has_moves and line.startswith("[")
        return self.in_pgn and not starts_next_game

    def add(self, line: str) -> None:
        self.lines.append(line)
        if not self.in_comment and pgn.is_tag_line(line):
            self.in_pgn = True
        else:
            self.has_moves = True
        self.in_comment = pgn.ends_in_comment(line, self.in_comment)
        if not self.in_comment and pgn.ends_with_result(line):
            self.in_pgn = False

    def chunk(self) -> Chunk:
        return Chunk(self.first_line, "\n".join(self.lines), tagged=self.lines[0].startswith("["))


def split(lines: Sequence[str]) -> Iterator[Chunk]:
    game: _OpenGame | None = None
    for number, line in enumerate(lines, start=1):
        is_blank_or_remark = not line or line.startswith(("#", "%"))
        if is_blank_or_remark and not (game and game.in_comment):
            continue
        if game and not game.continues_with(line):
            yield game.chunk()
            game = None
        if game is None:
            game = _OpenGame(number)
        game.add(line)
    if game:
        yield game.chunk()

"""The reader for plain text with one game on each line. PGN games and numbered moves may span several lines.

A quote or a brace continues past the end of a line only if it is closed later, so an unclosed one spoils only one
record.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from gamesenv.core.game import Game, notation
from gamesenv.records import pgn
from gamesenv.records.chunks import Chunk

_QUOTED_CELL = r'(?<![^\n,;\t|])"(?:[^"]++|"")*+"(?= *+(?:[,;\t|\n]|\Z))'
_COMMENT = r'\{(?:[^{}\n]++|\n(?![ \t]*+\[\s*+\w++\s++"))*+\}'
_PLAIN_LINE = re.compile(rf'(?:[^"{{\n]++|{_QUOTED_CELL}|{_COMMENT}|.)*+')
_TAG = r'\[\s*+\w++\s++"(?:[^"\n\[]|"(?!\s*+\])|\[(?!\s*+\w++\s++"))*+"\s*+\]'
_PGN_LINE = re.compile(rf"(?:[^;\[{{\n]++|{_TAG}|{notation.SEMICOLON_COMMENT}|{_COMMENT}|.)*+")
_REMARK = re.compile(r"[^\S\n]*+[#%\uff03\uff05].*")
_OPENS_PGN = re.compile(r"[^\S\n]*+\[")
_NUMBER = re.compile(r"(\d{1,9}) ?[.:)]")
_DATE_TIME_OR_DECIMAL = re.compile(r"\d++(?:\. ?\d++\.|:\d\d\b|\.\d++[,;\t|](?! ))")


@dataclass
class _OpenGame:
    """The lines read so far of a game that may continue on the next line."""

    game: Game
    first_line: int
    lines: list[str] = field(default_factory=list)
    tags: set[str] = field(default_factory=set)
    last_moves: str = ""
    """The latest line that held moves, without its comments."""
    is_numbered: bool = False
    in_pgn: bool = False
    """True inside a PGN game, which starts at a line of tags and runs to its result or to the next tags."""

    def _moves_under_one_number(self, movetext: str) -> int:
        return len(notation.split_moves(self.game, movetext.lower())) if len(_NUMBER.findall(movetext)) == 1 else 0

    def _has_a_later_move_number(self, movetext: str) -> bool:
        """Return whether the line's leading number continues this game's move numbers.

        The number might instead count the games of a list. In that case, a line holds more moves than the step from one
        number to the next could account for.
        """
        number = _leading_number(movetext)
        if not self.is_numbered or number is None or number <= 1:
            return False
        step = number - (_leading_number(self.last_moves) or 0)
        most_moves = max(map(self._moves_under_one_number, (self.last_moves, movetext)))
        return most_moves <= (max(step, 1) + 1) * self.game.num_players

    def continues_with(self, line: str) -> bool:
        """Return whether `line` belongs to this game. New tags or a position end a PGN game that has no result."""
        if not self.in_pgn:
            return self._has_a_later_move_number(pgn.movetext(line, after_tags=False))
        if line.startswith("[") or pgn.is_tag_line(line):
            return not self.last_moves and not self.tags & pgn.tag_names(line)
        return not (self.last_moves and any(found.start == 0 for found in notation.find_positions(self.game, line)))

    def add(self, written: str, line: str) -> None:
        """Append a line to the game. `written` is its original text, and `line` is its normalised form."""
        self.lines.append(written)
        if pgn.is_tag_line(line) and (self.in_pgn or '"' in line):
            self.in_pgn = True
            self.tags |= pgn.tag_names(line)
            return
        movetext = pgn.movetext(line, self.in_pgn)
        self.is_numbered |= _leading_number(movetext) is not None
        self.last_moves = movetext or self.last_moves
        if pgn.ends_with_result(movetext):
            self.in_pgn = False
            self.is_numbered = False

    def chunk(self) -> Chunk:
        tagged = bool(notation.TAG.match(notation.normalize_text(self.lines[0])))
        return Chunk(self.first_line, "\n".join(self.lines), tagged=tagged or bool(self.tags))


def _leading_number(movetext: str) -> int | None:
    found = _NUMBER.match(movetext)
    return int(found[1]) if found and not _DATE_TIME_OR_DECIMAL.match(movetext) else None


def _line_at(text: str, position: int, in_pgn: bool) -> str:
    """Return the logical line that starts at `position`, including line breaks inside comments and quoted cells."""
    pattern = _PGN_LINE if in_pgn or _OPENS_PGN.match(text, position) else _PLAIN_LINE
    found = _REMARK.match(text, position) or pattern.match(text, position)
    assert found is not None
    return found[0]


def split(game: Game, text: str, first_line: int = 1) -> Iterator[Chunk]:
    """Split text into a chunk for each game and each remark. `first_line` is the number of the text's first line."""
    open_game: _OpenGame | None = None
    remarks: list[Chunk] = []
    """The remarks since the latest line of a game. They are dropped if that game continues after them."""
    position = 0
    number = first_line
    while position <= len(text):
        written = _line_at(text, position, bool(open_game and open_game.in_pgn))
        line = notation.normalize_outside_tags(written).strip()
        if line.startswith(("#", "%")):
            remarks.append(Chunk(number, written, is_remark=True))
        elif line:
            if open_game is None or not open_game.continues_with(line):
                yield from [open_game.chunk(), *remarks] if open_game else remarks
                open_game = _OpenGame(game, number)
            open_game.add(written, line)
            remarks = []
        position += len(written) + 1
        number += written.count("\n") + 1
    yield from [open_game.chunk(), *remarks] if open_game else remarks

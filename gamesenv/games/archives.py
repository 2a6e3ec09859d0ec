"""A text of many records: GGF, PGN, or a game a line, which may be a row of a table."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from gamesenv.errors import GamesenvError
from gamesenv.games import records
from gamesenv.games.game import Game
from gamesenv.games.state import State

_TAGS = re.compile(r'(\[\s*\w+\s+".*?"\s*\]\s*)+')
_LATER_MOVE_NUMBER = re.compile(r"(?!1\b)\d+ ?[.:)]")
_RESULT_AT_END = re.compile(r"(^|\s)(\*|1/2-1/2|\d{1,2}-\d{1,2})$")


class Entry(NamedTuple):
    line: int
    """Where the record begins, from 1."""
    states: list[State]
    error: str | None = None


class _Piece(NamedTuple):
    line: int
    text: str
    tagged: bool = False


def _ggf_pieces(text: str) -> Iterator[_Piece]:
    """A game that is cut short ends where the next begins."""
    line, position = 1, 0
    for found in re.finditer(r"\(;(?:(?!\(;).)*?(?:;\)|(?=\(;)|\Z)", text, re.DOTALL):
        line, position = line + text.count("\n", position, found.start()), found.start()
        yield _Piece(line, found[0], tagged=True)


def _line_pieces(lines: list[str]) -> Iterator[_Piece]:
    """Lines of tags open a game that runs on to its result or the next tags. Other lines are a game each."""
    first, held, wraps, has_moves, in_comment = 0, list[str](), False, False, False
    for number, line in enumerate(lines, start=1):
        if not in_comment and (not line or line.startswith(("#", "%"))):
            continue
        only_tags = not in_comment and bool(_TAGS.fullmatch(line))
        goes_on = (wraps and not (has_moves and line.startswith("["))) or _LATER_MOVE_NUMBER.match(line)
        if held and not (in_comment or goes_on):
            yield _Piece(first, "\n".join(held), held[0].startswith("["))
            held, wraps, has_moves = [], False, False
        first, has_moves = first if held else number, has_moves or not only_tags
        held.append(line)
        in_comment = line.rfind("{") > line.rfind("}") or (in_comment and "}" not in line)
        wraps = (wraps or only_tags) and (in_comment or not _RESULT_AT_END.search(line))
    if held:
        yield _Piece(first, "\n".join(held), held[0].startswith("["))


def _first_column(game: Game, line: str) -> str:
    """The moves of a table's row. A line that merely parts its moves by that mark stays whole."""
    for mark in "\t;,":
        with suppress(csv.Error):
            first, *others = (cell.strip() for cell in next(csv.reader([line], delimiter=mark)))
            single_move = first.split(".")[-1].strip().lower() in game.actions[0]
            if line.startswith('"') and line.endswith('"') and line.count('"') == 2:
                return line[1:-1]
            numeric, cells = game.moves[0][0].isdigit(), [cell.lower().partition(" ")[0] for cell in others]
            if others and not single_move and (numeric or not any(cell in game.actions[0] for cell in cells)):
                return first
    return line


def _unfold(game: Game, piece: _Piece) -> list[State]:
    try:
        return records.unfold(game, piece.text, game.possible_secrets()[0])
    except GamesenvError:
        if piece.tagged or "\n" in piece.text or (moves := _first_column(game, piece.text)) == piece.text:
            raise
        return records.unfold(game, moves, game.possible_secrets()[0])


def _entry(game: Game, piece: _Piece) -> Entry:
    try:
        return Entry(piece.line, _unfold(game, piece))
    except GamesenvError as error:
        return Entry(piece.line, [], str(error))


def read(game: Game, text: str) -> list[Entry]:
    """A line belongs to an unfinished game before it if it fits there, and is no game by itself or looks wrapped."""
    lines = [records.plain(line) for line in text.split("\n")]
    ggf = any(re.match(r"(\d+ )?\(;", line) for line in lines)
    entries, before = list[Entry](), ""
    for piece in _ggf_pieces("\n".join(lines)) if ggf else _line_pieces(lines):
        entry, text = _entry(game, piece), piece.text
        unfinished = not piece.tagged and entries and entries[-1].states and not entries[-1].states[-1].done
        wrapped = (
            lines[piece.line - 2] and ("\n" in before or len(entry.states) == 2) and not re.match(r"1 ?[.:)]", text)
        )
        if unfinished and (entry.error or wrapped):
            joined = _Piece(entries[-1].line, f"{before}\n{text}")
            if not (longer := _entry(game, joined)).error:
                entry, text = longer, joined.text
                entries.pop()
        if entry.error or len(entry.states) > 1 or piece.tagged:
            entries.append(entry)
            before = text
    return entries

"""Code that finds the start position in a line or a table row, and separates it from the moves."""

import contextlib
import csv
import io
import re
from typing import NamedTuple

from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.game import Game, State, notation

_START = re.compile(r"(?:start(?:ing)?|initial)(?:.?(?:position|pos|board|state|fen))?|set.?up")
_POSITION = re.compile(r"positions?|pos|board|state|fen")
_END = re.compile(r"(?<![a-z])(?:final|end|last|result)(?![a-z])|(?:final|end)(?:pos|board|state)")
_MOVER = re.compile(r"(?:(?:side|player|colou?r).?)?to.?(?:move|play)|mover|turn|side|stm|(?:next|current).?player")
_ANSWER = re.compile(r"best.*")
# Under a heading such as "position", "start" or "board", a cell may be about the tournament, or say "standard".
_RANK_OR_DATE = re.compile(r"(?!.*\d{10})(?:[^\w\[{(]*+\d++(?:[TZx]|st|nd|rd|th)?){0,9}+\W{0,3}(?i:[ap]m|[a-z])?")
_FEW_WORDS = re.compile(r"(?=.*(?i:[^\W\d_xobwa-f]))(?=.*(?:[^\W\d_]{2}|[^\x00-\x7f]))[\w ,.:'#-]{1,30}")
_USUAL_START = re.compile(r"(?i)start(?:ing)?|startpos|standard|initial|default|usual|normal|none|null|nan|n/?a")
_NUMBER_AND_MOVER = re.compile(r"\d++[ ,/]++\d++")
_COMMENT = re.compile(r"\{[^{}]*+\}")
_CELL_CONTENT = re.compile(r'[^,;|\t"]++')


class Row(NamedTuple):
    """A line of a file, split into its positions and its remaining text."""

    positions: list[str]
    """The positions that could be the start, with the likeliest first."""
    rest: str
    """The line without its positions. Its columns are still in their places."""


def names_a_position(heading: str) -> bool:
    """Return whether a column with this lower-case heading may hold start positions."""
    return bool(_START.fullmatch(heading) or _POSITION.fullmatch(heading))


def _state(game: Game, position: str) -> State | None:
    try:
        return game.set_up(position, game.possible_secrets()[0])
    except GamesenvError:
        return None


def is_reached(position: str, states: list[State]) -> bool:
    """Return whether a game passes through `position`, which may lack its side to move."""
    forms = (_state(states[0].game, position + mover) for mover in ("", " X", " O"))
    return not {state.text() for state in forms if state}.isdisjoint(state.text() for state in states)


def split_line(game: Game, line: str) -> Row:
    """Cut every position out of a line or a cell. Positions in comments do not count."""
    positions = []
    parts = []
    done = 0
    visible = _COMMENT.sub(lambda comment: "{" * len(comment[0]), line) if "{" in line else line
    for found in notation.find_positions(game, visible):
        positions.append(found.text)
        parts += [line[done : found.start], _CELL_CONTENT.sub("", line[found.start : found.end])]
        done = found.end
    return Row(positions, "".join([*parts, line[done:]]))


def _position_in_cell(game: Game, heading: str, cell: str, has_mover: bool, has_moves_column: bool) -> str | None:
    """Return the position that a cell without a board stands for, under a heading such as "position"."""
    if notation.has_numeric_moves(game) and _NUMBER_AND_MOVER.fullmatch(cell):
        return cell
    if notation.has_numeric_moves(game) and cell.isdecimal():
        if has_mover or _START.fullmatch(heading):
            return cell
        raise GamesenvError(
            f"In the column {short_repr(heading)}, {short_repr(cell)} could be the start or a rank. "
            "Call the column 'start' if it is the start, and 'rank' if it is not."
        )
    with contextlib.suppress(GamesenvError):
        if (end := game.replay(cell, seed=0)).history:  # The position is given by the moves that lead to it.
            return end.text() if has_moves_column else None
    harmless_words = _FEW_WORDS if heading in ("board", "start", "state") else _USUAL_START
    return None if _RANK_OR_DATE.fullmatch(cell) or harmless_words.fullmatch(cell) else cell


def _with_mover(game: Game, position: str, mover: str) -> str:
    """Add the side to move from a column of its own, unless the position has one."""
    if notation.has_numeric_moves(game):
        seats = {name.lower(): seat for seat, name in enumerate(game.seat_names)}
        return f"{position} {seats.get(mover.lower(), mover)}" if position.isdecimal() else position
    return position if _state(game, position) else f"{position} {notation.mover_letter(game, mover)}"


def split_row(game: Game, headings: list[str], cells: list[str], delimiter: str, of_moves: list[int]) -> Row | None:
    """Cut the positions out of a row under a header. Return None if it has none.

    `of_moves` holds the indices of the columns that are known to hold the moves.
    """
    headings = headings + [""] * (len(cells) - len(headings))
    mover = next((cell for heading, cell in zip(headings, cells, strict=False) if _MOVER.fullmatch(heading)), "")
    named: list[str] = []
    others: list[str] = []
    rest = []
    for index, (heading, cell) in enumerate(zip(headings, cells, strict=False)):
        positions, left = split_line(game, notation.normalize_characters(cell))
        may_be_one = not positions and names_a_position(heading) and index not in of_moves
        if may_be_one and (position := _position_in_cell(game, heading, left, bool(mover), bool(of_moves))):
            positions, left = [position], ""
        if index not in of_moves and (_ANSWER.fullmatch(heading) or _MOVER.fullmatch(heading)):
            rest.append("")
        else:
            rest.append(left if positions else cell)
        if not _END.search(heading):
            (named if _START.fullmatch(heading) else others).extend(positions)
    if not (named or others) and not any(split_line(game, cell).positions for cell in cells):
        return None
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter).writerow(rest)
    starts = [_with_mover(game, position, mover) if mover else position for position in named or others]
    return Row(starts, line.getvalue().removesuffix("\r\n") if any(rest) or len(rest) > 1 else "")

"""Buttons for moves that have no place on a board, and the default picture, which is a diagram above such buttons."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from gamesenv.core.drawing.shapes import ACCENT, INK, PAPER, Picture, Rect, Shape, Text

_UNITS_ACROSS = 9
"""The width of an area in units. On a phone a unit is then about 40 pixels, which a finger can hit."""
_SMALLEST_UNIT = 0.5
"""The smallest unit in board cells. The browser would treat a thinner button as a wall."""
_ROW_HEIGHT = 0.8
_GAP = 0.1
_FONT_SIZE = 0.36
_LETTER_WIDTH = 0.58
"""The width of a letter, as a share of the font size."""
_MOST_ROWS = 7


def _natural_order(move: str) -> list[str | int]:
    """Return a sort key under which "a2" comes before "a10"."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", move))]


@dataclass(frozen=True)
class ButtonArea:
    """A part of a picture that holds any number of buttons in a fixed size. Lengths are in board cells."""

    left: float
    top: float
    width: float
    columns: int
    rows: int

    @classmethod
    def sized_for(
        cls, left: float, top: float, width: float, names: Iterable[str], buttons: int, most_rows: int
    ) -> "ButtonArea":
        """Return an area for `buttons` buttons, or one of `most_rows` rows. The longest of `names` fits on a button."""
        longest = max(map(len, names), default=1)
        button_width = max(0.35 + _LETTER_WIDTH * _FONT_SIZE * longest, 1) * _unit(width)
        columns = max(int(width / button_width + 1e-9), 3)
        return cls(left, top, width, columns, min(math.ceil(buttons / columns), most_rows))

    @property
    def bottom(self) -> float:
        """The y coordinate of the area's lower edge."""
        return self.top + self.rows * _ROW_HEIGHT * _unit(self.width)

    def _button(self, slot: int, label: str, fill: str = ACCENT, ink: str = INK) -> tuple[Rect, Text]:
        unit = _unit(self.width)
        row, column = divmod(slot, self.columns)
        pitch = self.width / self.columns
        gap = min(_GAP * unit, pitch / 8)
        x = self.left + column * pitch + gap / 2
        y = self.top + row * _ROW_HEIGHT * unit
        box = Rect(x, y, pitch - gap, (_ROW_HEIGHT - _GAP) * unit, fill, gap)
        size = min(_FONT_SIZE * unit, 0.94 * box.width / (_LETTER_WIDTH * len(label)))
        return box, Text(x + box.width / 2, y + box.height / 2, label, size, ink)

    def buttons(self, slots: Iterable[tuple[int, str]], origin: str | None = None) -> list[Shape]:
        """Return a button for each pair of a slot's number and a move. Slots are numbered row by row."""
        drawn: list[Shape] = []
        for slot, move in slots:
            box, text = self._button(slot, move)
            drawn += [replace(box, move=move, origin=origin), replace(text, origin=origin)]
        return drawn

    def packed(self, moves: Iterable[str]) -> list[Shape]:
        """Return a button for each of `moves`, in the order of their names.

        If they do not fit, the first rows hold tabs, and selecting a tab shows its share of the moves below. Buttons
        get narrower only if that is not enough.
        """
        moves = sorted(moves, key=_natural_order)
        if len(moves) <= self.rows * self.columns:
            return self.buttons(enumerate(moves))
        for tab_rows in range(1, self.rows // 2 + 1):
            tabs = tab_rows * self.columns
            per_tab = (self.rows - tab_rows) * self.columns
            if len(moves) <= tabs * per_tab:
                pages = [moves[first : first + per_tab] for first in range(0, len(moves), per_tab)]
                return [shape for index, page in enumerate(pages) for shape in self._tab(index, page, tabs)]
        return replace(self, columns=self.columns + 1).packed(moves)

    def _tab(self, slot: int, moves: Sequence[str], first_slot: int) -> list[Shape]:
        name = f"{moves[0]} to {moves[-1]}"
        tab = [replace(shape, piece=name) for shape in self._button(slot, f"{moves[0]}...", INK, PAPER)]
        return [*tab, *self.buttons(enumerate(moves, first_slot), name)]


def _unit(width: float) -> float:
    return max(width / _UNITS_ACROSS, _SMALLEST_UNIT)


def picture_of_diagram(diagram: str, moves: Sequence[Sequence[str]], mover: int, legal: Sequence[int]) -> Picture:
    """Return the default picture of a position: its text diagram, above a button for each legal move.

    In a game with few actions each has a fixed place, so that the buttons do not move between positions.

    Args:
        diagram: The position as text.
        moves: The name of each action, for each seat.
        mover: The seat to move.
        legal: The actions that get a button.
    """
    lines = diagram.splitlines()
    width = max(0.5 * max(map(len, lines), default=0) + 1, 6)
    drawn: list[Shape] = [
        Text(0.75 + 0.5 * column, 0.75 + 0.75 * line, letter, 0.6)
        for line, text in enumerate(lines)
        for column, letter in enumerate(text)
        if letter != " "
    ]
    names = moves[mover]
    every_name = (name for of_seat in moves for name in of_seat)
    area = ButtonArea.sized_for(0.5, 0.75 * len(lines) + 0.75, width - 1, every_name, len(names), _MOST_ROWS)
    if len(names) <= area.rows * area.columns:
        drawn += area.buttons((action, names[action]) for action in legal)
    else:
        drawn += area.packed(names[action] for action in legal)
    return Picture(width, area.bottom + 0.4, tuple(drawn))

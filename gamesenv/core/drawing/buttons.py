"""Buttons for moves that have no place on a board, and the default picture, which is a diagram above such buttons."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from gamesenv.core.drawing.shapes import ACCENT, INK, PAPER, Picture, Rect, Shape, Text, as_piece

_UNITS_ACROSS = 9
"""The width of an area in units. On a phone a unit is then about 40 pixels, which a finger can hit."""
_SMALLEST_UNIT = 0.5
"""The smallest unit in board cells. The browser would treat a thinner button as a wall."""
_ROW_HEIGHT = 0.8
_GAP = 0.1
_FONT_SIZE = 0.36
_LETTER_WIDTH = 0.58
"""The width of a letter, as a share of the font size."""
_FEWEST_COLUMNS = 3
_MOST_ROWS = 7


def _natural_order(move: str) -> list[str | int]:
    """Return a sort key under which "a2" comes before "a10"."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", move))]


def _unit(width: float) -> float:
    return max(width / _UNITS_ACROSS, _SMALLEST_UNIT)


def columns_for(width: float, labels: Iterable[str]) -> int:
    """Return the number of buttons that fit side by side in `width`, if each has room for the longest label."""
    longest = max(map(len, labels), default=1)
    button_width = max(0.35 + _LETTER_WIDTH * _FONT_SIZE * longest, 1) * _unit(width)
    return max(int(width / button_width + 1e-9), _FEWEST_COLUMNS)


class Button(NamedTuple):
    """A legal move, and the text on its button."""

    move: str
    label: str


@dataclass(frozen=True)
class ButtonArea:
    """A part of a picture that holds any number of buttons in a fixed size. Lengths are in board cells."""

    left: float
    top: float
    width: float
    rows: int

    @property
    def bottom(self) -> float:
        """The y coordinate of the area's lower edge."""
        return self.top + self.rows * _ROW_HEIGHT * _unit(self.width)

    def _shapes(self, columns: int, slot: int, label: str, fill: str = ACCENT, ink: str = INK) -> tuple[Rect, Text]:
        unit = _unit(self.width)
        row, column = divmod(slot, columns)
        pitch = self.width / columns
        gap = min(_GAP * unit, pitch / 8)
        x = self.left + column * pitch + gap / 2
        y = self.top + row * _ROW_HEIGHT * unit
        box = Rect(x, y, pitch - gap, (_ROW_HEIGHT - _GAP) * unit, fill, gap)
        size = min(_FONT_SIZE * unit, 0.94 * box.width / (_LETTER_WIDTH * max(len(label), 1)))
        return box, Text(x + box.width / 2, y + box.height / 2, label, size, ink)

    def in_slots(self, columns: int, slots: Iterable[tuple[int, Button]], origin: str | None = None) -> list[Shape]:
        """Return the shapes of buttons in the given slots, which are numbered row by row."""
        drawn: list[Shape] = []
        for slot, (move, label) in slots:
            box, text = self._shapes(columns, slot, label)
            drawn += [replace(box, move=move, origin=origin), replace(text, origin=origin)]
        return drawn

    def packed(self, buttons: Iterable[Button]) -> list[Shape]:
        """Return the shapes of `buttons`, in the order of their labels.

        If they do not fit, the first rows hold tabs, and selecting a tab shows its share of the buttons below. Buttons
        get narrower only if that is not enough.
        """
        buttons = sorted(buttons, key=lambda button: _natural_order(button.label))
        columns = columns_for(self.width, (button.label for button in buttons))
        while len(buttons) > self.rows * columns:
            for tab_rows in range(1, self.rows // 2 + 1):
                tabs = tab_rows * columns
                per_tab = (self.rows - tab_rows) * columns
                if len(buttons) <= tabs * per_tab:
                    pages = (buttons[first : first + per_tab] for first in range(0, len(buttons), per_tab))
                    return [shape for slot, page in enumerate(pages) for shape in self._tab(columns, slot, page, tabs)]
            columns += 1
        return self.in_slots(columns, enumerate(buttons))

    def _tab(self, columns: int, slot: int, page: Sequence[Button], first_slot: int) -> list[Shape]:
        name = f"{page[0].label} to {page[-1].label}"
        tab = as_piece(name, self._shapes(columns, slot, f"{page[0].label}...", INK, PAPER))
        return [*tab, *self.in_slots(columns, enumerate(page, first_slot), name)]


def picture_of_diagram(
    diagram: str, size: tuple[int, int] | None, moves: Sequence[Sequence[str]], legal: Mapping[int, Button]
) -> Picture:
    """Return the default picture of a position: its text diagram, above a button for each legal move.

    In a game with few actions each has a fixed place, so that the buttons do not move between positions.

    Args:
        diagram: The position as text.
        size: The lines and the columns that the diagram gets, or None for as many as it has. Larger text is shrunk.
        moves: The name of each action, for each seat.
        legal: The button of each legal action.
    """
    lines = diagram.splitlines()
    needed = max(len(lines), 1), max([1, *map(len, lines)])
    height, columns = size or needed
    scale = min(1, height / needed[0], columns / needed[1])
    drawn: list[Shape] = [
        Text(0.5 + 0.5 * scale * (column + 0.5), 0.375 + 0.75 * scale * (line + 0.5), letter, 0.6 * scale)
        for line, text in enumerate(lines)
        for column, letter in enumerate(text)
        if letter != " "
    ]
    width = max(0.5 * columns, 5)
    per_row = columns_for(width, chain.from_iterable(moves))
    rows = math.ceil(len(moves[0]) / per_row)
    area = ButtonArea(0.5, 0.75 * height + 0.75, width, min(rows, _MOST_ROWS))
    drawn += area.in_slots(per_row, legal.items()) if rows <= _MOST_ROWS else area.packed(legal.values())
    return Picture(width + 1, area.bottom + 0.4, tuple(drawn))

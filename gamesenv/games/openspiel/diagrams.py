"""The text diagram of an OpenSpiel position, which is OpenSpiel's own string in a form that people can read."""

import re
from string import ascii_lowercase
from typing import Any

_CLUTTER = re.compile(r"\x1b\[[0-9;]*m|\A\w*GoState\(.*\s*\n")
"""The pattern of a terminal's colour code, and of the line of debugging output above a Go board."""
_BOX_DRAWING = str.maketrans("\u2500\u2502\u2574\u2575\u2576\u2577", "-|    ") | dict.fromkeys(
    range(0x250C, 0x254C), "+"
)
"""ASCII for the box-drawing characters of Dots and Boxes, which the painter's font lacks."""
_FEN = re.compile(r"((?:[+\w]+/){7,8}[+\w]+)(\[\w*\])? [wb] .*")
"""The pattern of a position of chess, its variants or shogi, which is one line in Forsyth-Edwards Notation."""


def _board_of(ranks: list[str]) -> list[str]:
    """Return the lines of a board with coordinates. Shogi, with nine ranks, letters its ranks and numbers its files."""
    size = len(ranks)
    numbers = [str(size - index) for index in range(size)]
    letters = list(ascii_lowercase[:size])
    rank_names, file_names = (letters, numbers) if size == 9 else (numbers, letters)
    rows = [re.findall(r"\+?.", re.sub(r"\d", lambda empty: "." * int(empty[0]), rank)) for rank in ranks]
    labelled = zip([*rank_names, " "], [*rows, file_names], strict=True)
    return [name + "".join(cell.rjust(2) for cell in row) for name, row in labelled]


def diagram_of(state: Any) -> str:
    """Return the diagram of a `pyspiel.State`."""
    text = _CLUTTER.sub("", str(state)).translate(_BOX_DRAWING).rstrip()
    if fen := _FEN.fullmatch(text):
        return "\n".join([*_board_of(fen[1].split("/")), text[fen.end(1) :].strip()])
    return text

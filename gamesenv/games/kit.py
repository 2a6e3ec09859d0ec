"""All that a game from outside the package needs. docs/your-game.md says how the parts fit."""

from gamesenv.games.bits import Bits, bit, has, int64, lowest, popcount
from gamesenv.games.game import Game, Symmetry
from gamesenv.games.jit import inline, kernel
from gamesenv.games.options import Option
from gamesenv.games.rows import DRAWN, HEADER, MOVER, RESULT, lost_by, won_by
from gamesenv.games.rules import Kernels
from gamesenv.games.shapes import SEAT_COLOURS, Circle, Picture, Rect, Text
from gamesenv.games.solving import Scoring

__all__ = [
    "DRAWN",
    "HEADER",
    "MOVER",
    "RESULT",
    "SEAT_COLOURS",
    "Bits",
    "Circle",
    "Game",
    "Kernels",
    "Option",
    "Picture",
    "Rect",
    "Scoring",
    "Symmetry",
    "Text",
    "bit",
    "has",
    "inline",
    "int64",
    "kernel",
    "lost_by",
    "lowest",
    "popcount",
    "won_by",
]

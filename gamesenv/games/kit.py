"""Everything that a user's own game needs. The manual's page "Add your own game" shows how the parts fit."""

from gamesenv.core.bits import Bits, bit, has, int64, lowest, popcount
from gamesenv.core.features import Features
from gamesenv.core.game import Game
from gamesenv.core.jit import inline, kernel
from gamesenv.core.options import Option
from gamesenv.core.rows import DRAWN, HEADER, MOVER, RESULT, lost_by, won_by
from gamesenv.core.rules import Kernels
from gamesenv.core.shapes import SEAT_COLOURS, Circle, Picture, Rect, Text
from gamesenv.core.solving import Scoring
from gamesenv.core.symmetries import Symmetry

__all__ = [
    "DRAWN",
    "HEADER",
    "MOVER",
    "RESULT",
    "SEAT_COLOURS",
    "Bits",
    "Circle",
    "Features",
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

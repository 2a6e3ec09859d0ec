"""The names that a user needs to write a game with kernels. The manual's page "Add your own game" explains them."""

from gamesenv.core.drawing.shapes import SEAT_COLOURS, Circle, Picture, Rect, Text
from gamesenv.core.game import Game
from gamesenv.core.game.features import Features
from gamesenv.core.game.options import Option
from gamesenv.core.game.solver_support import Scoring
from gamesenv.core.game.symmetries import Symmetry
from gamesenv.core.jit import inline, kernel
from gamesenv.core.jit.bits import Bits, bit, has, int64, lowest, popcount
from gamesenv.core.simulator.kernel_table import Kernels
from gamesenv.core.simulator.rows import DRAWN, HEADER, MOVER, RESULT, lost_by, won_by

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

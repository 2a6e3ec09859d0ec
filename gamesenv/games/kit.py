"""The names that a user needs to write a game with kernels. The manual's page "Add your own game" explains them."""

from gamesenv.core.drawing.shapes import SEAT_COLOURS, Circle, Picture, Rect, Text
from gamesenv.core.game import Game
from gamesenv.core.game.features import Features
from gamesenv.core.game.options import Option
from gamesenv.core.game.solver_support import Scoring
from gamesenv.core.game.symmetries import Symmetry, square_symmetries
from gamesenv.core.jit import inline, kernel
from gamesenv.core.jit.bits import Bits, bit, has, int64, lowest, popcount
from gamesenv.core.simulator.chance import draw_outcome
from gamesenv.core.simulator.kernel_table import Kernels
from gamesenv.core.simulator.rows import DRAWN, HEADER, MOVER, RESULT, lost_by, set_return, won_by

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
    "draw_outcome",
    "has",
    "inline",
    "int64",
    "kernel",
    "lost_by",
    "lowest",
    "popcount",
    "set_return",
    "square_symmetries",
    "won_by",
]

"""How a `PythonGame` is shown to people: the names of its moves, its diagram, its picture and its descriptions."""

from collections.abc import Sequence
from typing import Any, Protocol, cast

from gamesenv.core.drawing import shapes
from gamesenv.core.drawing.shapes import Picture
from gamesenv.core.game.game_and_state import Game, State
from gamesenv.core.python_games.python_game import PythonGame

_DIAGRAM_COLUMNS = 32
_DIAGRAM_LINES = 6


class _PythonState(Protocol):
    """The attributes that a state of a `PythonGame` has in addition to those of every `State`."""

    position: Any
    cut_short: bool


class Appearance(Game):
    """The methods of `Game` that show a `PythonGame` to people. They run in Python even if the rules are compiled."""

    definition: PythonGame
    ply_limit: int

    def name_moves(self, seat: int) -> Sequence[str]:
        return self.definition.move_names or [str(action) for action in range(self.num_actions)]

    def diagram(self, state: State) -> str:
        return self.definition.diagram(cast(_PythonState, state).position)

    def describe_rules(self) -> str:
        return " ".join((type(self.definition).__doc__ or "").split())

    def describe_ending(self, state: State) -> str:
        return f"The game reached its limit of {self.ply_limit:,} moves." if cast(_PythonState, state).cut_short else ""

    def picture(self, state: State) -> Picture:
        """Return the default picture, with the diagram cut or padded to a fixed size that depends on the start's."""
        first = self.diagram(self.start_state(0)).splitlines()
        columns = max([_DIAGRAM_COLUMNS, *(len(line) + 8 for line in first)])
        height = min(len(first) + 1, max(len(first), _DIAGRAM_LINES))
        lines = [*self.diagram(state).splitlines(), *[""] * height][:height]
        text = "\n".join(line[:columns].ljust(columns) for line in [*lines, state.status()])
        return shapes.picture_of_diagram(text, self.moves[state.mover], state.legal_moves())

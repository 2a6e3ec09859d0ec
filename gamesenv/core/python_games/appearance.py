"""How a `PythonGame` is shown to people: the names of its moves, its diagram, its picture and its descriptions."""

import inspect
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence, Sized
from dataclasses import replace
from functools import cached_property
from typing import Any, Protocol, cast

from gamesenv.core.drawing import buttons, shapes
from gamesenv.core.drawing.grid import Board
from gamesenv.core.drawing.shapes import Picture, Shape, Text
from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.game.game import Game
from gamesenv.core.game.state import OUTCOME_MARK, State
from gamesenv.core.python_games import observed_board
from gamesenv.core.python_games.board_answers import check_owners, checked_board
from gamesenv.core.python_games.grid_view import GridView, sample_plies, with_note
from gamesenv.core.python_games.python_game import PythonGame

METHODS = (
    "board",
    "diagram",
    "picture",
    "name_moves",
    "describe_rules",
    "describe_position",
    "describe_ending",
    "refusal",
)
"""The optional methods of `PythonGame` that decide its appearance."""
_DIAGRAM_COLUMNS = 24
_DIAGRAM_LINES = 6
_MOVE_NAME = re.compile(r"[a-z0-9]+")


class _PythonState(Protocol):
    """The attributes that a state of a `PythonGame` has in addition to those of every `State`."""

    position: Any
    cut_short: bool


def _position(state: State) -> Any:
    return cast(_PythonState, state).position


def _is_unset(names: object) -> bool:
    return names is None or (isinstance(names, Sized) and len(names) == 0)


class Appearance(Game):
    """The methods of `Game` that show a `PythonGame` to people. They run in Python even if the rules are compiled."""

    definition: PythonGame
    ply_limit: int

    def _defines(self, name: str) -> bool:
        """Return whether the user's class has its own method `name`, which takes the arguments of `PythonGame`'s.

        An attribute of that name, or a method with other arguments, is taken to be a part of the rules.
        """
        own = getattr(self.definition, name)
        default = getattr(PythonGame, name)
        if not inspect.isroutine(own) or getattr(own, "__func__", None) is default:
            return False
        try:
            inspect.signature(own).bind(*range(default.__code__.co_argcount - 1))
        except TypeError:
            return False
        return True

    @cached_property
    def own_methods(self) -> frozenset[str]:
        """The names of the methods for appearance that the user's class defines."""
        return frozenset(filter(self._defines, METHODS))

    def _bad_answer(self, member: str, rule: str, found: object) -> GamesenvError:
        return GamesenvError(f"{self}: {member} must give {rule}, but it gave {short_repr(found)}.")

    def _own_text(self, method: str, *arguments: Any) -> str | None:
        """Return the text that one of the user's methods gives, or None if the user's class does not define it."""
        if method not in self.own_methods:
            return None
        text = getattr(self.definition, method)(*arguments)
        if not isinstance(text, str):
            raise self._bad_answer(method, "a string", text)
        return text

    def _checked_names(self, member: str, given: Any, count: int, what: str) -> tuple[str, ...]:
        names = tuple(given) if isinstance(given, Iterable) else ()
        if len(names) != count or not all(isinstance(name, str) and name.strip() for name in names):
            raise self._bad_answer(member, f"{count} strings, one for each {what}", names or given)
        name, uses = Counter(names).most_common(1)[0]
        if uses > 1:
            raise GamesenvError(f"{self}: {member} must name each {what} differently, but {uses} are called {name!r}.")
        return tuple(map(str, names))

    @cached_property
    def seat_names(self) -> tuple[str, ...]:  # type: ignore[override]
        """The display name of each seat."""
        if _is_unset(self.definition.seat_names):
            return shapes.SEAT_NAMES[: self.num_players]
        return self._checked_names("seat_names", self.definition.seat_names, self.num_players, "seat")

    def name_moves(self, seat: int) -> Sequence[str]:
        if "name_moves" in self.own_methods:
            member, given = "name_moves", self.definition.name_moves(seat)
        elif not _is_unset(self.definition.move_names):
            member, given = "move_names", self.definition.move_names
        else:
            return [str(action) for action in range(self.num_actions)]
        names = self._checked_names(member, given, self.num_actions, "action")
        for name in names:
            if not _MOVE_NAME.fullmatch(name):
                raise self._bad_answer(member, "names in lower case and digits, such as 'b2b3'", name)
        return names

    def describe_rules(self) -> str:
        text = self._own_text("describe_rules")
        return " ".join((text or type(self.definition).__doc__ or "").split())

    def describe_position(self, state: State) -> str:
        return self._note(state) or super().describe_position(state)

    def _note(self, state: State) -> str:
        """Return the user's words about a position, which are shown below its board."""
        return self._own_text("describe_position", _position(state)) or ""

    def describe_ending(self, state: State) -> str:
        if cast(_PythonState, state).cut_short:
            return f"The game reached its limit of {self.ply_limit:,} moves."
        # After a forfeit the game is over although its rules would go on, so they cannot explain it.
        if "describe_ending" not in self.own_methods or self.definition.returns(_position(state)) is None:
            return ""
        return self._own_text("describe_ending", _position(state)) or ""

    def refusal(self, state: State, action: int) -> str:
        return self._own_text("refusal", _position(state), action) or super().refusal(state, action)

    @cached_property
    def grid_view(self) -> GridView | None:
        """The view of the board that `board` gives or the observation shows, or None if no such board is drawn."""
        if {"diagram", "picture"} <= self.own_methods:
            return None
        if "board" in self.own_methods:
            first = checked_board(self, self.definition.board(_position(self.new(0))))

            def read(state: State) -> Board:
                return checked_board(self, self.definition.board(_position(state)), like=first)

            plies = sample_plies(self)
            check_owners(self, read, plies)
            return GridView(self, [read], plies, self._note)
        if "diagram" in self.own_methods or len(self.observation_shape) != 3:
            return None
        plies = sample_plies(self)
        observed = observed_board.observed_board(plies)
        if observed is None:
            return None
        note = self._note if "describe_position" in self.own_methods else observed.note
        return GridView(self, observed.arrangements(plies), plies, note)

    @cached_property
    def _prints_planes(self) -> bool:
        return len(self.observation_shape) == 3 and observed_board.has_planes_to_print(sample_plies(self))

    def move_label(self, state: State, move: str) -> str:
        """Return the move's name or, if the game has a grid and only numbers for names, a name such as "b2b3"."""
        name, slash, outcome = move.partition(OUTCOME_MARK)
        has_names = "name_moves" in self.own_methods or not _is_unset(self.definition.move_names)
        if has_names or "picture" in self.own_methods or self.grid_view is None:
            return move
        return self.grid_view.label(state, name) + slash + outcome

    def describe_move(self, state: State, move: str) -> str:
        return super().describe_move(state, self.move_label(state, move))

    def diagram(self, state: State) -> str:
        if (text := self._own_text("diagram", _position(state))) is not None:
            return text
        if self.grid_view:
            return self.grid_view.diagram(state)
        return observed_board.planes_as_text(state) if self._prints_planes else state.text()

    def picture(self, state: State) -> Picture:
        if "picture" in self.own_methods:
            return self._own_picture(state)
        return self.grid_view.picture(state) if self.grid_view else self._picture_of_diagram(state)

    def _own_picture(self, state: State) -> Picture:
        """Return the user's picture. Its marks are removed if the game is over, which the position may not show."""
        picture = self.definition.picture(_position(state))
        if not isinstance(picture, Picture):
            raise self._bad_answer("picture", "a gamesenv.games.kit.Picture", picture)
        for shape in (*picture.shapes, *picture.refused):
            if not isinstance(shape, Shape):
                raise self._bad_answer("picture", "shapes of the kinds Rect, Circle and Text", shape)
            move = getattr(shape, "move", None)
            if move is not None and not state.done and move not in self.actions[state.mover]:
                raise self._bad_answer("picture", "marks whose move is the name of one of the mover's actions", move)
        if not state.done:
            return picture
        shown = (shape for shape in picture.shapes if not shape.origin)
        unmarked = tuple(shape if isinstance(shape, Text) else replace(shape, move=None) for shape in shown)
        return Picture(picture.width, picture.height, unmarked)

    def _diagram_lines(self, state: State) -> list[str]:
        """Return the lines of the diagram. A position that is written on one long line is wrapped."""
        lines = self.diagram(state).splitlines()
        return textwrap.wrap(lines[0], 2 * _DIAGRAM_COLUMNS) if len(lines) == 1 else lines

    @cached_property
    def _diagram_size(self) -> tuple[int, int]:
        """The lines and the columns of text in the default picture: those of the start, with some room to grow."""
        first = self._diagram_lines(self.new(0))
        columns = max([_DIAGRAM_COLUMNS, *(len(line) + 4 for line in first)])
        return len(first) + (2 if len(first) < _DIAGRAM_LINES else 1), columns

    def _picture_of_diagram(self, state: State) -> Picture:
        """Return the default picture, whose size is the same in every position."""
        text = "\n".join([*self._diagram_lines(state), with_note(state.status(), self._note(state))])
        return buttons.picture_of_diagram(text, self._diagram_size, self.moves, self._buttons(state))

"""`PythonGame`, the base class for games whose rules are written in plain Python."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from gamesenv.core.drawing.shapes import Picture
from gamesenv.core.game.features import NO_FEATURES, Features
from gamesenv.core.game.options import Option
from gamesenv.core.game.symmetries import Symmetry


class PythonGame(ABC):
    """The base class for a game whose rules are written in plain Python.

    Pass a subclass to `gamesenv.register` to make a `Game` of it. If a position is a NumPy array of numbers with a
    fixed shape, the rules are compiled with Numba. Any other hashable position, such as a tuple, runs in plain Python.

    Each method must always give the same result for the same position. A game without chance defines `start` and
    `play`. Define `starts` in place of `start` for a random set-up, and `outcomes` in place of `play` for dice.

    Examples:
        >>> class Race(gamesenv.PythonGame):
        ...     num_players, num_actions, observation_shape = 2, 2, (1,)
        ...     def start(self): return (0, 0)
        ...     def mover(self, position): return position[1]
        ...     def legal_actions(self, position): return [0, 1]
        ...     def play(self, position, action): return (position[0] + action + 1, 1 - position[1])
        ...     def observe(self, position, seat): return [position[0] / 5]
        ...     def returns(self, position):
        ...         return None if position[0] < 4 else [(-1, 1), (1, -1)][position[1]]
    """

    OPTIONS: ClassVar[tuple[Option, ...]] = ()
    """The options that `gamesenv.load` accepts. Their values are passed to `__init__` as keyword arguments."""
    version: ClassVar[int] = 0
    """The version number in the game's id. Increase it when the rules, observations or actions change."""

    compiled: bool = True
    """Set this to False to run the rules in plain Python although a position is an array, for example in a debugger."""
    num_players: int = 2
    """The number of seats, from 2 to 4."""
    num_actions: int
    """The number of actions. An action is an integer from 0 to `num_actions - 1`."""
    observation_shape: tuple[int, ...]
    """The shape of the array that `observe` returns."""
    move_names: Sequence[str] = ()
    """The name of each action, in lower-case letters and digits. The default name is the action's number."""
    max_plies: int = 1000
    """The number of plies after which an unfinished game ends in a draw."""
    features: Features = NO_FEATURES
    """Extra inputs for the agents. Their kernels read only the observation, and `params` holds no data."""
    symmetries: Sequence[Symmetry] = ()
    """The rotations and reflections under which the rules are the same, starting with the identity.

    Training and the solver use them. A game that has any must define `transform`.
    """
    perfect_information: bool = False
    """A flag that declares that every seat knows the whole position, even if `observe` shows only a part of it.

    If it is False, gamesenv plays a few test games to look for hidden information, and searches refuse the game if any
    is found.
    """

    def start(self) -> Any:
        """Return the starting position."""
        raise NotImplementedError

    def starts(self) -> Iterable[tuple[float, Any]]:
        """Return the possible starts as (probability, position) pairs. Define this method if the set-up is random."""
        return [(1.0, self.start())]

    @abstractmethod
    def mover(self, position: Any) -> int:
        """Return the seat to move in an unfinished position, counted from 0."""

    @abstractmethod
    def legal_actions(self, position: Any) -> Iterable[int]:
        """Return the legal actions of an unfinished position. There must be at least one, even if it is a pass."""

    def play(self, position: Any, action: int) -> Any:
        """Return the position after a legal action. Define this method in a game without chance."""
        raise NotImplementedError

    def outcomes(self, position: Any, action: int) -> Iterable[tuple[float, Any]]:
        """Return the (probability, position) pairs that a legal action can lead to.

        Define this method in a game with chance. The probabilities must sum to 1.
        """
        return [(1.0, self.play(position, action))]

    @abstractmethod
    def returns(self, position: Any) -> Sequence[float] | None:
        """Return each seat's final return, from -1 to 1, or None if the game is not over."""

    @abstractmethod
    def observe(self, position: Any, seat: int) -> ArrayLike:
        """Return the position as `seat` sees it, from that seat's point of view.

        The result has the shape `observation_shape` and values from 0 to 1. The position may be a finished one.
        """

    def heuristic(self, position: Any, seat: int) -> float:
        """Estimate the return of `seat` in an unfinished position, from -1 to 1.

        The players `greedy` and `alphabeta` use this estimate. If you do not override the method, they use a constant:
        the mean return of all seats in a few test games.
        """
        return 0.0

    def margin(self, position: Any) -> int:
        """Return the whole number of points by which the first seat leads in a finished two-player game.

        It is negative if the first seat has lost. If you define this method, the solver finds the best margin as well
        as the best return, and AlphaZero can learn it.
        """
        raise NotImplementedError

    def transform(self, position: Any, symmetry: int) -> Any:
        """Return the position after the rotation or reflection `symmetries[symmetry]`."""
        raise NotImplementedError

    # The members below decide how the game is shown to people. They always run in plain Python.

    seat_names: Sequence[str] = ()
    """The display name of each seat, such as "White". The default names are Red, Blue, Green and Purple."""

    def name_moves(self, seat: int) -> Sequence[str]:
        """Return the name of each action when `seat` plays it, in lower-case letters and digits.

        Define this method in place of `move_names` if an action means another move for each seat.
        """
        return self.move_names or [str(action) for action in range(self.num_actions)]

    def board(self, position: Any) -> Any:
        """Return what stands on each cell. The picture, the diagram and the clickable moves are made from it.

        Returns:
            A 2-D array or a list of rows, with the top row first, whichever seat is to move. A cell holds -1 or None
                if it is empty, the seat that owns its piece, a tuple of that seat and a label such as `(0, "K")`, or
                only a label for a piece without an owner. A space marks a cell that is not part of the board.
        """
        raise NotImplementedError

    def diagram(self, position: Any) -> str:
        """Return the position as text, for the terminal.

        Without this method, the text shows `board`, or else the planes of the observation, or else the position.
        """
        return repr(position)

    def picture(self, position: Any) -> Picture:
        """Return the position as shapes, for frames and the browser, with a mark for each legal move.

        Without this method, the picture shows `board`, or else `diagram`, or else the planes of the observation.
        """
        raise NotImplementedError

    def describe_rules(self) -> str:
        """Return the rules in a few sentences for a beginner. The default is the docstring of the game's class."""
        return type(self).__doc__ or ""

    def describe_position(self, position: Any) -> str:
        """Return a few words about what the board does not show, such as "Die: 4". They appear below the board."""
        return ""

    def describe_ending(self, position: Any) -> str:
        """Return one sentence that says why the game ended in the finished `position`."""
        return ""

    def refusal(self, position: Any, action: int) -> str:
        """Return a sentence that tells a person why `action` is illegal, or an empty string for the usual one."""
        return ""

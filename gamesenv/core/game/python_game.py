"""`PythonGame`: the class in which a user writes rules in plain Python."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from gamesenv.core.game.features import NO_FEATURES, Features
from gamesenv.core.game.options import Option


class PythonGame(ABC):
    """The rules of a game, in plain Python. `gamesenv.register` makes a `Game` of them.

    A position is any hashable value, such as a tuple. The methods must give the same answer for the same position.
    A game with chance defines `outcomes`, and one without defines `play`.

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
    """The options that `gamesenv.load` takes. Their values are passed to `__init__` as keywords."""
    version: ClassVar[int] = 0
    """The number in the game's id. Raise it when rules, observations or actions change."""

    num_players: int = 2
    """The number of seats, from 2 to 4."""
    num_actions: int
    """Actions are the numbers below this."""
    observation_shape: tuple[int, ...]
    """The shape of what `observe` returns."""
    move_names: Sequence[str] = ()
    """A name for each action, in lower-case letters and digits. By default its number."""
    max_plies: int = 1000
    """A game that is still live after so many plies is drawn."""
    features: Features = NO_FEATURES
    """Further inputs for the agents. Their kernels read the observation, and their `params` hold nothing."""
    perfect_information: bool = False
    """Set it if every seat knows the whole position, though `observe` shows only a part.

    Otherwise trial games look for hidden information, and searches refuse the game if they find any.
    """

    @abstractmethod
    def start(self) -> Any:
        """The starting position."""

    @abstractmethod
    def mover(self, position: Any) -> int:
        """The seat to move in a live position, from 0."""

    @abstractmethod
    def legal_actions(self, position: Any) -> Iterable[int]:
        """At least one action, for a live position."""

    def play(self, position: Any, action: int) -> Any:
        """The position after a legal action, in a game without chance."""
        raise NotImplementedError

    def outcomes(self, position: Any, action: int) -> Iterable[tuple[float, Any]]:
        """Pairs of a probability and the position that a legal action then leads to. They sum to 1."""
        return [(1.0, self.play(position, action))]

    @abstractmethod
    def returns(self, position: Any) -> Sequence[float] | None:
        """A number from -1 to 1 for each seat, or None while the game is live."""

    @abstractmethod
    def observe(self, position: Any, seat: int) -> ArrayLike:
        """What a seat sees of a live or finished position, from its own side: numbers from 0 to 1."""

    def heuristic(self, position: Any, seat: int) -> float:
        """Estimate a seat's return in a live position, from -1 to 1. `greedy` and `alphabeta` use this.

        By default it is the mean return of all seats in trial games.
        """
        return 0.0

    def diagram(self, position: Any) -> str:
        """The position as text, for the terminal and for pictures."""
        return repr(position)

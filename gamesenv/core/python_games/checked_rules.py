"""The base of the games that run a `PythonGame`. It calls the user's methods in Python, and checks their answers.

An interpreted game makes every call through it. A compiled game uses it for the starts, and to explain an error.
"""

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from gamesenv.core.drawing import shapes
from gamesenv.core.errors import GamesenvError, checked_int, short_repr
from gamesenv.core.game.symmetries import Symmetry
from gamesenv.core.game.trials import usual_return
from gamesenv.core.python_games.appearance import Appearance
from gamesenv.core.python_games.python_game import PythonGame
from gamesenv.core.simulator.chance import MAX_OUTCOMES
from gamesenv.core.simulator.rows import Observation

TOLERANCE = 1e-6
"""The rounding error that is allowed in a return, and in a sum of probabilities."""
MAX_STARTS = 1_000_000
MAX_MARGIN = 2**31


class Layout(NamedTuple):
    """The shape and the dtype of every position, in a game whose positions are arrays."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]


def _listed(answer: Any) -> Any:
    """Return a generator's items as a list, and any other value unchanged.

    Callers do this outside their `try` blocks, so that an error in the user's generator keeps its traceback.
    """
    return list(answer) if isinstance(answer, Iterator) else answer


def as_text(position: Any) -> str:
    """Return a position as one line of text."""
    return str(position.tolist()) if isinstance(position, np.ndarray) else repr(position)


class CheckedRules(Appearance):
    """A `Game` whose rules are the methods of a `PythonGame`.

    Attributes:
        family: The user's subclass of `PythonGame`.
        definition: The instance of that class for this game's options.
        ply_limit: The number of plies after which an unfinished game is cut short.
        largest_return: The largest absolute return that the rules may give.
    """

    is_zero_sum = False
    largest_return = 1.0

    def __init__(
        self, family: type[PythonGame], name: str, defaults: Mapping[str, Any], given: Mapping[str, Any]
    ) -> None:
        self.family = family
        for option in family.OPTIONS:
            if option.name in given and option.name not in defaults:
                raise GamesenvError(
                    f"{name} can set its option {option.name} only if it is registered with a default for it: "
                    f"gamesenv.register({name!r}, {family.__name__}, {option.name}=...)."
                )
        vars(self).update(OPTIONS=family.OPTIONS, version=family.version)
        super().__init__(name, defaults, given)
        self._key = (family, *self._key)

    def make_definition(self) -> PythonGame:
        return self.family(**self.options)

    def defines(self, method: str) -> bool:
        """Return whether the user's class overrides this method of `PythonGame`."""
        return getattr(self.family, method) is not getattr(PythonGame, method)

    def configure(self) -> None:
        self.definition = self.make_definition()
        for name in ("num_actions", "observation_shape"):
            if not hasattr(self.definition, name):
                raise GamesenvError(f"{self.family.__name__} must set {name}.")
        self.most_outcomes = MAX_OUTCOMES if self.defines("outcomes") else 1
        if not (self.defines("start") or self.defines("starts")):
            raise GamesenvError(f"{self.family.__name__} must define start, or starts if its set-up is random.")
        if not (self.defines("play") or self.defines("outcomes")):
            raise GamesenvError(f"{self.family.__name__} must define play, or outcomes if it has chance.")
        self.num_players = checked_int("num_players", self.definition.num_players, 1, 1000)
        self.has_heuristic = self.defines("heuristic")
        self.has_margin = self.defines("margin")
        if self.has_margin and self.num_players != 2:
            raise GamesenvError(f"{self.family.__name__} defines margin, which needs a game of two players.")
        self.num_actions = self.definition.num_actions
        self.observation_shape = tuple(self.definition.observation_shape)
        self.features = self.definition.features
        self.perfect_information = self.definition.perfect_information
        self.ply_limit = checked_int("max_plies", self.definition.max_plies, 1, 10_000)
        if self.num_players > len(shapes.SEAT_NAMES):
            self.seat_names = tuple(f"Seat {seat}" for seat in range(self.num_players))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.family, self.name, dict(self.defaults), dict(self.options))

    def check_definition(self) -> None:
        """Check what `configure` leaves for later because it is costly: the starts and the symmetries."""
        _ = self.start_odds, self.symmetries

    @cached_property
    def _starts(self) -> list[tuple[float, Any]]:
        return self._pairs("starts", _listed(self.definition.starts()), MAX_STARTS, None)

    @cached_property
    def start_odds(self) -> Sequence[float]:  # type: ignore[override]
        return [probability for probability, _ in self._starts] if self.defines("starts") else (1.0,)

    def start_position(self, index: int) -> Any:
        """Return the user's position for the start that has this index in `start_odds`."""
        if not self.defines("starts"):
            return self._kept(self.definition.start(), "start", None)
        return self._kept(self._starts[index][1], "starts", None)

    @cached_property
    def layout(self) -> Layout | None:
        """The shape and dtype of the positions if they are arrays of numbers, and otherwise None."""
        first = self._starts[0][1]
        is_numbers = isinstance(first, np.ndarray) and (first.dtype.kind in "iub" or first.dtype in ("f4", "f8"))
        return Layout(first.shape, first.dtype.newbyteorder("=")) if is_numbers else None

    @cached_property
    def symmetries(self) -> tuple[Symmetry, ...]:
        identity = Symmetry(np.arange(self.observation_size), np.arange(self.num_actions))
        name = self.family.__name__
        declared: Any = self.definition.symmetries
        try:
            given = tuple(Symmetry(*map(np.ravel, each)) for each in (declared() if callable(declared) else declared))
        except TypeError:
            raise GamesenvError(f"{name}.symmetries must be a list of Symmetry, got {short_repr(declared)}.") from None
        for index, symmetry in enumerate(given):
            for field, order, in_order in zip(Symmetry._fields, symmetry, identity, strict=True):
                if order.dtype.kind not in "iu" or not np.array_equal(np.sort(order) if index else order, in_order):
                    wanted = f"each number from 0 to {len(in_order) - 1}" + (" once" if index else ", in order")
                    raise GamesenvError(f"{name}.symmetries[{index}].{field} must hold {wanted}.")
        if (len(given) > 1) != self.defines("transform"):
            raise GamesenvError(f"{name} must define both symmetries and transform(position, symmetry), or neither.")
        return tuple(Symmetry(*(order.astype(np.int64) for order in each)) for each in given) or (identity,)

    # These methods call the user's rules and validate the results.

    def _broken(self, rule: str, position: Any, found: object) -> GamesenvError:
        shown = position.tolist() if isinstance(position, np.ndarray) else position
        where = "" if position is None else f" in the position {short_repr(shown)}"
        return GamesenvError(f"{self}: {rule}, but{where} it gave {short_repr(found)}.")

    def _lent(self, position: Any) -> Any:
        """Return a position to pass to a user's method. An array is copied, so that the method may change it."""
        return position.copy() if self.layout else position

    def _kept(self, after: Any, method: str, position: Any) -> Any:
        """Return a position that a user's method gave. An array is checked against the layout, and copied."""
        if (layout := self.layout) is None:
            return after
        if not isinstance(after, np.ndarray) or after.shape != layout.shape:
            raise self._broken(f"{method} must give arrays of the start's shape {layout.shape}", position, after)
        kept = after.astype(layout.dtype, order="C")
        if after.dtype != layout.dtype and not np.array_equal(kept, after):
            raise self._broken(f"{method} must give numbers that fit the start's {layout.dtype}", position, after)
        return kept

    def _pairs(self, method: str, given: Any, most: int, position: Any) -> list[tuple[float, Any]]:
        """Return the (probability, position) pairs that a method gave, without those of probability 0."""
        try:
            pairs = [(float(probability), after) for probability, after in given]
        except (TypeError, ValueError):
            raise self._broken(f"{method} must give pairs of a probability and a position", position, given) from None
        odds = [probability for probability, _ in pairs]
        total = reduce(operator.add, odds, 0.0)  # From Python 3.12, `sum` rounds differently from compiled code.
        if not abs(total - 1) < TOLERANCE or min(odds) < 0:
            raise self._broken(f"the odds of {method} must be from 0 up and sum to 1", position, odds)
        if len(pairs) > most:
            raise self._broken(f"there may be up to {most:,} {method}", position, len(pairs))
        return [(probability / total, after) for probability, after in pairs if probability > 0]

    def mover_of(self, position: Any) -> int:
        mover = self.definition.mover(self._lent(position))
        if mover not in range(self.num_players):
            raise self._broken(f"mover must give a seat from 0 to {self.num_players - 1}", position, mover)
        return int(mover)

    def returns_of(self, position: Any) -> tuple[float, ...] | None:
        given = _listed(self.definition.returns(self._lent(position)))
        if given is None:
            return None
        try:
            returns = tuple(map(float, given))
        except (TypeError, ValueError):
            returns = ()
        in_range = all(abs(value) <= self.largest_return + TOLERANCE for value in returns)
        if len(returns) != self.num_players or not in_range:
            raise self._broken(f"a finished game needs {self.num_players} returns from -1 to 1", position, given)
        return returns

    def returns_at_limit(self, position: Any) -> tuple[float, ...]:
        """Return each seat's return in a game that the ply limit cuts short at `position`. The default is a draw."""
        return (0.0,) * self.num_players

    def legal_actions_of(self, position: Any) -> list[int]:
        answer = self.definition.legal_actions(self._lent(position))
        if not isinstance(answer, Iterable):
            raise self._broken("legal_actions must give a list of actions", position, answer)
        given = list(answer)
        if not given:
            raise self._broken("a live position needs a legal action, if only a pass", position, given)
        try:
            actions = sorted(set(map(operator.index, given)))
        except TypeError:
            actions = []
        if len(actions) != len(given) or actions[0] < 0 or actions[-1] >= self.num_actions:
            rule = f"legal_actions must give different whole numbers from 0 to {self.num_actions - 1}"
            raise self._broken(rule, position, given)
        return actions

    def outcomes_of(self, position: Any, action: int) -> list[tuple[float, Any]]:
        """Return the (probability, position) pairs that `action` can lead to, without those of probability 0."""
        if not self.has_dice:
            return [(1.0, self._kept(self.definition.play(self._lent(position), action), "play", position))]
        given = _listed(self.definition.outcomes(self._lent(position), action))
        pairs = self._pairs("outcomes", given, MAX_OUTCOMES, position)
        return [(odds, self._kept(after, "outcomes", position)) for odds, after in pairs] if self.layout else pairs

    def margin_of(self, position: Any, returns: Sequence[float]) -> int:
        """Return the first seat's margin in a position that the rules have ended with these returns."""
        margin = self.definition.margin(self._lent(position))
        is_whole = isinstance(margin, Real) and abs(float(margin)) < MAX_MARGIN and margin == int(margin)
        if not is_whole or np.sign(margin) != np.sign(returns[0] - returns[1]):
            rule = f"margin must give the first seat's lead, a whole number whose sign fits the returns {returns}"
            raise self._broken(rule, position, margin)
        return int(margin)

    def transform_of(self, position: Any, symmetry: int) -> Any:
        if len(self.symmetries) == 1:
            return position
        return self._kept(self.definition.transform(self._lent(position), symmetry), "transform", position)

    def heuristic_of(self, position: Any, seat: int) -> float:
        if not self.has_heuristic:
            return usual_return(self)
        guess = float(self.definition.heuristic(self._lent(position), seat))
        if not -1 <= guess <= 1:
            raise self._broken("heuristic must give a number from -1 to 1 (scale it, or use tanh)", position, guess)
        return guess

    def observation_of(self, position: Any, seat: int) -> Observation:
        given = self.definition.observe(self._lent(position), seat)
        observation = np.array(given, np.float32)
        if observation.shape != self.observation_shape:
            raise self._broken(
                f"observe must give the shape {self.observation_shape}", position, observation.shape or given
            )
        return observation

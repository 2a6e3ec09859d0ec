"""The `Game` and `State` classes that run a `PythonGame` in the Python interpreter.

Every value that the user's methods return is validated here, so that an error can name the faulty method.
"""

import operator
import random
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar, SupportsIndex, cast

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.drawing import shapes
from gamesenv.core.errors import GamesenvError, checked_int, short_repr
from gamesenv.core.game.game_and_state import State
from gamesenv.core.game.trials import usual_return
from gamesenv.core.python_games.appearance import Appearance
from gamesenv.core.python_games.python_game import PythonGame
from gamesenv.core.seeding import MAX_SEED, Seed, make_rng
from gamesenv.core.simulator.python_backend import SEEDS, PythonSimulator
from gamesenv.core.simulator.rows import Mask, Observation, Row
from gamesenv.core.simulator.stand_ins import MAX_OUTCOMES, STATE, WORDS, next_random, row_of

OUTCOME_MARK = "/"
"""The separator between a move and its chance outcome. In a history, "roll/3" is "roll" with its third outcome."""
_TOLERANCE = 1e-6


def _listed(answer: Any) -> Any:
    """Return a generator's items as a list, and any other value unchanged.

    Callers do this outside their `try` blocks, so that an error in the user's generator keeps its traceback.
    """
    return list(answer) if isinstance(answer, Iterator) else answer


class InterpretedGame(Appearance):
    """A `Game` whose rules are the methods of a `PythonGame`.

    Attributes:
        family: The user's subclass of `PythonGame`.
        definition: The instance of that class for this game's options.
        ply_limit: The number of plies after which an unfinished game is cut short.
        largest_return: The largest absolute return that the rules may give.
    """

    is_slow = True
    is_zero_sum = False
    most_positions_held: ClassVar[int] = 100_000
    largest_return = 1.0

    def __init__(
        self, family: type[PythonGame], name: str, defaults: Mapping[str, Any], given: Mapping[str, Any]
    ) -> None:
        self.family = family
        vars(self).update(OPTIONS=family.OPTIONS, version=family.version)
        super().__init__(name, defaults, given)
        self._key = (family, *self._key)

    def make_definition(self) -> PythonGame:
        return self.family(**self.options)

    def configure(self) -> None:
        self.definition = self.make_definition()
        for name in ("num_actions", "observation_shape"):
            if not hasattr(self.definition, name):
                raise GamesenvError(f"{self.family.__name__} must set {name}.")
        self.has_dice = self.family.outcomes is not PythonGame.outcomes
        if not self.has_dice and self.family.play is PythonGame.play:
            raise GamesenvError(f"{self.family.__name__} must define play, or outcomes if it has chance.")
        self.num_players = checked_int("num_players", self.definition.num_players, 1, 1000)
        self.has_heuristic = self.family.heuristic is not PythonGame.heuristic
        self.num_actions = self.definition.num_actions
        self.observation_shape = tuple(self.definition.observation_shape)
        self.features = self.definition.features
        self.perfect_information = self.definition.perfect_information
        self.ply_limit = checked_int("max_plies", self.definition.max_plies, 1, 10_000)
        if self.num_players > len(shapes.SEAT_NAMES):
            self.seat_names = tuple(f"Seat {seat}" for seat in range(self.num_players))

    def __reduce__(self) -> tuple[Any, ...]:
        return InterpretedGame, (self.family, self.name, dict(self.defaults), dict(self.options))

    # These methods call the user's rules and validate the results.

    def _broken(self, rule: str, position: Any, found: object) -> GamesenvError:
        return GamesenvError(f"{self}: {rule}, but in the position {short_repr(position)} it gave {short_repr(found)}.")

    def mover_of(self, position: Any) -> int:
        mover = self.definition.mover(position)
        if mover not in range(self.num_players):
            raise self._broken(f"mover must give a seat from 0 to {self.num_players - 1}", position, mover)
        return int(mover)

    def returns_of(self, position: Any) -> tuple[float, ...] | None:
        given = _listed(self.definition.returns(position))
        if given is None:
            return None
        try:
            returns = tuple(map(float, given))
        except (TypeError, ValueError):
            returns = ()
        in_range = all(abs(value) <= self.largest_return + _TOLERANCE for value in returns)
        if len(returns) != self.num_players or not in_range:
            raise self._broken(f"a finished game needs {self.num_players} returns from -1 to 1", position, given)
        return returns

    def returns_at_limit(self, position: Any) -> tuple[float, ...]:
        """Return each seat's return in a game that the ply limit cuts short at `position`. The default is a draw."""
        return (0.0,) * self.num_players

    def legal_actions_of(self, position: Any) -> list[int]:
        given = list(self.definition.legal_actions(position))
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
        given = _listed(self.definition.outcomes(position, action))
        try:
            pairs = [(float(probability), after) for probability, after in given]
        except (TypeError, ValueError):
            raise self._broken("outcomes must give pairs of a probability and a position", position, given) from None
        odds = [probability for probability, _ in pairs]
        total = sum(odds)
        if not abs(total - 1) < _TOLERANCE or min(odds) < 0:
            raise self._broken(f"the odds of action {action} must be from 0 up and sum to 1", position, odds)
        if len(pairs) > MAX_OUTCOMES:
            raise self._broken(f"an action may have up to {MAX_OUTCOMES} outcomes", position, len(pairs))
        return [(probability / total, after) for probability, after in pairs if probability > 0]

    def heuristic_of(self, position: Any, seat: int) -> float:
        if not self.has_heuristic:
            return usual_return(self)
        guess = float(self.definition.heuristic(position, seat))
        if not -1 <= guess <= 1:
            raise self._broken("heuristic must give a number from -1 to 1 (scale it, or use tanh)", position, guess)
        return guess

    def observation_of(self, position: Any, seat: int) -> Observation:
        observation = np.array(self.definition.observe(position, seat), np.float32)
        if observation.shape != self.observation_shape:
            raise self._broken(f"observe must give the shape {self.observation_shape}", position, observation.shape)
        return observation

    # These methods implement `Game`.

    @cached_property
    def simulator(self) -> PythonSimulator:
        return PythonSimulator(self)

    def check_definition(self) -> None:
        """Do nothing, because `configure` has already checked the definition."""

    def start_row(self, secret: int) -> Row:
        return self.start_state(secret).row

    def state_at(self, row: Any, history: tuple[str, ...] = ()) -> State:
        return cast(State, row[STATE])

    def draw_secret(self, seed: Seed) -> int:
        """Return the seed for the game's chance events, or 0 in a game without chance."""
        if not (self.has_dice or self.hides_chance):
            return 0
        if isinstance(seed, Integral):
            return checked_int("The seed", seed, 0, MAX_SEED)
        return int(make_rng(seed).integers(SEEDS))

    def start_state(self, secret: int) -> State:
        return InterpretedState(self, self.definition.start(), dice=secret if self.has_dice else None)

    def perft(self, depth: int, state: State | None = None) -> int:
        state = state or self.new(seed=0)
        if checked_int("The depth", depth, 0, 1000) == 0 or state.done:
            return 1
        return sum(self.perft(depth - 1, after) for a in state.legal_actions() for _, after in state.chances(a))

    def stack(self, states: Sequence[State]) -> NDArray[Any]:
        self.check_own(states)
        return np.array([state.row for state in states], object).reshape(-1, WORDS)


class InterpretedState(State):
    """A state of an `InterpretedGame`, which wraps the user's position object.

    In a game with chance, the state holds the seed of the dice, so the same move always has the same outcome. A public
    state has no seed, so its `play` draws a new outcome on every call.
    """

    __slots__ = ("_actions", "_dice", "_result", "cut_short", "odds", "outcome", "position")
    _game: InterpretedGame

    def __init__(
        self,
        game: InterpretedGame,
        position: Any,
        history: tuple[str, ...] = (),
        dice: int | None = None,
        mover_at_end: int = 0,
        result: tuple[float, ...] | None = None,
    ) -> None:
        """Wrap a position of the user's rules.

        Args:
            game: The game that the position belongs to.
            position: The user's position object.
            history: The names of the moves that led here.
            dice: The seed for later chance events, or None in a public state.
            mover_at_end: The value of `mover` if the game is over, since the rules name no mover then.
            result: The returns with which to end the game regardless of the rules, as after a forfeit.
        """
        self._game = game
        self.position = position
        self._history = history
        self._dice = dice
        self._result = game.returns_of(position) if result is None else result
        self.cut_short = self._result is None and len(history) >= game.ply_limit
        if self.cut_short:
            self._result = game.returns_at_limit(position)
        self._done = self._result is not None
        self._mover = mover_at_end if self._done else game.mover_of(position)
        self._actions: list[int] | None = None
        self.odds: Sequence[float] = (1.0,)
        """The probability of each outcome of the move that led here. `outcome` is the index of the actual one."""
        self.outcome = 0

    @property
    def row(self) -> Row:
        return cast(Row, row_of(self))

    @property
    def has_secret(self) -> bool:
        return False

    @property
    def plies_left(self) -> int:
        return self._game.ply_limit - len(self._history)

    @property
    def returns(self) -> tuple[float, ...]:
        return self._result or (0.0,) * self._game.num_players

    def _legal_list(self) -> list[int]:
        if self._actions is None:
            self._actions = [] if self._done else self._game.legal_actions_of(self.position)
        return self._actions

    def legal_actions(self) -> list[int]:
        return self._legal_list().copy()

    def is_legal(self, action: int) -> bool:
        return action in self._legal_list()

    def action_mask(self) -> Mask:
        mask = np.zeros(self._game.num_actions, np.int8)
        mask[self._legal_list()] = 1
        return mask

    def observation(self, seat: int | None = None) -> Observation:
        game = self._game
        seat = self._mover if seat is None else checked_int("The seat", seat, 0, game.num_players - 1)
        return game.observation_of(self.position, seat)

    def action(self, move: str | SupportsIndex) -> int:
        return super().action(move.partition(OUTCOME_MARK)[0] if isinstance(move, str) else move)

    def _outcomes(self, move: str | SupportsIndex) -> tuple[int, list[tuple[float, Any]]]:
        action = move if type(move) is int and move in self._legal_list() else self.action(move)
        if action not in self._legal_list():
            raise self._illegal(move, action)
        return action, self._game.outcomes_of(self.position, action)

    def _after(self, action: int, outcomes: list[tuple[float, Any]], index: int, dice: int | None) -> State:
        game = self._game
        name = game.moves[self._mover][action]
        if len(outcomes) > 1:
            name = f"{name}{OUTCOME_MARK}{index + 1}"
        next_seat = (self._mover + 1) % game.num_players
        after = InterpretedState(game, outcomes[index][1], (*self._history, name), dice, next_seat)
        if len(outcomes) > 1:
            after.odds = [probability for probability, _ in outcomes]
            after.outcome = index
        return after

    def play(self, move: str | SupportsIndex) -> State:
        action, outcomes = self._outcomes(move)
        named = move.strip().partition(OUTCOME_MARK)[2] if isinstance(move, str) else ""
        if len(outcomes) == 1 and not named:
            return self._after(action, outcomes, 0, self._dice)
        dice = None if self._dice is None else next_random(self._dice)
        if named:
            number = int(named) if named.isdecimal() and len(named) < 9 else named
            index = checked_int(f"The outcome in {short_repr(move)}", number, 1, len(outcomes)) - 1
        else:
            index = drawn_outcome(outcomes, random.random() if dice is None else (dice >> 11) * 2.0**-53)
        return self._after(action, outcomes, index, dice)

    def play_drawn(self, action: int, draw: float) -> State:
        """Return the public state after `action`, with the outcome chosen by the random number `draw` in [0, 1)."""
        _, outcomes = self._outcomes(action)
        return self._after(action, outcomes, drawn_outcome(outcomes, draw), None)

    def play_outcome(self, action: int, index: int) -> State:
        """Return the public state after `action`, with the outcome that has this index in `chances(action)`."""
        _, outcomes = self._outcomes(action)
        return self._after(action, outcomes, index, None)

    def chances(self, move: str | SupportsIndex) -> list[tuple[float, State]]:
        action, outcomes = self._outcomes(move)
        return [(odds, self._after(action, outcomes, index, None)) for index, (odds, _) in enumerate(outcomes)]

    def forfeit(self) -> State:
        if self._done:
            return self
        seats = self._game.num_players
        result = tuple(-1.0 if seat == self._mover else 1 / (seats - 1) for seat in range(seats))
        return InterpretedState(self._game, self.position, self._history, None, self._mover, result)

    def public(self) -> State:
        if self._dice is None:
            return self
        return InterpretedState(self._game, self.position, self._history, None, self._mover)

    def transformed(self, symmetry: int) -> State:
        checked_int("The symmetry", symmetry, 0, 0)
        return InterpretedState(self._game, self.position, (), self._dice, self._mover, self._result)

    def text(self) -> str:
        return repr(self.position)

    def status(self) -> str:
        returns = self.returns
        if not self._done or not any(returns) or sorted(returns) == [-1, 1]:
            return super().status()
        return ", ".join(f"{name} {value:+.3g}" for name, value in zip(self._game.seat_names, returns, strict=True))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, InterpretedState):
            return False
        return (self.position, self._result, self._game) == (other.position, other._result, other._game)

    def __hash__(self) -> int:
        return hash(self.position)

    def __reduce__(self) -> tuple[Any, ...]:
        result = None if self.cut_short else self._result
        return InterpretedState, (self._game, self.position, self._history, self._dice, self._mover, result)


def drawn_outcome(outcomes: Sequence[tuple[float, Any]], draw: float) -> int:
    """Return the index of the outcome that the uniform random number `draw` in [0, 1) selects."""
    for index, (probability, _) in enumerate(outcomes):
        draw -= probability
        if draw < 0:
            return index
    return len(outcomes) - 1

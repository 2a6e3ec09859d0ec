"""The `Game` and `State` classes that run a `PythonGame` in the Python interpreter."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, ClassVar, SupportsIndex, cast

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.errors import checked_int
from gamesenv.core.game.state import State
from gamesenv.core.python_games.checked_rules import CheckedRules, as_text
from gamesenv.core.simulator.python_backend import PythonSimulator
from gamesenv.core.simulator.rows import Mask, Observation, Row
from gamesenv.core.simulator.stand_ins import STATE, WORDS, next_random, row_of


class InterpretedGame(CheckedRules):
    """A `Game` that calls the methods of a `PythonGame` in plain Python."""

    is_slow = True
    most_positions_held: ClassVar[int] = 100_000
    position_bytes = 0
    """The memory that a position holds outside Python, which the searches count towards their limits."""
    _latest: tuple[State | None, int, list[tuple[float, Any]]] = None, 0, []
    """The state and the action whose outcomes were listed last, and those outcomes. A move needs them twice."""

    @cached_property
    def simulator(self) -> PythonSimulator:
        return PythonSimulator(self)

    def draw_secret_index(self, rng: np.random.Generator) -> int:
        """Draw as the compiled form of the game would, if it has one, so that both play the same games from a seed."""
        return super().draw_secret_index(rng) if self.layout else int(rng.integers(len(self.possible_secrets())))

    def start_row(self, secret: int) -> Row:
        return self.start_state(self.start_secrets()[secret]).row

    def state_at(self, row: Any, history: tuple[str, ...] = ()) -> State:
        return cast(State, row[STATE])

    def start_state(self, secret: int) -> State:
        position = self.start_position(self.start_index(secret))
        return InterpretedState(self, position, dice=secret if self.has_dice else None)

    def final_margin(self, row: Any) -> float:
        state: InterpretedState = row[STATE]
        return state.margin(state.mover)

    def stack(self, states: Sequence[State]) -> NDArray[Any]:
        self.check_own(states)
        return np.array([state.row for state in states], object).reshape(-1, WORDS)


class InterpretedState(State):
    """A state of an `InterpretedGame`, which wraps the user's position object.

    In a game with chance, the state holds the seed of the dice, so the same move always has the same outcome. A public
    state has no seed, so its `play` draws a new outcome on every call.
    """

    __slots__ = ("_actions", "_dice", "_result", "cut_short", "position")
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

    @property
    def row(self) -> Row:
        return cast(Row, row_of(self))

    @property
    def has_secret(self) -> bool:
        return self._game.has_dice

    @property
    def key(self) -> Hashable:
        """The position as a hashable value."""
        position: Hashable = self.position
        return position.tobytes() if isinstance(position, np.ndarray) else position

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

    def margin(self, seat: int) -> int:
        """Return the final margin of `seat`, or 0 if the game did not end by its rules."""
        game = self._game
        by_the_rules = game.returns_of(self.position) if self._done else None
        return 0 if by_the_rules is None else (1 - 2 * seat) * game.margin_of(self.position, by_the_rules)

    def _outcomes(self, action: int) -> list[tuple[float, Any]]:
        game = self._game
        if not game.has_dice:
            return game.outcomes_of(self.position, action)
        latest = game._latest
        if latest[0] is not self or latest[1] != action:
            latest = game._latest = self, action, game.outcomes_of(self.position, action)
        return latest[2]

    def odds(self, action: int) -> list[float]:
        return [probability for probability, _ in self._outcomes(action)] if self._game.has_dice else [1.0]

    def _dice_word(self) -> int | None:
        return None if self._dice is None else next_random(self._dice)

    def _after(self, action: int, outcome: int, outcomes: int, *, keeps_dice: bool = False) -> State:
        game = self._game
        dice = (self._dice_word() if outcomes > 1 else self._dice) if keeps_dice else None
        history = self._history_after(action, outcome, outcomes)
        next_seat = (self._mover + 1) % game.num_players
        return type(self)(game, self._outcomes(action)[outcome][1], history, dice, next_seat)

    def play(self, move: str | SupportsIndex) -> State:
        action = move if type(move) is int and move in self._legal_list() else self.action(move)
        if action not in self._legal_list():
            raise self._illegal(move, action)
        return self._roll(move, action) if self._game.has_dice else self._after(action, 0, 1)

    def play_outcome(self, action: int, index: int) -> State:
        """Return the public state after a legal action, with the outcome that has this index in `odds(action)`."""
        return self._after(action, index, len(self.odds(action)))

    def forfeit(self) -> State:
        if self._done:
            return self
        seats = self._game.num_players
        result = tuple(-1.0 if seat == self._mover else 1 / (seats - 1) for seat in range(seats))
        return type(self)(self._game, self.position, self._history, None, self._mover, result)

    def public(self) -> State:
        if self._dice is None:
            return self
        result = None if self.cut_short else self._result
        return type(self)(self._game, self.position, self._history, None, self._mover, result)

    def transformed(self, symmetry: int) -> State:
        game = self._game
        position = game.transform_of(self.position, checked_int("The symmetry", symmetry, 0, len(game.symmetries) - 1))
        return type(self)(game, position, (), self._dice, self._mover, self._result)

    def text(self) -> str:
        return as_text(self.position)

    def _identity(self) -> Hashable:
        return self.key, self._result

    def __reduce__(self) -> tuple[Any, ...]:
        result = None if self.cut_short else self._result
        return type(self), (self._game, self.position, self._history, self._dice, self._mover, result)

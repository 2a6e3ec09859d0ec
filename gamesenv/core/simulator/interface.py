"""`Simulator`: many positions of a game at once, as the rows of an array.

All code above `core/` works on a game through this. A loop that must be fast is written once, as a kernel that takes
`rules` and rows. `runnable` gives it compiled for a game with kernels, and as plain Python for a game in Python.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.simulator import row_loops
from gamesenv.core.simulator.kernel_table import Rules
from gamesenv.core.simulator.rows import MOVER, RESULT, Flags, Floats, Ints, Mask, Observation, Row, Rows

if TYPE_CHECKING:
    from gamesenv.core.game import Game, State

F = TypeVar("F", bound=Callable[..., Any])


class Status(NamedTuple):
    movers: Ints
    done: Flags
    returns: Floats
    """Shape (positions, seats)."""


class Played(NamedTuple):
    rows: Rows
    outcomes: Ints
    """How many each action has."""
    odds: Floats
    """Shape (positions, outcomes). Only so many in each row are set."""


class Simulator(ABC):
    """It checks no input: rows must be this game's, and actions legal."""

    is_compiled: ClassVar[bool]
    """Whether compiled code can call the rules. They then release the GIL, so threads make them faster."""
    most_outcomes: int
    """Of one action."""
    row_bytes: int
    """The memory that a position takes, roughly."""

    def __init__(self, game: "Game") -> None:
        self.game = game
        self.seats = game.num_players
        self.actions = game.num_actions
        self.observation_shape = game.observation_shape

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.game, "simulator")

    # What each back end defines.

    @property
    @abstractmethod
    def rules(self) -> Rules:
        """The first argument of a generic kernel."""

    @abstractmethod
    def runnable(self, function: F) -> F:
        """A generic kernel, in the form that can take this game's rules and rows."""

    @abstractmethod
    def public(self, rows: Rows) -> Rows:
        """A copy that holds only what the players know."""

    @abstractmethod
    def new_games(self, seeds: Row) -> Rows:
        """A start for each random word, which decides its chance."""

    @abstractmethod
    def starts_by_secret(self, start: "Callable[[int], State]") -> Any:
        """What `draw_start` and `copy_start` take, from the function that gives the start for each secret."""

    @abstractmethod
    def new_streams(self, count: int) -> Rows:
        """Unseeded streams of random numbers, one in each row."""

    @abstractmethod
    def seeded_stream(self, seed: int) -> Row:
        """A stream that draws what `np.random.default_rng(seed)` would."""

    @abstractmethod
    def borrow_stream(self, rng: np.random.Generator) -> Row:
        """A stream that draws from `rng`, which the caller must keep alive."""

    @abstractmethod
    def keys(self, rows: Rows) -> Row:
        """A 64-bit hash of each position, or 0 where equal positions are not to be merged."""

    @abstractmethod
    def cut_short(self, rows: Rows) -> Flags:
        """Whether a limit on plies has ended each game."""

    @abstractmethod
    def stored(self, rows: Rows) -> Rows | None:
        """Rows for a checkpoint, or None if they are not numbers."""

    @abstractmethod
    def pack(self, rows: Rows) -> NDArray[Any]:
        """Plain numbers from which `unpack` gives what `observe` would. Where rows can be `stored`, they are those."""

    @abstractmethod
    def unpack(self, packed: NDArray[Any]) -> tuple[Observation, Mask]: ...

    @abstractmethod
    def checked(self, packed: NDArray[Any]) -> NDArray[Any]:
        """Packed live positions from a file, unchanged. Raises ValueError if they are not safe to work on."""

    def plies_left(self, rows: Rows) -> Ints | None:
        """`State.plies_left` for each row, or None if the positions count their plies themselves."""
        return None

    def returns_at_limit(self, rows: Rows) -> Floats:
        """The returns of each game if it ended now, by its rules or by the limit on plies."""
        return self.status(rows).returns

    # What is written once.

    def states(self, rows: Rows) -> "list[State]":
        """Their histories may be empty."""
        return [self.game.state_at(row) for row in rows.copy()]

    def movers(self, rows: Rows) -> Ints:
        return rows[:, MOVER].astype(np.int64)

    def done(self, rows: Rows) -> Flags:
        return rows[:, RESULT].astype(bool)

    def status(self, rows: Rows) -> Status:
        returns = self.runnable(row_loops.returns_of)(np.ascontiguousarray(rows), self.seats)
        return Status(self.movers(rows), self.done(rows), returns)

    def observe(self, rows: Rows, seats: Ints | None = None) -> tuple[Observation, Mask]:
        """Flat observations, by default the movers', and the movers' masks."""
        observations = np.empty((len(rows), self.game.observation_size), np.float32)
        masks = np.zeros((len(rows), self.actions), np.int8)
        if len(rows):
            seats = self.movers(rows) if seats is None else seats
            self.runnable(row_loops.observe_rows)(self.rules, np.ascontiguousarray(rows), seats, observations, masks)
        return observations, masks

    def are_legal(self, rows: Rows, actions: Ints) -> Flags:
        """Whether each live row allows the action that was chosen for it, which may be any number."""
        return self.runnable(row_loops.are_legal)(self.rules, rows, actions)

    def random_actions(self, rows: Rows, seed: int) -> Ints:
        """A random legal action for each row, and 0 for a finished one. The seed is below 2**63."""
        return self.runnable(row_loops.sample_rows)(self.rules, rows, seed)

    def play(self, rows: Rows, actions: Ints, outcomes: Ints) -> Played:
        """New public rows after an action in each. `outcomes` picks one of each action's outcomes."""
        played = Played(rows.copy(), np.empty(len(rows), np.int64), np.empty((len(rows), self.most_outcomes)))
        self.runnable(row_loops.play_outcomes)(self.rules, played.rows, actions, outcomes, played.outcomes, played.odds)
        return played

    def play_by_chance(self, rows: Rows, actions: Ints, rng: np.random.Generator) -> Rows:
        """`play`, with the outcomes drawn at random."""
        rows = rows.copy()
        self.runnable(row_loops.play_by_chance)(self.rules, rows, actions, rng.bit_generator.random_raw(len(rows)))
        return rows

    def openings(self, plies: Ints, rng: np.random.Generator) -> Rows:
        """A live position after each number of random moves, or fewer where the next would end the game."""
        start_seeds, move_seeds = rng.bit_generator.random_raw((2, len(plies)))
        rows = self.new_games(start_seeds)
        no_logs = np.empty((len(rows), 0), np.uint16)
        self.runnable(row_loops.play_openings)(self.rules, rows, plies, move_seeds, no_logs)
        return rows

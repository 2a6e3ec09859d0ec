"""`Simulator`, the interface that applies a game's rules to many positions at once, as the rows of an array.

All code above `core/` works on a game through this interface. A loop that must be fast is written once, as a generic
kernel that takes `rules` and rows. `runnable` returns that kernel compiled for a game with kernels, and as plain Python
for a game written in Python.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.simulator import row_loops
from gamesenv.core.simulator.chance import MAX_OUTCOMES
from gamesenv.core.simulator.kernel_table import Rules
from gamesenv.core.simulator.rows import MOVER, RESULT, SECRET, Flags, Floats, Ints, Mask, Observation, Row, Rows

if TYPE_CHECKING:
    from gamesenv.core.game import Game, State

F = TypeVar("F", bound=Callable[..., Any])
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
"""An odd factor that spreads small seeds over all the secrets, and so over all the starts."""


class Status(NamedTuple):
    """The seat to move, the finished flag and the returns of each position in a batch."""

    movers: Ints
    done: Flags
    returns: Floats
    """The return of each seat, with shape (positions, seats). It is zero in unfinished positions."""


class Simulator(ABC):
    """A game's rules, applied to a batch of positions that are the rows of an array.

    A simulator does not validate its input. Rows must belong to this game, and actions must be legal.
    """

    is_compiled: ClassVar[bool]
    """True if compiled code can call the rules. The rules then release the GIL, so threads can run in parallel."""
    position_words: tuple[int, int]
    """The range of a row's words that identify a position. A count of plies may lie outside it (see `plies_left`)."""
    row_bytes: int
    """The approximate memory that one position takes, in bytes."""

    def __init__(self, game: "Game") -> None:
        self.game = game
        self.seats = game.num_players
        self.actions = game.num_actions
        self.observation_shape = game.observation_shape
        self.most_outcomes = game.most_outcomes
        """The largest number of chance outcomes that one action can have."""
        self.secrets = len(game.possible_secrets()) if game.has_chance else 0
        """The number of secrets from which a new game draws its own, or 0 if it draws none."""

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.game, "simulator")

    # Each back end defines these methods.

    @property
    @abstractmethod
    def rules(self) -> Rules:
        """The game's `Rules` struct, which generic kernels take as their first argument."""

    @abstractmethod
    def runnable(self, function: F) -> F:
        """Return the generic kernel `function` in the form, compiled or interpreted, that accepts this game's rows."""

    @abstractmethod
    def empty_rows(self, count: int = 0) -> Rows:
        """Return an uninitialised array for `count` rows."""

    @abstractmethod
    def public(self, rows: Rows) -> Rows:
        """Return a copy of `rows` without the secrets that the players have not seen."""

    @property
    @abstractmethod
    def starts(self) -> Any:
        """The table of starting rows that `copy_start` reads."""

    @abstractmethod
    def new_streams(self, count: int) -> Rows:
        """Return `count` unpredictable random streams, one in each row."""

    @abstractmethod
    def seeded_stream(self, seed: int) -> Row:
        """Return a random stream that draws the same numbers as `np.random.default_rng(seed)`."""

    @abstractmethod
    def borrow_stream(self, rng: np.random.Generator) -> Row:
        """Return a random stream that draws from `rng`. The caller must keep `rng` alive while the stream is in use."""

    @abstractmethod
    def cut_short(self, rows: Rows) -> Flags:
        """Return, for each row, whether the ply limit has ended its game."""

    @abstractmethod
    def stored(self, rows: Rows) -> Rows | None:
        """Return `rows` in the form that a checkpoint stores, or None if they hold Python objects."""

    @abstractmethod
    def pack(self, rows: Rows) -> NDArray[Any]:
        """Return a numeric array from which `unpack` recovers the observations and masks of `rows`.

        If the rows are numeric, the packed form is the rows themselves. Otherwise its width varies from call to call,
        and two results are joined by padding the narrower with zeros.
        """

    @abstractmethod
    def unpack(self, packed: NDArray[Any]) -> tuple[Observation, Mask]:
        """Return the movers' flat observations and masks for positions that `pack` has packed."""

    @abstractmethod
    def checked(self, packed: NDArray[Any]) -> NDArray[Any]:
        """Validate packed, unfinished positions that were read from a file, and return them unchanged.

        Raises:
            ValueError: The positions are not safe to use with this game.
        """

    def with_dice(self, rows: Rows, rng: np.random.Generator) -> Rows:
        """Return `rows`, after seeding the dice of the public ones from `rng`, so that they can be played on."""
        if self.game.has_dice and self.is_compiled:
            public = rows[:, SECRET] <= MAX_OUTCOMES
            rows[public, SECRET] = rng.integers(MAX_OUTCOMES + 1, 2**64, public.sum(), np.uint64)
        return rows

    def plies_left(self, rows: Rows) -> Ints | None:
        """Return `State.plies_left` for each row, or None if any ply counter is part of the position itself."""
        return None

    def returns_at_limit(self, rows: Rows) -> Floats:
        """Return the returns, with shape (positions, seats), that each game would have if it were cut short now.

        A finished game keeps its own returns.
        """
        return self.status(rows).returns

    # Both back ends share these methods.

    def new_games(self, seeds: Row) -> Rows:
        """Return a starting row for each of the random 64-bit `seeds`, which decides that game's chance events."""
        spread = seeds * _SPREAD if len(self.game.start_odds) > 1 else seeds
        numbers = (spread % np.uint64(self.secrets or 1)).astype(np.int64)
        rows = self.empty_rows(len(seeds))
        self.runnable(row_loops.copy_starts)(self.starts, self.game.start_bounds, numbers, rows)
        return rows

    def states(self, rows: Rows) -> "list[State]":
        """Return a `State` for each row. The states' histories may be empty."""
        return [self.game.state_at(row) for row in rows.copy()]

    def movers(self, rows: Rows) -> Ints:
        return rows[:, MOVER].astype(np.int64)

    def done(self, rows: Rows) -> Flags:
        return rows[:, RESULT].astype(bool)

    def status(self, rows: Rows) -> Status:
        returns = self.runnable(row_loops.returns_of)(np.ascontiguousarray(rows), self.seats)
        return Status(self.movers(rows), self.done(rows), returns)

    def observe(self, rows: Rows, seats: Ints | None = None) -> tuple[Observation, Mask]:
        """Return flat observations, with shape (positions, size), and the movers' masks, (positions, actions).

        `seats` gives the observing seat for each row. The default is its mover.
        """
        observations = np.empty((len(rows), self.game.observation_size), np.float32)
        masks = np.zeros((len(rows), self.actions), np.int8)
        if len(rows):
            seats = self.movers(rows) if seats is None else seats
            self.runnable(row_loops.observe_rows)(self.rules, np.ascontiguousarray(rows), seats, observations, masks)
        return observations, masks

    def are_legal(self, rows: Rows, actions: Ints) -> Flags:
        """Return, for each unfinished row, whether its entry in `actions` is legal. The entries may be any integers."""
        return self.runnable(row_loops.are_legal)(self.rules, rows, actions)

    def random_actions(self, rows: Rows, seed: int) -> Ints:
        """Return a random legal action for each row, or 0 for a finished one. `seed` must be below 2**63."""
        return self.runnable(row_loops.sample_rows)(self.rules, rows, seed)

    def play_by_chance(self, rows: Rows, actions: Ints, rng: np.random.Generator) -> Rows:
        """Return copies of the public rows after one action in each, with chance outcomes drawn from `rng`."""
        rows = rows.copy()
        self.runnable(row_loops.play_by_chance)(self.rules, rows, actions, rng.bit_generator.random_raw(len(rows)))
        return rows

    def openings(self, plies: Ints, rng: np.random.Generator) -> Rows:
        """Return one unfinished position for each entry of `plies`, reached by that many random moves.

        An opening stops early if its next move would end the game.
        """
        start_seeds, move_seeds = rng.bit_generator.random_raw((2, len(plies)))
        rows = self.new_games(start_seeds)
        no_logs = np.empty((len(rows), 0), np.uint16)
        self.runnable(row_loops.play_openings)(self.rules, rows, plies, move_seeds, no_logs)
        return rows

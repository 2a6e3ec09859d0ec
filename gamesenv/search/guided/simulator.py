"""`Simulator`: what guided search needs of a game, for many positions at once."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.bits import Bits
from gamesenv.core.game import Game, State
from gamesenv.core.jit import inline, kernel, routine
from gamesenv.core.openings import play_openings
from gamesenv.core.rows import (
    DRAWN,
    MOVER,
    RESULT,
    SECRET,
    Floats,
    Ints,
    Mask,
    Observation,
    Row,
    Rows,
    hash_row,
    payoff,
    public_rows,
)
from gamesenv.core.rules import Rules

Positions: TypeAlias = NDArray[Any]
"""An array with a position at each index of its first axis."""
Flags: TypeAlias = NDArray[np.bool_]


class Status(NamedTuple):
    movers: Ints
    done: Flags
    returns: Floats
    """Shape (positions, seats)."""
    cut_short: Flags
    """Whether a limit on plies ended the game."""


class Played(NamedTuple):
    positions: Positions
    outcomes: Ints
    """How many each action has."""
    odds: Floats
    """Shape (positions, outcomes)."""


class Simulator(ABC):
    """Positions as the players know them. Chance is a move with several outcomes."""

    def __init__(self, game: Game, most_outcomes: int) -> None:
        self.game = game
        self.seats = game.num_players
        self.actions = game.num_actions
        self.observation_shape = game.observation_shape
        self.most_outcomes = most_outcomes

    @abstractmethod
    def starts(self, count: int, rng: np.random.Generator) -> Positions: ...

    @abstractmethod
    def play(self, positions: Positions, actions: Ints, outcomes: Ints) -> Played:
        """New positions after legal actions. `outcomes` picks one of each action's outcomes."""

    @abstractmethod
    def play_with_chance(self, positions: Positions, actions: Ints, rng: np.random.Generator) -> Positions:
        """`play`, with the outcomes drawn at random."""

    @abstractmethod
    def openings(self, plies: Ints, rng: np.random.Generator) -> Positions:
        """A live position after each number of random moves, or fewer where the next would end the game."""

    @abstractmethod
    def status(self, positions: Positions) -> Status: ...

    @abstractmethod
    def states(self, positions: Positions) -> list[State]: ...

    def observe(self, positions: Positions) -> tuple[Observation, Mask]:
        """The movers' flat observations and masks."""
        return self.game.observe_rows(positions)

    @abstractmethod
    def keys(self, positions: Positions) -> Row:
        """A 64-bit hash of each position, or 0 where equal positions are not to be merged."""

    @abstractmethod
    def pack(self, positions: Positions) -> NDArray[Any]:
        """Plain numbers from which `unpack` gives what `observe` would."""

    @abstractmethod
    def unpack(self, packed: NDArray[Any]) -> tuple[Observation, Mask]: ...

    @abstractmethod
    def check(self, packed: NDArray[Any]) -> None:
        """Raise ValueError if numbers from a file are not safe to work on."""


@inline
def play_outcome(apply: Any, params: Row, secrets: int, row: Row, action: int, outcome: int) -> int:
    """Play an action in a public row, which stays public. Returns its number of outcomes, of which this is one."""
    hidden = row[SECRET]
    if hidden:
        row[SECRET] += Bits(outcome)
    apply(params, row, action)
    if row[SECRET]:
        row[SECRET] = hidden
    return secrets if hidden and not row[SECRET] else 1


@routine
def _play(rules: Rules, rows: Rows, actions: Ints, outcomes: Ints, counts: Ints) -> None:
    for index in range(len(rows)):
        row = rows[index]
        counts[index] = play_outcome(rules.apply, rules.params, rules.secrets, row, actions[index], outcomes[index])


@kernel
def _hash_rows(rows: Rows, keys: Row) -> None:
    for index in range(len(rows)):
        keys[index] = hash_row(rows[index])


@routine
def _returns(rows: Rows, seats: int) -> Floats:
    returns = np.empty((len(rows), seats))
    for index in range(len(rows)):
        for seat in range(seats):
            returns[index, seat] = payoff(rows[index, RESULT], seat, seats)
    return returns


class GameSimulator(Simulator):
    """Positions are rows."""

    def __init__(self, game: Game) -> None:
        super().__init__(game, most_outcomes=game.secrets)

    def starts(self, count: int, rng: np.random.Generator) -> Positions:
        rows = self.game.stack(self.game.starts())
        return rows[rng.integers(len(rows), size=count)]

    def play(self, positions: Positions, actions: Ints, outcomes: Ints) -> Played:
        rows = positions.copy()
        counts = np.empty(len(positions), np.int64)
        _play(self.game.rules, rows, actions, outcomes, counts)
        return Played(rows, counts, np.full((len(rows), self.most_outcomes), 1 / self.most_outcomes))

    def play_with_chance(self, positions: Positions, actions: Ints, rng: np.random.Generator) -> Positions:
        return self.play(positions, actions, rng.integers(self.most_outcomes, size=len(actions))).positions

    def openings(self, plies: Ints, rng: np.random.Generator) -> Positions:
        rows = self.starts(len(plies), rng)
        hidden = rows[:, SECRET] != 0
        rows[hidden, SECRET] += rng.integers(self.game.secrets, size=hidden.sum(), dtype=np.uint64)
        no_logs = np.empty((len(rows), 0), np.uint16)
        play_openings(self.game.rules, rows, plies, rng.bit_generator.random_raw(len(rows)), no_logs)
        return public_rows(rows)

    def status(self, positions: Positions) -> Status:
        results = positions[:, RESULT]
        cut_short = (results == DRAWN) & (self.game.max_plies is not None)
        return Status(positions[:, MOVER].astype(np.int64), results != 0, _returns(positions, self.seats), cut_short)

    def states(self, positions: Positions) -> list[State]:
        return [State(self.game.public, row) for row in positions.copy()]

    def keys(self, positions: Positions) -> Row:
        keys = np.empty(len(positions), np.uint64)
        _hash_rows(positions, keys)
        return keys

    def pack(self, positions: Positions) -> NDArray[Any]:
        return positions

    def unpack(self, packed: NDArray[Any]) -> tuple[Observation, Mask]:
        return self.observe(packed)

    def check(self, packed: NDArray[Any]) -> None:
        self.game.checked_rows(packed)

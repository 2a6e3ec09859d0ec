"""The arrays that hold a batch of games, as `stepping` reads and writes them. Checkpoints store `Games`."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.simulator.move_log import MoveLog
from gamesenv.core.simulator.rows import Flags, Floats, Ints, Mask, Observation, Rows

StatusTable: TypeAlias = NDArray[np.int32]

# The columns of `Games.status`.
PHASE = 0
SEAT = 1  # The agent's.
STEPS = 2  # Of this episode.
PLIES = 3  # In the log.
START = 4  # The number of its start, among `Setup.starts`.
CHOSEN = 5  # Whether the caller chose the start.
ATTEMPTS = 6  # Starts that were tried for this episode.
OPPONENT = 7  # An index into `Setup.opponents`.
REPLY = 8  # The action of an opponent that Python has asked, or NO_REPLY.
SEATED = 9  # From here on a column for each seat: an index into `Setup.members`.
NO_REPLY = -1

# The phases of a game.
READY = 0  # It waits for the agent's action.
OVER = 1  # It has ended, and waits for a reset.
NEW = 2  # It is to be started.
STUCK = 3  # Every start that was tried ended before the agent's turn.
STEPPING = 4  # The opponents reply to the agent's action.
OPENING = 5  # The opponents move before the agent's first turn.

# The kinds of opponents. All but the last are played by the stepping kernel.
RANDOM, ALPHABETA, MCTS, IN_PYTHON = range(4)
# Gymnasium's autoreset modes.
NEXT_STEP, SAME_STEP, DISABLED = range(3)
# Values of `Setup.seat`, beside a seat's number.
ANY_SEAT = -1
EVERY_SEAT = -2
# What `advance_one` takes beside actions, and what it returns.
GO_ON, RESET = -1, -2
PLAYED, ENDED, WAITING, REFUSED = range(4)
# The rows of `Outputs.flags`.
TERMINATED, TRUNCATED, ILLEGAL, STARTED, FLAGS = range(5)


class Options(NamedTuple):
    """How the caller set the environment up. These are also the last fields of `Setup`."""

    seat: int
    opening_plies: int
    mode: int
    max_steps: int
    strict: bool
    attempts: int


class Games(NamedTuple):
    """Everything that changes, with a row for each game."""

    rows: Rows
    status: StatusTable
    streams: Rows
    masks: Mask
    log: MoveLog


class Setup(NamedTuple):
    """What stays the same from step to step."""

    starts: Rows
    """From `Simulator.starts_by_secret`."""
    chosen: bool
    """Whether the caller chose them. Then there is no opening, and a random seat is the mover's."""
    opponents: Ints
    """A row for each opponent: its first member, and how many there are to draw from, or 0 if it is no mixture."""
    members: Ints
    """A row for each member: its kind, and its depth or simulations."""
    seat: int
    opening_plies: int
    mode: int
    max_steps: int
    strict: bool
    attempts: int


class Outputs(NamedTuple):
    """What a step writes. `flags`, `rewards` and `returns` start as zeros."""

    observations: Observation
    flags: Flags
    """Shape (FLAGS, games)."""
    seats: Ints
    rewards: Floats
    returns: Floats
    """Shape (games, seats) in self-play, and otherwise empty."""
    final_rows: Rows
    """For a game that ended and was reset in one step: its last row, and then the seat."""


PlainOutputs: TypeAlias = tuple[Observation, Flags, Ints, Floats, Floats, Rows]
"""`Outputs` as a plain tuple, which Python makes faster."""

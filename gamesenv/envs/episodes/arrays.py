"""The arrays that hold a batch of games, as `stepping` reads and writes them. Checkpoints store `Games`."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.simulator.move_log import MoveLog
from gamesenv.core.simulator.rows import Flags, Floats, Ints, Mask, Observation, Rows

StatusTable: TypeAlias = NDArray[np.int32]

# The columns of `Games.status`.
PHASE = 0
SEAT = 1  # The agent's seat.
STEPS = 2  # The number of steps taken in this episode.
PLIES = 3  # The number of plies in the move log.
START = 4  # The index of the game's secret in `Game.possible_secrets()`, unless the caller chose the start.
CHOSEN = 5  # 1 if the caller chose the start position.
ATTEMPTS = 6  # The number of starts tried for this episode.
OPPONENT = 7  # An index into `Setup.opponents`.
REPLY = 8  # The pending action of an opponent that runs in Python, or NO_REPLY.
SEATED = 9  # Column `SEATED + seat` holds that seat's player, as an index into `Setup.members`.
NO_REPLY = -1

# The phases of a game.
READY = 0  # The game is waiting for the agent's action.
OVER = 1  # The game has ended, and is waiting for a reset.
NEW = 2  # The game needs to be started.
STUCK = 3  # Every start that was tried ended before the agent's turn.
STEPPING = 4  # The opponents reply to the agent's action.
OPENING = 5  # The opponents move before the agent's first turn.

# The kinds of opponents. All but the last are played by the stepping kernel.
RANDOM, ALPHABETA, MCTS, IN_PYTHON = range(4)
# Gymnasium's autoreset modes.
NEXT_STEP, SAME_STEP, DISABLED = range(3)
# Special values of `Setup.seat`: a random seat for each episode, and self-play.
ANY_SEAT = -1
EVERY_SEAT = -2
# The commands that `advance_one` accepts in place of an action, and then its return codes.
GO_ON, RESET = -1, -2
PLAYED, ENDED, WAITING, REFUSED = range(4)
# The rows of `Outputs.flags`. FLAGS is their number.
TERMINATED, TRUNCATED, ILLEGAL, STARTED, FLAGS = range(5)


class Options(NamedTuple):
    """The environment's settings, which are also the last fields of `Setup`.

    Attributes:
        seat: The agent's seat, `ANY_SEAT` or `EVERY_SEAT`.
        opening_plies: The largest number of random moves that start a game.
        mode: The autoreset mode: `NEXT_STEP`, `SAME_STEP` or `DISABLED`.
        max_steps: The number of steps after which an episode is truncated.
        strict: True if an illegal action raises an error, and False if it loses the game.
        attempts: The most starts to try while looking for one in which the agent gets a turn.
    """

    seat: int
    opening_plies: int
    mode: int
    max_steps: int
    strict: bool
    attempts: int


class Games(NamedTuple):
    """The mutable state of a batch. Every array has one row for each game.

    Attributes:
        rows: The current positions.
        status: The episodes' counters and indices, in the columns `PHASE` to `SEATED + num_players - 1`.
        streams: The games' random number streams.
        masks: The current action masks.
        log: The moves played so far.
    """

    rows: Rows
    status: StatusTable
    streams: Rows
    masks: Mask
    log: MoveLog


class Setup(NamedTuple):
    """The settings and lookup tables of a batch, which stepping does not change."""

    starts: Rows
    """The start position for each possible secret, as `Simulator.starts_by_secret` returns them."""
    chosen: bool
    """True if the caller chose the start. There is then no random opening, and `ANY_SEAT` means the mover's seat."""
    opponents: Ints
    """Shape (opponents, 2): the index of the first member, and the number of members, or 0 if it is not a mixture."""
    members: Ints
    """Shape (members, 2): each player's kind, and its search depth or number of simulations."""
    seat: int
    opening_plies: int
    mode: int
    max_steps: int
    strict: bool
    attempts: int


class Outputs(NamedTuple):
    """The arrays that a step writes. The caller must fill `flags`, `rewards` and `returns` with zeros first."""

    observations: Observation
    flags: Flags
    """The `TERMINATED`, `TRUNCATED`, `ILLEGAL` and `STARTED` flags. Shape (FLAGS, games)."""
    seats: Ints
    rewards: Floats
    returns: Floats
    """Every seat's return in the games that ended. The shape is (games, seats) in self-play, and otherwise empty."""
    final_rows: Rows
    """The final position of each game that ended and was reset in the same step, followed by the observing seat."""


PlainOutputs: TypeAlias = tuple[Observation, Flags, Ints, Floats, Floats, Rows]
"""The fields of `Outputs` as a plain tuple, which is faster to create than a named tuple."""

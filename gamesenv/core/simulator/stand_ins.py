"""Python replacements for `Rules` and for the row functions, which generic kernels call in a game written in Python.

Here a row is an array of objects: the header, and then a `State`. `RESULT` holds the returns, or 0 in an unfinished
game. `SECRET` is as in `chance.py`, except that at 1 the state draws its own outcomes.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gamesenv.core.jit import bits
from gamesenv.core.jit.interpreter import interpreted, stands_in_for
from gamesenv.core.simulator import chance, row_loops, rows, streams
from gamesenv.core.simulator.rows import HEADER, HURRY, MOVER, RESULT, SECRET, Floats, Ints, Observation

if TYPE_CHECKING:
    from gamesenv.core.game import State
    from gamesenv.core.python_games.interpreted_game import InterpretedGame

STATE = HEADER
WORDS = HEADER + 1
_WORD = 2**64 - 1


def put(row: Any, state: Any) -> None:
    """Store `state` in `row`, and update the row's `MOVER` and `RESULT` to match."""
    row[MOVER] = state.mover
    row[RESULT] = state.returns if state.done else 0
    row[STATE] = state


class PythonRules:
    """The replacement for the `Rules` struct. It has the same fields, and calls the methods of each row's `State`."""

    params = None
    has_mask = False
    mask = None

    def __init__(self, game: "InterpretedGame") -> None:
        self._game = game
        self.players = game.num_players
        self.actions = game.num_actions
        self.outcomes = game.most_outcomes

    def legal(self, params: None, row: Any, actions: Ints) -> int:
        listed = row[STATE].legal_actions()
        actions[: len(listed)] = listed
        return len(listed)

    def apply(self, params: None, row: Any, action: int) -> None:
        state = row[STATE]
        if row[SECRET] > 1:
            outcome = interpreted(chance.draw_outcome)(row, state.odds(int(action)))
            put(row, state.play_outcome(int(action), outcome))
        else:
            put(row, state.play(int(action)))

    def odds(self, params: None, row: Any, action: int, odds: Floats) -> int:
        listed = row[STATE].odds(int(action))
        odds[: len(listed)] = listed
        return len(listed)

    def sample(self, params: None, row: Any, random: int) -> int:
        listed: list[int] = row[STATE].legal_actions()
        return listed[random_below(random, len(listed))]

    def observe(self, params: None, row: Any, seat: int, observation: Observation) -> None:
        observation[:] = self._game.observation_of(row[STATE].position, int(seat)).ravel()

    def heuristic(self, params: None, row: Any, seat: int) -> float:
        return self._game.heuristic_of(row[STATE].position, seat)


class Starts(NamedTuple):
    """The replacement for an array of starting rows: the game, and a function from a secret to its starting state."""

    game: "InterpretedGame"
    of_secret: "Callable[[int], State]"


# These stand-ins replace integer conversions and random numbers.

stands_in_for(bits.Bits)(int)
stands_in_for(bits.int64)(int)


@stands_in_for(bits.next_random)
def next_random(seed: int) -> int:
    mixed = (int(seed) + 0x9E3779B97F4A7C15) & _WORD
    mixed = ((mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9) & _WORD
    mixed = ((mixed ^ (mixed >> 27)) * 0x94D049BB133111EB) & _WORD
    return mixed ^ (mixed >> 31)


@stands_in_for(bits.random_below)
def random_below(random: int, bound: int) -> int:
    return ((int(random) >> 32) * int(bound)) >> 32


@stands_in_for(streams.next_word)
def _next_word(stream: Any) -> Any:
    """Return a random 64-bit word. In a game written in Python, a stream is an array that holds one `Generator`."""
    return stream[0].bit_generator.random_raw()


@stands_in_for(streams.next_float)
def _next_float(stream: Any) -> Any:
    return stream[0].random()


# These stand-ins replace the functions that read and copy rows.


@stands_in_for(rows.copy_row)
def _copy_row(source: Any, target: Any) -> None:
    target[: len(source)] = source


@stands_in_for(rows.hash_row)
def _hash_row(row: Any) -> int:
    """Return the key that means "never merge". Python's hashes collide too often, and could merge into a cycle."""
    return 0


@stands_in_for(rows.hash_position)
def _hash_position(row: Any, words: object) -> int:
    return next_random(hash(row[STATE]))


@stands_in_for(rows.is_same_position)
def _is_same_position(row: Any, other: Any, words: object) -> bool:
    """Compare only the positions, ignoring how many plies are left until the limit."""
    return bool(row[STATE].key == other[STATE].key)


@stands_in_for(rows.payoff)
def _payoff(row: Any, seat: int, players: int) -> float:
    return float(row[RESULT][seat]) if row[RESULT] else 0.0


@stands_in_for(rows.stored_margin)
def _stored_margin(row: Any, seat: int) -> float:
    return float(row[STATE].margin(seat))


@stands_in_for(rows.urgent_value)
def _urgent_value(row: Any, seat: int, players: int, plies_to_spare: int) -> float:
    return float(row[RESULT][seat]) * (1 + HURRY * plies_to_spare)


stands_in_for(rows.has_own_returns)(lambda row: False)
stands_in_for(rows.checked_heuristic)(float)  # `heuristic_of` has already checked the range.


@stands_in_for(rows.forfeit)
def _forfeit(row: Any, players: int) -> None:
    put(row, row[STATE].forfeit())


# These stand-ins replace the functions that handle chance.


@stands_in_for(rows.make_public)
def make_public(row: Any) -> None:
    row[STATE] = row[STATE].public()
    row[SECRET] = min(row[SECRET], 1)


@stands_in_for(chance.play_outcome)
def _play_outcome(apply: Any, params: None, row: Any, action: int, outcome: int) -> None:
    put(row, row[STATE].play_outcome(int(action), outcome))


@stands_in_for(row_loops.draw_start)
def _draw_start(starts: Starts, secrets: int, stream: Any) -> int:
    return starts.game.draw_secret_index(stream[0]) if secrets else 0


@stands_in_for(row_loops.copy_start)
def _copy_start(starts: Starts, bounds: Ints, number: int, row: Any) -> None:
    row[:] = starts.of_secret(int(number)).row


def row_of(state: Any) -> Any:
    """Return a new row that holds `state`."""
    row = np.empty(WORDS, object)
    put(row, state)
    row[SECRET] = int(state.game.has_dice)
    return row

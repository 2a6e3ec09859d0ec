"""The model of chance that all games share: an action has outcomes, each with a probability.

A game's `odds` kernel lists those probabilities, and its `apply` kernel gets the outcome from `draw_outcome`. What that
returns is decided by the row's `SECRET` word, which no player may see:

0                    No chance lies ahead.
1 to `MAX_OUTCOMES`  The next outcome is fixed, and has this number, counted from 1. A public row holds 1.
A larger value       A random word, from which the outcomes are drawn one after another.

So an environment or a playout needs only `apply`, and a search fixes each outcome in turn with `play_outcome`.
"""

from typing import Any

from gamesenv.core.errors import GamesenvError
from gamesenv.core.jit import inline
from gamesenv.core.jit.bits import Bits, int64, next_random
from gamesenv.core.simulator.rows import SECRET, Floats, Row

MAX_OUTCOMES = 256
"""The largest number of outcomes that one action may have."""
_NO_DICE = (
    "draw_outcome was called in a row without dice. The game must set most_outcomes and have an odds kernel, and its "
    "kernels and transform_row must leave the row's third word alone."
)


@inline
def outcome_for(odds: Any, word: Bits) -> int:
    """Return the index of the outcome that a random 64-bit word selects, given each outcome's probability."""
    draw = int64(word >> Bits(11)) * 2.0**-53
    for outcome in range(len(odds)):
        draw -= odds[outcome]
        if draw < 0:
            return outcome
    return len(odds) - 1


@inline
def draw_outcome(row: Row, odds: Any) -> int:
    """Return the index of the chance outcome of the action that is being played in `row`.

    Call this at most once in an `apply` kernel.

    Args:
        row: The row that `apply` was given.
        odds: A tuple or an array of the outcomes' probabilities, which must be those that the `odds` kernel writes.
    """
    word = row[SECRET]
    if len(odds) == 1:
        return 0
    if not word:
        raise GamesenvError(_NO_DICE)
    if word <= Bits(MAX_OUTCOMES):
        return min(int64(word) - 1, len(odds) - 1)
    row[SECRET] = next_random(word)
    return outcome_for(odds, word)


@inline
def imagine_chance(row: Row, random: Bits) -> None:
    """Let the word `random` decide all the chance that lies ahead of a public row."""
    if row[SECRET]:
        row[SECRET] = random | Bits(2 * MAX_OUTCOMES)


@inline
def list_odds(odds_of: Any, params: Row, row: Row, action: int, odds: Floats) -> int:
    """Write the probability of each outcome of a legal action into `odds`, and return the number of outcomes."""
    if row[SECRET]:
        return int64(odds_of(params, row, action, odds))
    odds[0] = 1.0
    return 1


@inline
def play_outcome(apply: Any, params: Row, row: Row, action: int, outcome: int) -> None:
    """Play `action` in a public row, with the outcome of index `outcome`. The row stays public."""
    if row[SECRET]:
        row[SECRET] = 1 + outcome
    apply(params, row, action)
    row[SECRET] = row[SECRET] != 0

"""Kernels that check and convert what the compiled methods of a `PythonGame` return.

They apply the same rules as `checked_rules.py`, which words the error if one of them refuses an answer.
"""

from typing import Any

from numba import types

from gamesenv.core.jit import allocating_kernel, instruction, kernel
from gamesenv.core.jit.bits import int64
from gamesenv.core.python_games.checked_rules import TOLERANCE
from gamesenv.core.simulator.rows import Floats, Ints


def _numbers_typer(context: Any, given: Any) -> Any:
    wanted = given.type if isinstance(given, types.Optional) else given
    if isinstance(wanted, types.BaseTuple):
        wanted = types.UniTuple(types.float64, len(wanted))
    elif given == types.none:  # The method never ends the game, so the result is never used.
        wanted = types.UniTuple(types.float64, 1)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if given == types.none:
            return context.get_constant_null(wanted)
        value = context.cast(builder, arguments[0], given, wanted)
        context.nrt.incref(builder, wanted, value)
        return value

    return wanted(given), generate


@instruction(_numbers_typer)
def as_numbers(returns: Any) -> Any:
    """Return an answer of `returns` that is not None, in a type that Numba can index with a variable."""
    return returns


@kernel
def _sort_actions(actions: Ints) -> bool:
    """Sort a few actions in place, and return whether they are all different."""
    are_different = True
    for index in range(1, len(actions)):
        action = actions[index]
        slot = index
        while slot and actions[slot - 1] > action:
            actions[slot] = actions[slot - 1]
            slot -= 1
        actions[slot] = action
        are_different &= not (slot and actions[slot - 1] == action)
    return are_different


@allocating_kernel
def list_actions(given: Any, actions: Ints) -> int:
    """Write the given actions into `actions` in ascending order. Return their number, or 0 if they are not valid."""
    count = 0
    previous = -1
    are_sorted = True
    for each in given:
        action = int64(each)
        if count == len(actions) or not 0 <= action < len(actions) or action != each:
            return 0
        actions[count] = action
        count += 1
        are_sorted &= action > previous
        previous = action
    return count if are_sorted or _sort_actions(actions[:count]) else 0


@allocating_kernel
def positive_odds(pairs: Any, odds: Floats) -> int:
    """Write the probabilities above 0 into `odds`. Return their number, or 0 if they are not valid."""
    if len(pairs) > len(odds):
        return 0
    count = 0
    total = 0.0
    for pair in pairs:
        if not pair[0] >= 0:
            return 0
        odds[count] = pair[0]
        count += pair[0] > 0
        total += pair[0]
    for outcome in range(count):
        odds[outcome] /= total
    return count if abs(total - 1) < TOLERANCE else 0


@allocating_kernel
def copy_into(target: Any, given: Any) -> bool:
    """Copy an array into a contiguous one. Return False if their shapes differ, or if a number does not fit."""
    if given.shape != target.shape:
        return False
    flat = target.flat
    fits = True
    for index, value in enumerate(given.flat):
        flat[index] = value
        fits &= flat[index] == value
    return fits

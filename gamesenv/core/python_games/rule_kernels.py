"""The kernels of a compiled `PythonGame`. Each unpacks the position from a row, calls a method, and checks its answer.

After the header, a row holds the bytes of the position, the number of plies played, the margin if the game has one, and
each seat's return. A method gets its own copy of the position, on the stack, so it cannot spoil the row.

A kernel that meets an exception or a wrong answer raises `RuleError`, which repeats the call in Python to explain it.
"""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numba import carray, types

from gamesenv.core.jit import allocating_kernel, inline, instruction, kernel
from gamesenv.core.jit.bits import Bits, int64, random_below
from gamesenv.core.jit.decorators import scratch_kernel
from gamesenv.core.jit.memory import address_of, stack_of
from gamesenv.core.python_games.checked_rules import MAX_MARGIN, TOLERANCE, CheckedRules, Layout
from gamesenv.core.python_games.failures import (
    ARGUMENT,
    FAILED_ROW,
    HAS_FAILED,
    HEURISTIC,
    LEGAL,
    OBSERVE,
    PLAY,
    STATUS,
    STEP,
    USUAL_RETURN,
    RuleError,
)
from gamesenv.core.simulator.chance import MAX_OUTCOMES, draw_outcome
from gamesenv.core.simulator.kernel_table import Kernels
from gamesenv.core.simulator.rows import (
    DRAWN,
    HEADER,
    MOVER,
    RESULT,
    Floats,
    Ints,
    Observation,
    Row,
    copy_row,
    set_margin,
    set_return,
)

_NO_FAILURE = -1
Method = Callable[..., Any]
_new_odds = stack_of(MAX_OUTCOMES)


def words_of(layout: Layout) -> int:
    """Return the number of a row's words that hold the position."""
    return math.ceil(math.prod(layout.shape) * layout.dtype.itemsize / 8)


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
def _as_numbers(returns: Any) -> Any:
    """Return an answer of `returns` that is not None, in a type that Numba can index with a variable."""
    return returns


@kernel
def _fail(params: Row, row: Row, step: int, argument: int) -> None:
    """Raise `RuleError`. An exception from a kernel can carry only constants, so the details go into `params`."""
    params[STEP] = step
    params[ARGUMENT] = argument
    copy_row(row, params[FAILED_ROW:])
    params[HAS_FAILED] = 1
    raise RuleError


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
def _list_actions(given: Any, actions: Ints) -> int:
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
def _list_odds(pairs: Any, odds: Floats) -> int:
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
def _copy_into(target: Any, given: Any) -> bool:
    """Copy an array into a contiguous one. Return False if their shapes differ, or if a number does not fit."""
    if given.shape != target.shape:
        return False
    flat = target.flat
    fits = True
    for index, value in enumerate(given.flat):
        flat[index] = value
        fits &= flat[index] == value
    return fits


@inline
def _usual_return(params: Row, row: Row, seat: int) -> float:
    return float(np.uint64(params[USUAL_RETURN]).view(np.float64))


def _as_list(method: Method) -> Method:
    return allocating_kernel(lambda position, action: list(method(position, action)))


def make_kernels(game: CheckedRules, layout: Layout, methods: Mapping[str, Method]) -> Kernels:
    """Return the kernels for a game. `methods` holds the kernel for each method of the user's class, by name."""
    shape, dtype = layout
    words = words_of(layout)
    new_words = stack_of(words)
    num_actions = int(game.num_actions)
    new_actions = stack_of(num_actions)
    players, ply_limit, observation_shape = game.num_players, game.ply_limit, tuple(map(int, game.observation_shape))
    mover_of, actions_of, returns_of, view_of = map(
        methods.__getitem__, ("mover", "legal_actions", "returns", "observe")
    )
    has_margin = game.has_margin
    margin_of = methods["margin"] if has_margin else inline(lambda position: 0)

    @allocating_kernel
    def unpack(row: Row, stack: Row) -> Any:
        for word in range(words):
            stack[word] = row[HEADER + word]
        return carray(address_of(stack), shape, dtype)

    @allocating_kernel
    def pack(row: Row, position: Any) -> bool:
        stack = new_words()
        stack[words - 1] = 0
        if not _copy_into(carray(address_of(stack), shape, dtype), position):
            return False
        for word in range(words):
            row[HEADER + word] = stack[word]
        return True

    @allocating_kernel
    def update_header(row: Row) -> bool:
        """Set the mover and the result after a move, and return whether the rules gave valid ones."""
        row[HEADER + words] += np.uint64(1)
        given = returns_of(unpack(row, new_words()))
        if given is None and int64(row[HEADER + words]) < ply_limit:
            mover = mover_of(unpack(row, new_words()))
            row[MOVER] = int64(mover)
            return bool(0 <= mover < players and mover == int64(mover))
        row[MOVER] = (int64(row[MOVER]) + 1) % players
        row[RESULT] = DRAWN
        if given is None:
            return True
        returns = _as_numbers(given)
        if len(returns) != players:
            return False
        for seat in range(players):
            if not abs(returns[seat]) <= 1 + TOLERANCE:
                return False
            set_return(row, seat, float(returns[seat]))
        if not has_margin:
            return True
        margin = float(margin_of(unpack(row, new_words())))
        set_margin(row, margin)
        lead = float(returns[0]) - float(returns[len(returns) - 1])
        return bool(abs(margin) < MAX_MARGIN and margin == int64(margin) and np.sign(margin) == np.sign(lead))

    if game.has_dice:
        outcomes_of = methods["outcomes"]
        if inspect.isgeneratorfunction(game.definition.outcomes):
            outcomes_of = _as_list(outcomes_of)

        @allocating_kernel
        def play(row: Row, action: int) -> bool:
            pairs = outcomes_of(unpack(row, new_words()), action)
            listed = carray(address_of(_new_odds()), MAX_OUTCOMES, np.float64)
            count = _list_odds(pairs, listed)
            outcome = draw_outcome(row, listed[:count]) if count else -1
            for pair in pairs:
                if pair[0] > 0 and outcome == 0:
                    return pack(row, pair[1])
                outcome -= pair[0] > 0
            return False

        @scratch_kernel
        def try_odds(row: Row, action: int, listed: Floats) -> int:
            try:
                return _list_odds(outcomes_of(unpack(row, new_words()), action), listed)
            except:
                return 0

        @kernel
        def odds(params: Row, row: Row, action: int, listed: Floats) -> int:
            count = try_odds(row, action, listed)
            if not count:
                _fail(params, row, PLAY, action)
            return count
    else:
        after = methods["play"]
        play = allocating_kernel(lambda row, action: pack(row, after(unpack(row, new_words()), action)))

    @scratch_kernel
    def try_apply(row: Row, action: int) -> int:
        """Play an action, and return the step that failed, or `_NO_FAILURE`."""
        step = PLAY
        try:
            if play(row, action):
                step = STATUS
                if update_header(row):
                    step = _NO_FAILURE
        except:
            return step
        return step

    @kernel
    def apply(params: Row, row: Row, action: int) -> None:
        step = try_apply(row, action)
        if step != _NO_FAILURE:
            _fail(params, row, step, action)

    @scratch_kernel
    def try_legal(row: Row, actions: Ints) -> int:
        try:
            return _list_actions(actions_of(unpack(row, new_words())), actions[:num_actions])
        except:
            return 0

    @kernel
    def legal(params: Row, row: Row, actions: Ints) -> int:
        count = try_legal(row, actions)
        if not count:
            _fail(params, row, LEGAL, 0)
        return count

    @scratch_kernel
    def try_sample(row: Row, random: Bits) -> int:
        try:
            actions = carray(address_of(new_actions()), num_actions, np.int64)
            count = _list_actions(actions_of(unpack(row, new_words())), actions)
        except:
            return -1
        return int64(actions[random_below(random, count)]) if count else -1

    @kernel
    def sample(params: Row, row: Row, random: Bits) -> int:
        action = try_sample(row, random)
        if action < 0:
            _fail(params, row, LEGAL, 0)
        return action

    @allocating_kernel
    def write_view(row: Row, seat: int, observation: Observation) -> bool:
        view = np.asarray(view_of(unpack(row, new_words()), seat))
        if view.shape != observation_shape:
            return False
        for index, value in enumerate(view.flat):
            observation[index] = value
        return True

    @scratch_kernel
    def try_observe(row: Row, seat: int, observation: Observation) -> bool:
        try:
            return write_view(row, seat, observation)
        except:
            return False

    @kernel
    def observe(params: Row, row: Row, seat: int, observation: Observation) -> None:
        if not try_observe(row, seat, observation):
            _fail(params, row, OBSERVE, seat)

    guess_of = methods.get("heuristic", margin_of)

    @scratch_kernel
    def try_heuristic(row: Row, seat: int) -> float:
        try:
            return float(guess_of(unpack(row, new_words()), seat))
        except:
            return np.nan

    @kernel
    def heuristic(params: Row, row: Row, seat: int) -> float:
        guess = try_heuristic(row, seat)
        if not -1 <= guess <= 1:
            _fail(params, row, HEURISTIC, seat)
        return guess

    return Kernels(
        legal,
        apply,
        observe,
        sample,
        heuristic if game.has_heuristic else _usual_return,
        None,
        odds if game.has_dice else None,
    )

"""The kernels of a compiled `PythonGame`. Each unpacks the position from a row, calls a method, and checks its answer.

After the header, a row holds the bytes of the position, the number of plies played, the margin if the game has one, and
each seat's return. A method gets its own copy of the position, on the stack, so it cannot spoil the row.

A kernel that meets an exception or a wrong answer raises `RuleError`, which repeats the call in Python to explain it.
The functions here make closures, so that Numba compiles the game's sizes in as constants.
"""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numba import carray

from gamesenv.core.jit import allocating_kernel, inline, kernel
from gamesenv.core.jit.bits import ONE, Bits, int64, random_below
from gamesenv.core.jit.decorators import scratch_kernel
from gamesenv.core.jit.memory import address_of, stack_of
from gamesenv.core.python_games.answers import as_numbers, copy_into, list_actions, positive_odds
from gamesenv.core.python_games.checked_rules import MAX_MARGIN, TOLERANCE, CheckedRules, Layout
from gamesenv.core.python_games.failures import HEURISTIC, LEGAL, OBSERVE, PLAY, STATUS, USUAL_RETURN, fail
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
    set_margin,
    set_return,
)

Method = Callable[..., Any]
_NO_FAILURE = -1
_new_odds = stack_of(MAX_OUTCOMES)


def words_of(layout: Layout) -> int:
    """Return the number of a row's words that hold the position."""
    return math.ceil(math.prod(layout.shape) * layout.dtype.itemsize / 8)


class _Packing(NamedTuple):
    """The kernels that move a position between a row and an array."""

    new_words: Method
    """Allocate room for a position on the caller's stack."""
    unpack: Method
    """`unpack(row, new_words())` returns the position as an array in that room."""
    pack: Method
    """`pack(row, position)` stores a position, or returns False if it does not fit the layout."""


def _packing(layout: Layout) -> _Packing:
    shape, dtype = layout
    words = words_of(layout)
    new_words = stack_of(words)

    @allocating_kernel
    def unpack(row: Row, stack: Row) -> Any:
        for word in range(words):
            stack[word] = row[HEADER + word]
        return carray(address_of(stack), shape, dtype)

    @allocating_kernel
    def pack(row: Row, position: Any) -> bool:
        stack = new_words()
        stack[words - 1] = 0
        if not copy_into(carray(address_of(stack), shape, dtype), position):
            return False
        for word in range(words):
            row[HEADER + word] = stack[word]
        return True

    return _Packing(new_words, unpack, pack)


def _legal_and_sample(packing: _Packing, actions_of: Method, num_actions: int) -> tuple[Method, Method]:
    new_words, unpack, _ = packing
    new_actions = stack_of(num_actions)

    @scratch_kernel
    def try_legal(row: Row, actions: Ints) -> int:
        try:
            return list_actions(actions_of(unpack(row, new_words())), actions[:num_actions])
        except Exception:
            return 0

    @kernel
    def legal(params: Row, row: Row, actions: Ints) -> int:
        count = try_legal(row, actions)
        if not count:
            fail(params, row, LEGAL, 0)
        return count

    @scratch_kernel
    def try_sample(row: Row, random: Bits) -> int:
        try:
            actions = carray(address_of(new_actions()), num_actions, np.int64)
            count = list_actions(actions_of(unpack(row, new_words())), actions)
        except Exception:
            return -1
        return int64(actions[random_below(random, count)]) if count else -1

    @kernel
    def sample(params: Row, row: Row, random: Bits) -> int:
        action = try_sample(row, random)
        if action < 0:
            fail(params, row, LEGAL, 0)
        return action

    return legal, sample


def _play(packing: _Packing, after: Method) -> Method:
    """Return the kernel that replaces a row's position by the next one, and returns whether that is valid."""
    new_words, unpack, pack = packing
    return allocating_kernel(lambda row, action: pack(row, after(unpack(row, new_words()), action)))


def _as_list(generator: Method) -> Method:
    return allocating_kernel(lambda position, action: list(generator(position, action)))


def _play_and_odds(packing: _Packing, outcomes_of: Method) -> tuple[Method, Method]:
    """Return a kernel like that of `_play` for a game with dice, and the game's `odds` kernel."""
    new_words, unpack, pack = packing

    @allocating_kernel
    def play(row: Row, action: int) -> bool:
        pairs = outcomes_of(unpack(row, new_words()), action)
        listed = carray(address_of(_new_odds()), MAX_OUTCOMES, np.float64)
        count = positive_odds(pairs, listed)
        outcome = draw_outcome(row, listed[:count]) if count else -1
        for pair in pairs:
            if pair[0] > 0 and outcome == 0:
                return bool(pack(row, pair[1]))
            outcome -= pair[0] > 0
        return False

    @scratch_kernel
    def try_odds(row: Row, action: int, listed: Floats) -> int:
        try:
            return positive_odds(outcomes_of(unpack(row, new_words()), action), listed)
        except Exception:
            return 0

    @kernel
    def odds(params: Row, row: Row, action: int, listed: Floats) -> int:
        count = try_odds(row, action, listed)
        if not count:
            fail(params, row, PLAY, action)
        return count

    return play, odds


def _header_updater(game: CheckedRules, packing: _Packing, methods: Mapping[str, Method], plies_word: int) -> Method:
    """Return the kernel that sets the mover and the result after a move, and returns whether they are valid."""
    new_words, unpack, _ = packing
    players, ply_limit, has_margin = game.num_players, game.ply_limit, game.has_margin
    mover_of, returns_of = methods["mover"], methods["returns"]
    margin_of = methods["margin"] if has_margin else inline(lambda position: 0)

    @allocating_kernel
    def update_header(row: Row) -> bool:
        row[plies_word] += ONE
        given = returns_of(unpack(row, new_words()))
        if given is None and int64(row[plies_word]) < ply_limit:
            mover = mover_of(unpack(row, new_words()))
            row[MOVER] = int64(mover)
            return bool(0 <= mover < players and mover == int64(mover))
        row[MOVER] = (int64(row[MOVER]) + 1) % players
        row[RESULT] = DRAWN
        if given is None:
            return True
        returns = as_numbers(given)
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

    return update_header


def _apply(play: Method, update_header: Method) -> Method:
    @scratch_kernel
    def try_apply(row: Row, action: int) -> int:
        step = PLAY
        try:
            if play(row, action):
                step = STATUS
                if update_header(row):
                    step = _NO_FAILURE
        except Exception:
            return step
        return step

    @kernel
    def apply(params: Row, row: Row, action: int) -> None:
        step = try_apply(row, action)
        if step != _NO_FAILURE:
            fail(params, row, step, action)

    return apply


def _observe(packing: _Packing, view_of: Method, shape: tuple[int, ...]) -> Method:
    new_words, unpack, _ = packing

    @allocating_kernel
    def write_view(row: Row, seat: int, observation: Observation) -> bool:
        view = np.asarray(view_of(unpack(row, new_words()), seat))
        if view.shape != shape:
            return False
        for index, value in enumerate(view.flat):
            observation[index] = value
        return True

    @scratch_kernel
    def try_observe(row: Row, seat: int, observation: Observation) -> bool:
        try:
            return write_view(row, seat, observation)
        except Exception:
            return False

    @kernel
    def observe(params: Row, row: Row, seat: int, observation: Observation) -> None:
        if not try_observe(row, seat, observation):
            fail(params, row, OBSERVE, seat)

    return observe


def _heuristic(packing: _Packing, guess_of: Method) -> Method:
    new_words, unpack, _ = packing

    @scratch_kernel
    def try_heuristic(row: Row, seat: int) -> float:
        try:
            return float(guess_of(unpack(row, new_words()), seat))
        except Exception:
            return np.nan

    @kernel
    def heuristic(params: Row, row: Row, seat: int) -> float:
        guess = try_heuristic(row, seat)
        if not -1 <= guess <= 1:
            fail(params, row, HEURISTIC, seat)
        return guess

    return heuristic


@kernel
def _usual_return(params: Row, row: Row, seat: int) -> float:
    return float(np.uint64(params[USUAL_RETURN]).view(np.float64))


def make_kernels(game: CheckedRules, layout: Layout, methods: Mapping[str, Method]) -> Kernels:
    """Return the kernels for a game. `methods` holds the kernel for each method of the user's class, by name."""
    packing = _packing(layout)
    legal, sample = _legal_and_sample(packing, methods["legal_actions"], int(game.num_actions))
    if game.has_dice:
        is_generator = inspect.isgeneratorfunction(game.definition.outcomes)
        play, odds = _play_and_odds(packing, _as_list(methods["outcomes"]) if is_generator else methods["outcomes"])
    else:
        play, odds = _play(packing, methods["play"]), None
    return Kernels(
        legal=legal,
        apply=_apply(play, _header_updater(game, packing, methods, HEADER + words_of(layout))),
        observe=_observe(packing, methods["observe"], tuple(map(int, game.observation_shape))),
        sample=sample,
        heuristic=_heuristic(packing, methods["heuristic"]) if game.has_heuristic else _usual_return,
        odds=odds,
    )

"""The kernels that define a game, and the struct through which generic compiled code calls them.

Every game's kernels have the same signatures, so each search is compiled once for all games.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types

from gamesenv.core.jit import allocating_kernel, kernel, structs
from gamesenv.core.jit.bits import Bits, random_below
from gamesenv.core.jit.decorators import specialised
from gamesenv.core.simulator.rows import Floats, Ints, Mask, Observation, Row


class Kernels(NamedTuple):
    """The compiled functions that implement a game's rules.

    Each kernel takes the game's `params` and a position's `row` as its first two arguments, and validates neither.
    """

    legal: Callable[[Row, Row, Ints], int]
    """The kernel `(params, row, actions)` that lists the legal actions of an unfinished position.

    It writes them to the start of `actions`, in any order, and returns how many there are.
    """
    apply: Callable[[Row, Row, int], None]
    """The kernel `(params, row, action)` that plays a legal action by changing `row` in place."""
    observe: Callable[[Row, Row, int, Observation], None]
    """The kernel `(params, row, seat, observation)` that writes what `seat` sees into every element of a flat array."""
    sample: Callable[[Row, Row, Bits], int] | None = None
    """An optional kernel `(params, row, random)` that picks a legal action uniformly, given a random 64-bit word.

    The default picks from the list that `legal` writes.
    """
    heuristic: Callable[[Row, Row, int], float] | None = None
    """An optional kernel `(params, row, seat)` that estimates how good an unfinished position is for `seat`.

    The estimate must lie strictly between -1 and 1. The default is always 0.
    """
    mask: Callable[[Row, Row, Mask], None] | None = None
    """An optional kernel `(params, row, mask)` that writes the whole action mask of an unfinished position.

    Define it if that is faster than building the mask from the list that `legal` writes.
    """
    odds: Callable[[Row, Row, int, Floats], int] | None = None
    """The kernel `(params, row, action, odds)` of a game in which actions have chance outcomes.

    It writes the probability of each outcome of a legal action to the start of `odds`, and returns how many there are.
    `apply` then gets the actual outcome from `draw_outcome`.
    """


ROW = types.uint64[::1]
SIGNATURES = {
    "legal": types.int64(ROW, ROW, types.int64[::1]),
    "apply": types.void(ROW, ROW, types.int64),
    "sample": types.int64(ROW, ROW, types.uint64),
    "observe": types.void(ROW, ROW, types.int64, types.float32[::1]),
    "heuristic": types.float64(ROW, ROW, types.int64),
    "mask": types.void(ROW, ROW, types.int8[::1]),
    "odds": types.int64(ROW, ROW, types.int64, types.float64[::1]),
}


class Calls(NamedTuple):
    """Entry points through which Python calls a game's kernels.

    They skip Numba's type dispatch, which takes longer than most kernels do.
    """

    legal: Callable[[Row, Row, Ints], int]
    apply: Callable[[Row, Row, int], None]
    observe: Callable[[Row, Row, int, Observation], None]
    mask: Callable[[Row, Row, Mask], None] | None
    odds: Callable[[Row, Row, int, Floats], int] | None

    @classmethod
    def of(cls, kernels: Kernels) -> "Calls":
        entry_points = {}
        for name in cls._fields:
            function = getattr(kernels, name)
            entry_points[name] = function and specialised(function, SIGNATURES[name].args)
        return cls(**entry_points)


_FIELDS = {
    "params": ROW,
    "players": types.int64,
    "actions": types.int64,
    "outcomes": types.int64,
    "has_mask": types.boolean,
    **{name: types.FunctionType(signature) for name, signature in SIGNATURES.items()},
}


class Rules(structs.Struct):
    """A struct that holds a game's parameters, its sizes, and function pointers to its kernels."""

    params: Row
    players: int
    actions: int
    outcomes: int
    """The largest number of outcomes that an action can have."""
    has_mask: bool
    legal: Callable[[Row, Row, Ints], int]
    apply: Callable[[Row, Row, int], None]
    sample: Callable[[Row, Row, Bits], int]
    observe: Callable[[Row, Row, int, Observation], None]
    heuristic: Callable[[Row, Row, int], float]
    mask: Callable[[Row, Row, Mask], None]
    odds: Callable[[Row, Row, int, Floats], int]


class _RulesType(structs.StructType): ...


structs.define(Rules, _RulesType, list(_FIELDS))
RULES = _RulesType(list(_FIELDS.items()))


@allocating_kernel
def _new_rules(
    params: Row,
    players: int,
    actions: int,
    outcomes: int,
    has_mask: bool,
    legal: Any,
    apply: Any,
    sample: Any,
    observe: Any,
    heuristic: Any,
    mask: Any,
    odds: Any,
) -> Rules:
    return Rules(params, players, actions, outcomes, has_mask, legal, apply, sample, observe, heuristic, mask, odds)


@kernel
def _no_heuristic(params: Row, row: Row, seat: int) -> float:
    return 0.0


@kernel
def _no_mask(params: Row, row: Row, mask: Mask) -> None:
    """Stand in for the `mask` kernel of a game that has none. It is never called."""


@kernel
def _no_odds(params: Row, row: Row, action: int, odds: Floats) -> int:
    odds[0] = 1.0
    return 1


def _sampler_from_legal(legal: Callable[[Row, Row, Ints], int], actions: int) -> Any:
    def sample(params: Row, row: Row, random: Bits) -> int:
        listed = np.empty(actions, np.int64)
        return int(listed[random_below(random, legal(params, row, listed))])

    return allocating_kernel(sample)


def bind(kernels: Kernels, params: Row, players: int, actions: int, outcomes: int) -> Rules:
    """Compile a game's kernels, with defaults for the optional ones, and return them as a `Rules` struct."""
    has_mask = kernels.mask is not None
    kernels = kernels._replace(
        sample=kernels.sample or _sampler_from_legal(kernels.legal, actions),
        heuristic=kernels.heuristic or _no_heuristic,
        mask=kernels.mask or _no_mask,
        odds=kernels.odds or _no_odds,
    )
    pointers = [getattr(kernels, name) for name in SIGNATURES]
    rules: Rules = structs.with_pointers(_new_rules, _FIELDS, params, players, actions, outcomes, has_mask, *pointers)
    return rules

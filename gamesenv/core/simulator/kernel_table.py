"""The kernels that make a game, and the one object through which generic compiled code calls them.

Every game's kernels have the same signatures, so search is compiled once for all games.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types

from gamesenv.core.jit import allocating_kernel, kernel, structs
from gamesenv.core.jit.bits import Bits, random_below
from gamesenv.core.jit.decorators import specialised
from gamesenv.core.simulator.rows import Ints, Mask, Observation, Row


class Kernels(NamedTuple):
    """A game's compiled rules. Each function takes the game's `params` and a position's row, and checks neither."""

    legal: Callable[[Row, Row, Ints], int]
    """Write a live position's legal actions, in any order, and return how many there are."""
    apply: Callable[[Row, Row, int], None]
    """Play a legal action, in place."""
    observe: Callable[[Row, Row, int, Observation], None]
    """Write what a seat sees over the whole of a flat array."""
    sample: Callable[[Row, Row, Bits], int] | None = None
    """A uniformly random legal action, from a random word. By default it is drawn from `legal`'s list."""
    heuristic: Callable[[Row, Row, int], float] | None = None
    """How good a live position looks for a seat, strictly between -1 and 1. By default 0."""
    mask: Callable[[Row, Row, Mask], None] | None = None
    """Write a live position's whole mask, where that is quicker than going by `legal`'s list."""


ROW = types.uint64[::1]
SIGNATURES = {
    "legal": types.int64(ROW, ROW, types.int64[::1]),
    "apply": types.void(ROW, ROW, types.int64),
    "sample": types.int64(ROW, ROW, types.uint64),
    "observe": types.void(ROW, ROW, types.int64, types.float32[::1]),
    "heuristic": types.float64(ROW, ROW, types.int64),
    "mask": types.void(ROW, ROW, types.int8[::1]),
}


class Calls(NamedTuple):
    """Kernels for Python to call. They skip Numba's type dispatch, which costs more than most kernels do."""

    legal: Callable[[Row, Row, Ints], int]
    apply: Callable[[Row, Row, int], None]
    observe: Callable[[Row, Row, int, Observation], None]
    mask: Callable[[Row, Row, Mask], None] | None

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
    "secrets": types.int64,
    "has_mask": types.boolean,
    **{name: types.FunctionType(signature) for name, signature in SIGNATURES.items()},
}


class Rules(structs.Struct):
    """A game's kernels with its parameters."""

    params: Row
    players: int
    actions: int
    secrets: int
    has_mask: bool
    legal: Callable[[Row, Row, Ints], int]
    apply: Callable[[Row, Row, int], None]
    sample: Callable[[Row, Row, Bits], int]
    observe: Callable[[Row, Row, int, Observation], None]
    heuristic: Callable[[Row, Row, int], float]
    mask: Callable[[Row, Row, Mask], None]


class _RulesType(structs.StructType): ...


structs.define(Rules, _RulesType, list(_FIELDS))
RULES = _RulesType(list(_FIELDS.items()))


@allocating_kernel
def _new_rules(
    params: Row,
    players: int,
    actions: int,
    secrets: int,
    has_mask: bool,
    legal: Any,
    apply: Any,
    sample: Any,
    observe: Any,
    heuristic: Any,
    mask: Any,
) -> Rules:
    return Rules(params, players, actions, secrets, has_mask, legal, apply, sample, observe, heuristic, mask)


@kernel
def _no_heuristic(params: Row, row: Row, seat: int) -> float:
    return 0.0


@kernel
def _no_mask(params: Row, row: Row, mask: Mask) -> None:
    """Never called: it fills the place of a kernel that the game lacks."""


def _sampler_from_legal(legal: Callable[[Row, Row, Ints], int], actions: int) -> Any:
    def sample(params: Row, row: Row, random: Bits) -> int:
        listed = np.empty(actions, np.int64)
        return int(listed[random_below(random, legal(params, row, listed))])

    return allocating_kernel(sample)


def bind(kernels: Kernels, params: Row, players: int, actions: int, secrets: int) -> Rules:
    """Compile a game's kernels, with defaults for the optional ones, and pack them into `Rules`."""
    has_mask = kernels.mask is not None
    kernels = kernels._replace(
        sample=kernels.sample or _sampler_from_legal(kernels.legal, actions),
        heuristic=kernels.heuristic or _no_heuristic,
        mask=kernels.mask or _no_mask,
    )
    pointers = [getattr(kernels, name) for name in SIGNATURES]
    rules: Rules = structs.with_pointers(_new_rules, _FIELDS, params, players, actions, secrets, has_mask, *pointers)
    return rules

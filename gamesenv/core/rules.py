"""The kernels that make a game, and the one object through which generic compiled code calls them.

Every game's kernels have the same signatures, so search is compiled once for all games.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.experimental import structref

from gamesenv.core.bits import Bits, random_below
from gamesenv.core.jit import compiled, kernel, routine
from gamesenv.core.rows import Ints, Mask, Observation, Row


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


class Hints(NamedTuple):
    """Features that follow from a flat observation by the rules alone, but that a network would be slow to learn.

    Both kernels write into an array that starts as zeros.
    """

    position: Callable[[Row, Observation, Observation], None]
    """(params, observation, hints)"""
    size: int
    """The length of those hints."""
    by_action: Callable[[Row, Observation, Observation, Row], None]
    """(params, observation, hints, scratch): what each action would do. Shape (kinds, actions), from 0 up."""
    kinds: int


HINT_SCRATCH_WORDS = 256

ROW = types.uint64[::1]
_VECTOR = types.float32[::1]
_HINT_SIGNATURES = {
    "hints": types.void(ROW, _VECTOR, _VECTOR),
    "action_hints": types.void(ROW, _VECTOR, types.float32[:, ::1], ROW),
}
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
            entry_points[name] = function and function.compile(SIGNATURES[name].args)
        return cls(**entry_points)


_FIELDS = [
    ("params", ROW),
    ("players", types.int64),
    ("actions", types.int64),
    ("secrets", types.int64),
    ("has_mask", types.boolean),
    *((name, types.FunctionType(signature)) for name, signature in (SIGNATURES | _HINT_SIGNATURES).items()),
]


@structref.register
class _RulesType(types.StructRef):  # type: ignore[misc]
    """Numba's name for `Rules`."""


class Rules(structref.StructRefProxy):  # type: ignore[misc]
    """A game's kernels with its parameters. The fields can be read in compiled code only."""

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
    hints: Callable[[Row, Observation, Observation], None]
    action_hints: Callable[[Row, Observation, Observation, Row], None]


structref.define_boxing(_RulesType, Rules)
RULES = _RulesType(_FIELDS)


@routine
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
    hints: Any,
    action_hints: Any,
) -> Any:
    rules = structref.new(RULES)
    rules.params = params
    rules.players = players
    rules.actions = actions
    rules.secrets = secrets
    rules.legal = legal
    rules.apply = apply
    rules.sample = sample
    rules.observe = observe
    rules.heuristic = heuristic
    rules.has_mask = has_mask
    rules.mask = mask
    rules.hints = hints
    rules.action_hints = action_hints
    return rules


@kernel
def _no_heuristic(params: Row, row: Row, seat: int) -> float:
    return 0.0


@kernel
def _no_mask(params: Row, row: Row, mask: Mask) -> None:
    """Never called: it fills the place of a kernel that the game lacks."""


@kernel
def _no_hints(params: Row, observation: Observation, hints: Observation) -> None:
    """There are none to write."""


@kernel
def _no_action_hints(params: Row, observation: Observation, hints: Observation, scratch: Row) -> None:
    """There are none to write."""


NO_HINTS = Hints(_no_hints, 0, _no_action_hints, 0)


def _sampler_from_legal(legal: Callable[[Row, Row, Ints], int], actions: int) -> Any:
    def sample(params: Row, row: Row, random: Bits) -> int:
        listed = np.empty(actions, np.int64)
        return int(listed[random_below(random, legal(params, row, listed))])

    return numba.njit(nogil=True)(sample)


def bind(kernels: Kernels, hints: Hints, params: Row, players: int, actions: int, secrets: int) -> Rules:
    """Compile a game's kernels, with defaults for the optional ones, and pack them into `Rules`."""
    has_mask = kernels.mask is not None
    kernels = kernels._replace(
        sample=kernels.sample or _sampler_from_legal(kernels.legal, actions),
        heuristic=kernels.heuristic or _no_heuristic,
        mask=kernels.mask or _no_mask,
    )
    pointers = [compiled(getattr(kernels, name), signature.args) for name, signature in SIGNATURES.items()]
    pointers.append(compiled(hints.position, _HINT_SIGNATURES["hints"].args))
    pointers.append(compiled(hints.by_action, _HINT_SIGNATURES["action_hints"].args))
    argument_types = tuple(field_type for _, field_type in _FIELDS)
    # Called through the dispatcher, the constructor would be compiled anew for each game's kernels.
    constructor: Any = compiled(_new_rules, argument_types)
    rules: Rules = constructor.get_overload(argument_types)(params, players, actions, secrets, has_mask, *pointers)
    return rules

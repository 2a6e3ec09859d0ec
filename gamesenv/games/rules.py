"""The kernels that make a game, and the one object through which generic compiled code calls them.

Every game's kernels have the same signatures, so search is compiled once for all games.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.experimental import structref

from gamesenv.games.bits import Bits, below
from gamesenv.games.jit import compiled, kernel, routine
from gamesenv.games.rows import Ints, Mask, Observation, Row


class Kernels(NamedTuple):
    """Each takes the game's `params` and a position's row. None checks its input."""

    legal: Callable[[Row, Row, Ints], int]
    """Write a live position's legal actions, in any order, and return how many there are."""
    apply: Callable[[Row, Row, int], None]
    """Play a legal action, in place."""
    observe: Callable[[Row, Row, int, Observation], None]
    """Write what a seat sees over the whole of a flat array."""
    sample: Callable[[Row, Row, Bits], int] | None = None
    """A uniformly random legal action, from a random word. By default it is drawn from `legal`'s list."""
    heuristic: Callable[[Row, Row, int], float] | None = None
    """How good a live position looks for a seat, strictly between -1 and 1. By default level."""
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
    """Kernels for Python to call. They skip Numba's look at the types, which costs more than most kernels do."""

    legal: Callable[[Row, Row, Ints], int]
    apply: Callable[[Row, Row, int], None]
    observe: Callable[[Row, Row, int, Observation], None]
    mask: Callable[[Row, Row, Mask], None] | None

    @classmethod
    def of(cls, kernels: Kernels) -> "Calls":
        named: dict[str, Any] = {name: getattr(kernels, name) for name in cls._fields}
        return cls(**{name: each and each.compile(SIGNATURES[name].args) for name, each in named.items()})


_FIELDS = [
    ("params", ROW),
    ("players", types.int64),
    ("actions", types.int64),
    ("secrets", types.int64),
    ("has_mask", types.boolean),
    *((name, types.FunctionType(signature)) for name, signature in SIGNATURES.items()),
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
) -> Any:
    rules = structref.new(RULES)
    rules.params, rules.players, rules.actions, rules.secrets = params, players, actions, secrets
    rules.legal, rules.apply, rules.sample = legal, apply, sample
    rules.observe, rules.heuristic = observe, heuristic
    rules.has_mask, rules.mask = has_mask, mask
    return rules


@kernel
def _level(params: Row, row: Row, seat: int) -> float:
    return 0.0


@kernel
def _no_mask(params: Row, row: Row, mask: Mask) -> None:
    """Never called: it fills the place of a kernel that the game lacks."""


def _drawing_from(legal: Callable[[Row, Row, Ints], int], actions: int) -> Any:
    def sample(params: Row, row: Row, random: Bits) -> int:
        listed = np.empty(actions, np.int64)
        return int(listed[below(random, legal(params, row, listed))])

    return numba.njit(nogil=True)(sample)


def bind(kernels: Kernels, params: Row, players: int, actions: int, secrets: int) -> Rules:
    has_mask, sample = kernels.mask is not None, kernels.sample or _drawing_from(kernels.legal, actions)
    kernels = kernels._replace(sample=sample, heuristic=kernels.heuristic or _level, mask=kernels.mask or _no_mask)
    pointers = [compiled(getattr(kernels, name), signature.args) for name, signature in SIGNATURES.items()]
    arguments = tuple(kind for _, kind in _FIELDS)
    # Called through the dispatcher, the constructor would be compiled anew for each game's kernels.
    constructor: Any = compiled(_new_rules, arguments)
    rules: Rules = constructor.get_overload(arguments)(params, players, actions, secrets, has_mask, *pointers)
    return rules

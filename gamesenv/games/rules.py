"""The kernels that make a game, and the one object through which generic compiled code calls them.

Every game's kernels have the same signatures, so search is compiled once for all games.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba import types
from numba.experimental import structref

from gamesenv.games.bits import Bits
from gamesenv.games.jit import compiled, routine
from gamesenv.games.rows import Ints, Observation, Row


class Kernels(NamedTuple):
    """Each takes the game's `params` and a position's row. None checks its input."""

    legal: Callable[[Row, Row, Ints], int]
    """Write a live position's legal actions, in any order, and return how many there are."""
    apply: Callable[[Row, Row, int], None]
    """Play a legal action, in place."""
    sample: Callable[[Row, Row, Bits], int]
    """A uniformly random legal action, from a random word."""
    observe: Callable[[Row, Row, int, Observation], None]
    """Write what a seat sees over the whole of a flat array."""
    heuristic: Callable[[Row, Row, int], float]
    """How good a live position looks for a seat, strictly between -1 and 1."""


ROW = types.uint64[::1]
SIGNATURES = {
    "legal": types.int64(ROW, ROW, types.int64[::1]),
    "apply": types.void(ROW, ROW, types.int64),
    "sample": types.int64(ROW, ROW, types.uint64),
    "observe": types.void(ROW, ROW, types.int64, types.float32[::1]),
    "heuristic": types.float64(ROW, ROW, types.int64),
}
_FIELDS = [
    ("params", ROW),
    ("players", types.int64),
    ("actions", types.int64),
    ("secrets", types.int64),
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
    legal: Callable[[Row, Row, Ints], int]
    apply: Callable[[Row, Row, int], None]
    sample: Callable[[Row, Row, Bits], int]
    observe: Callable[[Row, Row, int, Observation], None]
    heuristic: Callable[[Row, Row, int], float]


structref.define_boxing(_RulesType, Rules)
_RULES = _RulesType(_FIELDS)


@routine
def _new_rules(
    params: Row,
    players: int,
    actions: int,
    secrets: int,
    legal: Any,
    apply: Any,
    sample: Any,
    observe: Any,
    heuristic: Any,
) -> Any:
    rules = structref.new(_RULES)
    rules.params, rules.players, rules.actions, rules.secrets = params, players, actions, secrets
    rules.legal, rules.apply, rules.sample = legal, apply, sample
    rules.observe, rules.heuristic = observe, heuristic
    return rules


def bind(kernels: Kernels, params: Row, players: int, actions: int, secrets: int) -> Rules:
    pointers = [compiled(getattr(kernels, name), signature.args) for name, signature in SIGNATURES.items()]
    arguments = tuple(kind for _, kind in _FIELDS)
    # Called through the dispatcher, the constructor would be compiled anew for each game's kernels.
    constructor: Any = compiled(_new_rules, arguments)
    rules: Rules = constructor.get_overload(arguments)(params, players, actions, secrets, *pointers)
    return rules

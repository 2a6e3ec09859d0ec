"""The structs through which a batch is passed to the stepping kernel."""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba import typeof, types

from gamesenv.core.jit import allocating_kernel, structs
from gamesenv.core.jit.interpreter import interpreted, stands_in_for
from gamesenv.core.simulator.kernel_table import ROW, RULES, Rules
from gamesenv.core.simulator.rows import Ints, Row, Rows
from gamesenv.core.system import workers
from gamesenv.search.baselines import alphabeta, mcts

Choose = Callable[[Rules, Rows, Row, int, Ints, Ints], None]
_INTS = typeof(workers.new_stop())
_SIGNATURE = types.void(RULES, types.uint64[:, ::1], ROW, types.int64, _INTS, _INTS)
_POINTERS = dict.fromkeys(["alphabeta", "mcts"], types.FunctionType(_SIGNATURE))


class Searches(structs.Struct):
    """A struct of function pointers to the baseline searches, so that the stepping kernel compiles without them."""


class Bound(structs.Struct):
    """A struct with everything that `stepping.advance` needs from a batch, including scratch arrays for one thread."""


class One(structs.Struct):
    """A struct like `Bound` for a batch of one game, which also holds the output and action arrays."""


class _SearchesType(structs.StructType): ...


class _BoundType(structs.StructType): ...


class _OneType(structs.StructType): ...


structs.define(Searches, _SearchesType, list(_POINTERS))
structs.define(Bound, _BoundType, ["context", "setup", "games"])
structs.define(One, _OneType, ["context", "setup", "games", "out", "actions"])


@allocating_kernel
def _unused(rules: Rules, roots: Rows, seeds: Row, effort: int, chosen: Ints, stop: Ints) -> None:
    """Do nothing. This placeholder avoids compiling a search that no opponent uses."""


@allocating_kernel
def _new_searches(by_alphabeta: Choose, by_mcts: Choose) -> Searches:
    return Searches(by_alphabeta, by_mcts)


@cache
def searches(with_alphabeta: bool, with_mcts: bool) -> Any:
    """Return a `Searches` struct in which only the requested searches are compiled."""
    chosen = alphabeta.choose if with_alphabeta else _unused, mcts.choose if with_mcts else _unused
    return structs.with_pointers(_new_searches, _POINTERS, *chosen)


@stands_in_for(searches)
def _searches_in_python(with_alphabeta: bool, with_mcts: bool) -> Any:
    return interpreted(_new_searches)(interpreted(alphabeta.choose), interpreted(mcts.choose))

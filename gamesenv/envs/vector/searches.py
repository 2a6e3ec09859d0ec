"""The built-in searches as pointers, so that the stepping kernel can call them without being compiled with them."""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba import typeof, types
from numba.experimental import structref

from gamesenv.core.jit import compiled, routine
from gamesenv.core.rows import Ints, Row, Rows
from gamesenv.core.rules import ROW, RULES, Rules
from gamesenv.search import alphabeta, mcts, workers

Choose = Callable[[Rules, Rows, Row, int, Ints, Ints], None]
_INTS = typeof(workers.new_stop())
_SIGNATURE = types.void(RULES, types.uint64[:, ::1], ROW, types.int64, _INTS, _INTS)
_POINTER = types.FunctionType(_SIGNATURE)


@structref.register
class _SearchesType(types.StructRef):  # type: ignore[misc]
    """Numba's name for `Searches`."""


class Searches(structref.StructRefProxy):  # type: ignore[misc]
    alphabeta: Choose
    mcts: Choose


structref.define_boxing(_SearchesType, Searches)
_SEARCHES = _SearchesType([("alphabeta", _POINTER), ("mcts", _POINTER)])


@routine
def _unused(rules: Rules, roots: Rows, seeds: Row, effort: int, chosen: Ints, stop: Ints) -> None:
    """Stands in for a search that no opponent uses, which saves compiling that."""


@routine
def _new_searches(first: Any, second: Any) -> Any:
    searches = structref.new(_SEARCHES)
    searches.alphabeta = first
    searches.mcts = second
    return searches


@cache
def bind(with_alphabeta: bool, with_mcts: bool) -> Searches:
    chosen = alphabeta.choose if with_alphabeta else _unused, mcts.choose if with_mcts else _unused
    constructor: Any = compiled(_new_searches, (_POINTER, _POINTER))
    searches: Searches = constructor.get_overload((_POINTER, _POINTER))(*(compiled(f, _SIGNATURE.args) for f in chosen))
    return searches

"""A batch's arrays in one object, which compiled code takes in a fraction of the time that it needs for them all."""

from typing import Any

from numba import types
from numba.experimental import structref

from gamesenv.core.jit import routine
from gamesenv.core.rules import Rules
from gamesenv.envs.vector.arrays import Games, Setup
from gamesenv.envs.vector.searches import Searches


@structref.register
class _BoundType(types.StructRef):  # type: ignore[misc]
    """Numba's name for `Bound`."""


class Bound(structref.StructRefProxy):  # type: ignore[misc]
    """The fields can be read in compiled code only. The arrays are shared with Python."""

    rules: Rules
    searches: Searches
    setup: Setup
    games: Games


structref.define_proxy(Bound, _BoundType, ["rules", "searches", "setup", "games"])


@routine
def bind(rules: Rules, searches: Searches, setup: Setup, games: Games) -> Any:
    return Bound(rules, searches, setup, games)

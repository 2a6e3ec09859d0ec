"""Fresh arrays without fresh memory: the system takes longer to hand out a large block than a step to fill it."""

import sys
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_KEPT = 3


class Recycler:
    """Hands out an earlier array again only once nobody holds it, or a view of it."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._recipe, self._arrays = (shape, dtype), [np.empty(0)]  # The first shows the count of one unheld.

    def take(self) -> NDArray[Any]:
        (shape, dtype), arrays = self._recipe, self._arrays
        for index in range(1, len(arrays)):
            if sys.getrefcount(arrays[index]) == sys.getrefcount(arrays[0]):
                return arrays[index].view()
        arrays[1:] = [np.empty(shape, dtype), *arrays[1:_KEPT]]
        return arrays[1].view()

    def __reduce__(self) -> tuple[Any, ...]:
        return Recycler, self._recipe

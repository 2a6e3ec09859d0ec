"""Reuses output arrays: the system takes longer to hand out a large block of memory than a step takes to fill it."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_KEPT = 3
_SMALL = 16_384
"""An array of fewer numbers is quicker made anew."""


class ArrayPool:
    """Hands out an earlier array again only once nobody holds it, or a view of it."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._shape = shape
        self._dtype = np.dtype(dtype)
        self._is_small = math.prod(shape) < _SMALL
        # The first array is never handed out. Its reference count shows what that of an unused array is.
        self._arrays = [np.empty(0)]

    def take(self) -> NDArray[Any]:
        if self._is_small:
            return np.empty(self._shape, self._dtype)
        arrays = self._arrays
        for index in range(1, len(arrays)):
            if sys.getrefcount(arrays[index]) == sys.getrefcount(arrays[0]):
                return arrays[index].view()
        arrays.insert(1, np.empty(self._shape, self._dtype))
        del arrays[1 + _KEPT :]
        return arrays[1].view()

    def __reduce__(self) -> tuple[Any, ...]:
        return ArrayPool, (self._shape, self._dtype)

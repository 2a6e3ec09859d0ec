"""A pool of reusable output arrays. Allocating a large block of memory takes longer than a step takes to fill it."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_KEPT = 3
"""The largest number of arrays that a pool keeps for reuse."""
_SMALL = 16_384
"""The number of elements below which allocating a new array is faster than reusing one."""


class ArrayPool:
    """A pool of arrays of one shape. An array is reused only when no reference to it or to a view of it remains."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._shape = shape
        self._dtype = np.dtype(dtype)
        self._is_small = math.prod(shape) < _SMALL
        # The first array is never handed out. It shows the reference count that an unused array has.
        self._arrays = [np.empty(0)]

    def take(self) -> NDArray[Any]:
        """Return an uninitialised array that no other code refers to."""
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

"""The back end for `NUMBA_DISABLE_JIT=1`. Kernels run as plain Python, which a debugger can step through."""

from collections.abc import Callable
from functools import update_wrapper
from typing import Any

import numpy as np

from gamesenv.core.jit.kinds import Kind


class _PythonKernel:
    """A kernel that is not compiled. As in compiled code, its arithmetic wraps round without a warning."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.py_func = function
        update_wrapper(self, function)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        with np.errstate(all="ignore"):
            result = self.py_func(*arguments, **keywords)
        return int(result) if isinstance(result, np.int64) else result


def jit(function: Callable[..., Any], kind: Kind) -> _PythonKernel:
    return _PythonKernel(function)


def specialised(kernel: _PythonKernel, argument_types: tuple[Any, ...]) -> _PythonKernel:
    return kernel


for_pointer = specialised


def fields_of(struct: Any) -> Any:
    return tuple(struct)

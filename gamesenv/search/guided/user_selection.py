"""Compiles a user's selection rule. The search calls it by address, so one compiled search serves all rules."""

import ctypes
from collections.abc import Callable
from typing import Any, Self

import numba
from llvmlite import ir
from numba import types
from numba.core.errors import NumbaError

from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.jit import instruction

SelectionRule = Callable[[float, float, int, int], float]
"""A function that scores a move from its prior, its value to the mover, its visits and its parent's visits."""
NO_RULE = 0
_SIGNATURE = types.float64(types.float64, types.float64, types.int64, types.int64)


class RuleAddress(int):
    """The address of a compiled rule. It keeps the code alive, and compiles the rule again when it is unpickled."""

    _function: Any
    _compiled: Any

    def __new__(cls, function: Any) -> Self:
        try:
            compiled = numba.cfunc(_SIGNATURE, error_model="numpy")(function)
        except (NumbaError, TypeError, AttributeError) as error:
            reason = " ".join(str(error).split())[:400]
            raise GamesenvError(
                "selection must be a function of (prior, q_value, visits, parent_visits) that returns a number, and "
                f"that Numba can compile. Of {short_repr(function)} it says: {reason}"
            ) from None
        address = super().__new__(cls, compiled.address)
        address._function = function
        address._compiled = compiled
        return address

    def __reduce__(self) -> tuple[Any, ...]:
        return RuleAddress, (self._function,)


def address_of(rule: SelectionRule) -> RuleAddress:
    """Compile a kernel or a plain function, and return its address. Its global variables keep their present values."""
    return RuleAddress(getattr(rule, "py_func", rule))


def _call_typer(context: Any, address: Any, prior: Any, q_value: Any, visits: Any, parent_visits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function_type = ir.FunctionType(ir.DoubleType(), [argument.type for argument in arguments[1:]])
        return builder.call(builder.inttoptr(arguments[0], function_type.as_pointer()), arguments[1:])

    return types.float64(types.int64, *_SIGNATURE.args), generate


@instruction(_call_typer)
def call_rule(address: int, prior: float, q_value: float, visits: int, parent_visits: int) -> float:
    """Return the score that the compiled rule at an address gives."""
    prototype = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double, ctypes.c_double, ctypes.c_int64, ctypes.c_int64)
    return float(prototype(address)(prior, q_value, visits, parent_visits))

"""Runs a generic kernel as plain Python, so that it can work on the rules and rows of a game in Python.

The kernel's own code runs, but each function that it calls is replaced:

- A function that has a *stand-in* is replaced by that.
- Any other kernel of its own module or of `core/` is interpreted too.
- A kernel of another module stays compiled, so it must not take rules or rows.

Two things differ in Python. A row holds a `State` after its header, and `Bits` are Python integers, which never wrap
round. A kernel that could notice either difference is refused, together with all its callers.
"""

import dis
import threading
from collections.abc import Callable, Iterator
from itertools import pairwise
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numpy as np

from gamesenv.core.jit.decorators import is_instruction, is_kernel

F = TypeVar("F", bound=Callable[..., Any])

_STAND_INS: dict[int, Callable[..., Any]] = {}
"""The stand-in of each function, by the function's `id`."""
_PARAMETERS_THAT_DIFFER = {"rules", "row", "rows", "stream"}
"""Generic kernels use these names for the arguments that have other types in Python."""
_interpreted: dict[Any, Callable[..., Any]] = {}
_lock = threading.Lock()


class NotInterpretableError(TypeError):
    """A kernel could give another result in Python than in compiled code. This is a mistake in gamesenv itself."""


def stands_in_for(original: Callable[..., Any]) -> Callable[[F], F]:
    """Decorate the function that replaces `original` in a game in Python."""

    def register(stand_in: F) -> F:
        _STAND_INS[id(original)] = stand_in
        return stand_in

    return register


def instructions_of(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from instructions_of(constant)


def _stays_compiled(callee: Any, caller: FunctionType) -> bool:
    is_in_core = str(callee.py_func.__module__).startswith("gamesenv.core.")
    return callee.py_func.__globals__ is not caller.__globals__ and not is_in_core


def _problems(function: FunctionType, used: dict[str, Any]) -> Iterator[str]:
    """Yield each reason why Python might not run a function faithfully. `used` holds the globals that it reads."""
    steps = list(instructions_of(function.__code__))
    if function.__closure__:
        yield "reads variables of an enclosing function"
    if "HEADER" in used:
        yield "reads the words of a row that follow its header"
    constants = [value for value in used.values() if isinstance(value, np.uint64)]
    makes_a_word = any(
        step.opname == "LOAD_GLOBAL" and used.get(step.argval) is np.uint64 and isinstance(following.argval, int)
        for step, following in pairwise(steps)
    )
    has_words = constants or makes_a_word or np.uint64 in function.__annotations__.values()
    may_overflow = any(step.opname == "UNARY_INVERT" or step.argrepr in ("<<", "<<=") for step in steps)
    if (has_words and may_overflow) or any(constant > 1 for constant in constants):
        yield "does arithmetic that relies on 64-bit words wrapping round"
    attributes = {step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD")}
    for name, value in used.items():
        if id(value) in _STAND_INS:
            continue
        if is_instruction(value):
            yield f"calls the instruction {name}"
        elif is_kernel(value) and _stays_compiled(value, function):
            code = value.py_func.__code__
            if _PARAMETERS_THAT_DIFFER & set(code.co_varnames[: code.co_argcount]):
                yield f"passes rules or rows to {name}, which stays compiled because it is in another module"
        elif isinstance(value, ModuleType):
            for attribute, member in ((each, vars(value).get(each)) for each in attributes):
                if value is not np and (is_kernel(member) or is_instruction(member) or id(member) in _STAND_INS):
                    yield f"calls {name}.{attribute} through its module, where it cannot be replaced"


def _translate(kernel: Any, made: dict[Any, Callable[..., Any]]) -> Callable[..., Any]:
    """Return the Python version of a kernel. It and its callees are added to `made`."""
    if known := _STAND_INS.get(id(kernel)) or _interpreted.get(kernel) or made.get(kernel):
        return known
    function = kernel.py_func
    names = {step.argval for step in instructions_of(function.__code__) if step.opname == "LOAD_GLOBAL"}
    used = {name: function.__globals__[name] for name in names if name in function.__globals__}
    for problem in _problems(function, used):
        raise NotInterpretableError(
            f"The kernel {function.__module__}.{function.__name__} cannot run on a game in Python, because it "
            f"{problem}. Move that part into a function that has a stand-in."
        )
    # The function is registered before its globals are filled in, because kernels may call each other.
    made[kernel] = FunctionType(function.__code__, used, function.__name__, function.__defaults__)
    for name, value in used.items():
        if id(value) in _STAND_INS or (is_kernel(value) and not _stays_compiled(value, function)):
            used[name] = _translate(value, made)
    return made[kernel]


def interpreted(kernel: F) -> F:
    """Return a Python function that does what the kernel does, for a game in Python.

    Raises:
        NotInterpretableError: If the kernel, or one that it calls, could give another result in Python.
    """
    if kernel not in _interpreted:
        with _lock:
            made: dict[Any, Callable[..., Any]] = {}
            made[kernel] = _translate(kernel, made)
            _interpreted.update(made)
    return cast(F, _interpreted[kernel])

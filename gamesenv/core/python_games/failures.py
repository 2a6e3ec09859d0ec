"""The errors of a compiled `PythonGame`: for a method that Numba cannot compile, and for one that fails in play."""

import linecache
import re
import traceback
from collections.abc import Sequence
from types import FunctionType
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.jit import kernel
from gamesenv.core.jit.interpreter import instructions_of
from gamesenv.core.simulator.rows import Row, copy_row

LEGAL, PLAY, STATUS, OBSERVE, HEURISTIC = range(5)
"""The steps that can fail in a kernel. `STATUS` finds the returns, the margin and the mover after a move."""

USUAL_RETURN, HAS_FAILED, STEP, ARGUMENT, FAILED_ROW = range(5)
"""The layout of a compiled game's `params`.

The first word is the float64 that replaces a missing heuristic. The others describe the latest failure: a flag that is
set until it has been reported, the step, its action or seat, and a copy of the row.
"""

games: WeakValueDictionary[int, Any] = WeakValueDictionary()
"""Every compiled game of this process, by its `id`. The entry for 0 is the game that failed last."""

_WAY_OUT = "set compiled = False in the class, which runs it in plain Python"
_ADVICE = {
    r"yield in a closure|Generator": "Numba cannot compile a generator expression. Write a list: any([... for ...]).",
    r"re-entrant|Recursion|recursion": (
        "A compiled function may not call itself, because a call that goes too deep would crash Python. "
        "Use a loop, with a list of the work that is left."
    ),
    r"^AssertionError assignment|>>> setitem\(array[^\n]*array\(bool, [2-9]d": (
        "Numba can assign through a mask only on one axis. Write board.ravel()[mask.ravel()] = ..., or use np.where."
    ),
    r"unify|Cannot cast|'Conversion'|^AssertionError": (
        "Each variable, and every `return` of a method, must keep one type. Do not mix tuples, lists and arrays, "
        "or lists of int and of float (write 1.0 for 1). A constant list is read as a tuple, so a slice of it has "
        "another type: make that constant an array."
    ),
    r"'add' of type iter": "Numba cannot compile a set comprehension. Write set([... for ...]).",
    r">>> (set|get)item\(array[^\n]*, list\(": "Index with an array, not a list: board[np.array(cells)].",
    r">>> (concatenate|[hv]?stack|array)\((list|UniTuple)\(array": (
        "Join arrays with np.stack((a, b)) or np.concatenate((a, b)), on a tuple, or fill an array in a loop."
    ),
    r"axis": "Numba lacks the argument axis in most functions. Loop over the rows instead.",
    r"(?<!Uni)Tuple\((u?int\d+|Literal\[int\]\(-?\d+\)|, )+\)": (
        "A tuple that is searched, looped over or indexed must hold one type. Put int(...) round each number that "
        "comes from an array."
    ),
    r"setattr|Cannot resolve setattr|readonly": (
        "A compiled method cannot change `self` or a constant. Keep all that changes in the position."
    ),
    r"imprecise|undefined": "Numba cannot tell the type of an empty list. Fill it with append or extend, not with +=.",
    r"name 'print'": "A compiled method cannot print. Set compiled = False while you debug it.",
    r"'super'": "Numba cannot compile super(). Name the class instead, as in Base.play(self, position, action).",
    r"Unknown attribute .* of type Module|Untyped global name": (
        "That name is misspelt, or its value cannot be compiled. Compiled code can read numbers, strings, lists, "
        "tuples and arrays, and call NumPy, math and your own functions. It cannot use a dict or another library."
    ),
}
"""The advice for each pattern in Numba's message. The first that matches is given."""
_REASON = re.compile(
    r"^(?!Failed in|\s|During:|File |Rejected|No implementation of function Function\(<function _)(\S.*)$", re.MULTILINE
)


def _repeat(game: Any, position: Any, step: int, argument: int) -> None:
    """Make the calls of a step in Python, where their answers are checked."""
    if step == LEGAL:
        game.legal_actions_of(position)
    elif step == PLAY:
        game.outcomes_of(position, argument)
    elif step == OBSERVE:
        game.observation_of(position, argument)
    elif step == HEURISTIC:
        game.heuristic_of(position, argument)
    else:
        game.row_of(position)


class RuleError(GamesenvError):
    """The error that a kernel raises when a user's method fails. It repeats the call in Python to find out why."""

    def __init__(self) -> None:
        # If two threads fail at once, the second finds that the first has cleared the flag.
        failed = [each for each in list(games.values()) if each.params[HAS_FAILED]]
        game = games[0] = failed[0] if failed else games[0]
        game.params[HAS_FAILED] = 0
        params = game.params.copy()
        step, argument = params[[STEP, ARGUMENT]].tolist()
        position = game.position_in(params[FAILED_ROW:])
        moving = "outcomes" if game.has_dice else "play"
        method = ("legal_actions", moving, "returns or mover", "observe", "heuristic")[step]
        given = {PLAY: f" and the action {argument}", OBSERVE: f" and seat {argument}"}.get(step, "")
        where = f"for the position {short_repr(position.tolist())}{given}"
        try:
            with np.errstate(divide="raise"):
                _repeat(game, position, step, argument)
        except GamesenvError as error:
            message = str(error)
        except Exception as error:
            self.__cause__ = error
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if frame.filename in game.source_files] or frames
            message = (
                f"{game.family.__name__}.{own[0].name} raised {type(error).__name__} ({error}) {where}. "
                f"It failed at line {own[-1].lineno} of {own[-1].filename}: {own[-1].line}"
            )
        else:
            message = (
                f"{game.family.__name__}.{method} failed {where} when compiled, but not in Python. Its answer may "
                f"depend on more than its arguments, or overflow the position's {position.dtype}. If not, {_WAY_OUT}."
            )
        super().__init__(message)

    def __reduce__(self) -> tuple[Any, ...]:
        return GamesenvError, self.args


@kernel
def fail(params: Row, row: Row, step: int, argument: int) -> None:
    """Raise `RuleError`. An exception from a kernel can carry only constants, so the details go into `params`."""
    params[STEP] = step
    params[ARGUMENT] = argument
    copy_row(row, params[FAILED_ROW:])
    params[HAS_FAILED] = 1
    raise RuleError


def _place(text: str, functions: Sequence[FunctionType]) -> tuple[FunctionType, int] | None:
    """Return the innermost of the user's functions that Numba's message points to, and the line in it."""
    for match in re.finditer(r'File "([^"]+)", line (\d+)| at (\S[^\n]*?) \((\d+)\)', text):
        name, line = re.split(r"[/\\]", match[1] or match[3])[-1], int(match[2] or match[4])
        for function in functions:
            lines = {step.positions.lineno for step in instructions_of(function.__code__) if step.positions}
            if function.__code__.co_filename.endswith(name) and line in lines:
                return function, line
    return None


def _lowering_failure(error: Exception) -> str:
    """Describe an error without a message, by the statement that Numba was turning into machine code."""
    statements = [frame.f_locals.get("inst") for frame, _ in traceback.walk_tb(error.__traceback__)]
    statement = next((each for each in reversed(statements) if hasattr(each, "loc")), None)
    kind = "assignment" if "SetItem" in type(statement).__name__ else "return"
    return f"{type(error).__name__} {kind}\n" + (f" at {statement.loc}" if statement else "")


def compile_error(error: Exception, method: FunctionType, functions: Sequence[FunctionType]) -> GamesenvError:
    """Return an error that names the line that Numba could not compile, and the ways out.

    Args:
        error: Numba's error.
        method: The method that was being compiled. It is named if the error points to no line of the user's.
        functions: All the user's functions that are compiled.
    """
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error)) or _lowering_failure(error)
    function, line = _place(text, functions) or (method, method.__code__.co_firstlineno)
    path = function.__code__.co_filename
    source = linecache.getline(path, line).strip()
    reason = re.sub(r"Module\(<module '(.*?)'>\)", r"\1", next(iter(_REASON.findall(text)), "")).rstrip(":. ")
    reason = "" if reason.startswith("AssertionError") else reason
    reason = reason.partition(": Cannot determine Numba type of <class 'gamesenv")[0]
    if signature := re.search(r"^\s*>>> (.*)$", text, re.MULTILINE):
        reason = f"there is no {signature[1]}"
    advice = next((advice for pattern, advice in _ADVICE.items() if re.search(pattern, text)), "")
    lines = [
        f"Numba cannot compile {function.__qualname__}, at line {line} of {path}:",
        source and f"    {source}",
        reason and f"Numba says: {reason[:300]}.",
        advice,
        f"Rewrite it with numbers, loops and NumPy arrays, or {_WAY_OUT}, many times more slowly.",
    ]
    return GamesenvError("\n".join(filter(None, lines)))


def answer_error(error: Exception, family: type) -> GamesenvError:
    """Return the error for methods that each compile, but of which one gives a type that the kernels cannot use."""
    reason = next(iter(_REASON.findall(str(error))), type(error).__name__).rstrip(":. ")
    return GamesenvError(
        f"Numba cannot use what a method of {family.__name__} returns. It says: {reason[:300]}. Every path through "
        "play or outcomes must return positions, through mover a number, through legal_actions whole numbers, and "
        f"through observe an array. Correct that, or {_WAY_OUT}."
    )

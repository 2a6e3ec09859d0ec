"""How the accelerator links kernels, where it keeps their code, and what the user sees of it."""

import io
import os
import subprocess
import sys
import textwrap
from collections import namedtuple

import numba
import numpy as np
import pytest

from gamesenv.core.jit import decorators, progress
from gamesenv.games import kit
from tests.support import ROOT, python

if decorators.BACKEND_NAME != "accelerator":
    pytest.skip("the accelerator is off, or has not been tested with this Numba", allow_module_level=True)

from gamesenv.core.jit.accelerator import cache, dispatcher

READ_ONLY = """
import pathlib
real = pathlib.Path.open

def refusing(path, mode="r", *arguments, **keywords):
    if "w" in mode and any(part in str(path) for part in {refused!r}):
        raise PermissionError(13, "Read-only file system")
    return real(path, mode, *arguments, **keywords)

pathlib.Path.open = refusing  # File modes do not stop root.
from mine import rules
print(rules.answer())
"""


@pytest.mark.parametrize("refused", [("__pycache__",), ("__pycache__", "user-cache")])
@pytest.mark.slow
def test_in_a_read_only_install_an_edit_of_an_inlined_kernel_takes_effect(refused, tmp_path):
    (tmp_path / "mine").mkdir()
    source = """
        from gamesenv.games import kit
        from mine.helper import number

        @kit.kernel
        def answer():
            return number()
    """
    (tmp_path / "mine" / "rules.py").write_text(textwrap.dedent(source))
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "user-cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    environment.pop("NUMBA_CACHE_DIR", None)
    for number in (1, 2):
        helper = f"from gamesenv.games import kit\n\n@kit.inline\ndef number():\n    return {number}\n"
        (tmp_path / "mine" / "helper.py").write_text(helper)
        assert python(READ_ONLY.format(refused=refused), cwd=tmp_path, env=environment).stdout == f"{number}\n"


@pytest.fixture
def new_process(tmp_path, monkeypatch):
    """Starts with an empty cache. A call runs a script as if for the first time, and says what it had to compile."""
    monkeypatch.setattr(cache, "_folders", lambda processor: [tmp_path])

    def run(script):
        monkeypatch.setattr(dispatcher, "_results", {})
        names = {"__name__": "a_notebook", "kit": kit, "np": np, "numba": numba, "namedtuple": namedtuple}
        shown = []
        with progress.shown_by(shown.append):
            exec(textwrap.dedent(script), names)
        return names["result"], bool(shown)

    return run


SCRIPT = """
    LIMIT = 3
    TABLE = np.array([10, 20])
    Pair = namedtuple("Pair", "first second")

    def times(factor):
        return kit.inline(lambda number: factor * number)

    double = times(2)

    @kit.inline
    def helper(number, offset=100):
        return double(number) + LIMIT + TABLE[1] + offset + kit.lowest(kit.bit(4))

    @kit.kernel
    def answer(pair):
        return helper(pair.first) + 1000

    result = answer(Pair(5, 7))
"""


def test_the_kernels_of_a_script_or_a_notebook_are_compiled_once(new_process):
    assert new_process(SCRIPT) == (1137, True)
    assert new_process("\n    # Lines move.\n" + SCRIPT) == (1137, False)


@pytest.mark.parametrize(
    ("old", "new", "wanted"),
    [
        ("1000", "2000", 2137),
        ("LIMIT = 3", "LIMIT = 4", 1138),
        ("[10, 20]", "[10, 30]", 1147),
        ("times(2)", "times(3)", 1142),
        ("offset=100", "offset=200", 1237),
        ("+ LIMIT", "- LIMIT", 1131),
        ("kit.lowest", "kit.popcount", 1134),
        ('"first second"', '"second first"', 1141),
    ],
)
def test_an_edit_of_anything_that_a_kernel_reads_takes_effect(old, new, wanted, new_process):
    new_process(SCRIPT)
    assert new_process(SCRIPT.replace(old, new)) == (wanted, True)


def test_a_helper_that_was_compiled_before_its_constant_changed_does_not_spoil_the_cache(new_process):
    script = """
        LIMIT = {first}
        helper = kit.inline(lambda: LIMIT)
        {in_between}
        result = kit.kernel(lambda: helper() + 10)()
    """
    assert new_process(script.format(first=1, in_between="helper(); LIMIT = 2"))[0] == 11
    assert new_process(script.format(first=2, in_between=""))[0] == 12


def test_a_kernel_that_calls_what_cannot_be_seen_into_is_never_cached(new_process):
    script = """
        def stub(): return {}
        numba.extending.register_jitable(stub)
        result = kit.kernel(lambda: stub())()
    """
    assert [new_process(script.format(number)) for number in (1, 2)] == [(1, True), (2, True)]


def test_kernels_may_call_each_other_in_a_circle_and_be_called_by_numbas_own(new_process):
    script = """
        @kit.kernel
        def is_even(number):
            if number == 0:
                return True
            return is_odd(number - 1)

        @kit.kernel
        def is_odd(number):
            if number == 0:
                return False
            return is_even(number - 1)

        result = [is_even(10), is_odd(10), numba.njit(lambda number: is_even(number))(7)]
    """
    assert [new_process(script) for _ in range(2)] == [([True, False, False], compiled) for compiled in (True, False)]


def test_a_damaged_file_in_the_cache_is_compiled_again(new_process, tmp_path):
    new_process(SCRIPT)
    (path,) = tmp_path.iterdir()
    whole = path.read_bytes()
    flipped = bytearray(whole)
    flipped[np.random.default_rng(0).integers(len(whole))] ^= 4
    for damaged in (b"", whole[: len(whole) // 2], whole[:1024] + bytes(512) + whole[1536:], flipped, whole + b"."):
        path.write_bytes(damaged)
        assert [new_process(SCRIPT) for _ in range(2)] == [(1137, True), (1137, False)]


def test_another_kernels_file_in_the_cache_is_not_used(new_process, tmp_path):
    new_process(SCRIPT)
    new_process(SCRIPT.replace("1000", "2000"))
    first, second = tmp_path.iterdir()
    contents = first.read_bytes(), second.read_bytes()
    second.write_bytes(contents[0])
    first.write_bytes(contents[1])
    assert new_process(SCRIPT) == (1137, True)


def test_a_cache_that_cannot_be_written_to_is_still_read(new_process, monkeypatch):
    new_process(SCRIPT)

    def refuse(*arguments, **keywords):
        raise PermissionError(30, "Read-only file system")

    monkeypatch.setattr(cache, "write_atomically", refuse)
    monkeypatch.setattr(cache.Path, "mkdir", refuse)
    assert new_process(SCRIPT) == (1137, False)
    assert new_process(SCRIPT.replace("1000", "2000")) == (2137, True)


@pytest.mark.parametrize(
    "definition",
    [
        "turtle = ModuleType('turtle'); turtle.GOAL = {}; read = kit.inline(lambda: turtle.GOAL)",
        "turtle = ModuleType('turtle'); turtle.GOAL = {}; read = (lambda own: kit.inline(lambda: own.GOAL))(turtle)",
        "import math; math.gamesenv_goal = {}; read = kit.inline(lambda: math.gamesenv_goal)",
        "read = lambda: {}; read.__module__ = 'queue'; read = numba.njit(read)",
        "read = lambda: {}; read.__module__, read.__name__ = 'numpy', 'sum'; read = numba.njit(read)",
        "import enum; Goal = enum.IntEnum('Goal', dict(A={}), module='code'); read = kit.inline(lambda: Goal.A.value)",
    ],
)
def test_an_edit_takes_effect_whatever_the_name_of_its_module(definition, new_process):
    script = f"from types import ModuleType\n{definition}\nresult = kit.kernel(lambda: read())()"
    assert [new_process(script.format(goal))[0] for goal in (10, 200)] == [10, 200]


def test_an_edit_of_an_overloaded_method_takes_effect(tmp_path):
    script = """
import numba, numpy as np
from gamesenv.games import kit
numba.extending.overload_method(numba.types.Array, "goal")(lambda array: lambda array: {})
print(kit.kernel(lambda array: array.goal())(np.zeros(1)))
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert [python(script.format(goal), env=environment).stdout for goal in (10, 200)] == ["10\n", "200\n"]


def test_every_kernel_of_ours_can_be_cached():
    modules = [module for name, module in sys.modules.items() if name.startswith("gamesenv.")]
    kernels = [value for module in modules for value in vars(module).values() if decorators.is_kernel(value)]
    assert len(kernels) > 200
    assert [each.__name__ for each in kernels if each.source().text is None] == []


@pytest.mark.parametrize("kind", ["terminal", "notebook", "pipe"])
def test_a_terminal_and_a_notebook_show_progress_and_a_pipe_does_not(kind, new_process, monkeypatch):
    module = "ipykernel.iostream" if kind == "notebook" else "io"
    stream = type("Stream", (io.StringIO,), {"__module__": module, "isatty": lambda self: kind == "terminal"})()
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(dispatcher, "_results", {})
    helper = kit.inline(lambda: 1)
    assert kit.kernel(lambda: helper() + 1)() == 2
    lines = [line.strip() for line in stream.getvalue().split("\r") if line]
    steps = [f"Compiling your kernels for this machine, once only: {percent}%" for percent in (0, 35, 70)]
    assert lines == {"terminal": [*steps, ""], "notebook": [*steps, "Compiled for this machine."], "pipe": []}[kind]


@pytest.mark.slow
def test_a_second_process_compiles_nothing(tmp_path):
    code = """
import runpy, sys
from gamesenv.core.jit import progress
import gamesenv
shown = []
with progress.shown_by(shown.append):
    runpy.run_path(sys.argv[1])
    print(gamesenv.evaluate("mcts:50", "Hex", games=4).wins, bool(shown))
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    cold, warm = (python(code, ROOT / "train" / "scripts" / "hex.py", env=environment).stdout.split() for _ in range(2))
    assert (cold[1], warm) == ("True", [cold[0], "False"])


def test_a_kernel_that_is_compiled_for_further_types_after_its_constant_changed_does_not_spoil_the_cache(new_process):
    script = """
        LIMIT = 1
        add = kit.kernel(lambda number: number + LIMIT)
        {in_between}
        result = add(0.5)
    """
    assert new_process(script.format(in_between="add(0); LIMIT = 2"))[0] == 2.5
    assert new_process(script.format(in_between=""))[0] == 1.5


def test_stored_code_runs_in_a_process_that_never_loads_the_compiler(tmp_path):
    """It may call into Numba's runtime: here for a dictionary, the hash of a text, and a random number."""
    script = """
        import sys
        import numpy as np
        from gamesenv.core.jit import allocating_kernel

        @allocating_kernel
        def total(number):
            by_name = {"a": number, "b": int(np.random.random() < 2)}
            return by_name["a"] + by_name["b"]

        print(total(4), "numba.np.arraymath" in sys.modules)
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    outputs = [subprocess.check_output(command, env=environment, text=True).split() for _ in range(2)]
    assert outputs == [["5", "True"], ["5", "False"]]


def test_an_inlined_helper_may_replace_pass_on_and_return_a_named_tuple(new_process):
    script = """
        Count = namedtuple("Count", "cells total")
        read = kit.kernel(lambda count: count.cells[0] + count.total)

        @kit.inline
        def raised(count, times):
            for _ in range(times):
                count = Count(count.cells, read(count))
            return count

        same = kit.inline(lambda count: count)
        result = kit.kernel(lambda count: same(raised(count, 3)).total + read(same(count)))(Count(np.array([10]), 1))
    """
    assert new_process(script) == (42, True)
    assert new_process(script) == (42, False)


def test_other_numba_code_in_the_process_uses_none_of_our_helpers():
    """Ours may lack the check for an array that is not there yet, as `row` is at first."""
    code = """
import gymnasium as gym, numba, numpy as np, gamesenv

gym.make("Tricolore-5x5-v0").reset(seed=0)

@numba.njit
def last_row(count):
    for size in range(count):
        row = np.ones(size + 1)
    return row

print(last_row(3).sum())
"""
    assert python(code).stdout.strip() == "3.0"

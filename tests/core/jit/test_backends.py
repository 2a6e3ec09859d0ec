"""The choice of the back end that compiles kernels, and what holds for all of them."""

import os
import subprocess
import sys

import pytest

from tests.support import python

WHICH = """
import sys, numba
numba.version_info = numba.version_info._replace(short=({}))
import gamesenv
from gamesenv.core.jit import decorators
print(decorators.BACKEND_NAME, "gamesenv.core.jit.accelerator" in sys.modules)
"""


@pytest.mark.parametrize(("series", "setting"), [("0, 68", "0"), ("0, 61", "1"), ("0, 69", "1"), ("1, 0", "")])
def test_the_accelerator_is_not_even_imported_when_it_is_off_or_untested(series, setting):
    environment = os.environ | {"GAMESENV_ACCELERATOR": setting}
    assert python(WHICH.format(series), env=environment).stdout == "plain False\n"


def test_a_bad_setting_is_refused():
    environment = os.environ | {"GAMESENV_ACCELERATOR": "off"}
    done = subprocess.run([sys.executable, "-c", "import gamesenv"], env=environment, capture_output=True, text=True)
    assert "GAMESENV_ACCELERATOR must be 0 or 1, got 'off'" in done.stderr


def test_without_the_accelerator_an_edit_in_another_file_takes_effect_and_progress_is_shown(tmp_path):
    (tmp_path / "race.py").write_text("""
import constants
from gamesenv.core.jit import progress
from gamesenv.games import kit
helper = kit.inline(lambda: constants.GOAL)
with progress.shown_by(print):
    print(kit.kernel(lambda: helper())())
""")
    environment = os.environ | {"GAMESENV_ACCELERATOR": "0", "PYTHONDONTWRITEBYTECODE": "1"}
    for goal in (10, 200):
        (tmp_path / "constants.py").write_text(f"GOAL = {goal}")
        assert python("import race", cwd=tmp_path, env=environment).stdout == f"Compiling your kernels\nNone\n{goal}\n"


@pytest.mark.skipif(os.name == "nt", reason="needs setitimer")
def test_ctrl_c_in_the_first_compilation_arrives_after_it_and_does_no_harm(tmp_path):
    script = """
import signal, time
from gamesenv.core.system.clock import clock
from gamesenv.games import kit
signal.signal(signal.SIGVTALRM, signal.default_int_handler)
double = kit.kernel(lambda number: 2 * number)
try:
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
    double(1)
except KeyboardInterrupt:
    print("interrupted")
started = clock()
time.sleep(0.01)
print(kit.kernel(lambda number: double(number) + 1)(2), clock() > started)
print(signal.getsignal(signal.SIGVTALRM) is signal.default_int_handler)
"""
    output = python(script, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}).stdout
    assert output.split() == ["interrupted", "5", "True", "True"]


def test_a_worker_thread_can_compile_a_kernel_of_a_module_that_is_still_being_imported(tmp_path):
    (tmp_path / "mine.py").write_text("""
import faulthandler
from gamesenv.core.system import workers
from gamesenv.games import kit
faulthandler.dump_traceback_later(200, exit=True)
double = kit.kernel(lambda number: 2 * number)
print(workers.map_jobs(lambda number, stop: double(number), [4]))
""")
    assert python("import mine", cwd=tmp_path, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}).stdout == "[8]\n"

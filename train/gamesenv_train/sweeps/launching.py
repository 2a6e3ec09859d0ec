"""Starts each run of a sweep in a process of its own, whose program is `cli/sweep_job.py`."""

import os
import pickle
import subprocess
import sys
import sysconfig
import tempfile
import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import IO, Any

import cloudpickle

from gamesenv import Game, GamesenvError
from gamesenv.core.system.files import remove_unless_in_use
from gamesenv.envs.registration import register_all
from gamesenv.games import catalog
from gamesenv_agents.common.run_settings import RunSettings
from gamesenv_agents.common.user_code import Code
from gamesenv_train.training import metrics

Loader = Callable[[], tuple[Game, Code, Sequence[Any]]]
"""A function that a run's process calls first, to get the user's game and code.

It returns the game, the run's own objects by setting, and further objects that other runs may look up by name.
"""
Describer = Callable[[Mapping[str, Any], Path, bool], str]
"""A function that returns the command for a run's log, given the run's settings, its folder and whether it resumes."""


@dataclass
class Job:
    """One run of a sweep, with its outcome so far."""

    folder: Path
    values: dict[str, Any]
    """The settings that were given for this run, including its seed."""
    launcher: "Launcher"
    """The launcher of the run's arm. It carries only that arm's code."""
    has_ended: bool = False
    error: str | None = None

    @property
    def share(self) -> float:
        """Return the completed fraction of the run's training, from 0 to 1, according to its `metrics.csv`."""
        if self.has_ended:
            return 1.0
        with suppress(GamesenvError):  # The run itself will say that it is damaged.
            return min(metrics.last(self.folder).get(metrics.SHARE, 0.0), 0.99)
        return 0.0


class RunProcess:
    """The process of a run. A file tells it to stop, because Windows can signal a process only to kill it."""

    def __init__(self, call: IO[bytes], threads: int) -> None:
        """Start the process, with the pickled arguments in the file `call` as its standard input."""
        self._stop_file = Path(tempfile.gettempdir(), f"gamesenv-stop-{uuid.uuid4().hex}")
        self._has_ended = False
        self._lock = threading.Lock()
        environment = {"GAMESENV_THREADS": str(threads), "OMP_NUM_THREADS": str(threads), "PYTHONUTF8": "1"}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "gamesenv_train.cli.sweep_job", str(self._stop_file)],
            stdin=call,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env=os.environ | environment,
            encoding="utf-8",
            errors="replace",
            # A process group of its own keeps the terminal's Ctrl-C from it, so that only the sweep tells it to stop.
            # The first keyword does that on POSIX and the second on Windows.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def stop(self) -> None:
        """Ask the process to save a checkpoint and exit."""
        with self._lock:
            if not self._has_ended:
                self._stop_file.touch()

    def error(self) -> str | None:
        """Wait for the process to exit. Return a one-line error message if it failed, and otherwise None."""
        *_, last_line = self._process.communicate()[1].strip().splitlines() or [""]
        with self._lock:
            self._has_ended = True
            remove_unless_in_use(self._stop_file)
        status = self._process.returncode
        if status == 0:
            return None
        if status < 0:
            return f"It was killed by signal {-status}."
        return last_line.removeprefix("gamesenv: ") or f"It ended with the status {status}."


class Launcher:
    """Starts the runs of one arm. It holds only bytes and text, so that Ray can send it to any node."""

    def __init__(self, settings_class: type[RunSettings], load: Loader, describe: Describer) -> None:
        """Prepare to start runs of the agent that has `settings_class`. Both functions run in the new process."""
        self._length_settings = ("minutes", settings_class.unit)
        self._arm = cloudpickle.dumps((settings_class, load, describe))
        self._import_path = [str(Path(folder).resolve()) for folder in sys.path]

    def start(self, values: Mapping[str, Any], out: Path, resume: bool, threads: int) -> RunProcess:
        """Start training with the settings `values` in the folder `out`, or resume the run that is there."""
        if resume:  # The run has stored its planned length. Giving `minutes` again would add to it.
            values = {name: value for name, value in values.items() if name not in self._length_settings}
        with tempfile.TemporaryFile() as call:
            pickle.dump((self._import_path, self._arm, values, out, resume), call)
            call.seek(0)
            return RunProcess(call, threads)


def _users_modules(code: Code) -> set[ModuleType]:
    """Return the modules that define these objects, except those of gamesenv and of installed libraries."""
    objects = [each for value in code.values() for each in (value.values() if isinstance(value, Mapping) else [value])]
    names = {str(getattr(getattr(each, "func", each), "__module__", "")) for each in objects}
    libraries = [sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")]
    return {
        sys.modules[name]
        for name in names
        if name.partition(".")[0] not in ("gamesenv", "gamesenv_agents", "torch")
        and (file := getattr(sys.modules.get(name), "__file__", None))
        and not any(map(Path(file).is_relative_to, libraries))
    }


def _unpickle(content: bytes) -> tuple[Game, Code, Sequence[Any]]:
    game, entry, code = pickle.loads(content)
    if entry:
        catalog.add(game.name, entry)
        register_all()
    return game, code, ()


def pickled(game: Game, code: Code) -> Loader:
    """Return a loader that carries a copy of the game and of one arm's code, which may exist only in a notebook.

    The code is pickled by value. If the process imported the user's module instead, it would train with what the file
    says, and not with the values that the caller has set in that module since.

    Raises:
        GamesenvError: If the game or the code cannot be pickled.
    """
    entry = catalog.entry_of(game) if game.name not in catalog.BUILT_IN else None
    try:
        with ExitStack() as stack:
            for module in _users_modules(code):
                if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                    cloudpickle.register_pickle_by_value(module)
                    stack.callback(cloudpickle.unregister_pickle_by_value, module)
            return partial(_unpickle, cloudpickle.dumps((game, entry, code)))
    except (pickle.PicklingError, TypeError) as error:
        raise GamesenvError(f"A sweep sends your code to other processes, and cannot pickle it: {error}") from None

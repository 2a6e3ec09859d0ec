"""One run of a sweep, in a process of its own: as a `gamesenv train` command, or as a call from Python.

Run as a module, this is such a process. It reads the call from its standard input, which only its parent can write.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import cloudpickle

from gamesenv import Game, GamesenvError
from gamesenv.envs.registration import register_all
from gamesenv.games import catalog
from gamesenv_agents import user_code
from gamesenv_agents.settings import RunSettings
from gamesenv_train import api, metrics
from gamesenv_train.settings import as_text


@dataclass
class Job:
    folder: Path
    values: dict[str, Any]
    """Every setting that was given for this run."""
    has_ended: bool = False
    error: str | None = None

    @property
    def share(self) -> float:
        """Of its training, as far as its metrics show."""
        if self.has_ended:
            return 1.0
        with suppress(GamesenvError):  # The run itself will say that it is damaged.
            return min(metrics.last(self.folder).get(metrics.SHARE, 0.0), 0.99)
        return 0.0


def _start_python(words: Sequence[str], threads: int, stdin: IO[bytes] | int) -> "subprocess.Popen[str]":
    """A module, whose standard error can be read."""
    environment = os.environ | {"GAMESENV_THREADS": str(threads), "OMP_NUM_THREADS": str(threads), "PYTHONUTF8": "1"}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", *words],
        stdin=stdin,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=environment,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,  # Ctrl-C reaches it through the sweep, and so only once.
    )


def error_of(process: "subprocess.Popen[str]") -> str | None:
    """Wait for a process to end. Returns its error, if it failed."""
    *_, last_line = process.communicate()[1].strip().splitlines() or [""]
    if process.returncode == 0:
        return None
    if process.returncode < 0:
        return f"It was killed by signal {-process.returncode}."
    return last_line.removeprefix("gamesenv: ") or f"It ended with the status {process.returncode}."


@dataclass
class Launcher(ABC):
    settings_class: type[RunSettings]

    def start(self, values: Mapping[str, Any], out: Path, resume: bool, threads: int) -> "subprocess.Popen[str]":
        lengths = ("minutes", self.settings_class.unit) if resume else ()  # A resumed run knows its own.
        return self._start({name: value for name, value in values.items() if name not in lengths}, out, resume, threads)

    @abstractmethod
    def _start(self, values: dict[str, Any], out: Path, resume: bool, threads: int) -> "subprocess.Popen[str]": ...


@dataclass
class CommandLauncher(Launcher):
    command: list[str]
    """The words of `gamesenv train AGENT GAME`, with the game's options."""

    def _start(self, values: dict[str, Any], out: Path, resume: bool, threads: int) -> "subprocess.Popen[str]":
        settings = [f"--set={name}={as_text(value)}" for name, value in values.items()]
        words = [*self.command, *settings, *["--resume"] * resume, f"--out={out}"]
        return _start_python(["gamesenv_train", *words], threads, subprocess.DEVNULL)


class CallLauncher(Launcher):
    """It hands on the user's game and code, which may exist only in a notebook."""

    def __init__(self, settings_class: type[RunSettings], game: Game, code: Sequence[Any], command: str) -> None:
        super().__init__(settings_class)
        entry = catalog.entry_of(game) if game.name not in catalog.BUILT_IN else None
        try:
            self._context = cloudpickle.dumps((settings_class, game, entry, code, command))
        except (pickle.PicklingError, TypeError) as error:
            raise GamesenvError(f"A sweep sends your code to other processes, and cannot pickle it: {error}") from None
        self._import_path = [str(Path(folder).resolve()) for folder in sys.path]

    def _start(self, values: dict[str, Any], out: Path, resume: bool, threads: int) -> "subprocess.Popen[str]":
        with tempfile.TemporaryFile() as call:
            pickle.dump((self._import_path, self._context, values, out, resume), call)
            call.seek(0)
            return _start_python(["gamesenv_train.launching"], threads, call)


def _make_the_call() -> None:
    import_path, context, values, out, resume = pickle.load(sys.stdin.buffer)
    sys.path += import_path
    settings_class, game, entry, code, command = pickle.loads(context)
    if entry:
        catalog.add(game.name, entry)
        register_all()
    with user_code.offering(code):
        api.run_training(
            settings_class,
            game,
            values,
            out=out,
            overwrite=False,
            resume=resume,
            ray=None,
            command=command,
            display=lambda folder: nullcontext(),
        )


if __name__ == "__main__":
    try:
        _make_the_call()
    except GamesenvError as error:
        sys.exit(str(error))

"""An outside engine as a process that reads and writes lines, and what all players that use one share."""

import contextlib
import os
import queue
import subprocess
import threading
import time
import weakref
from abc import abstractmethod
from collections.abc import Iterator
from typing import IO, Any

from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.game import Game, State
from gamesenv.core.seeding import Seed
from gamesenv.core.system import command_lines
from gamesenv.players.base import Player, require_live

TIMEOUT = 60.0
"""Seconds that an engine may take over one answer, unless `GAMESENV_GTP_TIMEOUT` says otherwise."""
_LINE_BYTES = 4096
_MOST_LINES = 10_000


def _timeout() -> float:
    setting = os.environ.get("GAMESENV_GTP_TIMEOUT", str(TIMEOUT))
    with contextlib.suppress(ValueError):
        if 0 < float(setting) < 1e6:
            return float(setting)
    raise GamesenvError(f"GAMESENV_GTP_TIMEOUT must be a number of seconds above 0, got {short_repr(setting)}.")


def _read_lines(stream: IO[bytes], lines: "queue.Queue[str | None]") -> None:
    """Runs in a thread, because no portable read of a pipe has a timeout. None marks the end of the stream."""
    with stream, contextlib.suppress(queue.Full):
        while line := stream.readline(_LINE_BYTES):
            lines.put_nowait(line.decode(errors="replace").strip())
        lines.put_nowait(None)


def _shut_down(process: "subprocess.Popen[bytes]") -> None:
    assert process.stdin is not None
    with contextlib.suppress(OSError, ValueError):
        process.stdin.write(b"quit\n")
    process.stdin.close()
    try:
        process.wait(0.2)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


class EngineProcess:
    """One running engine. It ends when closed, when forgotten, or when Python exits."""

    def __init__(self, arguments: list[str]) -> None:
        self._name = short_repr(command_lines.join(arguments))
        self._timeout = _timeout()
        try:
            self._process = subprocess.Popen(
                arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0
            )
        except (OSError, ValueError) as error:
            raise GamesenvError(f"The engine {self._name} did not start: {error}.") from None
        self.close = weakref.finalize(self, _shut_down, self._process)
        self._lines: queue.Queue[str | None] = queue.Queue(_MOST_LINES)
        threading.Thread(target=_read_lines, args=(self._process.stdout, self._lines), daemon=True).start()

    def failure(self, what: str) -> GamesenvError:
        return GamesenvError(f"The engine {self._name} {what}.")

    def tell(self, command: str) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(OSError):  # A dead engine shows as the end of its output.
            self._process.stdin.write(command.encode() + b"\n")

    def ask(self, command: str) -> Iterator[str]:
        """Send a command, and yield lines until the caller has its answer. It raises if they stop or time runs out."""
        deadline = time.perf_counter() + self._timeout
        self.tell(command)
        with contextlib.suppress(queue.Empty):
            while (left := deadline - time.perf_counter()) > 0:
                line = self._lines.get(timeout=left)
                if line is None:
                    self.close()
                    raise self.failure(f"exited with status {self._process.returncode} at {command!r}")
                yield line
        raise self.failure(f"did not answer {command!r} within {self._timeout:g} seconds")


class EnginePlayer(Player):
    """Starts its engine at its first move. The command is split into words, and no shell sees it."""

    def __init__(self, game: Game, command: str, seed: Seed = None) -> None:
        super().__init__(seed)
        try:
            self._arguments = command_lines.split(command)
        except ValueError as error:
            raise GamesenvError(f"The engine's command {short_repr(command)} cannot be read: {error}.") from None
        if not self._arguments:
            raise GamesenvError("The spec needs the engine's command, like 'gtp:gtp-rhino -l 3'.")
        self.game = game
        self._engine: EngineProcess | None = None
        self._in_use = threading.Lock()

    @abstractmethod
    def _greet(self, engine: EngineProcess) -> None:
        """Set up an engine that has just started."""

    @abstractmethod
    def _ask_move(self, engine: EngineProcess, state: State) -> str:
        """The engine's move, in our notation."""

    def act(self, state: State) -> int:
        if require_live(state).legal_moves() == ["pass"]:
            return state.action("pass")
        with self._in_use:
            return self._act(state)

    def _act(self, state: State) -> int:
        try:
            if self._engine is None:
                self._engine = EngineProcess(self._arguments)
                self._greet(self._engine)
            move = self._ask_move(self._engine, state)
            if move not in state.legal_moves():
                raise self._engine.failure(f"answered {short_repr(move)}, which is not a legal move")
        except BaseException:
            self.close()  # Its next answer could be the one to this question.
            raise
        return state.action(move)

    def close(self) -> None:
        if self._engine is not None:
            self._engine.close()
            self._engine = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts an engine of its own."""
        return {**vars(self), "_engine": None, "_in_use": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _in_use=threading.Lock())

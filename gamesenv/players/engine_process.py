"""The process of an outside engine with a line-based protocol, and the base class of the players that use one."""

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
"""The number of seconds that an engine may take for one answer, unless `GAMESENV_GTP_TIMEOUT` is set."""
_LINE_BYTES = 4096
_MOST_LINES = 10_000


def _timeout() -> float:
    setting = os.environ.get("GAMESENV_GTP_TIMEOUT", str(TIMEOUT))
    with contextlib.suppress(ValueError):
        if 0 < float(setting) < 1e6:
            return float(setting)
    raise GamesenvError(f"GAMESENV_GTP_TIMEOUT must be a number of seconds above 0, got {short_repr(setting)}.")


def _read_lines(stream: IO[bytes], lines: "queue.Queue[str | None]") -> None:
    """Copy the stream's lines into the queue, and then None to mark the end.

    This runs in a thread, because there is no portable way to read a pipe with a timeout.
    """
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
    """A running engine. The process ends on `close()`, when this object is garbage collected, or when Python exits."""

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
        """Return an error that says "The engine NAME `what`.", for the caller to raise."""
        return GamesenvError(f"The engine {self._name} {what}.")

    def tell(self, command: str) -> None:
        """Send a command without waiting for an answer."""
        assert self._process.stdin is not None
        with contextlib.suppress(OSError):  # A dead engine shows as the end of its output.
            self._process.stdin.write(command.encode() + b"\n")

    def ask(self, command: str) -> Iterator[str]:
        """Send a command, and yield the engine's lines for as long as the caller reads them.

        Raises:
            GamesenvError: If the engine exits, or the timeout passes.
        """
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
    """A player that asks an outside engine, which it starts at its first move.

    `command` is split into words and run without a shell.
    """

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
        """Ask the engine for its move, and return it in the game's notation."""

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
            self.close()  # A late answer to this request could be mistaken for the answer to the next.
            raise
        return state.action(move)

    def close(self) -> None:
        if self._engine is not None:
            self._engine.close()
            self._engine = None

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the process and the lock, so that a copy starts its own engine."""
        return {**vars(self), "_engine": None, "_in_use": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _in_use=threading.Lock())

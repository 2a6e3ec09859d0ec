"""An outside Othello engine that speaks the Go Text Protocol on its standard streams."""

import contextlib
import os
import queue
import shlex
import subprocess
import threading
import time
import weakref
from typing import IO, Any

from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.game import Game, State
from gamesenv.core.seeding import Seed
from gamesenv.players.base import Player, require_live

TIMEOUT = 60.0
"""Seconds that an engine may take over one answer, unless `GAMESENV_GTP_TIMEOUT` says otherwise."""
_LINE_BYTES = 4096
_MOST_LINES = 10_000
_COLOURS = ("black", "white")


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


class _Engine:
    """One running engine. It ends when closed, when forgotten, or when Python exits."""

    def __init__(self, arguments: list[str]) -> None:
        self._name = short_repr(shlex.join(arguments))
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

    def send(self, command: str) -> tuple[bool, str]:
        """Whether the engine accepted the command, and the first line of its answer."""
        assert self._process.stdin is not None
        deadline = time.monotonic() + self._timeout
        answer = None
        with contextlib.suppress(OSError):  # A dead engine shows as the end of its output.
            self._process.stdin.write(command.encode() + b"\n")
        while True:
            try:
                line = self._lines.get(timeout=max(deadline - time.monotonic(), 0))
            except queue.Empty:
                raise self.failure(f"did not answer {command!r} within {self._timeout:g} seconds") from None
            if line is None:
                self.close()
                raise self.failure(f"exited with status {self._process.returncode} at {command!r}")
            if answer is None and line.startswith(("=", "?")):
                answer = line
            elif answer is not None and not line:
                return answer[0] == "=", answer[1:].strip()

    def require(self, command: str) -> str:
        """The answer to a command that the engine must accept."""
        accepted, answer = self.send(command)
        if not accepted:
            raise self.failure(f"refused {command!r}: {short_repr(answer)}")
        return answer


class GTPPlayer(Player):
    """Starts the engine at its first move. The command is split into words, and no shell sees it."""

    def __init__(self, game: Game, command: str, seed: Seed = None) -> None:
        super().__init__(seed)
        if game.gtp_size is None:
            raise GamesenvError(f"gtp engines play Reversi, not {game}.")
        try:
            self._arguments = [word.strip('"') for word in shlex.split(command, posix=os.name != "nt")]
        except ValueError as error:
            raise GamesenvError(f"The engine's command {short_repr(command)} cannot be read: {error}.") from None
        if not self._arguments:
            raise GamesenvError("gtp needs the engine's command, like 'gtp:gtp-rhino -l 3'.")
        self.game = game
        self._engine: _Engine | None = None
        self._sent_moves: tuple[str, ...] | None = None

    def act(self, state: State) -> int:
        if not self._follows_from_start(require_live(state)):
            raise GamesenvError("A gtp engine needs the moves of the game, so it cannot play a set-up position.")
        if state.legal_moves() == ["pass"]:
            return state.action("pass")
        try:
            return self._ask(state)
        except BaseException:
            self.close()  # Its next answer could be the one to this question.
            raise

    def _follows_from_start(self, state: State) -> bool:
        with contextlib.suppress(GamesenvError):
            return self.game.replay(state.history) == state
        return False

    def _ask(self, state: State) -> int:
        if self._engine is None:
            self._engine = _Engine(self._arguments)
            self._sent_moves = None
            self._engine.require(f"boardsize {self.game.gtp_size}")
        engine = self._engine
        history = state.history
        if self._sent_moves is None or history[: len(self._sent_moves)] != self._sent_moves:
            engine.require("clear_board")
            self._sent_moves = ()
        for ply in range(len(self._sent_moves), len(history)):
            command = f"play {_COLOURS[ply % 2]} {history[ply]}"
            if history[ply] == "pass":  # Some engines want to hear of it. Others have made it already, and refuse.
                engine.send(command)
            else:
                engine.require(command)
        engine.send(f"set_random_seed {self.rng.integers(1, 2**31)}")
        move = engine.require(f"genmove {_COLOURS[state.mover]}").lower()
        if move not in state.legal_moves():
            raise engine.failure(f"answered {short_repr(move)}, which is not a legal move")
        self._sent_moves = (*history, move)
        return state.action(move)

    def close(self) -> None:
        if self._engine is not None:
            self._engine.close()
            self._engine = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts an engine of its own."""
        return {**vars(self), "_engine": None}

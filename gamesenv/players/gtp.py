"""An outside Othello engine that speaks the Go Text Protocol on its standard streams."""

import contextlib

from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.game import Game, State
from gamesenv.core.seeding import Seed
from gamesenv.players.base import require_live
from gamesenv.players.engine_process import EnginePlayer, EngineProcess

COLOURS = ("black", "white")


def _send(engine: EngineProcess, command: str) -> tuple[bool, str]:
    """Send a command. Return whether the engine accepted it, and the first line of its answer."""
    lines = engine.ask(command)
    answer = next(line for line in lines if line.startswith(("=", "?")))
    while next(lines):  # An empty line ends the answer.
        pass
    return answer[0] == "=", answer[1:].strip()


def _require(engine: EngineProcess, command: str) -> str:
    """Send a command and return the answer, or raise `GamesenvError` if the engine refuses it."""
    accepted, answer = _send(engine, command)
    if not accepted:
        raise engine.failure(f"refused {command!r}: {short_repr(answer)}")
    return answer


class GTPPlayer(EnginePlayer):
    """A player that asks a GTP engine. It sends the game's moves, so it cannot play from a set-up position."""

    def __init__(self, game: Game, command: str, seed: Seed = None) -> None:
        if game.gtp_size is None:
            raise GamesenvError(f"gtp engines play Reversi, not {game}.")
        super().__init__(game, command, seed)
        self._sent_moves: tuple[str, ...] | None = None

    def act(self, state: State) -> int:
        if not self._follows_from_start(require_live(state)):
            raise GamesenvError("A gtp engine needs the moves of the game, so it cannot play a set-up position.")
        return super().act(state)

    def _follows_from_start(self, state: State) -> bool:
        with contextlib.suppress(GamesenvError):
            return self.game.replay(state.history) == state
        return False

    def _greet(self, engine: EngineProcess) -> None:
        self._sent_moves = None
        _require(engine, f"boardsize {self.game.gtp_size}")

    def _ask_move(self, engine: EngineProcess, state: State) -> str:
        history = state.history
        if self._sent_moves is None or history[: len(self._sent_moves)] != self._sent_moves:
            _require(engine, "clear_board")
            self._sent_moves = ()
        for ply in range(len(self._sent_moves), len(history)):
            command = f"play {COLOURS[ply % 2]} {history[ply]}"
            if history[ply] == "pass":  # Some engines need the pass. Others pass by themselves, and refuse it.
                _send(engine, command)
            else:
                _require(engine, command)
        _send(engine, f"set_random_seed {self.rng.integers(1, 2**31)}")
        move = _require(engine, f"genmove {COLOURS[state.mover]}").lower()
        self._sent_moves = (*history, move)
        return move

"""The engine's side of version 2 of NBoard's protocol. As the protocol asks, unknown commands are ignored."""

import queue
import threading
import time
from collections.abc import Iterable, Iterator

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game, State
from gamesenv.core.simulator.rows import Ints
from gamesenv.core.system import workers
from gamesenv.players.base import Player
from gamesenv.players.guided import GuidedPlayer


def _written(move: str) -> str:
    return "PA" if move == "pass" else move.upper()


def _after(state: State, written: str) -> State:
    """Return the state after the move `written`, which may end in "/value/seconds".

    If the GUI left out a forced pass before the move, that pass is played first.
    """
    move = written.partition("/")[0].strip().lower()
    is_pass = move in ("pa", "pass")
    if is_pass and state.done:  # Some programs end a game with two passes.
        return state
    if state.legal_moves() == ["pass"] and not is_pass:
        state = state.play("pass")
    return state.play("pass" if is_pass else move)


def _go(player: Player, state: State, stop: Ints) -> Iterator[str]:
    if state.done:
        yield "status The game is over."
        return
    started = time.perf_counter()
    action = player.act_until(state, stop)
    state.play(action)  # This raises for an illegal action, which must not be sent.
    yield f"=== {_written(state.game.moves[state.mover][action])}//{time.perf_counter() - started:.3f}"


def _hint(player: Player, state: State, stop: Ints) -> Iterator[str]:
    """Yield a "search" line with the best move. Its value is the mover's expected return, not a number of discs."""
    if state.done:
        return
    if isinstance(player, GuidedPlayer):
        line, value = player.line_and_value(state, stop)
    else:
        (opinion,) = player.opinions([state], stop)
        value = opinion.seat_values[state.mover] if opinion.seat_values else 0.0
        line = [state.game.moves[state.mover][max(opinion.by_action, key=opinion.by_action.__getitem__)]]
    yield f"search {'-'.join(map(_written, line))} {value:.2f} 0 {len(line)}"


def _read_ahead(lines: Iterable[str]) -> Iterator[tuple[str, Ints]]:
    """Read lines in a thread, and pair each with a stop flag that a later `ping` sets to end a running search."""
    arrived = queue.SimpleQueue[tuple[str, Ints] | None]()

    def read() -> None:
        stop = workers.new_stop()
        try:
            for line in lines:
                if line.split()[:1] == ["ping"]:
                    stop[0] = 1
                    stop = workers.new_stop()
                arrived.put((line, stop))
                if line.split() == ["quit"]:
                    return
        finally:
            arrived.put(None)

    threading.Thread(target=read, daemon=True).start()
    return iter(arrived.get, None)


def answers(game: Game, player: Player, version: str, lines: Iterable[str]) -> Iterator[str]:
    """Yield the engine's output lines in answer to the GUI's `lines`. `version` becomes part of the engine's name."""
    state: State | None = game.new()
    for line, stop in _read_ahead(lines):
        try:
            match line.split(maxsplit=2):
                case ["nboard", _]:
                    yield f"set myname gamesenv-{version}"
                case ["ping", number]:
                    yield f"pong {number}"
                case ["learn"]:
                    yield "learned"
                case ["set", "game", record]:
                    state = game.replay(record)
                case ["move", move, *_] if state:
                    state = _after(state, move)
                case ["go"] if state:
                    yield from _go(player, state, stop)
                case ["hint", *_] if state:
                    yield from _hint(player, state, stop)
                    yield "status"
                case ["go" | "hint", *_]:
                    yield "status The position is unknown. Set the game again."
        except GamesenvError as error:
            state = None  # The position may now differ from the GUI's, so the engine must not answer for it.
            yield f"status {error}"

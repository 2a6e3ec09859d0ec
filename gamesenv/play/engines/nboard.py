"""The engine's side of version 2 of NBoard's protocol. As the protocol asks, unknown commands are ignored."""

import time
from collections.abc import Iterable, Iterator

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game, State
from gamesenv.players.base import Player
from gamesenv.players.guided import GuidedPlayer
from gamesenv.search import workers


def _written(move: str) -> str:
    return "PA" if move == "pass" else move.upper()


def _after(state: State, written: str) -> State:
    """`written` is a move, perhaps with "/value/seconds". A forced pass may have been left out before it."""
    move = written.partition("/")[0].strip().lower()
    if state.legal_moves() == ["pass"]:
        state = state.play("pass")
    return state if move in ("pa", "pass") else state.play(move)


def _go(player: Player, state: State) -> str:
    if state.done:
        return "=== PA"
    started = time.monotonic()
    move = state.game.moves[state.mover][player.act(state)]
    return f"=== {_written(move)}//{time.monotonic() - started:.3f}"


def _hint(player: Player, state: State) -> Iterator[str]:
    """The best move. Its value is the expected return, and not a number of discs."""
    if state.done:
        return
    (opinion,) = player.opinions([state], workers.new_stop())
    value = opinion.seat_values[state.mover] if opinion.seat_values else 0.0
    if isinstance(player, GuidedPlayer):
        line = player.best_line(state)
    else:
        line = [state.game.moves[state.mover][max(opinion.by_action, key=opinion.by_action.__getitem__)]]
    yield f"search {'-'.join(map(_written, line))} {value:.2f} 0 {len(line)}"


def answers(game: Game, player: Player, version: str, lines: Iterable[str]) -> Iterator[str]:
    """The lines to write in answer to the GUI's."""
    state: State | None = game.new()
    for line in lines:
        try:
            match line.split(maxsplit=2):
                case ["quit"]:
                    return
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
                    yield _go(player, state)
                case ["hint", *_] if state:
                    yield from _hint(player, state)
                    yield "status"
                case ["go" | "hint", *_]:
                    yield "status The position is unknown. Set the game again."
        except GamesenvError as error:
            state = None  # It must not answer for a position other than the GUI's.
            yield f"status {error}"

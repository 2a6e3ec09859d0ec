"""The engine's side of version 2 of the Go Text Protocol, as Othello programs use it."""

import inspect
from collections.abc import Callable, Iterable, Iterator

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game, State
from gamesenv.core.seeding import make_rng
from gamesenv.players.base import Player

_SEATS = {"b": 0, "black": 0, "w": 1, "white": 1}
_OTHELLO = "Othello"


class _Commands:
    """The GTP commands, one for each public method.

    A command returns its response, or raises `GamesenvError` with GTP's standard error message.
    """

    def __init__(self, game: Game, player: Player, version: str) -> None:
        self._game = game
        self._player = player
        self._version = version
        self._states = [game.new()]

    def protocol_version(self) -> str:
        return "2"

    def name(self) -> str:
        return "gamesenv"

    def version(self) -> str:
        return self._version

    def list_commands(self) -> str:
        return "\n".join(_NAMES)

    def known_command(self, name: str) -> str:
        return str(name in _NAMES).lower()

    def list_games(self) -> str:
        return _OTHELLO

    def set_game(self, name: str) -> None:
        if name.lower() not in (_OTHELLO.lower(), "reversi"):
            raise GamesenvError("unsupported game")

    def boardsize(self, size: str) -> None:
        if size != str(self._game.gtp_size):
            raise GamesenvError("unacceptable size")
        self.clear_board()

    def komi(self, points: str) -> None:
        """Ignore the komi. GTP requires this command, but Othello has no komi."""

    def clear_board(self) -> None:
        del self._states[1:]

    def set_random_seed(self, seed: str) -> None:
        if not seed.isdecimal():
            raise GamesenvError("syntax error")
        self._player.rng = make_rng(int(seed[:18]))

    def _turn_of(self, colour: str) -> State:
        """Return the position with `colour` to move, playing the other side's forced pass if it was omitted."""
        if colour.lower() not in _SEATS:
            raise GamesenvError("syntax error")
        state = self._states[-1]
        if state.done or state.mover == _SEATS[colour.lower()]:
            return state
        if state.legal_moves() != ["pass"]:
            raise GamesenvError("illegal move: it is the other side's turn")
        return state.play("pass")

    def play(self, colour: str, move: str) -> None:
        state = self._turn_of(colour)
        move = move.lower()
        if state.done and move == "pass":
            self._states.append(state)
        elif move in state.legal_moves():
            self._states.append(state.play(move))
        else:
            raise GamesenvError("illegal move")

    def genmove(self, colour: str) -> str:
        state = self._turn_of(colour)
        move = "pass" if state.done else self._game.moves[state.mover][self._player.act(state)]
        self.play(colour, move)
        return move if move == "pass" else move.upper()

    def undo(self) -> None:
        if len(self._states) == 1:
            raise GamesenvError("cannot undo")
        self._states.pop()

    def showboard(self) -> str:
        return "\n" + self._game.diagram(self._states[-1])

    def final_score(self) -> str:
        state = self._states[-1]
        if not state.done or not self._game.has_margin:
            raise GamesenvError("cannot score")
        margin = self._game.final_margin(state.row)
        winner = state.mover if margin > 0 else 1 - state.mover
        return f"{'BW'[winner]}+{abs(margin)}" if margin else "0"

    def quit(self) -> None:
        """Do nothing. `answers` stops after it has acknowledged this command."""


_NAMES = [name for name in vars(_Commands) if not name.startswith("_")]


def _call(commands: _Commands, name: str, arguments: list[str]) -> str:
    if name not in _NAMES:
        raise GamesenvError("unknown command")
    command: Callable[..., str | None] = getattr(commands, name)
    if len(arguments) != len(inspect.signature(command).parameters):
        raise GamesenvError("syntax error")
    return command(*arguments) or ""


def answers(game: Game, player: Player, version: str, lines: Iterable[str]) -> Iterator[str]:
    """Yield the response to each GTP command in `lines`. The caller must write a line break after each response."""
    commands = _Commands(game, player, version)
    for line in lines:
        words = line.partition("#")[0].split()
        number = words.pop(0) if words and words[0].isdecimal() else ""
        if not words:
            continue
        try:
            yield f"={number} {_call(commands, words[0], words[1:])}\n"
        except GamesenvError as error:
            yield f"?{number} {error}\n"
        if words == ["quit"]:
            return

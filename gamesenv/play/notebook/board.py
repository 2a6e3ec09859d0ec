"""The widget: the browser app's board, with the notebook's kernel in place of the server."""

import re
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import anywidget
import numpy as np
import traitlets

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import State
from gamesenv.play.session import GameSession
from gamesenv.play.web import views
from gamesenv.players.base import ask

_HERE = Path(__file__).parent
_SCRIPTS = _HERE.parent / "web" / "static" / "scripts"
_STYLES = _HERE.parent / "web" / "static" / "styles"
_LONGEST_ERROR = 400


def _joined(*paths: Path) -> str:
    """Concatenate files and drop their import lines, because a widget takes a single module and style sheet."""
    text = "\n".join(path.read_text(encoding="utf-8") for path in paths)
    return re.sub(r"^import .*\n", "", text, flags=re.MULTILINE)


def _sides(session: GameSession) -> str:
    """Return sentences that say which side the person plays, and who plays the others."""
    seats = list(zip(session.game.seat_names, session.seats, strict=True))
    yours = [name for name, player in seats if player is None]
    if len(yours) == len(seats):
        return "You play both sides." if len(seats) == 2 else "You play all sides."
    others = (f"{name} is played by {player}." for name, player in seats if player is not None)
    return " ".join([f"You play {yours[0]}.", *others])


def _in_words(error: BaseException) -> str:
    """Return an exception as a short text for the page."""
    if isinstance(error, KeyboardInterrupt):
        return "The kernel was interrupted."
    text = str(error) if isinstance(error, GamesenvError) else f"{type(error).__name__}: {error}"
    return text if len(text) <= _LONGEST_ERROR else f"{text[:_LONGEST_ERROR]}…"


class BoardWidget(anywidget.AnyWidget):  # type: ignore[misc]
    """The interactive board that `gamesenv.widget` returns.

    Attributes:
        error: The exception that the board is showing, or None. Raise it in a cell to see its traceback.
    """

    _esm = _joined(_SCRIPTS / "dom.js", _SCRIPTS / "picture.js", _SCRIPTS / "board.js", _HERE / "widget.js")
    _css = _joined(_STYLES / "board.css", _HERE / "widget.css")
    view = traitlets.Dict().tag(sync=True)

    def __init__(self, new_session: Callable[[], GameSession], rng: np.random.Generator) -> None:
        super().__init__()
        self._new_session = new_session
        self._session = new_session()
        self._rng = rng
        self.error: BaseException | None = None
        self._serials = count()
        self._position = self._describe(self._session)
        self._show()
        self.on_msg(self._answer)

    @property
    def state(self) -> State:
        """The current position, without any information that is hidden from the players."""
        return self._session.state.public()

    @property
    def record(self) -> str:
        """The game so far, as `Game.replay` reads it."""
        return self._session.record()

    @staticmethod
    def _describe(session: GameSession) -> views.Json:
        return views.session_json(session, len(session.states) - 1, memory=False) | {"sides": _sides(session)}

    def _show(self, refusal: str = "", thinking: bool = False) -> None:
        """Send the page a new view. Its serial number makes it differ from the last one, or it would not be sent."""
        failure = _in_words(self.error) if self.error else ""
        status = {"error": refusal, "failure": failure, "thinking": thinking, "serial": next(self._serials)}
        self.view = self._position | status

    def _answer(self, widget: object, request: dict[str, Any], buffers: object) -> None:
        """Handle a request from the page, and always answer it. An error is shown, since no cell would print it."""
        refusal = ""
        try:
            refusal = self._carry_out(request)
            self._position = self._describe(self._session)
        except (Exception, KeyboardInterrupt, SystemExit) as error:
            self.error = error
        self._show(refusal)

    def _carry_out(self, request: dict[str, Any]) -> str:
        """Change the game as the page asks. Return the reason if the request is refused, and otherwise "".

        A move that was asked for in an earlier position, as by a repeated click, is not made.
        """
        session = self._session
        action = request["action"]
        player = session.player_to_move
        is_current = request["plies"] == len(session.states) - 1
        if action == "think" and is_current and player:
            self.error = None
            self._show(thinking=True)
            session.play(ask(player, [session.state], self._rng)[0])
            return ""
        try:
            if action == "restart":
                self._session = self._new_session()
            elif action == "undo":
                session.undo()
            elif action == "move" and is_current and player is None:
                session.play(request["move"])
            else:
                return ""
        except GamesenvError as refusal:
            return str(refusal)
        self.error = None
        return ""

"""The widget: the browser app's board, with the notebook's kernel in place of the server."""

import re
from collections.abc import Callable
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


def _joined(*paths: Path) -> str:
    """Concatenate files and drop their import lines, because a widget takes a single module and style sheet."""
    text = "\n".join(path.read_text(encoding="utf-8") for path in paths)
    return re.sub(r"^import .*\n", "", text, flags=re.MULTILINE)


class BoardWidget(anywidget.AnyWidget):  # type: ignore[misc]
    """The interactive board that `gamesenv.widget` returns."""

    _esm = _joined(_SCRIPTS / "dom.js", _SCRIPTS / "picture.js", _SCRIPTS / "board.js", _HERE / "widget.js")
    _css = _joined(_STYLES / "board.css", _HERE / "widget.css")
    view = traitlets.Dict().tag(sync=True)

    def __init__(self, new_session: Callable[[], GameSession], rng: np.random.Generator) -> None:
        super().__init__()
        self._new_session = new_session
        self._session = new_session()
        self._rng = rng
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

    def _show(self, error: str = "") -> None:
        session = self._session
        self.view = views.session_json(session, len(session.states) - 1, memory=False) | {"error": error}

    def _answer(self, widget: object, request: dict[str, Any], buffers: object) -> None:
        """Handle a request from the page. Ignore one made for an earlier position, such as a repeated click."""
        session = self._session
        if request["plies"] != len(session.states) - 1:
            return
        try:
            if request["action"] == "restart":
                self._session = self._new_session()
            elif request["action"] == "undo":
                session.undo()
            elif request["action"] == "think" and (player := session.player_to_move):
                session.play(ask(player, [session.state], self._rng)[0])
            elif request["action"] == "move" and session.player_to_move is None:
                session.play(request["move"])
        except GamesenvError as error:
            self._show(str(error))
        else:
            self._show()

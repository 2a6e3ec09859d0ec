"""OpenSpiel's names for moves, which depend on the position. gamesenv's own name for a move is its action number."""

import re
from typing import Any

from gamesenv.core.errors import GamesenvError, short_repr

_PREFIX = re.compile(r"^(\d+ - |[BW] )")
"""The part of a name that repeats the action number in backgammon and Maedn, or the mover's colour in Go."""
_DECORATION = re.compile(r"[*+#]+$|(?<=[a-z]\d)-(?=[a-z]\d)")
"""The marks for a capture, check or mate at the end of a name, and a hyphen between two squares."""


def name_of(state: Any, action: int) -> str:
    """Return OpenSpiel's name for a legal action in a `pyspiel.State`."""
    return " ".join(state.action_to_string(state.current_player(), action).split())


def _simplified(name: str) -> str:
    return _DECORATION.sub("", _PREFIX.sub("", name).lower())


def find_action(state: Any, typed: str) -> int | None:
    """Return the legal action of a `pyspiel.State` that OpenSpiel names `typed`, or None if there is none.

    An exact match comes first, since "bxc3" and "Bxc3" are different moves in chess. Otherwise case is ignored, and so
    are the parts of a name that people usually leave out.

    Raises:
        GamesenvError: If several moves match equally well.
    """
    typed = " ".join(typed.split())
    names = {action: name_of(state, action) for action in state.legal_actions()}
    matches = [action for action, name in names.items() if name == typed]
    matches = matches or [action for action, name in names.items() if name.rstrip("*+#") == typed.rstrip("*+#")]
    matches = matches or [action for action, name in names.items() if _simplified(name) == _simplified(typed)]
    if len(matches) > 1:
        choices = ", ".join(f"{action} for {names[action]}" for action in matches)
        raise GamesenvError(f"{short_repr(typed)} could mean several moves. Give an action number: {choices}.")
    return matches[0] if matches else None

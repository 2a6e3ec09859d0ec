"""PGN: tags in square brackets, and then the moves. It is the format that we write."""

import re
from collections.abc import Mapping

from gamesenv.core import replay
from gamesenv.core.game import State
from gamesenv.core.notation import SEMICOLON_COMMENT, TAG, normalize_text

_RESULT_AT_END = re.compile(r"(^|\s)(\*|1/2-1/2|\d{1,2}-\d{1,2})$")
_COMMENT = re.compile(r"\{[^}]*+\}?")
_PGN_COMMENT = re.compile(f"{_COMMENT.pattern}|{SEMICOLON_COMMENT}")


def is_tag_line(line: str) -> bool:
    return bool(TAG.match(line)) and movetext(line, starts_in_comment=False, after_tags=True) == ("", False)


def ends_with_result(line: str) -> bool:
    return bool(_RESULT_AT_END.search(line))


def movetext(line: str, starts_in_comment: bool, after_tags: bool) -> tuple[str, bool]:
    """A line without its tags and comments, and whether a comment in braces is still open at its end."""
    line = "{" + line if starts_in_comment else TAG.sub(" ", line)
    comment = _PGN_COMMENT if after_tags else _COMMENT
    last = "".join(comment.findall(line)[-1:])
    return comment.sub(" ", line).strip(), last.startswith("{") and not last.endswith("}")


def _tag(name: str, value: str) -> str:
    one_line = " ".join(normalize_text(value).split())
    escaped = re.sub(r'["\\]', r"\\\g<0>", one_line)
    return f'[{name} "{escaped}"]'


def write(state: State, secret: int | None, tags: Mapping[str, str]) -> str:
    """The game that led to `state`, as one line that `Game.replay` reads. A secret of None is left out."""
    game = state.game
    header = {"Format": str(replay.FORMAT), "Environment": game.id, "Options": replay.options_tag(game)}
    if secret is not None:
        header |= replay.secret_tags(game, secret)
    written = [_tag(name, value) for name, value in {**header, **tags}.items() if value]
    return " ".join([*written, *state.history])

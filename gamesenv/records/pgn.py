"""PGN: tags in square brackets, and then the moves. It is the format that we write."""

import re
from collections.abc import Mapping

from gamesenv.core import replay
from gamesenv.core.game import State
from gamesenv.core.notation import normalize_text

_TAGS = re.compile(r'(\[\s*\w+\s+".*?"\s*\]\s*)+')
_RESULT_AT_END = re.compile(r"(^|\s)(\*|1/2-1/2|\d{1,2}-\d{1,2})$")


def is_tag_line(line: str) -> bool:
    return bool(_TAGS.fullmatch(line))


def ends_with_result(line: str) -> bool:
    return bool(_RESULT_AT_END.search(line))


def ends_in_comment(line: str, starts_in_comment: bool) -> bool:
    """Whether a comment in braces is still open at the end of the line."""
    return line.rfind("{") > line.rfind("}") or (starts_in_comment and "}" not in line)


def _tag(name: str, value: str) -> str:
    one_line = " ".join(normalize_text(value).split())
    escaped = re.sub(r'["\\]', r"\\\g<0>", one_line)
    return f'[{name} "{escaped}"]'


def write(state: State, secret: int | None, tags: Mapping[str, str]) -> str:
    """The game that led to `state`, as one line that `Game.replay` reads. A secret of None is left out."""
    game = state.game
    header = {"Format": str(replay.FORMAT), "Environment": game.id, "Options": replay.options_tag(game)}
    if game.secrets > 1 and game.secret_option and secret is not None:
        header[game.secret_option.capitalize()] = str(secret)
    written = [_tag(name, value) for name, value in {**header, **tags}.items() if value]
    return " ".join([*written, *state.history])

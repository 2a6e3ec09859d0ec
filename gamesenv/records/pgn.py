"""Helpers for PGN (Portable Game Notation), the format that gamesenv writes: tags in square brackets, then moves."""

import re
from collections.abc import Mapping

from gamesenv.core.game import State, replay
from gamesenv.core.game.notation import SEMICOLON_COMMENT, TAG

_RESULT_AT_END = re.compile(r"(^|\s)(\*|1/2-1/2|\d{1,2}-\d{1,2})$")
_COMMENT = re.compile(r"\{[^{}]*+\}")
_PGN_COMMENT = re.compile(f"{_COMMENT.pattern}|{SEMICOLON_COMMENT}")
_TAG_NAME = re.compile(r'\[\s*+(\w++)\s++"')
_PART_OF_A_TAG = re.compile(r'\[\s*+[A-Za-z]|\[$|.*"\s*+\]$')


def ends_with_result(line: str) -> bool:
    return bool(_RESULT_AT_END.search(line))


def tag_names(line: str) -> set[str]:
    return set(_TAG_NAME.findall(_COMMENT.sub(" ", line).lower()))


def movetext(line: str, after_tags: bool) -> str:
    """Return a line without its tags and comments. A semicolon starts a comment only if `after_tags` is True."""
    return (_PGN_COMMENT if after_tags else _COMMENT).sub(" ", TAG.sub(" ", line)).strip()


def is_tag_line(line: str) -> bool:
    """Return whether a line holds tags and no moves. A damaged tag also counts."""
    rest = movetext(line, after_tags=True)
    return not rest if TAG.match(line) else bool(_PART_OF_A_TAG.match(rest))


def _tag(name: str, value: str) -> str:
    one_line = " ".join(value.split())
    escaped = re.sub(r'["\\]', r"\\\g<0>", one_line)
    return f'[{name} "{escaped}"]'


def write(state: State, secret: int | None, tags: Mapping[str, str]) -> str:
    """Return the game that led to `state` as one line of PGN, which `Game.replay` reads.

    Args:
        state: The last state of the game.
        secret: The secret that fixes the game's chance, or None to leave it out of the record.
        tags: Further tags to write. Tags with empty values are left out.
    """
    game = state.game
    header = {"Format": str(replay.FORMAT), "Environment": game.id, "Options": replay.options_tag(game)}
    if secret is not None:
        header |= game.secret_tags(secret)
    written = [_tag(name, value) for name, value in {**header, **tags}.items() if value]
    return " ".join([*written, *state.history])

"""Command lines as the user's shell writes them: by POSIX rules, or by those of Windows."""

import re
import shlex
import sys
from collections.abc import Iterable

ON_WINDOWS = sys.platform == "win32"
_PLAIN_ON_WINDOWS = re.compile(r"[\w.:/\\+=-][\w.:/\\+=@-]*")
"""Neither cmd.exe nor PowerShell gives such a word a meaning of its own."""


def _quoted_for_windows(word: str) -> str:
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    doubled_backslashes = re.sub(r'(\\+)("|$)', r"\1\1\2", word)  # Before a quote, they would escape it.
    return '"' + doubled_backslashes.replace('"', '""') + '"'


def join(words: Iterable[str]) -> str:
    return " ".join(map(_quoted_for_windows, words)) if ON_WINDOWS else shlex.join(words)


def split(line: str) -> list[str]:
    """It raises `ValueError` for a quote that is not closed."""
    reader = shlex.shlex(line, posix=True)
    reader.whitespace_split = True
    reader.commenters = ""
    if ON_WINDOWS:  # A backslash or an apostrophe is part of a path there.
        reader.escape = ""
        reader.quotes = '"'
    return list(reader)

"""Command lines as the user's shell writes them: by POSIX rules, or by those of Windows."""

import re
import shlex
import sys
from collections.abc import Iterable

ON_WINDOWS = sys.platform == "win32"
_PLAIN_ON_WINDOWS = re.compile(r"[\w.:/\\+=-][\w.:/\\+=@-]*")
"""Neither cmd.exe nor PowerShell gives such a word a meaning of its own."""
_QUOTED_ON_WINDOWS = r'"(?:[^"]|"")*"'
"""Two quotes inside stand for one. Backslashes and apostrophes are plain, since paths have them."""


def _quoted_for_windows(word: str) -> str:
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    doubled_backslashes = re.sub(r'(\\+)("|$)', r"\1\1\2", word)  # Before a quote, they would escape it.
    return '"' + doubled_backslashes.replace('"', '""') + '"'


def join(words: Iterable[str]) -> str:
    return " ".join(map(_quoted_for_windows, words)) if ON_WINDOWS else shlex.join(words)


def split(line: str) -> list[str]:
    """It raises `ValueError` for a quote that is not closed."""
    if not ON_WINDOWS:
        return shlex.split(line)
    if line.count('"') % 2:
        raise ValueError("No closing quotation")
    words = re.findall(f'(?:{_QUOTED_ON_WINDOWS}|[^\\s"])+', line)
    return [re.sub(_QUOTED_ON_WINDOWS, lambda quoted: quoted[0][1:-1].replace('""', '"'), word) for word in words]

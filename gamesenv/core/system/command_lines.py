"""Quoting and splitting of command lines, by the rules of Windows on Windows and by POSIX rules elsewhere."""

import re
import shlex
import sys
from collections.abc import Iterable

ON_WINDOWS = sys.platform == "win32"
_PLAIN_ON_WINDOWS = re.compile(r"[\w.:/\\+=-][\w.:/\\+=@-]*")
"""The pattern of a word that needs no quotes, because neither cmd.exe nor PowerShell treats it specially."""
_QUOTED_ON_WINDOWS = r'"(?:[^"]|"")*"'
"""The pattern of a quoted string, in which a doubled quote stands for one quote.

Backslashes and apostrophes are ordinary characters, because paths contain them.
"""


def _quoted_for_windows(word: str) -> str:
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    doubled_backslashes = re.sub(r'(\\+)("|$)', r"\1\1\2", word)  # A single backslash would escape a quote.
    return '"' + doubled_backslashes.replace('"', '""') + '"'


def join(words: Iterable[str]) -> str:
    """Join `words` into a command line, quoted for the user's shell."""
    return " ".join(map(_quoted_for_windows, words)) if ON_WINDOWS else shlex.join(words)


def split(line: str) -> list[str]:
    """Split a command line into its words.

    Raises:
        ValueError: A quotation mark is not closed.
    """
    if not ON_WINDOWS:
        return shlex.split(line)
    if line.count('"') % 2:
        raise ValueError("No closing quotation")
    words = re.findall(f'(?:{_QUOTED_ON_WINDOWS}|[^\\s"])+', line)
    return [re.sub(_QUOTED_ON_WINDOWS, lambda quoted: quoted[0][1:-1].replace('""', '"'), word) for word in words]

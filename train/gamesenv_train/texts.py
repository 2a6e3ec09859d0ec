"""Text files as editors save them.

A detector made for prose will not do: charset-normalizer takes full-width moves in Shift-JIS for Windows-1252.
"""

import codecs
import re
from contextlib import suppress
from pathlib import Path

from gamesenv import GamesenvError

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def read_limited(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise GamesenvError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > limit:
        raise GamesenvError(f"{path} is over the limit of {limit / 1e6:g} MB.")
    return content


def _encodings(content: bytes) -> list[str]:
    if marked := [name for mark, name in _MARKS.items() if content.startswith(mark)]:
        return marked[:1]
    if b"\0" in content:  # UTF-16 without its mark: most characters are ASCII, with a zero on one side.
        return ["utf-16-le" if content[1::2].count(0) > content[::2].count(0) else "utf-16-be"]
    # A lone accented letter of Windows-1252 can pass for half a kanji, but Japanese comes in runs of high bytes.
    japanese = re.search(
        rb"[\x81-\x9f][\x40-\xfc][\x81-\x9f\xe0-\xef]|[\x81\x82\x83][\x40-\xfc]|[\x80-\xff]{2}", content
    )
    return ["utf-8", *(("cp932", "cp1252") if japanese else ("cp1252", "cp932"))]


def decode(content: bytes, path: Path) -> str:
    """The text, with every line ending as a newline."""
    for encoding in _encodings(content):
        with suppress(UnicodeError):
            if "\0" not in (text := content.decode(encoding)):
                return re.sub(r"\r*\n|\r", "\n", text).rstrip("\x1a")
    raise GamesenvError(f"{path} is not text in UTF-8, UTF-16 or Shift-JIS. Save it as UTF-8.")

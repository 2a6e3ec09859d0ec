"""Files as text, however an editor has saved them."""

import os
import re
from pathlib import Path

import chardet

from gamesenv.core.errors import GamesenvError, short_repr

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_USUAL_OTHERS = ["cp932", "cp1252"]
_END_OF_FILE = b"\x1a"
"""Old Windows programs write this byte after the last line."""


def read_limited(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        is_folder = os.path.isdir(path)  # noqa: PTH112
        reason = "it is a folder" if is_folder else error.strerror  # Windows says only that permission is denied.
        raise GamesenvError(f"Cannot read {path}: {reason}.") from None
    if len(content) > limit:
        raise GamesenvError(f"{path} is over the limit of {limit / 1e6:g} MB.")
    return content


def decode(content: bytes, name: object, encoding: str | None = None, declared: str | None = None) -> str:
    """Return a file's text, with every line ending as a newline.

    Args:
        content: The bytes of the file.
        name: What an error calls the file.
        encoding: The user's choice. Without it, chardet chooses among the UTF forms, Shift-JIS and Windows-1252.
        declared: An encoding that the file's format names. It takes the place of the last two.
    """
    candidates = _UNICODE + ([declared] if declared else _USUAL_OTHERS)
    try:
        chosen = (
            encoding
            or chardet.detect(
                content.removesuffix(_END_OF_FILE),
                max_bytes=len(content) + 1,
                include_encodings=candidates,
                no_match_encoding=candidates[-1],
            )["encoding"]
        )
        if chosen is None:
            raise UnicodeError
        text = content.decode(chosen, "strict" if encoding else "replace")
    except UnicodeError:
        tried = encoding or "a usual encoding"
        raise GamesenvError(f"{name} is not text in {tried}. Save it as UTF-8, or give the right --encoding.") from None
    except (LookupError, ValueError):
        raise GamesenvError(
            f"Unknown encoding {short_repr(encoding or declared)}. Give --encoding utf-8, utf-16, cp932 or cp1252."
        ) from None
    return re.sub(r"\r\r\n|\r\n?", "\n", text).removeprefix("\ufeff").rstrip("\x1a")

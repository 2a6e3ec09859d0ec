"""Reading and decoding of text files, in the encodings and line endings that editors commonly use."""

import os
import re
from pathlib import Path

import chardet

from gamesenv.core.errors import GamesenvError, short_repr

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_USUAL_OTHERS = ["cp932", "cp1252"]
_END_OF_FILE = b"\x1a"
"""The Ctrl-Z byte, which old Windows programs write after the last line."""


class UndecodableError(GamesenvError):
    """The error for content that cannot be decoded, so that a caller without an encoding option can reword it."""


def read_limited(path: Path, limit: int) -> bytes:
    """Return a file's bytes. Raise `GamesenvError` if it cannot be read, or is longer than `limit` bytes."""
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
        name: The name of the file in error messages.
        encoding: The encoding to use. By default, chardet chooses among the UTF forms, Shift-JIS and Windows-1252.
        declared: An encoding that the file itself declares. It replaces Shift-JIS and Windows-1252 as a candidate.

    Raises:
        UndecodableError: If the encoding is unknown, or the content is not text in it.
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
        advice = "Save it as UTF-8, or give the right --encoding."
        raise UndecodableError(f"{name} is not text in {tried}. {advice}") from None
    except (LookupError, ValueError):
        raise UndecodableError(
            f"Unknown encoding {short_repr(encoding or declared)}. Give --encoding utf-8, utf-16, cp932 or cp1252."
        ) from None
    return re.sub(r"\r\r\n|\r\n?", "\n", text).removeprefix("\ufeff").rstrip("\x1a")

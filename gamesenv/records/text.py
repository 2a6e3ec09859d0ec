"""Files as text, however an editor has saved them."""

import os
import re
from pathlib import Path

import chardet

from gamesenv.core.errors import GamesenvError, short_repr

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_USUAL_OTHERS = ["cp932", "cp1252"]
_END_OF_FILE = "\x1a"
"""Old Windows programs write it after the last line."""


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
    """The text, with every line ending as a newline. `name` is what an error calls the file.

    An encoding that the file has `declared` is only a candidate, since an editor may have saved it in another.
    """
    errors = "strict" if encoding else "replace"  # One damaged byte must not cost the whole file.
    if encoding is None:
        others = [declared] if declared and not declared.lower().startswith("utf") else _USUAL_OTHERS
        sample = content.removesuffix(_END_OF_FILE.encode())
        try:
            found = chardet.detect(
                sample, max_bytes=len(content) + 1, include_encodings=_UNICODE + others, no_match_encoding=others[0]
            )
        except ValueError:
            raise GamesenvError(f"{name} declares the unknown encoding {declared}. Give --encoding.") from None
        encoding = found["encoding"]
    if encoding is None:
        raise GamesenvError(f"{name} is not text in a usual encoding. Save it as UTF-8, or give --encoding.")
    try:
        text = content.decode(encoding, errors)
    except LookupError:
        raise GamesenvError(f"Unknown encoding {short_repr(encoding)}. Try utf-8, utf-16, cp932 or cp1252.") from None
    except UnicodeError:
        raise GamesenvError(
            f"{name} is not text in {encoding}. Save it as UTF-8, or give another --encoding."
        ) from None
    return re.sub(r"\r\r\n|\r\n?", "\n", text).removeprefix("\ufeff").rstrip(_END_OF_FILE)

"""The moves and tags in the record of one game, as people write it: a plain list, numbered moves, PGN or GGF."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.spec import GameSpec

MAX_BYTES = 1_000_000

_DASHES = dict.fromkeys([0x2010, 0x2011, 0x2012, 0x2013, 0x2212], "-") | {0x2014: "--"}
_INVISIBLE = dict.fromkeys([0xFEFF, 0x200B, 0x200E, 0x200F, 0x1A], "")
_QUOTES = dict.fromkeys([0x201C, 0x201D], '"')
_TAG_OR_COMMENT = re.compile(r'\[\s*(\w+)\s+"((?:[^"\\\n]|\\.)*)"\s*\]|\{[^{}]*\}|#[^\n]*')
_GGF_PROPERTY = re.compile(r"(?<![A-Za-z])([A-Za-z]+)\[([^\[\]]*)\]")
_RESULT = re.compile(r"\*|1/2-1/2|\(?\d{1,2}[-:]\d{1,2}\)?")
_CHESS_RESULTS = {"*", "1-0", "0-1", "1/2-1/2"}
_SEPARATOR_OR_MOVE_NUMBER = re.compile(r"[\s,;]+|\b\d+\.+")
# A wall's or a white disc's letter is no suffix where a digit follows: "e3h4" is e3, then h4.
_TOKEN = re.compile(
    r"(?P<number>\d+(?:[.:)]+|(?=[a-z]\d)))"
    r"|(?P<move>pass|(?:pa|ps)(?![a-z]{2})|--|[a-z]\d(?:[hvw](?!\d))?(?!\d)|\d+(?!\w))[!?]*"
    r"|(?P<gap>[\s,;\u3001]+|-|\.)"
    r"|(?P<other>[^\s,;]+)"
)


class Record(NamedTuple):
    moves: Sequence[str | int]
    tags: Mapping[str, str]
    """By their names in lower case."""


def normalize_text(text: str) -> str:
    """Text without what editors add: full-width forms, typographic dashes and quotes, and invisible marks."""
    return unicodedata.normalize("NFKC", text).translate(_DASHES | _INVISIBLE | _QUOTES).strip()


def _parse_ggf(text: str) -> Record:
    if text.count("(;") > 1 or not text.endswith(";)"):
        raise GamesenvError("A GGF record must hold one game, from '(;' to ';)'.")
    properties = [(name.upper(), value) for name, value in _GGF_PROPERTY.findall(text)]
    # A move may be followed by an evaluation and a time, after slashes.
    moves = [value.split("/")[0].strip().lower() for name, value in properties if name in ("B", "W")]
    board = dict(properties).get("BO")
    if not board:
        return Record(moves, {})
    without_size = board.strip().lstrip("0123456789")
    return Record(moves, {"position": without_size})


def _without_result(text: str, numeric: bool) -> str:
    *body, last = text.rsplit(maxsplit=1) or [""]
    is_result = last in _CHESS_RESULTS or (not numeric and _RESULT.fullmatch(last))
    return "".join(body) if is_result else text


def _split_moves(text: str, numeric: bool) -> Iterator[str]:
    """`numeric` says that moves are bare numbers, which a score or a move number could be mistaken for.

    In such a game a doubtful move number is passed on as a move, so that replaying names it in an error.
    """
    number_without_move = None
    previous_number = 0
    for token in _TOKEN.finditer(_without_result(text, numeric)):
        if token["number"] and numeric:
            number = int(token["number"].rstrip(".:)")[:9])
            in_order = number == 1 if previous_number == 0 else number > previous_number
            if number_without_move or not in_order:
                yield token["number"]
            number_without_move = token["number"]
            previous_number = number
        elif word := token["move"] or token["other"]:
            number_without_move = None
            yield word
    if number_without_move:
        yield number_without_move


@lru_cache(maxsize=64)
def _has_usual_move_names(game: GameSpec) -> bool:
    """Whether `_TOKEN` knows the game's moves. Those of a user's game may have to be separated by spaces."""
    tokens = map(_TOKEN.fullmatch, game.moves[0])
    return all(token and token["move"] for token in tokens)


def parse(game: GameSpec, record: str | Sequence[str | int]) -> Record:
    """Split a record into moves and tags. Whether the moves are legal is not checked here."""
    if isinstance(record, bytes | bytearray) or not hasattr(record, "__len__"):
        raise GamesenvError(f"A record is text or a list of moves, got {short_repr(record)}.")
    if len(record) > MAX_BYTES or (isinstance(record, str) and len(record.encode(errors="replace")) > MAX_BYTES):
        raise GamesenvError("The record is over the limit of 1 MB a game.")
    if not isinstance(record, str):
        return Record(list(record), {})
    text = normalize_text(record.replace("\r", "\n"))
    if text.startswith("(;"):
        return _parse_ggf(text)
    tags = {name.lower(): value for name, value in _TAG_OR_COMMENT.findall(text) if name}
    movetext = _TAG_OR_COMMENT.sub(" ", text).lower()
    if _has_usual_move_names(game):
        return Record(list(_split_moves(movetext, numeric=game.moves[0][0].isdigit())), tags)
    words = _SEPARATOR_OR_MOVE_NUMBER.split(movetext)
    return Record([word for word in words if word and word not in _CHESS_RESULTS], tags)

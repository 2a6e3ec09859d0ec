"""The parser that splits the record of one game into moves and tags.

It reads plain move lists, numbered moves, signed moves (`+f5-d6`), PGN and GGF. A hyphen joins two cells into one move
(`b2-b3`) only in a game that has such moves. In other games it separates two moves.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.game.spec import GameSpec

MAX_BYTES = 1_000_000

_DASHES = dict.fromkeys([0x2010, 0x2011, 0x2012, 0x2013, 0x2212], "-") | {0x2014: "--"}
_INVISIBLE = dict.fromkeys([0xFEFF, 0x200B, 0x200E, 0x200F, 0x1A], "")
_QUOTES = dict.fromkeys([0x201C, 0x201D], '"')
# This matches a PGN tag, whose value may contain unescaped quotes. A value never extends into the next tag, which keeps
# the search linear in time.
_TAG = r'\[\s*+(\w++)\s++"((?:[^"\\\n\[]|\\(?!"\s*+\]\s*+$).?|\\|"(?!\s*+\])|\[(?!\s*+\w++\s++"))*+)"\s*+\]'
TAG = re.compile(_TAG, re.MULTILINE)
_TAG_OR_COMMENT = re.compile(_TAG + r"|\{[^{}]*+\}|#[^\n]*+", re.MULTILINE)
# In PGN a semicolon starts a comment too, unless it stands between two moves without a space.
SEMICOLON_COMMENT = r"(?:(?<!\w);|;(?![A-Za-z]?\d))[^\n]*+"
_PGN_TAG_OR_COMMENT = re.compile(rf"{_TAG_OR_COMMENT.pattern}|{SEMICOLON_COMMENT}|\$\d++", re.MULTILINE)
_GGF_PROPERTY = re.compile(r"(?<![A-Za-z])([A-Za-z]+)\[([^\[\]]*)\]")
# `_BOARD` matches a board of discs, written whole or row by row, and the side to move. It also accepts letters that no
# game uses, and a mistyped cell, so that the game's own parser can report the mistake.
_CELL = r"[-.xo*?bw_]"
_BOARD = re.compile(
    rf'(?!(?<=\d)\.)(?P<cells>{_CELL}{{4,}}+(?:(?:\s++|/){_CELL}{{4,}}+)*+[^\s,;|"]*+)'
    r'(?:(?:\s++|[ ,;|"]++(?=[xo]))(?P<mover>black|white|red|blue|[xo*bw])(?: to (?:move|play))?(?!\w))?',
    re.IGNORECASE,
)
_CELLS = re.compile(_CELL, re.IGNORECASE)
_FEWEST_CELLS = 16
_PAWNS_AND_WALLS = re.compile(
    r"(?:[a-z]\d *+){2,4}/[a-z\d ]*+/ *+\d++(?: ++\d++){1,3} *+/ *+\d++(?: *+/ *+\d++)?", re.IGNORECASE
)
_START_TAGS = {"board", "start", "startpos", "startposition", "initialposition", "setup"}
SCORED_MOVE = re.compile(r"(?<!\w)(?:[a-z]\d[hvw]?|pass|pa|ps) ?: ?[+-]?\d++(?:\.\d++)?(?![\w:])", re.IGNORECASE)
"""The pattern of a move with its score in an endgame problem, as in `B1:-2`.

Such moves list the alternatives, and are not played.
"""
_SCORE = re.compile(r"\*|1/2-1/2|\(?(?:\d{1,2}[-:]\d{1,2}|[bw]?[+-]\d{1,2}(?:\.\d+)?)\)?")
_CHESS_RESULTS = {"*", "1-0", "0-1", "1/2-1/2"}
_SIGNED_MOVES = re.compile(r"((?:[+-](?:[a-z]\d|pa(?:ss)?)\s*+)++)(?::[\s\d+-]*+)?")
_SEPARATOR_OR_MOVE_NUMBER = re.compile(r"[\s,;]+|\b\d+\.+")
_CELL_MOVE = re.compile(r"[a-z]\d++(?:[-x]?[a-z]\d++)*+(?:=?[a-z]++)?")
_BETWEEN_CELLS = re.compile(r"(?<=\d)[-x]?(?=[a-z]\d)")
# The suffix of a wall (h, v) or a white disc (w) cannot be followed by a digit: "e3h4" is e3 and then h4.
_TOKEN = re.compile(
    r"(?P<number>\d++(?:[.:)]+|(?=[a-z]\d)))"
    r"|(?P<move>pass|(?:pa|ps)(?![a-z]{2})|--|[a-z]\d(?:[hvw](?!\d))?(?!\d)|[hv][a-z]\d(?!\d)|\d++(?!\w))[!?]*"
    r"|(?P<gap>[\s,;/\u3001]+|(?<!\s)-|-(?!\d)|\.)"
    r"|(?P<other>[^\s,;]+)"
)


class Record(NamedTuple):
    """The parsed record of one game. Its moves have not been checked for legality."""

    moves: Sequence[str | int]
    tags: Mapping[str, str]
    """The values of the record's tags, keyed by their names in lower case."""
    movers: Sequence[int] = ()
    """The seat that made each move, or an empty sequence if the format does not say."""


class FoundPosition(NamedTuple):
    """A position that was found in a longer text, where it spans the indices `start` to `end`."""

    text: str
    """The position in the notation of `Game.position`. It has not been validated."""
    start: int
    end: int


def normalize_characters(text: str) -> str:
    """Return `text` with plain forms of full-width characters, dashes and quotes, and without invisible marks."""
    return text if text.isascii() and "\x1a" not in text else _normalized(text)


def _normalized(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_DASHES | _INVISIBLE | _QUOTES)


def normalize_text(text: str) -> str:
    return normalize_characters(text).strip()


def normalize_outside_tags(text: str) -> str:
    """Normalise the characters of `text`, except inside tags, whose values may be people's names."""
    if text.isascii():
        return normalize_characters(text)
    parts = []
    position = 0
    for tag in TAG.finditer(text):
        parts += [_normalized(text[position : tag.start()]), tag[0]]
        position = tag.end()
    return "".join([*parts, _normalized(text[position:])])


def _ggf_tags(properties: Mapping[str, str]) -> dict[str, str]:
    """Convert the properties of a GGF record to the equivalent PGN tags."""
    tags = {"black": properties.get("PB", ""), "white": properties.get("PW", "")}
    kind = properties.get("TY", "").lower()
    if size := re.search(r"\d+", kind or properties.get("BO", "")):
        tags["size"] = size[0]
    if properties.get("GM", "othello").lower() not in ("othello", "reversi"):
        tags["variant"] = properties["GM"]
    elif "a" in kind:
        tags["variant"] = "anti-Othello"
    elif "k" in kind:
        tags["variant"] = "Othello with komi"
    if board := properties.get("BO"):
        tags["position"] = board.strip().lstrip("0123456789")
    elif "r" in kind and "variant" not in tags:
        raise GamesenvError("The record has a random start, but no BO to say what it was.")
    return tags


def _parse_ggf(text: str) -> Record:
    if text.count("(;") > 1 or not text.endswith(";)"):
        raise GamesenvError("A GGF record must hold one game, from '(;' to ';)'.")
    properties = [(name.upper(), value) for name, value in _GGF_PROPERTY.findall(text)]
    played = [(name, value) for name, value in properties if name in ("B", "W")]
    # A move may be followed by an evaluation and a time, after slashes.
    moves = [normalize_text(value).split("/")[0].strip().lower() for _, value in played]
    return Record(moves, _ggf_tags(dict(properties)), ["BW".index(name) for name, _ in played])


def _without_result(text: str, numeric: bool) -> str:
    """Remove a trailing result or score. If moves are `numeric`, remove only a chess-style result such as 1-0."""
    *body, last = text.rsplit(maxsplit=1) or [""]
    is_result = last in _CHESS_RESULTS or (not numeric and _SCORE.fullmatch(last))
    return "".join(body).rstrip(":") if is_result else text


def _split_moves(text: str, numeric: bool) -> Iterator[str]:
    """Yield the moves in `text`, skipping move numbers, separators and the final result.

    `numeric` means that the game's moves are bare numbers, which are easily confused with scores and move numbers. In
    such a game a suspicious move number is yielded as a move, so that replaying the record reports it.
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
def has_usual_move_names(game: GameSpec) -> bool:
    """Return whether the standard tokeniser recognises all of the game's move names.

    If it does not, as may happen in a user's game, the moves of a record need separators between them.
    """
    tokens = map(_TOKEN.fullmatch, game.moves[0])
    return not (game.has_dice or game.reads_labels) and all(token and token["move"] for token in tokens)


def has_numeric_moves(game: GameSpec) -> bool:
    """Return whether the game's moves are named by numbers, as in Stones."""
    return game.moves[0][0].isdigit()


def spellings(move: str) -> list[str]:
    """Return the names that a move may have if it is written with its cells, or an empty list if it is not.

    "b2-c3", "b2xc3" and "b2c3" all give "b2c3" and "b2xc3". A promotion such as "a7-a8=Q" loses its equals sign.
    """
    move = normalize_text(move).lower()
    if not _CELL_MOVE.fullmatch(move):
        return []
    return [_BETWEEN_CELLS.sub(joint, move).replace("=", "") for joint in ("", "x")]


def _named(game: GameSpec, word: str) -> str:
    """Return the name of the move that `word` spells, or `word` itself if it spells none."""
    names = (name for name in [word, *spellings(word)] if any(name in actions for actions in game.actions))
    return next(names, word)


def _words(movetext: str) -> list[str]:
    return [word for word in _SEPARATOR_OR_MOVE_NUMBER.split(movetext) if word and word not in _CHESS_RESULTS]


def _direction_last(game: GameSpec, move: str) -> str:
    """Convert a wall that is written with its direction first, as some programs do: "he3" becomes "e3h"."""
    turned = move[1:] + move[0]
    return turned if move[0] in "hv" and move not in game.actions[0] and turned in game.actions[0] else move


def split_moves(game: GameSpec, movetext: str) -> list[str]:
    """Split lower-case text into the words that should be moves. Unknown words are kept, to be reported later."""
    if has_usual_move_names(game):
        return [_direction_last(game, move) for move in _split_moves(movetext, has_numeric_moves(game))]
    return [_named(game, word) for word in _words(movetext)]


def mover_letter(game: GameSpec, mover: str) -> str:
    """Return X or O for a side's name or initial, and any other text as it is."""
    letters = {"b": "X", "w": "O"} if game.seat_names[0] == "Black" else {}
    letters |= {name.lower(): letter for name, letter in zip(game.seat_names, "XO", strict=False)}
    return letters.get(mover.lower(), mover)


def _position_from(game: GameSpec, board: re.Match[str]) -> FoundPosition | None:
    """Return the position in a match of `_BOARD`, or None if the match is too short or only a ruled line."""
    cells = _CELLS.findall(board["cells"])
    is_mostly_cells = len(cells) >= max(_FEWEST_CELLS, 0.7 * len(board["cells"]))
    if not is_mostly_cells or not (board["mover"] or (len(set(cells)) > 1 and set(cells) & set("XOxoBWbw"))):
        return None
    text = f"{board['cells'].replace('/', ' ')} {mover_letter(game, board['mover'] or '')}"
    return FoundPosition(text.strip(), *board.span())


def find_positions(game: GameSpec, text: str) -> list[FoundPosition]:
    """Return each part of `text` that has the shape of a position: a board of discs, or pawns and walls."""
    found = [position for board in _BOARD.finditer(text) if (position := _position_from(game, board))]
    if not found and text.count("/") >= 3:
        return [FoundPosition(each[0], *each.span()) for each in _PAWNS_AND_WALLS.finditer(text)]
    return found


def is_part_of_a_board(text: str) -> bool:
    """Return whether `text` is nothing but a row or two of a board, with a disc in it."""
    board = _BOARD.fullmatch(text)
    return bool(board and not _CELLS.sub("", board["cells"]).strip() and set(board["cells"]) & set("XOxo"))


def _leading_position(game: GameSpec, text: str) -> FoundPosition | None:
    if board := _BOARD.match(text):
        return _position_from(game, board)
    found = _PAWNS_AND_WALLS.match(text)
    return FoundPosition(found[0], *found.span()) if found else None


def _after_a_position(movetext: str) -> str:
    """Return the moves that follow a position, without an endgame problem's scored moves and its % comment."""
    movetext = re.sub(r"%[^\n]*+", "", movetext).strip(" \t\n,;")
    return movetext if SCORED_MOVE.sub("", movetext).strip(" \t\n,;") else ""


def parse(game: GameSpec, record: str | Sequence[str | int] | Record) -> Record:
    """Split a record into moves and tags, without checking that the moves are legal.

    Raises:
        GamesenvError: The record is neither text nor a list, is larger than 1 MB, or is malformed GGF.
    """
    if isinstance(record, Record):
        return record
    if isinstance(record, bytes | bytearray) or not hasattr(record, "__len__"):
        raise GamesenvError(f"A record is text or a list of moves, got {short_repr(record)}.")
    if len(record) > MAX_BYTES or (isinstance(record, str) and len(record.encode(errors="replace")) > MAX_BYTES):
        raise GamesenvError("The record is over the limit of 1 MB a game.")
    if not isinstance(record, str):
        return Record(list(record), {})
    text = record.replace("\r", "\n").translate(_INVISIBLE).strip()
    if text.startswith("(;"):
        return _parse_ggf(text)
    text = normalize_outside_tags(text).strip()
    skipped = _PGN_TAG_OR_COMMENT if TAG.search(text) else _TAG_OR_COMMENT
    tags = {name.lower(): re.sub(r'\\(["\\])', r"\1", value) for name, value in skipped.findall(text) if name}
    for name in sorted(_START_TAGS & tags.keys()):
        if set_up := _leading_position(game, normalize_text(tags[name])):
            tags.setdefault("position", set_up.text)
    movetext = skipped.sub(" ", text).strip()
    if set_up := _leading_position(game, movetext):
        tags["position"] = set_up.text
        movetext = _after_a_position(movetext[set_up.end :])
    if not game.reads_labels:
        movetext = movetext.lower()  # This comes last because the case of a board's letters can matter.
    if "+" in movetext and (signed := _SIGNED_MOVES.fullmatch(movetext)):
        signs, moves = zip(*re.findall(r"([+-])(\w+)", signed[1]), strict=True)
        return Record(moves, tags, ["+-".index(sign) for sign in signs])
    if has_numeric_moves(game) and any(map(spellings, words := _words(movetext))):
        return Record(words, tags)  # These may be the labels of numbered moves, which must stay whole.
    return Record(split_moves(game, movetext), tags)

"""Records of games as people write them: plain lists, numbered moves, PGN and GGF."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from gamesenv.errors import GamesenvError, quoted
from gamesenv.games.state import State

if TYPE_CHECKING:
    from gamesenv.games.game import Game

MAX_BYTES = 1_000_000
FORMAT = 1
"""The version in the `Format` tag of the records that we write."""

_PASSES = {"pass", "pa", "ps", "--"}
_DASHES = dict.fromkeys([0x2010, 0x2011, 0x2012, 0x2013, 0x2212], "-") | {0x2014: "--"}
_INVISIBLE = dict.fromkeys([0xFEFF, 0x200B, 0x200E, 0x200F, 0x1A], "")
_QUOTES = dict.fromkeys([0x201C, 0x201D], '"')
_TAG_OR_COMMENT = re.compile(r'\[\s*(\w+)\s+"((?:[^"\\\n]|\\.)*)"\s*\]|\{[^{}]*\}|#[^\n]*')
_GGF_PROPERTY = re.compile(r"(?<![A-Za-z])([A-Za-z]+)\[([^\[\]]*)\]")
_RESULT = re.compile(r"\*|1/2-1/2|\(?\d{1,2}[-:]\d{1,2}\)?")
_CHESS_RESULTS = {"*", "1-0", "0-1", "1/2-1/2"}
# A wall's or a white disc's letter is no suffix where a digit follows: "e3h4" is e3, then h4.
_TOKEN = re.compile(
    r"(?P<number>\d+(?:[.:)]+|(?=[a-z]\d)))"
    r"|(?P<move>pass|(?:pa|ps)(?![a-z]{2})|--|[a-z]\d(?:[hvw](?!\d))?(?!\d)|\d+(?!\w))[!?]*"
    r"|(?P<gap>[\s,;\u3001]+|-|\.)"
    r"|(?P<other>[^\s,;]+)"
)


class _Record(NamedTuple):
    moves: Sequence[str | int]
    tags: Mapping[str, str]


def plain(text: str) -> str:
    """Text without what editors add: full-width forms, typographic dashes and quotes, invisible marks."""
    return unicodedata.normalize("NFKC", text).translate(_DASHES | _INVISIBLE | _QUOTES).strip()


def _read_ggf(text: str) -> _Record:
    if text.count("(;") > 1 or not text.endswith(";)"):
        raise GamesenvError("A GGF record must hold one game, from '(;' to ';)'.")
    properties = [(name.upper(), value) for name, value in _GGF_PROPERTY.findall(text)]
    moves = [value.split("/")[0].strip().lower() for name, value in properties if name in ("B", "W")]
    board = dict(properties).get("BO")
    return _Record(moves, {"position": board.strip().lstrip("0123456789")} if board else {})


def _read_moves(text: str, numeric: bool) -> Iterator[str]:
    """`numeric` says that moves are bare numbers, which a score or a move number could be mistaken for."""
    *body, last = text.rsplit(maxsplit=1) or [""]
    if last in _CHESS_RESULTS or (not numeric and _RESULT.fullmatch(last)):
        text = "".join(body)
    dangling, previous = None, 0
    for token in _TOKEN.finditer(text):
        if token["number"] and numeric:
            number = int(token["number"].rstrip(".:)")[:9])
            if dangling or number <= previous or (previous == 0 and number != 1):
                yield token["number"]
            dangling, previous = token["number"], number
        elif word := token["move"] or token["other"]:
            dangling = None
            yield word
    if dangling:
        yield dangling


@lru_cache(maxsize=64)
def _usual_names(game: "Game") -> bool:
    """Whether `_TOKEN` knows the game's moves. Those of a game from outside may have to be parted by spaces."""
    return all((token := _TOKEN.fullmatch(move)) and token["move"] for move in game.moves[0])


def _read(game: "Game", record: str | Sequence[str | int]) -> _Record:
    if isinstance(record, bytes | bytearray) or not hasattr(record, "__len__"):
        raise GamesenvError(f"A record is text or a list of moves, got {quoted(record)}.")
    if len(record) > MAX_BYTES or (isinstance(record, str) and len(record.encode(errors="replace")) > MAX_BYTES):
        raise GamesenvError("The record is over the limit of 1 MB a game.")
    if not isinstance(record, str):
        return _Record(list(record), {})
    text = plain(record.replace("\r", "\n"))
    if text.startswith("(;"):
        return _read_ggf(text)
    tags = {name.lower(): value for name, value in _TAG_OR_COMMENT.findall(text) if name}
    movetext = _TAG_OR_COMMENT.sub(" ", text).lower()
    if not _usual_names(game):
        return _Record(
            [word for word in re.split(r"[\s,;]+|\b\d+\.+", movetext) if word and word not in _CHESS_RESULTS], tags
        )
    return _Record(list(_read_moves(movetext, numeric=game.moves[0][0].isdigit())), tags)


def _play(start: State, moves: Sequence[str | int]) -> list[State]:
    states = [start]
    for number, move in enumerate(moves, start=1):
        try:
            named = "pass" if move in _PASSES else move
            passing = start.game.actions[states[-1].mover].get("pass")
            while states[-1].legal_actions() == [passing] and states[-1].action(named) != passing:
                states.append(states[-1].play("pass"))
            states.append(states[-1].play(named))
        except (GamesenvError, TypeError) as error:
            raise GamesenvError(f"Move {number} of the record: {error}") from None
    return states


def _check_tags(game: "Game", tags: Mapping[str, str]) -> None:
    if "fen" in tags:
        raise GamesenvError('The FEN tag is not read: give the start as [Position "..."] instead.')
    if "format" not in tags or "environment" not in tags:
        return
    if tags["format"] != str(FORMAT):
        raise GamesenvError(f"The record has format {quoted(tags['format'])}; this gamesenv reads {FORMAT}.")
    written_for = f"{tags['environment']} {tags.get('options', '')}".strip()
    expected = f"{game.id} {_options_tag(game)}".strip()
    if written_for != expected:
        raise GamesenvError(f"The record is a game of {quoted(written_for)}, not of {expected!r}.")


def replay(game: "Game", record: str | Sequence[str | int], secret: int) -> State:
    return unfold(game, record, secret)[-1]


def unfold(game: "Game", record: str | Sequence[str | int], secret: int) -> list[State]:
    """Every state of a record, from its start. `secret` is used unless a tag, or the moves themselves, rule it out."""
    moves, tags = _read(game, record)
    _check_tags(game, tags)
    secrets = sorted(game.possible_secrets(), key=lambda other: other != secret)
    if game.secrets > 1 and (stated := tags.get(game.secret_option or "")) is not None:
        secrets = [other for other in secrets if str(other) == stated]
        if not secrets:
            raise GamesenvError(f"The record's {game.secret_option} {quoted(stated)} is impossible in {game}.")
    errors = []
    for possible in secrets:
        row = game.parse_row(tags["position"], possible) if "position" in tags else game.start_row(possible)
        try:
            return _play(State(game, row), moves)
        except GamesenvError as error:
            errors.append(str(error))
    # The attempt that got furthest names the real mistake.
    raise GamesenvError(max(errors, key=lambda message: int(message.split()[1])))


def _options_tag(game: "Game") -> str:
    return " ".join(f"{name}={value}" for name, value in game.public.changed_options.items())


def write(state: State, secret: int | None, tags: Mapping[str, str]) -> str:
    """One line of PGN that `replay` reads, for a game that began at the start with this secret, if it is told."""
    game = state.game
    header = {"Format": str(FORMAT), "Environment": game.id, "Options": _options_tag(game)}
    if game.secrets > 1 and game.secret_option and secret is not None:
        header[game.secret_option.capitalize()] = str(secret)
    escaped = {
        name: re.sub(r'["\\]', r"\\\g<0>", " ".join(plain(value).split()))
        for name, value in {**header, **tags}.items()
        if value
    }
    return " ".join([*(f'[{name} "{value}"]' for name, value in escaped.items()), *state.history])

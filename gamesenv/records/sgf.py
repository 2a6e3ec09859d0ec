"""The reader for SGF (Smart Game Format). A move is two letters, file then rank. Only the main line is read."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from sgfmill import sgf_grammar

from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.game import Game
from gamesenv.core.game.notation import MAX_BYTES, Record, normalize_text
from gamesenv.records import lines
from gamesenv.records.chunks import Chunk

_START = re.compile(r"^[ \t]*+\(\s*+;", re.MULTILINE)
_SIGN = re.compile(r"GM\[\d|FF\[\d|;\s*+[BW]\[(?:[a-z]{2})?\]")
_SIGNS_WITHIN = 20_000
_OPENING = re.compile(rb"\(\s*+;")
_OPENING_OF_A_LINE = re.compile(rb"^\(\s*+;", re.MULTILINE)
_ROOT = re.compile(rb"\(\s*+;(?:\s*+[A-Z]++(?:\s*+\[[^][]*+\])++){0,40}?\s*+(?:FF|GM|SZ)\s*+\[\d++\]")
"""The start of a root node. Only root nodes have FF, GM or SZ, so a game begins here whatever came before."""
_MOVE = re.compile(rb";\s*+[BW]\[")
_CHARSET = re.compile(rb"\(\s*+;[^;]{0,2000}?(?<![A-Z])CA\[(?!(?i:utf))([-\w]{1,40})\]")
_OTHELLO = "2"
_LARGEST_BOARD = 19

Node = Mapping[str, Sequence[bytes]]


class _NotWholeError(GamesenvError):
    """The brackets of a game do not match, so it is not known where it ends."""


def is_sgf(text: str) -> bool:
    """Return whether text is SGF. GGF also opens with "(;", so the two are told apart by properties and endings."""
    start = _START.search(text)
    sample = text[start.start() : start.start() + _SIGNS_WITHIN] if start else ""
    return len(_SIGN.findall(sample)) > sample.count(";)")


def declared_encoding(content: bytes) -> str | None:
    """Return the encoding that the property CA names, unless that is a UTF form."""
    found = _CHARSET.search(content, 0, _SIGNS_WITHIN)
    return found[1].decode() if found else None


def _value(node: Node, name: str, default: str = "") -> str:
    return sgf_grammar.simpletext_value(node[name][0]).decode(errors="replace").strip() if name in node else default


def _move(point: str) -> str:
    if point in ("", "tt"):
        return "pass"
    return f"{point[0]}{ord(point[1]) - ord('a') + 1}" if re.fullmatch(r"[a-z]{2}", point) else point


def _corners(name: str, points: bytes, size: int) -> list[int]:
    """Return the left, top, right and bottom of a cell or rectangle. Cell names such as "d4" are accepted too."""
    text = normalize_text(points.decode(errors="replace")).lower()
    if re.fullmatch(r"[a-z][a-z1-9](:[a-z][a-z1-9])?", text):
        corners = [ord(sign) - ord("1" if sign.isdigit() else "a") for sign in text[:2] + text[-2:]]
        if max(corners) < size:
            return corners
    raise GamesenvError(f"{name} names {short_repr(text)}, which is no cell.")


def _position(setup: Sequence[Node], size: int, first_mover: int) -> str:
    """Return the position that the AB, AW and AE properties set up, applied on top of the four usual centre discs."""
    low = size // 2 - 1
    cells = {(low, low): "O", (low + 1, low + 1): "O", (low, low + 1): "X", (low + 1, low): "X"}
    for node in setup:
        for name, letter in (("AB", "X"), ("AW", "O"), ("AE", "-")):
            for points in node.get(name, ()):
                left, top, right, bottom = _corners(name, points, size)
                cells |= {(file, rank): letter for file in range(left, right + 1) for rank in range(top, bottom + 1)}
    return (
        "".join(cells.get((file, rank), "-") for rank in range(size) for file in range(size)) + " " + "XO"[first_mover]
    )


def _record(nodes: Sequence[Node]) -> Record:
    root = nodes[0]
    size = _value(root, "SZ", "8")
    tags = {"black": _value(root, "PB"), "white": _value(root, "PW"), "size": size}
    if _value(root, "GM", _OTHELLO) != _OTHELLO:
        tags["variant"] = f"SGF's GM[{_value(root, 'GM')}]"
    elif _value(root, "KM").strip("0.+-"):
        tags["variant"] = "Othello with komi"
    elif "anti" in _value(root, "RU").lower():
        tags["variant"] = "anti-Othello"

    moves: list[str] = []
    movers: list[int] = []
    setup = []
    for node in nodes:
        if node.keys() & {"AB", "AW", "AE"}:
            if moves:
                raise GamesenvError(f"After move {len(moves)} the record sets up discs, which a game cannot do.")
            setup.append(node)
        for seat, colour in enumerate("BW"):
            if colour in node:
                moves.append(_move(normalize_text(_value(node, colour)).lower()))
                movers.append(seat)
    if setup and size.isdecimal() and len(size) < 3 and int(size) <= _LARGEST_BOARD:
        tags["position"] = _position(setup, int(size), movers[0] if movers else int(_value(root, "PL") == "W"))
    return Record(moves, tags, movers)


def _game(content: bytes) -> Record:
    if len(content) > MAX_BYTES:
        raise GamesenvError("The record is over the limit of 1 MB a game.")
    try:
        tree = sgf_grammar.parse_sgf_game(content)
    except ValueError as error:
        raise _NotWholeError(f"The record is not whole SGF: {error}.") from None
    return _record(list(sgf_grammar.main_sequence_iter(tree)))


def _games_in(part: bytes) -> Iterator[tuple[int, Record | GamesenvError | str]]:
    """Yield each game, and the text between the games, with its offset. Only the first game can have a `_ROOT`."""
    position = 0
    while True:
        opening = _OPENING.search(part, position)
        start = opening.start() if opening else len(part)
        lost = _MOVE.search(part, position, start)
        text_ends = max(position, part.rfind(b"\n", position, lost.start())) if lost else start
        if part[position:text_ends].strip():
            yield position, part[position:text_ends].decode(errors="replace")
        if lost:
            yield lost.start(), GamesenvError("The record is not whole SGF: these moves stand outside a game.")
        if opening is None:
            return
        _, position = sgf_grammar.tokenise(part, start)
        try:
            yield start, _game(part[start:position])
        except _NotWholeError as error:
            yield start, error
            following = None if _ROOT.match(part, start) else _OPENING_OF_A_LINE.search(part, start + 1)
            position = following.start() if following else len(part)
        except GamesenvError as error:
            yield start, error


def split(game: Game, text: str) -> Iterator[Chunk]:
    """Cut a file into its games. Whatever stands between them is read as plain lines."""
    content = text.encode(errors="replace")
    bounds = [0, *(root.start() for root in _ROOT.finditer(content)), len(content)]
    line = 1
    counted = 0
    for first, last in pairwise(bounds):
        for offset, found in _games_in(content[first:last]):
            line += content.count(b"\n", counted, first + offset)
            counted = first + offset
            if isinstance(found, str):
                yield from (chunk._replace(is_between_games=True) for chunk in lines.split(game, found, line))
            elif isinstance(found, Record):
                yield Chunk(line, found, tagged=True)
            else:
                yield Chunk(line, "", tagged=True, error=str(found))

"""SGF. A move is two letters, the file and then the rank, and of a game's variations the first is the game."""

import re
from collections.abc import Iterator, Mapping, Sequence

from sgfmill import sgf_grammar

from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.notation import MAX_BYTES, Record
from gamesenv.records.chunks import Chunk

_START = re.compile(r"^[ \t]*+\(\s*+;", re.MULTILINE)
_SIGN = re.compile(r"GM\[\d|FF\[\d|;\s*+[BW]\[(?:[a-z]{2})?\]")
_SIGN_WITHIN = 2000
_OTHELLO = "2"
_LARGEST_BOARD = 19

Node = Mapping[str, Sequence[bytes]]


def is_sgf(text: str) -> bool:
    """It opens as GGF does."""
    start = _START.search(text)
    return bool(start and _SIGN.search(text, start.start(), start.start() + _SIGN_WITHIN))


def _value(node: Node, name: str, default: str = "") -> str:
    return sgf_grammar.simpletext_value(node[name][0]).decode(errors="replace").strip() if name in node else default


def _move(point: str) -> str:
    if point in ("", "tt"):
        return "pass"
    return f"{point[0]}{ord(point[1]) - ord('a') + 1}" if re.fullmatch(r"[a-z]{2}", point) else point


def _position(setup: Sequence[Node], size: int, first_mover: int) -> str:
    """The board that AB and AW set up. Unless they give the centre, they add to the usual start."""
    low = size // 2 - 1
    cells = {(low, low): "O", (low + 1, low + 1): "O", (low, low + 1): "X", (low + 1, low): "X"}
    for node in setup:
        for name, letter in (("AB", "X"), ("AW", "O"), ("AE", "-")):
            for points in node.get(name, ()):
                if not re.fullmatch(rb"[a-z]{2}(:[a-z]{2})?", points) or max(points) - ord("a") >= size:
                    raise GamesenvError(
                        f"{name} names {short_repr(points.decode(errors='replace'))}, which is no cell."
                    )
                left, top, right, bottom = (code - ord("a") for code in points[:2] + points[-2:])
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
                moves.append(_move(_value(node, colour).lower()))
                movers.append(seat)
    if setup and size.isdecimal() and len(size) < 3 and int(size) <= _LARGEST_BOARD:
        tags["position"] = _position(setup, int(size), movers[0] if movers else int(_value(root, "PL") == "W"))
    return Record(moves, tags, movers)


def split(text: str) -> Iterator[Chunk]:
    content = text.encode(errors="replace")
    next_game = re.compile(rb"\(\s*+;")
    line = 1
    position = 0
    while start := next_game.search(content, position):
        line += content.count(b"\n", position, start.start())
        _, end = sgf_grammar.tokenise(content, start.start())
        try:
            if end - start.start() > MAX_BYTES:
                raise GamesenvError("The record is over the limit of 1 MB a game.")
            tree = sgf_grammar.parse_sgf_game(content[start.start() : end])
            yield Chunk(line, _record(list(sgf_grammar.main_sequence_iter(tree))), tagged=True)
        except GamesenvError as error:
            yield Chunk(line, "", tagged=True, error=str(error))
        except ValueError as error:
            yield Chunk(line, "", tagged=True, error=f"The record is not whole SGF: {error}.")
        line += content.count(b"\n", start.start(), end)
        position = end

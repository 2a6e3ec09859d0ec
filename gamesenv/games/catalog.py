"""The games by name."""

import re
from functools import lru_cache
from typing import Any

import numpy as np

from gamesenv.errors import GamesenvError, quoted, unknown, whole_number
from gamesenv.games.counting import Counting, Stones
from gamesenv.games.discs.reversi import Reversi
from gamesenv.games.discs.tricolore import Tricolore
from gamesenv.games.game import Game
from gamesenv.games.quoridor.game import Quoridor
from gamesenv.games.rows import HEADER


def _quoridor(size: int, walls: int, players: int = 2) -> tuple[type[Game], dict[str, Any]]:
    return Quoridor, {"width": size, "height": size, "walls": walls, "players": players, "max_plies": None}


_CATALOG: dict[str, tuple[type[Game], dict[str, Any]]] = {
    "Counting-30": (Counting, {"target": 30, "max_take": 3, "players": 2}),
    "Counting-30-3p": (Counting, {"target": 30, "max_take": 3, "players": 3}),
    "Stones-21": (Stones, {"target": 21, "max_take": 3, "players": 2}),
    "Reversi-4x4": (Reversi, {}),
    "Reversi-6x6": (Reversi, {}),
    "Reversi-8x8": (Reversi, {}),
    "Tricolore-5x5": (Tricolore, {"backs": "remembered", "centre": None}),
    "Tricolore-6x6": (Tricolore, {"backs": "remembered"}),
    "Quoridor-3x3": _quoridor(3, walls=1),
    "Quoridor-5x5": _quoridor(5, walls=3),
    "Quoridor-7x7": _quoridor(7, walls=6),
    "Quoridor-9x9": _quoridor(9, walls=10),
    "Quoridor-9x9-4p": _quoridor(9, walls=5, players=4),
}
BUILT_IN = tuple(_CATALOG)
MAX_ACTIONS = 10_000
_MOVE = re.compile(r"[a-z0-9]+")


def names() -> list[str]:
    """Every game that `load` knows."""
    return list(_CATALOG)


def ids() -> list[str]:
    return [f"{name}-v{family.version}" for name, (family, _) in _CATALOG.items()]


def _check_sizes(game: Game) -> None:
    """Kernels check no bounds, so what they are handed must be as the rest of the suite assumes."""
    for name in ("kernels", "num_actions", "observation_shape"):
        if not hasattr(game, name):
            raise GamesenvError(f"{game} must set {name}.")
    whole_number("num_players", game.num_players, 2, 4)
    whole_number("num_actions", game.num_actions, 1, MAX_ACTIONS)
    for what, words, least in (("start_row()", game.start_row(0), HEADER), ("params", game.params, 0)):
        if (
            getattr(words, "dtype", None) != np.uint64
            or words.ndim != 1
            or len(words) < least
            or not words.flags.carray
        ):
            raise GamesenvError(f"{what} of {game} must be a flat uint64 array of {least} words or more.")
    for names in game.moves:
        if len(names) != game.num_actions or len(set(names)) < len(names) or not all(map(_MOVE.fullmatch, names)):
            raise GamesenvError(
                f"{game} must name each of its {game.num_actions} actions differently, in lower case and digits."
            )


def add(name: str, family: type[Game], defaults: dict[str, Any]) -> None:
    """A game from outside may be added again, as happens when a notebook's cell is run twice."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][\w-]{0,59}", name) or re.search(r"-v\d+$", name):
        raise GamesenvError(f"A game's name is letters, digits and hyphens, without '-v0'; got {quoted(name)}.")
    if name in BUILT_IN:
        raise GamesenvError(f"{name} is one of gamesenv's own games. Choose another name.")
    if not (isinstance(family, type) and issubclass(family, Game)):
        raise GamesenvError(f"A game is a subclass of gamesenv.Game, got {quoted(family)}.")
    if missing := sorted(family.__abstractmethods__):
        raise GamesenvError(f"{family.__name__} must define {', '.join(missing)}.")
    for option in defaults.keys() - {option.name for option in family.OPTIONS}:
        raise unknown(f"{family.__name__} option", option, [option.name for option in family.OPTIONS])
    _check_sizes(family(name, defaults, {}))
    _CATALOG[name] = family, defaults


@lru_cache(maxsize=256)
def _shared(game: Game) -> Game:
    """The first of all equal games, so that they bind their kernels and build their tables once."""
    return game


def load(name: str, /, **options: Any) -> Game:
    """A game by its name, with or without "-v0"."""
    bare, version = str(name), None
    if versioned := re.fullmatch(r"(.*)-v(\d{1,9})", bare):
        bare, version = versioned[1], int(versioned[2])
    if bare not in _CATALOG:
        raise unknown("game", name, _CATALOG)
    family, defaults = _CATALOG[bare]
    if version not in (None, family.version):
        raise GamesenvError(f"{bare} has no version v{version}; this gamesenv has {bare}-v{family.version}.")
    return _shared(family(bare, defaults, options))


def as_game(game: Game | str) -> Game:
    return game if isinstance(game, Game) else load(game)

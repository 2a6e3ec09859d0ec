"""The games by name."""

import re
from functools import lru_cache
from typing import Any

from gamesenv.errors import GamesenvError, unknown
from gamesenv.games.counting import Counting, Stones
from gamesenv.games.discs.reversi import Reversi
from gamesenv.games.discs.tricolore import Tricolore
from gamesenv.games.game import Game
from gamesenv.games.quoridor.game import Quoridor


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


def names() -> list[str]:
    """Every game that `load` knows."""
    return list(_CATALOG)


def ids() -> list[str]:
    return [f"{name}-v{family.version}" for name, (family, _) in _CATALOG.items()]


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

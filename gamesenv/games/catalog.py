"""The catalog of games by name: the built-in ones, those that users register, and OpenSpiel's."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple

from gamesenv.core.errors import GamesenvError, checked_int, short_repr, unknown_name
from gamesenv.core.game import Game
from gamesenv.core.python_games.compiled_game import game_of
from gamesenv.core.python_games.python_game import PythonGame
from gamesenv.core.simulator.move_log import MOST_ENTRIES
from gamesenv.games.counting import Counting, Stones
from gamesenv.games.discs.reversi import Reversi
from gamesenv.games.discs.tricolore import Tricolore
from gamesenv.games.openspiel import names as openspiel_names
from gamesenv.games.openspiel.game import OpenSpielGame
from gamesenv.games.quoridor.game import Quoridor


def _quoridor(size: int, walls: int, players: int = 2) -> tuple[type[Game], dict[str, Any]]:
    return Quoridor, {"width": size, "height": size, "walls": walls, "players": players, "max_plies": None}


_OURS: dict[str, tuple[type[Game], dict[str, Any]]] = {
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
BUILT_IN = tuple(_OURS)
MAX_ACTIONS = MOST_ENTRIES // 4
"""The largest number of actions that a move log can hold for four seats."""
id_listeners: list[Callable[[str], None]] = []
"""The functions that are called with the id of each OpenSpiel game that is loaded, since `ids` cannot list those."""
_MOVE_NAME = re.compile(r"[a-z0-9]+")


class Entry(NamedTuple):
    """A registered game: a way to make it, and the version in its id."""

    make: Callable[[dict[str, Any]], Game]
    """A function that makes the game from the options that a caller gave."""
    version: int


def entry_for(name: str, family: Any, defaults: dict[str, Any]) -> Entry:
    """Return the catalog entry for a class of rules with these default options.

    Raises:
        GamesenvError: If `family` is not a complete `Game` or `PythonGame`, or lacks one of the options.
    """
    if not (isinstance(family, type) and issubclass(family, Game | PythonGame)):
        raise GamesenvError(f"A game is a subclass of gamesenv.Game or gamesenv.PythonGame, got {short_repr(family)}.")
    if missing := sorted(family.__abstractmethods__):
        raise GamesenvError(f"{family.__name__} must define {', '.join(missing)}.")
    option_names = [option.name for option in family.OPTIONS]
    for option in defaults:
        if option not in option_names:
            raise unknown_name(f"{family.__name__} option", option, option_names)
    if issubclass(family, PythonGame):
        return Entry(partial(game_of, family, name, defaults), family.version)
    return Entry(partial(family, name, defaults), family.version)


_CATALOG = {name: entry_for(name, family, defaults) for name, (family, defaults) in _OURS.items()}


def names() -> list[str]:
    """Return the name of every built-in or registered game, such as "Reversi-8x8"."""
    return list(_CATALOG)


def ids() -> list[str]:
    """Return the id of every built-in or registered game, such as "Reversi-8x8-v0"."""
    return [f"{name}-v{entry.version}" for name, entry in _CATALOG.items()]


def _check_game(game: Game) -> None:
    game.check_definition()
    checked_int("num_players", game.num_players, 2, 4)
    checked_int("num_actions", game.num_actions, 1, MAX_ACTIONS)
    for moves in game.moves:
        one_name_each = len(moves) == len(set(moves)) == game.num_actions
        if not one_name_each or not all(map(_MOVE_NAME.fullmatch, moves)):
            raise GamesenvError(
                f"{game} must name each of its {game.num_actions} actions differently, in lower case and digits."
            )


def add(name: str, entry: Entry) -> None:
    """Add a user's game. It may be added again, as happens when a notebook's cell is run twice."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][\w-]{0,59}", name) or re.search(r"-v\d+$", name):
        raise GamesenvError(f"A game's name is letters, digits and hyphens, without '-v0'; got {short_repr(name)}.")
    if name in BUILT_IN:
        raise GamesenvError(f"{name} is one of gamesenv's own games. Choose another name.")
    _check_game(entry.make({}))
    _CATALOG[name] = entry


@lru_cache(maxsize=256)
def _shared(game: Game) -> Game:
    """Return the first game that was equal to this one, so that equal games bind kernels and build tables once."""
    return game


def from_openspiel(game: Any) -> Game:
    """Make a `Game` of one of OpenSpiel's turn-based games of perfect information, with or without dice.

    The game has OpenSpiel's seats, action numbers and observation tensors. Its returns are divided by the largest that
    the game declares, if that is above 1. Its `id` is registered with Gymnasium and PettingZoo, unless it is a loaded
    game that no name describes, such as one that was read from a file.

    Args:
        game: A name in OpenSpiel's notation, or a loaded `pyspiel.Game`. A name cannot refer to a file.

    Returns:
        The game. It equals `gamesenv.load("openspiel:NAME")`.

    Raises:
        GamesenvError: If OpenSpiel is not installed, a parameter is invalid, or the game is of another kind.

    Examples:
        >>> game = gamesenv.from_openspiel("tic_tac_toe")  # This needs the extra `openspiel`.
        >>> game.replay([0, 3, 1, 4, 2]).returns
        (1.0, -1.0)
    """
    if isinstance(game, str):
        return _announced(OpenSpielGame.named(game, {}))
    made = OpenSpielGame.of(game)
    return _announced(made) if made.definition.parameters else made


def _announced(game: Game) -> Game:
    for listener in id_listeners:
        listener(game.id)
    return game


def load(name: str, /, **options: Any) -> Game:
    """Return the game of this name.

    Args:
        name: One of `names()`, with or without "-v0", or "openspiel:" and a name that `from_openspiel` takes.
        **options: The game's options, where they differ from its defaults.

    Raises:
        GamesenvError: If the name, the version or an option is unknown, or an option's value is not allowed.

    Examples:
        >>> gamesenv.load("Quoridor-9x9", walls=8)
        <Game Quoridor-9x9 (walls=8)>
    """
    bare = str(name)
    version = None
    if versioned := re.fullmatch(r"(.*)-v(\d{1,9})", bare):
        bare = versioned[1]
        version = int(versioned[2])
    if bare in _CATALOG:
        entry = _CATALOG[bare]
    elif bare.startswith((openspiel_names.NAME_PREFIX, openspiel_names.ID_PREFIX)):
        entry = Entry(lambda given: _announced(OpenSpielGame.named(bare, given)), OpenSpielGame.version)
    else:
        raise unknown_name("game", name, _CATALOG)
    if version not in (None, entry.version):
        raise GamesenvError(f"{bare} has no version v{version}; this gamesenv has {bare}-v{entry.version}.")
    return _shared(entry.make(options))


def as_game(game: Game | str, /, **options: Any) -> Game:
    """Return the given game, or the game of the given name, with these options changed."""
    if not isinstance(game, Game):
        return load(game, **options)
    return load(game.id, **{**game.options, **options}) if options else game


def is_registered(game: Game) -> bool:
    """Return whether `load` gives this game for its id and options. A `from_pettingzoo` game needs `register`."""
    with suppress(GamesenvError):
        return load(game.id, **game.options) == game
    return False


def entry_of(game: Game) -> Entry | None:
    """Return the entry that `add` needs to register the game in another process, or None if there is none."""
    return _CATALOG.get(game.name) if is_registered(game) else None

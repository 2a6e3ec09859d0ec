"""The arguments and options that several commands share, and the functions that interpret them."""

import importlib
import re
import sys
import traceback
from collections.abc import Iterable
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType
from typing import Annotated, NamedTuple

import typer

import gamesenv
from gamesenv import Game, GamesenvError
from gamesenv.core.errors import unknown_name
from gamesenv_agents.common import user_code
from gamesenv_agents.common.user_code import Code, NetworkClass

GameName = Annotated[str, typer.Argument(metavar="GAME", help="A name from `gamesenv list`, or openspiel:NAME.")]
Options = Annotated[
    list[str] | None, typer.Option("--option", metavar="NAME=VALUE", help="A game option, like walls=4. Repeatable.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Encoding = Annotated[str | None, typer.Option(help="The file's encoding, like cp932. By default it is detected.")]
Column = Annotated[str | None, typer.Option(help="The heading or number of a table's column of moves.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
PLAYER_HELP = (
    "random, greedy, alphabeta:DEPTH, mcts:SIMULATIONS, perfect, level:1 to level:8, gtp:COMMAND, nboard:COMMAND, "
    "pretrained or a run folder. After pretrained or an AlphaZero run, @400 sets the simulations a move, "
    "and @100ms sets the time."
)


class GlobalOptions(NamedTuple):
    """The values of `--games` and `--network` that were typed before the name of the command."""

    games: tuple[str, ...]
    networks: tuple[str, ...]

    def words(self) -> list[str]:
        """Return these options as the words of a command line."""
        pairs = [*(("--games", name) for name in self.games), *(("--network", name) for name in self.networks)]
        return [word for pair in pairs for word in pair]


command_line = ContextVar("command_line", default="")
"""The command line that is running, quoted for a shell."""
global_options = ContextVar[GlobalOptions]("global_options")
"""The global options of the command that is running."""


def import_named(name: str, flag: str) -> ModuleType:
    """Import and return a Python file or a module that the user has named.

    A file is imported under its own name, so that its classes can be pickled.

    Args:
        name: The path of a `.py` file, or the dotted name of a module.
        flag: The option that gave the name, for error messages.

    Raises:
        GamesenvError: If the name is invalid, the import fails, or another module has the file's name.
    """
    path = Path(name)
    is_file = path.suffix == ".py"
    module_name = path.stem if is_file else name
    is_other_file = path.is_file() and not is_file
    if is_other_file or (is_file and not path.is_file()) or not all(map(str.isidentifier, module_name.split("."))):
        raise GamesenvError(f"{flag} takes a Python file like my_game.py, or a module like my.games; got {name}.")
    sys.path.insert(0, str(path.resolve().parent if is_file else Path.cwd()))
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
        place = f" on line {frames[0].lineno}" if frames else ""
        raise GamesenvError(f"{name} failed{place} with {type(error).__name__}: {error}") from None
    finally:
        sys.path.append(sys.path.pop(0))  # The other files in that folder must not shadow installed packages.
    if is_file and Path(module.__file__ or "").resolve() != path.resolve():
        raise GamesenvError(f"Another module is called {path.stem}. Rename {path}.")
    return module


def networks_named(names: Iterable[str | None]) -> list[NetworkClass]:
    """Import and return the class of each name of the form `MODULE:CLASS`, and skip the other names.

    Importing runs code, so pass only names that the user has typed, and never one from a stored run.
    """
    classes = []
    for name in names:
        if name and ":" in name:
            module_name, _, class_name = name.rpartition(":")
            module = import_named(module_name, "--network")
            found = getattr(module, class_name, None)
            if not callable(found):
                raise unknown_name(f"class in {module_name}", class_name, [n for n in vars(module) if n[0].isupper()])
            classes.append(found)
    return classes


def typed_network(name: str | None) -> Code:
    """Import the network that the user has typed, and return it as a run's code. A built-in network gives `{}`."""
    networks = networks_named([name])
    return {"network": networks[0]} if networks else {}


def _offer_networks(context: typer.Context, names: list[str] | None) -> list[str] | None:
    if any(":" not in name for name in names or ()):
        raise GamesenvError(f"--network takes package.module:Class, got {' '.join(names or ())}.")
    context.with_resource(user_code.offering(networks_named(names or ())))
    return names


Networks = Annotated[
    list[str] | None,
    typer.Option(
        "--network", metavar="MODULE:CLASS", callback=_offer_networks, help="Your network class, if a run uses one."
    ),
]


def _option_value(text: str) -> int | str | None:
    if re.fullmatch(r"-?\d{1,18}", text):
        return int(text)
    return None if text.lower() == "none" else text


def load_game(name: str, options: list[str] | None) -> Game:
    """Return the game of this name, with the options that were given as `NAME=VALUE` texts."""
    values = {}
    for option in options or ():
        key, equals, value = option.partition("=")
        if not equals:
            raise GamesenvError(f"Write an option as NAME=VALUE, like walls=4; got {option!r}.")
        values[key.strip()] = _option_value(value.strip())
    return gamesenv.load(name, **values)

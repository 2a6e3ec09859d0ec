"""Arguments that several commands share."""

import importlib
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

import gamesenv
from gamesenv import Game, GamesenvError

GameName = Annotated[str, typer.Argument(metavar="GAME", help="A name from `gamesenv list`.")]
Options = Annotated[
    list[str] | None, typer.Option("--option", metavar="NAME=VALUE", help="A game option, like walls=4. Repeatable.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
PLAYER_HELP = (
    "random, greedy, alphabeta:DEPTH, mcts:SIMULATIONS, perfect, gtp:COMMAND, nboard:COMMAND, pretrained or a run "
    "folder. The last two may end in @400 or @100ms."
)


def import_games(path: Path) -> None:
    """Import a file as a module under its own name, so that its games can be pickled and their kernels cached."""
    if not path.is_file() or path.suffix != ".py" or not path.stem.isidentifier():
        raise GamesenvError(f"--games takes a Python file with a module's name, like my_game.py; got {path}.")
    sys.path.insert(0, str(path.resolve().parent))
    try:
        module = importlib.import_module(path.stem)
    except Exception as error:
        raise GamesenvError(f"{path} failed with {type(error).__name__}: {error}") from None
    finally:
        sys.path.append(sys.path.pop(0))  # Its neighbours must not shadow other packages.
    if Path(module.__file__ or "").resolve() != path.resolve():
        raise GamesenvError(f"Another module is called {path.stem}. Rename {path}.")


def _option_value(text: str) -> int | str | None:
    if re.fullmatch(r"-?\d{1,18}", text):
        return int(text)
    return None if text.lower() == "none" else text


def load_game(name: str, options: list[str] | None) -> Game:
    values = {}
    for option in options or ():
        key, equals, value = option.partition("=")
        if not equals:
            raise GamesenvError(f"Write an option as NAME=VALUE, like walls=4; got {option!r}.")
        values[key.strip()] = _option_value(value.strip())
    return gamesenv.load(name, **values)

"""Arguments that several commands share."""

import re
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
PLAYER_HELP = "random, greedy, alphabeta:DEPTH, mcts:SIMULATIONS, perfect, gtp:COMMAND or a run folder."


def load_game(name: str, options: list[str] | None) -> Game:
    values: dict[str, int | str | None] = {}
    for option in options or ():
        key, equals, value = (part.strip() for part in option.partition("="))
        if not equals:
            raise GamesenvError(f"Write an option as NAME=VALUE, like walls=4; got {option!r}.")
        values[key] = int(value) if re.fullmatch(r"-?\d{1,18}", value) else None if value.lower() == "none" else value
    return gamesenv.load(name, **values)

"""The `gamesenv play` and `gamesenv serve` commands, with which a person plays in the terminal or the browser."""

import io
import os
import socket
import sys
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

import gamesenv
from gamesenv import Game, GamesenvError, Player
from gamesenv.core.errors import checked_int
from gamesenv.core.game.trials import require_fair_search, what_is_hidden
from gamesenv.core.seeding import make_rng
from gamesenv.play import terminal
from gamesenv.play.session import GameSession
from gamesenv.players.specs import open_players, pretrained_run
from gamesenv_train.cli.arguments import PLAYER_HELP, GameName, Networks, Options, load_game
from gamesenv_train.cli.output import print_line

LOOPBACK = "127.0.0.1"


def _strongest(game: Game) -> str:
    """Return the spec of the strongest player that can play this game without seeing hidden information."""
    if what_is_hidden(game):
        return "random"
    return "pretrained" if pretrained_run(game) else "mcts:5000"


def play(
    name: GameName,
    opponent: Annotated[
        str | None,
        typer.Option(help=f"Your opponent, by default pretrained. Give person for a second human, or {PLAYER_HELP}"),
    ] = None,
    seat: Annotated[int, typer.Option(help="Your seat, counted from 0. Seat 0 moves first.")] = 0,
    moves: Annotated[str, typer.Option(help="Moves that are played before you start.")] = "",
    memory: Annotated[bool, typer.Option("--memory", help="In Tricolore, show who owns each white disc.")] = False,
    networks: Networks = None,
    options: Options = None,
    seed: Annotated[int | None, typer.Option(help="The same seed gives the same game.")] = None,
) -> None:
    """Play in the terminal."""
    game = load_game(name, options)
    checked_int("The seat", seat, 0, game.num_players - 1)
    session = GameSession(game, [None] * game.num_players, moves, seed)
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")

    @cache
    def adviser() -> Player:
        require_fair_search(game, "A hint")
        return gamesenv.player(_strongest(game), game, seed)

    with open_players([] if opponent == "person" else [opponent or _strongest(game)], game) as players:
        for player in players:
            player.rng = make_rng(seed)
            session.seats = [None if index == seat else player for index in range(game.num_players)]
        terminal.play(session, adviser, input, print_line, memory)


def serve(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="GAME", help="Games to add to the menu, like openspiel:chess.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65_535, help="The port. 0 picks a free one.")] = 8000,
    runs: Annotated[
        Path | None, typer.Option(help="The folder of runs to play against, where games are saved. Default: runs/.")
    ] = None,
    seconds: Annotated[float, typer.Option(help="The most seconds that an agent may think for a move.")] = 10.0,
    networks: Networks = None,
) -> None:
    """Play in the browser, on this machine only."""
    if runs and not runs.is_dir():
        raise GamesenvError(f"There is no folder {runs}.")
    if not 0 < seconds <= 3600:
        raise GamesenvError(f"--seconds must be above 0 and up to 3600, got {seconds}.")
    games = [gamesenv.load(name) for name in names or ()]
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise GamesenvError(
            f"Cannot use port {port}: {os.strerror(error.errno or 0)}. Choose another --port."
        ) from None

    import uvicorn

    from gamesenv.play.web.app import create_app

    runs = runs or Path("runs")
    app = create_app(runs, seconds, games)
    # Connections inherit this option. Without it, each reply waits 40 ms for the browser to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener:
        print_line(f"Open http://{LOOPBACK}:{listener.getsockname()[1]}/ in your browser. Ctrl-C stops the server.")
        uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=1)).run([listener])

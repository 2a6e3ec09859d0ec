"""The `gamesenv engine` command, which plays Reversi over GTP or the NBoard protocol."""

import sys
from typing import Annotated, Literal

import typer

import gamesenv
from gamesenv import GamesenvError
from gamesenv.core.seeding import make_rng
from gamesenv.play.engines import gtp, nboard
from gamesenv.players.specs import open_players
from gamesenv_train.cli.arguments import PLAYER_HELP, GameName, Networks, Seed, load_game

_PROTOCOLS = {"gtp": gtp.answers, "nboard": nboard.answers}


def engine(
    name: GameName,
    player: Annotated[str, typer.Option(metavar="SPEC", help=PLAYER_HELP)] = "pretrained@1s",
    protocol: Annotated[Literal["gtp", "nboard"], typer.Option(help="The other program's protocol.")] = "gtp",
    networks: Networks = None,
    seed: Seed = 0,
) -> None:
    """Act as an Othello engine for a GUI or a referee, on standard input and output."""
    game = load_game(name, None)
    if game.gtp_size is None:
        raise GamesenvError(f"GTP and NBoard are protocols for Reversi, not for {game}.")
    with open_players([player], game) as (ready,):
        ready.rng = make_rng(seed)
        ready.warm_up()  # Compile now, so that a referee's clock does not count that time.
        # Read unbuffered, since Python cannot exit while a thread that reads ahead holds the buffer's lock.
        stream = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
        lines = (line.decode(errors="replace") for line in stream)
        for answer in _PROTOCOLS[protocol](game, ready, gamesenv.__version__, lines):
            print(answer, flush=True)

"""The `gamesenv dataset` command, which writes labelled positions."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import gamesenv
from gamesenv_train.cli.arguments import PLAYER_HELP, Column, Encoding, GameName, Networks, Options, Seed, load_game
from gamesenv_train.cli.output import print_line, progress_bar


def dataset(
    name: GameName,
    out: Annotated[Path, typer.Option(metavar="FILE.npz", help="A new file for the arrays.")],
    player: Annotated[str | None, typer.Option(help=f"The player of every seat: {PLAYER_HELP}")] = None,
    games: Annotated[int | None, typer.Option(help="Games to play, or the most to take from --records.")] = None,
    records: Annotated[Path | None, typer.Option(help="A file of games, in any form that analyze reads.")] = None,
    labels: Annotated[
        Literal["outcome", "search", "solver"],
        typer.Option(help="The labels: the move played (outcome), the search's policy, or the solver's best moves."),
    ] = "outcome",
    repeats: Annotated[
        Literal["keep", "drop", "drop-symmetric"],
        typer.Option(help="Keep repeated positions, drop them, or drop their rotations and reflections too."),
    ] = "drop-symmetric",
    opening_plies: Annotated[
        int | None, typer.Option(help="The largest number of random moves at the start of a game.")
    ] = None,
    encoding: Encoding = None,
    column: Column = None,
    networks: Networks = None,
    options: Options = None,
    seed: Seed = 0,
) -> None:
    """Write positions with labels, for supervised learning. The arrays may take up to 8 GB."""
    game = load_game(name, options)
    with progress_bar("Collecting") as display:

        def show(done: int, positions: int) -> None:
            display(done / games if games else None, f"{done:,} games, {positions:,} positions")

        arrays = gamesenv.dataset(
            game,
            player,
            games=games,
            records=records,
            labels=labels,
            repeats=repeats,
            opening_plies=opening_plies,
            out=out,
            seed=seed,
            encoding=encoding,
            column=column,
            progress=show,
        )
    print_line(
        f"{len(arrays['keys']):,} positions of {game} are in {out}, which takes {out.stat().st_size / 1e6:,.1f} MB."
    )

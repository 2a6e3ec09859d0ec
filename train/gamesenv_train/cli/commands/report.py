"""The `gamesenv report` command, which compares runs."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from gamesenv_train import experiments
from gamesenv_train.cli import next_commands
from gamesenv_train.cli.arguments import Networks, Seed
from gamesenv_train.cli.output import print_line, printable

_MORE_GAMES = 4
"""The factor by which to raise the number of games. It halves the width of their interval."""


def report(
    paths: Annotated[list[Path], typer.Argument(metavar="RUN", help="Runs, or folders with runs below them.")],
    x: Annotated[
        Literal["seconds", "steps"] | None,
        typer.Option("--x", help="The x-axis of the curves. Default: steps for one agent, and time for several."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The folder for the report. By default a new one in runs/.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the report in --out.")] = False,
    elo: Annotated[
        bool, typer.Option("--elo", help="Let the runs play each other, and compare them by their Elo ratings.")
    ] = False,
    games: Annotated[
        int, typer.Option(help="With --elo: games for each pairing of two players.")
    ] = experiments.ELO_GAMES,
    networks: Networks = None,
    seed: Seed = 0,
) -> None:
    """Say which runs are better and how sure that is. Write an HTML page, with its tables and charts as files."""
    made = experiments.report(paths, elo=elo, games=games, x=x, out=out, overwrite=overwrite, seed=seed)
    for answer in made.answers:
        print_line("\n".join([*map(printable, answer.lines()), ""]))
    print_line(f"The report is {made.path}")
    if any(answer.needs_games for answer in made.answers) and (not elo or games < experiments.MOST_ELO_GAMES):
        more = ["--games", str(min(_MORE_GAMES * games, experiments.MOST_ELO_GAMES))] if elo else []
        again = next_commands.command("report", *paths, "--elo", *more, *next_commands.network_words(networks or []))
        print_line(f"To play more games: {again}")

"""`gamesenv report`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from gamesenv.core.errors import checked_int
from gamesenv.core.seeding import MAX_SEED
from gamesenv_train.api import fresh_folder
from gamesenv_train.commands.arguments import Networks, Seed
from gamesenv_train.commands.output import print_line


def report(
    paths: Annotated[list[Path], typer.Argument(metavar="RUN", help="Runs, or folders with runs below them.")],
    x: Annotated[
        Literal["seconds", "steps"] | None,
        typer.Option("--x", help="What curves are drawn over. By default steps for one agent, and time for several."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The folder for the report. By default a new one in runs/.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the report in --out.")] = False,
    networks: Networks = None,
    seed: Seed = 0,
) -> None:
    """Compare runs over their seeds: one HTML page, with the table as CSV and Markdown and the plots as PNG and SVG."""
    from gamesenv_train import reports

    checked_int("The seed", seed, 0, MAX_SEED)
    if out:
        reports.check_free(out, overwrite)
    files = reports.make(paths, seed, x)
    print_line(f"The report is {reports.write(files, out or fresh_folder('report'), overwrite)}")

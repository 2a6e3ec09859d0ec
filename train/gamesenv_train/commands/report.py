"""`gamesenv report`."""

from pathlib import Path
from typing import Annotated

import typer

from gamesenv.core.errors import checked_int
from gamesenv.core.seeding import MAX_SEED
from gamesenv_train.commands.arguments import Seed
from gamesenv_train.commands.output import print_line
from gamesenv_train.commands.train import fresh_folder


def report(
    paths: Annotated[list[Path], typer.Argument(metavar="RUN", help="Run folders, or a folder of them.")],
    out: Annotated[Path | None, typer.Option(help="The folder for the report. By default a new one in runs/.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the report in --out.")] = False,
    seed: Seed = 0,
) -> None:
    """Draw learning curves, grades, genes and sample games into one HTML page, with PNGs beside it."""
    from gamesenv_train import reports

    checked_int("The seed", seed, 0, MAX_SEED)
    folder = out or fresh_folder("report")
    reports.check_free(folder, overwrite)
    print_line(f"The report is {reports.write(paths, folder, seed)}")

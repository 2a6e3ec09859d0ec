"""The `gamesenv` command. A user's mistake exits with status 2 and one line on standard error."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import gamesenv
from gamesenv import GamesenvError
from gamesenv_train.commands import analyze, arena, demo, engine, games, grade, play, report, solve, train
from gamesenv_train.commands.arguments import import_games
from gamesenv_train.commands.output import print_error

app = typer.Typer(
    help="Board games as RL environments, and agents graded against perfect play.",
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"gamesenv {gamesenv.__version__}")
        raise typer.Exit


@app.callback()
def _global_options(
    files: Annotated[
        list[Path] | None,
        typer.Option(
            "--games", metavar="FILE.py", envvar="GAMESENV_GAMES", help="Run a file that registers your games."
        ),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    for path in files or ():
        import_games(path)


app.command("list")(games.list_games)
app.command()(demo.demo)
app.add_typer(train.app, name="train")
app.command()(arena.arena)
app.command()(grade.grade)
app.command()(solve.solve)
app.command()(analyze.analyze)
app.command()(report.report)
app.command()(play.play)
app.command()(play.serve)
app.command()(engine.engine)


def run(arguments: Sequence[str]) -> int:
    """The exit status of one command line."""
    try:
        return int(app(list(arguments) or ["--help"], prog_name="gamesenv", standalone_mode=False) or 0)
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except typer.TyperException as error:
        message = error.format_message()
    except (GamesenvError, OSError) as error:
        message = str(error)
    except MemoryError as error:
        message = f"Out of memory. {error}"
    print_error(message)
    return 2


def main() -> None:
    sys.exit(run(sys.argv[1:]))

"""The `gamesenv` command. A user's mistake exits with status 2 and one line on standard error."""

import sys
import warnings
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer

import gamesenv
from gamesenv import GamesenvError
from gamesenv.core.system import command_lines
from gamesenv_train.cli.arguments import GlobalOptions, Networks, command_line, global_options, import_named
from gamesenv_train.cli.commands import (
    analyze,
    arena,
    dataset,
    demo,
    engine,
    export,
    games,
    grade,
    play,
    report,
    solve,
    sweep,
    train,
)
from gamesenv_train.cli.output import print_error
from gamesenv_train.cli.pipes import surviving_closed_outputs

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
    modules: Annotated[
        list[Path] | None,
        typer.Option(
            "--games", metavar="MODULE", envvar="GAMESENV_GAMES", help="A file or a module that registers your games."
        ),
    ] = None,
    networks: Networks = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    for name in modules or ():
        import_named(str(name), "--games")
    global_options.set(GlobalOptions(tuple(map(str, modules or ())), tuple(networks or ())))


app.command("list")(games.list_games)
app.command()(demo.demo)
app.command()(train.train)
app.command()(sweep.sweep)
app.command()(arena.arena)
app.command()(grade.grade)
app.command()(solve.solve)
app.command()(analyze.analyze)
app.command()(dataset.dataset)
app.command()(report.report)
app.command()(export.export)
app.command()(play.play)
app.command()(play.serve)
app.command()(engine.engine)


def _with_ray_address(arguments: Sequence[str]) -> list[str]:
    """Insert the address "auto", which means the cluster on this machine, after a `--ray` that has none."""
    words = []
    for word, following in pairwise([*arguments, "--"]):
        words += [word, "auto"] if word == "--ray" and following.startswith("--") else [word]
    return words


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    print_error(f"warning: {message}")


def _status(action: Callable[[], int | None]) -> int:
    try:
        return int(action() or 0)
    except typer.Exit as request:
        return request.exit_code
    except KeyboardInterrupt:
        return 130
    except typer.Abort as error:
        if not isinstance(error.__cause__, EOFError):
            return 130
        message = f"A file or the input ended too early: {error.__cause__}"
    except typer.TyperException as error:
        message = error.format_message()
    except (GamesenvError, OSError) as error:
        message = str(error)
    except MemoryError as error:
        message = f"Out of memory. {error}"
    print_error(message)
    return 2


def run_as_command(action: Callable[[], int | None]) -> int:
    """Call `action` and return its exit status. Warnings and users' mistakes are each printed as one line."""
    with surviving_closed_outputs(), warnings.catch_warnings():
        warnings.showwarning = _show_warning
        return _status(action)


def run(arguments: Sequence[str]) -> int:
    """Run one command line, given as the words after `gamesenv`, and return its exit status."""
    command_line.set(command_lines.join(["gamesenv", *arguments]))
    words = _with_ray_address(arguments) or ["--help"]
    return run_as_command(lambda: app(words, prog_name="gamesenv", standalone_mode=False))


def main() -> None:
    """Run the command line of this process, and exit with its status."""
    sys.exit(run(sys.argv[1:]))

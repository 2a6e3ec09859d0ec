"""The `gamesenv` command. A user's mistake exits with status 2 and one line on standard error."""

import sys
from collections.abc import Sequence

import typer

from gamesenv import GamesenvError
from gamesenv_train.commands import arena, demo, games, grade, solve, train

app = typer.Typer(
    help="Board games as RL environments, and agents graded against perfect play.",
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("list")(games.list_games)
app.command()(demo.demo)
app.add_typer(train.app, name="train")
app.command()(arena.arena)
app.command()(grade.grade)
app.command()(solve.solve)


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
    printable = "".join(character if character.isprintable() else " " for character in message)
    print(f"gamesenv: {printable}", file=sys.stderr)
    return 2


def main() -> None:
    sys.exit(run(sys.argv[1:]))

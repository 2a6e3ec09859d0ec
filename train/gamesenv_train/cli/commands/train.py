"""The `gamesenv train` command, which trains or resumes one run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from gamesenv import Game
from gamesenv.arena.evaluation import COLUMNS, Evaluation
from gamesenv.core.system import command_lines
from gamesenv_agents import registry
from gamesenv_agents.common import user_code
from gamesenv_train import api
from gamesenv_train.cli import training_flags as flag
from gamesenv_train.cli.arguments import (
    Encoding,
    GameName,
    GlobalOptions,
    Json,
    Options,
    command_line,
    global_options,
    load_game,
    typed_network,
)
from gamesenv_train.cli.output import print_json, print_line, print_table, progress_bar
from gamesenv_train.training import settings
from gamesenv_train.training.stopping import Stopped


@contextmanager
def exiting_when_stopped(folder: Path) -> Iterator[None]:
    """If a signal stops the training inside, say what was saved in `folder` and exit with that signal's status."""
    try:
        yield
    except Stopped as stopped:
        what = "All the training so far" if stopped.saved else "The last checkpoint"
        typer.echo(f"Stopped. {what} is in {folder}; --resume goes on from there.", err=True)
        raise typer.Exit(128 + stopped.number) from None


@contextmanager
def training_display(folder: Path) -> Iterator[Callable[..., None]]:
    """Yield a progress bar for the run in `folder`. If the run is stopped, say what was saved and exit."""
    with exiting_when_stopped(folder), progress_bar("Training") as display:
        yield display


def print_evaluations(heading: str, results: dict[str, Evaluation]) -> None:
    """Print a table with a row for each evaluation. `heading` is the title of the column of their names."""
    print_table([heading, *COLUMNS], [[name, *result.cells()] for name, result in results.items()])


def option_words(game: Game) -> list[str]:
    """Return the `--option` arguments for the game's options that differ from their defaults."""
    return [word for name, value in game.changed_options.items() for word in ("--option", f"{name}={value}")]


def command_for(command: str, game: Game, *words: object) -> str:
    """Return a `gamesenv` command line for the user to copy, including the game's options."""
    typed = global_options.get(GlobalOptions((), ()))
    return command_lines.join(["gamesenv", *typed.words(), command, game.name, *map(str, words), *option_words(game)])


def train(
    context: typer.Context,
    agent: flag.AgentName,
    name: GameName,
    minutes: flag.Minutes = None,
    steps: flag.Steps = None,
    iterations: flag.Iterations = None,
    generations: flag.Generations = None,
    seed: flag.Seed = None,
    label: flag.Label = None,
    recipe: flag.Recipe = None,
    opponent: flag.Opponent = None,
    network: flag.Network = None,
    init_from: flag.InitFrom = None,
    device: flag.Device = None,
    precision: flag.Precision = None,
    sets: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Any of the agent's settings. Repeatable.")
    ] = None,
    config: flag.ConfigFile = None,
    encoding: Encoding = None,
    out: Annotated[Path | None, typer.Option(help="The run folder. By default a new one in runs/.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the run in --out.")] = False,
    resume: Annotated[
        bool,
        typer.Option("--resume", help="Continue the run in --out, or the latest. --minutes is then extra time."),
    ] = False,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="alphazero: play the games on this Ray cluster.")
    ] = None,
    options: Options = None,
    as_json: Json = False,
) -> None:
    """Train an agent into a run folder, and then measure it."""
    settings_class = registry.settings_class(agent)
    flags = flag.given_flags(context)
    for setting, text in flag.assignments(settings_class, sets, flags).items():
        flags[setting] = settings.parse_value(settings_class, setting, text)
    game, given = api.with_config(settings_class, load_game(name, options), flags, config, encoding)
    code = typed_network(flags.get("network"))
    given |= user_code.with_names(code)[0]  # A network's file is stored under the name of its module.
    run = api.run_training(
        settings_class,
        game,
        given,
        code,
        out=out,
        overwrite=overwrite,
        resume=resume,
        ray=ray,
        command=command_line.get(),
        display=training_display,
    )
    matches = {"random": run.against_random, "greedy": run.against_greedy}
    results = {name: result for name, result in matches.items() if result}
    if as_json:
        figures = {f"against_{name}": asdict(result) for name, result in results.items()}
        print_json({"run": str(run.path), **run.agent.counters(), **figures, "exploitability": run.exploitability})
        return
    if results:
        print_evaluations("Against", results)
    if sentences := run.grade_in_words():
        print_line("\n".join(["", *sentences]))
    own_network = ["--network", flags["network"]] if code else []
    print_line(
        f"\nThe run is in {run.path}. Next: {command_for('arena', game, run.path, 'greedy', 'mcts:200', *own_network)}"
    )

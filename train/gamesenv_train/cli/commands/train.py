"""The `gamesenv train` command, which trains or resumes one run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from gamesenv.arena.evaluation import COLUMNS, Evaluation
from gamesenv_agents import registry
from gamesenv_agents.common import user_code
from gamesenv_train import api
from gamesenv_train.cli import next_commands
from gamesenv_train.cli import training_flags as flag
from gamesenv_train.cli.arguments import (
    Encoding,
    GameName,
    Json,
    Options,
    command_line,
    load_game,
    typed_network,
)
from gamesenv_train.cli.output import print_json, print_line, print_table, progress_bar
from gamesenv_train.training import settings
from gamesenv_train.training.stopping import Stopped, what_is_saved


@contextmanager
def exiting_when_stopped(folder: Path, resume_command: str = "") -> Iterator[None]:
    """If a signal stops the training inside, say what was saved and how to resume, and exit with its status."""
    try:
        yield
    except Stopped as stopped:
        way_on = f"To continue: {resume_command}" if resume_command else ""
        typer.echo(f"Stopped. {what_is_saved(stopped, folder, way_on)}", err=True)
        raise typer.Exit(128 + stopped.number) from None


@contextmanager
def training_display(folder: Path, resume_command: str, title: str = "Training") -> Iterator[Callable[..., None]]:
    """Yield a progress bar for the run in `folder`. If the run is stopped, print `resume_command` and exit."""
    with exiting_when_stopped(folder, resume_command), progress_bar(title) as display:
        yield display


def print_evaluations(heading: str, results: dict[str, Evaluation]) -> None:
    """Print a table with a row for each evaluation. `heading` is the title of the column of their names."""
    print_table([heading, *COLUMNS], [[name, *result.cells()] for name, result in results.items()])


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
    networks = [flags["network"]] if code else []
    again = settings.needed_to_resume(given, resume) | ({"network": flags["network"]} if code else {})
    title = "Training (resumed)" if resume else "Training"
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
        display=lambda folder: training_display(folder, next_commands.resume(agent, game, folder, again, ray), title),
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
    print_line(f"\nThe run is in {run.path}. Next: {next_commands.arena(game, run.path, networks)}")

"""`gamesenv sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from gamesenv import GamesenvError
from gamesenv.core.system import command_lines
from gamesenv_agents import registry
from gamesenv_train import api
from gamesenv_train.cli import training_flags as flag
from gamesenv_train.cli.arguments import Encoding, GameName, Options, global_words, load_game, typed_network
from gamesenv_train.cli.commands.train import option_words
from gamesenv_train.cli.output import print_error, print_line, progress_bar
from gamesenv_train.training import settings
from gamesenv_train.training.stopping import Stopped


def sweep(
    context: typer.Context,
    agent: flag.AgentName,
    name: GameName,
    out: Annotated[
        Path, typer.Option(help="The folder for the runs. The same command finishes what is missing there.")
    ],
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
    seeds: Annotated[int, typer.Option(min=1, help="Runs of each combination, with seeds from --seed on.")] = 3,
    sets: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=A,B", help="A setting and its values. Repeatable.")
    ] = None,
    config: flag.ConfigFile = None,
    encoding: Encoding = None,
    jobs: Annotated[int | None, typer.Option(min=1, max=1024, help="Runs at a time. By default one a core.")] = None,
    ray: Annotated[str | None, typer.Option(metavar="[ADDRESS]", help="Train on this Ray cluster.")] = None,
    resume: Annotated[
        bool,
        typer.Option("--resume", help="Keep the runs in --out although they used your own code, which is unchanged."),
    ] = False,
    options: Options = None,
) -> None:
    """Train a grid of settings, each with several seeds."""
    settings_class = registry.settings_class(agent)
    flags = flag.given_flags(context)
    lists = {
        setting: [settings.typed(settings_class, setting, each) for each in settings.listed(text)]
        for setting, text in flag.assignments(settings_class, sets, flags).items()
    }
    if "seed" in lists:
        raise GamesenvError("Give the seeds with --seeds, and the first of them with --seed.")
    firsts = {setting: values[0] for setting, values in lists.items()}
    game, fixed = api.with_config(settings_class, load_game(name, options), flags | firsts, config, encoding)
    grid = {setting: values for setting, values in lists.items() if len(values) > 1}
    first_seed = settings_class.checked({"seed": fixed.get("seed", 0)}).seed
    networks = {
        each: typed_network(each) for each in lists.get("network", [flags.get("network")]) if isinstance(each, str)
    }

    from gamesenv_train.sweeps import (
        launching,  # They bring torch, which `--help` should not wait for.
        planning,
    )

    command = [*global_words.get(), "train", settings_class.command, game.name, *option_words(game)]
    launcher = launching.CommandLauncher(settings_class, command)
    arms = {}
    for folder, values in planning.grid_arms(fixed, grid, seeds).items():
        arms[folder] = planning.Arm(values, networks.get(str(values.get("network")), {}), launcher)
    planned = planning.plan(settings_class, game, arms, range(first_seed, first_seed + seeds), out, resume)
    reported = set[Path]()
    try:
        with progress_bar("Sweeping") as display:

            def show(share: float, remark: str) -> None:
                for job in planned:
                    if job.error and job.folder not in reported:
                        reported.add(job.folder)
                        print_error(f"The run {job.folder} failed. {job.error}")
                display(share, remark)

            planning.run(planned, jobs, ray, show)
    except Stopped as stopped:
        typer.echo("Stopped. The same command with --resume finishes what is missing.", err=True)
        raise typer.Exit(128 + stopped.number) from None
    next_command = command_lines.join(["gamesenv", *global_words.get(), "report", str(out)])
    print_line(f"{len(planned) - len(reported)} of {len(planned)} runs are finished in {out}. Next: {next_command}")
    if reported:
        raise typer.Exit(1)

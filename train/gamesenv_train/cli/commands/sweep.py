"""The `gamesenv sweep` command, which trains a grid of settings with several seeds."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import gamesenv
from gamesenv import Game, GamesenvError
from gamesenv.core.system import command_lines
from gamesenv_agents import registry
from gamesenv_agents.common.user_code import Code
from gamesenv_train import api
from gamesenv_train.cli import next_commands
from gamesenv_train.cli import training_flags as flag
from gamesenv_train.cli.arguments import (
    Encoding,
    GameName,
    GlobalOptions,
    Options,
    command_line,
    global_options,
    import_named,
    load_game,
    networks_named,
    typed_network,
)
from gamesenv_train.cli.output import print_error, print_line, progress_bar
from gamesenv_train.training import settings
from gamesenv_train.training.stopping import Stopped


def _import_again(
    typed: GlobalOptions, name: str, options: Mapping[str, Any], network: str | None
) -> tuple[Game, Code, Sequence[Any]]:
    """Import the user's files in a run's process, as this command did. Their content need not be picklable."""
    offered = networks_named(typed.networks)
    for module in typed.games:
        import_named(module, "--games")
    return gamesenv.load(name, **options), typed_network(network), offered


def _train_command(words: Sequence[str], values: Mapping[str, Any], out: Path, resume: bool) -> str:
    """Return the `gamesenv train` command that is equivalent to one run of the sweep. It starts with `words`."""
    sets = [f"--set={name}={settings.as_text(value)}" for name, value in values.items()]
    return command_lines.join([*words, *sets, *["--resume"] * resume, f"--out={out}"])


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
    jobs: Annotated[int | None, typer.Option(min=1, max=1024, help="Parallel runs. Default: one per core.")] = None,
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

    from gamesenv_train.sweeps import launching, planning  # These import torch, which `--help` should not wait for.

    typed = global_options.get()
    words = ["gamesenv", *typed.words(), "train", settings_class.command, *next_commands.game_words(game)]
    arms = {}
    for folder, values in planning.grid_arms(fixed, grid, seeds).items():
        code = networks.get(str(values.get("network")), {})
        load = partial(_import_again, typed, game.name, dict(game.changed_options), values["network"] if code else None)
        launcher = launching.Launcher(settings_class, load, partial(_train_command, words))
        arms[folder] = planning.Arm(values, code, launcher)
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
        again = command_line.get() + ("" if resume else " --resume")
        typer.echo(f"Stopped. The training so far is in {out}. To continue: {again}", err=True)
        raise typer.Exit(128 + stopped.number) from None
    summary = f"{len(planned) - len(reported)} of {len(planned)} runs are finished in {out}."
    if len(reported) < len(planned):
        own_networks = next_commands.network_words([network for network, code in networks.items() if code])
        summary += f" Next: {next_commands.command('report', out, *own_networks)}"
    print_line(summary)
    if reported:
        raise typer.Exit(1)

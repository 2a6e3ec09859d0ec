"""`gamesenv train`: a command for each agent, made from that agent's settings."""

import inspect
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal, get_origin

import typer

from gamesenv import Game, GamesenvError
from gamesenv.arena.evaluation import Evaluation
from gamesenv_agents import user_networks
from gamesenv_agents.settings import RunSettings
from gamesenv_train import api, settings
from gamesenv_train.commands.arguments import Encoding, GameName, Json, Options, command_line, load_game, networks_named
from gamesenv_train.commands.output import print_json, print_line, print_table, progress_bar
from gamesenv_train.stopping import Stopped

ConfigFile = Annotated[
    Path | None, typer.Option(help="A TOML file of settings, or a run's config.json to repeat it. Flags win over it.")
]


@contextmanager
def training_display(folder: Path) -> Iterator[Callable[..., None]]:
    """A progress bar. If the run is stopped, it says what was saved and exits."""
    try:
        with progress_bar("Training") as display:
            yield display
    except Stopped as stopped:
        what = "All the training so far" if stopped.saved else "The last checkpoint"
        typer.echo(f"Stopped. {what} is in {folder}; --resume goes on from there.", err=True)
        raise typer.Exit(128 + stopped.number) from None


def print_evaluations(heading: str, results: dict[str, Evaluation]) -> None:
    rows = []
    for name, result in results.items():
        mean_return = f"{result.mean_return:+.3f} ± {1.96 * result.standard_error:.3f}"
        rows.append(
            (name, result.wins, result.draws, result.losses, result.distinct_games, mean_return, result.illegal_moves)
        )
    print_table([heading, "Wins", "Draws", "Losses", "Distinct", "Mean return", "Illegal moves"], rows)


def option_words(game: Game) -> list[str]:
    return [word for name, value in game.changed_options.items() for word in ("--option", f"{name}={value}")]


def command_for(command: str, game: Game, *words: object) -> str:
    """A command line for the user to copy, with the game's options."""
    return shlex.join(["gamesenv", command, game.name, *map(str, words), *option_words(game)])


def assignments(settings_class: type[RunSettings], given: list[str] | None, flags: dict[str, Any]) -> dict[str, str]:
    """The text of each `--set`, by its name."""
    texts: dict[str, str] = {}
    for assignment in given or ():
        name, text = settings.split_assignment(settings_class, assignment)
        if name in texts or flags.get(name) is not None:
            raise GamesenvError(f"The setting {name} is given twice.")
        texts[name] = text
    return texts


def _train(
    settings_class: type[RunSettings],
    name: GameName,
    *,
    sets: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Any of the agent's settings. Repeatable.")
    ] = None,
    config: ConfigFile = None,
    encoding: Encoding = None,
    out: Annotated[Path | None, typer.Option(help="The run folder. By default a new one in runs/.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the run in --out.")] = False,
    resume: Annotated[
        bool,
        typer.Option("--resume", help="Go on with the run in --out, or the latest. --minutes is then further time."),
    ] = False,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Play the games on this Ray cluster.")] = None,
    options: Options = None,
    as_json: Json = False,
    **flags: Any,
) -> None:
    for setting, text in assignments(settings_class, sets, flags).items():
        flags[setting] = settings.parse_value(settings_class, setting, text)
    game, given = api.with_config(settings_class, load_game(name, options), flags, config, encoding)
    networks = networks_named([flags.get("network")])
    if networks:  # A file's path becomes its module's name.
        given["network"] = user_networks.name_of(networks[0])
    with user_networks.offering(networks):
        run = api.run_training(
            settings_class,
            game,
            given,
            out=out,
            overwrite=overwrite,
            resume=resume,
            ray=ray,
            command=command_line.get(),
            display=training_display,
        )
    results = {"random": run.against_random}
    if run.against_greedy:
        results["greedy"] = run.against_greedy
    if as_json:
        figures = {f"against_{name}": asdict(result) for name, result in results.items()}
        print_json({"run": str(run.path), **run.agent.counters(), **figures, "exploitability": run.exploitability})
        return
    print_evaluations("Against", results)
    if run.exploitability is not None:
        print_line(f"\nExploitability: {run.exploitability:.2f}. That of perfect play is 0.")
    network = ["--network", flags["network"]] if networks else []
    print_line(
        f"\nThe run is in {run.path}. Next: {command_for('arena', game, run.path, 'greedy', 'mcts:200', *network)}"
    )


def _flag(settings_class: type[RunSettings], name: str) -> inspect.Parameter:
    """A setting as a flag. Its default is None, so that a flag that is left out does not override a config file."""
    field = settings_class.model_fields[name]
    # The settings refuse a wrong choice themselves, in the same words for a flag and a file.
    value_type: Any = str if get_origin(field.annotation) is Literal else field.annotation
    has_one_default = field.default is not None and name not in ("network", "opponent")
    help_text = f"{field.description}. Default: {field.default}." if has_one_default else f"{field.description}."
    annotation = Annotated[value_type | None, typer.Option(help=help_text.replace("`", ""))]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def command_of(function: Callable[..., None], settings_class: type[RunSettings], with_ray: bool) -> Callable[..., None]:
    """A function like `_train`, for one agent. Typer reads the flags from the signature."""

    def command(**arguments: Any) -> None:
        function(settings_class, **arguments)

    shared = dict(inspect.signature(function).parameters)
    del shared["settings_class"], shared["flags"]
    if not with_ray:
        del shared["ray"]
    game = shared.pop("name")
    own = [_flag(settings_class, name) for name in settings_class.flags]
    command.__signature__ = inspect.Signature([game, *own, *shared.values()])  # type: ignore[attr-defined]
    return command


app = typer.Typer(help="Train an agent into a run folder.")
for _class in settings.BY_COMMAND.values():
    app.command(_class.command, help=_class.summary)(command_of(_train, _class, _class.runs_on_ray))

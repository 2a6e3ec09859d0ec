"""`gamesenv train`: a command for each agent, made from that agent's settings."""

import inspect
import shlex
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal, get_origin

import typer

import gamesenv
from gamesenv import Game, GamesenvError
from gamesenv.arena.matches import Evaluation
from gamesenv_agents.settings import RunSettings
from gamesenv_train import settings
from gamesenv_train.commands.arguments import GameName, Json, Options, load_game
from gamesenv_train.commands.output import print_json, print_line, print_table, progress_bar
from gamesenv_train.stopping import Stopped

FINAL_GAMES = 4000
FINAL_GAMES_WITH_SEARCH = 200
_MOST_RAY_ACTORS = 1024


def fresh_folder(stem: str) -> Path:
    folders = (Path("runs", f"{stem}-{number}") for number in count(1))
    return next(folder for folder in folders if not folder.exists())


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


def print_evaluations(results: dict[str, Evaluation]) -> None:
    rows = []
    for name, result in results.items():
        mean_return = f"{result.mean_return:+.3f} ± {1.96 * result.standard_error:.3f}"
        rows.append((name, result.wins, result.draws, result.losses, mean_return, result.illegal_moves))
    print_table(["Against random", "Wins", "Draws", "Losses", "Mean return", "Illegal moves"], rows)


def command_for(command: str, game: Game, *words: object) -> str:
    """A command line for the user to copy, with the game's options."""
    options = [word for name, value in game.changed_options.items() for word in ("--option", f"{name}={value}")]
    return shlex.join(["gamesenv", command, game.name, *map(str, words), *options])


def _train(
    settings_class: type[RunSettings],
    name: GameName,
    *,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings; flags win over it.")] = None,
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
    game = load_game(name, options)
    file = settings.read_file(config) if config else {}
    if resume and overwrite:
        raise GamesenvError("Give --resume or --overwrite, not both.")
    given = settings.merged(file, flags, settings_class.unit)
    stem = f"{game.name}-{settings_class.command}"
    if resume:
        from gamesenv_train import resuming  # These imports bring torch, which `--help` should not wait for.

        folder = out or resuming.latest_folder(stem)
        run_settings, new_length = resuming.stored_settings(folder, game, settings_class, given)
    else:
        run_settings = settings_class.for_new_run(given)

    from gamesenv_train.training import Training

    with ExitStack() as stack:
        if ray is None:
            training = Training(game, run_settings)
        else:
            from gamesenv_train import cluster

            cpus = stack.enter_context(cluster.connect(ray))
            if "actors" not in given:
                run_settings = run_settings.model_copy(update={"actors": min(max(cpus, 1), _MOST_RAY_ACTORS)})
            training = Training(game, run_settings)
            cluster.use_ray_actors(training.agent)
        if resume:
            with training_display(folder) as display:
                training.resume(folder, new_length, display)
        else:
            folder = out or fresh_folder(stem)
            with training_display(folder) as display:
                training.run(folder, overwrite=overwrite, display=display)

    games = FINAL_GAMES_WITH_SEARCH if settings_class.searches else FINAL_GAMES
    result = gamesenv.evaluate(folder, game, games=games, seed=1)
    if as_json:
        print_json({"run": str(folder), **training.agent.counters(), "against_random": asdict(result)})
        return
    print_evaluations({settings_class.command: result})
    print_line(f"\nThe run is in {folder}. Next: {command_for('arena', game, folder, 'greedy', 'mcts:200')}")


def _flag(settings_class: type[RunSettings], name: str) -> inspect.Parameter:
    """A setting as a flag. Its default is None, so that a flag that is left out does not override a config file."""
    field = settings_class.model_fields[name]
    # The settings refuse a wrong choice themselves, in the same words for a flag and a file.
    value_type: Any = str if get_origin(field.annotation) is Literal else field.annotation
    help_text = f"{field.description}." if field.default is None else f"{field.description}. Default: {field.default}."
    annotation = Annotated[value_type | None, typer.Option(help=help_text.replace("`", ""))]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _make_command(settings_class: type[RunSettings]) -> Callable[..., None]:
    """`_train` for one agent. Typer reads the flags from the signature."""

    def command(**arguments: Any) -> None:
        _train(settings_class, **arguments)

    shared = dict(inspect.signature(_train).parameters)
    del shared["settings_class"], shared["flags"]
    if not settings_class.runs_on_ray:
        del shared["ray"]
    game = shared.pop("name")
    own = [_flag(settings_class, name) for name in settings_class.flags]
    command.__signature__ = inspect.Signature([game, *own, *shared.values()])  # type: ignore[attr-defined]
    return command


app = typer.Typer(help="Train an agent into a run folder.")
for _settings_class in settings.BY_COMMAND.values():
    app.command(_settings_class.command, help=_settings_class.summary)(_make_command(_settings_class))

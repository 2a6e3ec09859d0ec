"""`gamesenv train`."""

import shlex
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import gamesenv
from gamesenv import Game
from gamesenv.arena.matches import Evaluation
from gamesenv_train import settings
from gamesenv_train.commands.arguments import PLAYER_HELP, GameName, Json, Options, load_game
from gamesenv_train.commands.output import print_json, print_table, progress_bar, say

if TYPE_CHECKING:
    from gamesenv_train.training import Training

app = typer.Typer(help="Train an agent into a run folder.")
FINAL_GAMES = 4000
SEARCHED_GAMES = 200
Minutes = Annotated[float | None, typer.Option(help="Training time. 2 by default.")]
TrainingSeed = Annotated[int | None, typer.Option(help="0 by default.")]
Config = Annotated[Path | None, typer.Option(help="A TOML file of settings; flags win over it.")]
Device = Annotated[str | None, typer.Option(help="A torch device. cpu by default.")]
Out = Annotated[Path | None, typer.Option(help="The run folder. By default a new one in runs/.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the run in --out.")]


def fresh_folder(stem: str) -> Path:
    return next(folder for number in count(1) if not (folder := Path("runs", f"{stem}-{number}")).exists())


def run_with_progress(training: "Training", folder: Path, overwrite: bool) -> None:
    try:
        with progress_bar("Training") as watcher:
            training.run(folder, overwrite=overwrite, watcher=watcher)
    except KeyboardInterrupt:
        typer.echo(f"Stopped. The weights so far are in {folder}.", err=True)
        raise


def print_evaluations(results: dict[str, Evaluation]) -> None:
    print_table(
        ["Against random", "Wins", "Draws", "Losses", "Mean return", "Illegal moves"],
        [
            (name, r.wins, r.draws, r.losses, f"{r.mean_return:+.3f} ± {1.96 * r.standard_error:.3f}", r.illegal_moves)
            for name, r in results.items()
        ],
    )


def command_for(command: str, game: Game, *words: object) -> str:
    options = [word for name, value in game.changed_options.items() for word in ("--option", f"{name}={value}")]
    return shlex.join(["gamesenv", command, game.name, *map(str, words), *options])


def _train(agent: str, training: "Training", games: int, out: Path | None, overwrite: bool, as_json: bool) -> None:
    game = training.game
    folder = out or fresh_folder(f"{game.name}-{agent}")
    run_with_progress(training, folder, overwrite)
    result = gamesenv.evaluate(folder, game, games=games, seed=1)
    if as_json:
        print_json({"run": str(folder), **training.learner.counters(), "against_random": asdict(result)})
        return
    print_evaluations({agent: result})
    say(f"\nThe run is in {folder}. Next: {command_for('arena', game, folder, 'greedy', 'mcts:200')}")


@app.command()
def dqn(
    name: GameName,
    minutes: Minutes = None,
    steps: Annotated[int | None, typer.Option(help="Steps instead of time; a seed then repeats the run.")] = None,
    seed: TrainingSeed = None,
    opponent: Annotated[str | None, typer.Option(help=f"self for self-play, or {PLAYER_HELP}")] = None,
    recipe: Annotated[str | None, typer.Option(help="default, or duel for one DQN a seat.")] = None,
    config: Config = None,
    device: Device = None,
    out: Out = None,
    overwrite: Overwrite = False,
    options: Options = None,
    as_json: Json = False,
) -> None:
    """Train a masked DQN, then play it against random."""
    game = load_game(name, options)
    flags = {"minutes": minutes, "steps": steps, "seed": seed, "opponent": opponent, "recipe": recipe, "device": device}
    chosen = settings.for_dqn(settings.read_file(config) if config else {}, flags)

    from gamesenv_train.dqn import prepare

    _train("dqn", prepare(game, chosen), FINAL_GAMES, out, overwrite, as_json)


@app.command()
def alphazero(
    name: GameName,
    minutes: Minutes = None,
    iterations: Annotated[int | None, typer.Option(help="Instead of time; a seed then repeats the run.")] = None,
    seed: TrainingSeed = None,
    recipe: Annotated[str | None, typer.Option(help="default, or classic for PUCT and promotion matches.")] = None,
    config: Config = None,
    device: Device = None,
    out: Out = None,
    overwrite: Overwrite = False,
    options: Options = None,
    as_json: Json = False,
) -> None:
    """Train AlphaZero by self-play, then play it against random."""
    game = load_game(name, options)
    flags = {"minutes": minutes, "iterations": iterations, "seed": seed, "recipe": recipe, "device": device}
    chosen = settings.for_alphazero(settings.read_file(config) if config else {}, flags)

    from gamesenv_train.alphazero import prepare

    _train("alphazero", prepare(game, chosen), SEARCHED_GAMES, out, overwrite, as_json)


@app.command()
def genetic(
    name: GameName,
    minutes: Annotated[float | None, typer.Option(help="Training time. 2 by default on a board.")] = None,
    generations: Annotated[
        int | None,
        typer.Option(help="Instead of time; a seed then repeats the run. 200 by default in a counting game."),
    ] = None,
    seed: TrainingSeed = None,
    opponent: Annotated[str | None, typer.Option(help=f"The gauntlet's opponent: {PLAYER_HELP}")] = None,
    recipe: Annotated[str | None, typer.Option(help="default, or league or gauntlet for a counting game.")] = None,
    config: Config = None,
    out: Out = None,
    overwrite: Overwrite = False,
    options: Options = None,
    as_json: Json = False,
) -> None:
    """Evolve a player, then play the champion against random."""
    game = load_game(name, options)
    flags = {"minutes": minutes, "generations": generations, "seed": seed, "opponent": opponent, "recipe": recipe}
    chosen = settings.for_genetic(settings.read_file(config) if config else {}, flags)

    from gamesenv_train.genetic import prepare

    _train("genetic", prepare(game, chosen), FINAL_GAMES, out, overwrite, as_json)

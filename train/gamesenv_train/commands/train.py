"""`gamesenv train`."""

import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

import gamesenv
from gamesenv import Game, GamesenvError
from gamesenv.arena.matches import Evaluation
from gamesenv_train import settings
from gamesenv_train.commands.arguments import PLAYER_HELP, GameName, Json, Options, load_game
from gamesenv_train.commands.output import print_json, print_line, print_table, progress_bar
from gamesenv_train.stopping import Stopped

if TYPE_CHECKING:
    from gamesenv_train.training import Training

S = TypeVar("S", bound=settings.RunSettings)
app = typer.Typer(help="Train an agent into a run folder.")
FINAL_GAMES = 4000
SEARCHED_GAMES = 200
Minutes = Annotated[float | None, typer.Option(help="Training time. 2 by default.")]
TrainingSeed = Annotated[int | None, typer.Option(help="0 by default.")]
Config = Annotated[Path | None, typer.Option(help="A TOML file of settings; flags win over it.")]
Device = Annotated[str | None, typer.Option(help="A torch device. cpu by default.")]
Out = Annotated[Path | None, typer.Option(help="The run folder. By default a new one in runs/.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the run in --out.")]
Resume = Annotated[
    bool, typer.Option("--resume", help="Go on with the run in --out, or the latest. --minutes is then further time.")
]


def fresh_folder(stem: str) -> Path:
    return next(folder for number in count(1) if not (folder := Path("runs", f"{stem}-{number}")).exists())


@contextmanager
def watched(folder: Path) -> Iterator[Callable[..., None]]:
    """A progress bar, and the last words of a run that is stopped."""
    try:
        with progress_bar("Training") as watcher:
            yield watcher
    except Stopped as stopped:
        what = "All the training so far" if stopped.saved else "The last checkpoint"
        typer.echo(f"Stopped. {what} is in {folder}; --resume goes on from there.", err=True)
        raise typer.Exit(128 + stopped.number) from None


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


@dataclass(frozen=True)
class _Request:
    """What all three commands take."""

    agent: str
    game: Game
    config: Path | None
    out: Path | None
    overwrite: bool
    resume: bool
    as_json: bool

    def carry_out(
        self,
        kind: type[S],
        flags: Mapping[str, Any],
        new_settings: Callable[[Mapping[str, Any], Mapping[str, Any]], S],
        prepare: Callable[[S], "Training"],
        final_games: int = FINAL_GAMES,
    ) -> None:
        game = self.game
        stem = f"{self.game.name}-{self.agent}"
        file = settings.read_file(self.config) if self.config else {}
        if self.resume and self.overwrite:
            raise GamesenvError("Give --resume or --overwrite, not both.")
        if self.resume:
            from gamesenv_train import resuming

            folder = self.out or resuming.latest_folder(stem)
            given = settings.merged(file, flags, kind.unit)
            stored, length = resuming.stored_settings(folder, self.agent, game, kind, given)
            training = prepare(stored)
            with watched(folder) as watcher:
                training.resume(folder, length, watcher)
        else:
            training = prepare(new_settings(file, flags))
            with watched(folder := self.out or fresh_folder(stem)) as watcher:
                training.run(folder, overwrite=self.overwrite, watcher=watcher)
        result = gamesenv.evaluate(folder, game, games=final_games, seed=1)
        if self.as_json:
            print_json({"run": str(folder), **training.learner.counters(), "against_random": asdict(result)})
            return
        print_evaluations({self.agent: result})
        print_line(f"\nThe run is in {folder}. Next: {command_for('arena', game, folder, 'greedy', 'mcts:200')}")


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
    resume: Resume = False,
    options: Options = None,
    as_json: Json = False,
) -> None:
    """Train a masked DQN, then play it against random."""
    game = load_game(name, options)
    flags = {"minutes": minutes, "steps": steps, "seed": seed, "opponent": opponent, "recipe": recipe, "device": device}

    def prepare(chosen: settings.DQNSettings) -> "Training":
        from gamesenv_train import dqn

        return dqn.prepare(game, chosen)

    request = _Request("dqn", game, config, out, overwrite, resume, as_json)
    request.carry_out(settings.DQNSettings, flags, settings.for_dqn, prepare)


@app.command()
def alphazero(
    name: GameName,
    minutes: Minutes = None,
    iterations: Annotated[int | None, typer.Option(help="Instead of time; a seed then repeats the run.")] = None,
    seed: TrainingSeed = None,
    recipe: Annotated[str | None, typer.Option(help="default, or classic for PUCT and promotion matches.")] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Play the games on this Ray cluster.")] = None,
    config: Config = None,
    device: Device = None,
    out: Out = None,
    overwrite: Overwrite = False,
    resume: Resume = False,
    options: Options = None,
    as_json: Json = False,
) -> None:
    """Train AlphaZero by self-play, then play it against random."""
    game = load_game(name, options)
    flags = {"minutes": minutes, "iterations": iterations, "seed": seed, "recipe": recipe, "device": device}
    with ExitStack() as stack:

        def prepare(chosen: settings.AlphaZeroRunSettings) -> "Training":
            from gamesenv_train import alphazero

            if ray is None:
                return alphazero.prepare(game, chosen)
            from gamesenv_train.cluster import RayActorPool, connect

            cpus = stack.enter_context(connect(ray))
            if "actors" not in (settings.read_file(config) if config else {}):
                chosen = chosen.model_copy(update={"actors": min(max(cpus, 1), 1024)})
            return alphazero.prepare(game, chosen, RayActorPool)

        request = _Request("alphazero", game, config, out, overwrite, resume, as_json)
        request.carry_out(settings.AlphaZeroRunSettings, flags, settings.for_alphazero, prepare, SEARCHED_GAMES)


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
    resume: Resume = False,
    options: Options = None,
    as_json: Json = False,
) -> None:
    """Evolve a player, then play the champion against random."""
    game = load_game(name, options)
    flags = {"minutes": minutes, "generations": generations, "seed": seed, "opponent": opponent, "recipe": recipe}

    def prepare(chosen: settings.GeneticRunSettings) -> "Training":
        from gamesenv_train import genetic

        return genetic.prepare(game, chosen)

    request = _Request("genetic", game, config, out, overwrite, resume, as_json)
    request.carry_out(settings.GeneticRunSettings, flags, settings.for_genetic, prepare)

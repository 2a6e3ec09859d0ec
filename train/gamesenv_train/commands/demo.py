"""`gamesenv demo`."""

import io
import shlex
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import gamesenv
from gamesenv import Game, GamesenvError
from gamesenv_train import settings
from gamesenv_train.animation import sample_game
from gamesenv_train.commands.arena import print_tournament
from gamesenv_train.commands.arguments import Seed
from gamesenv_train.commands.output import print_line, print_table
from gamesenv_train.commands.train import command_for, fresh_folder, print_evaluations, watched

GAME = "Tricolore-5x5"
_GAMES = _POSITIONS = 1000
_BASELINES = ("random", "greedy", "mcts:200", "perfect")
_LEAGUE_GAMES = 40
_FRAMES = 8
_COLUMNS = 4
_METHODS = {
    "dqn": "A masked DQN trains against random",
    "alphazero": "AlphaZero plays against itself",
    "genetic": "A population evolves against random and its past champions",
}


def _picture_of_a_game(game: Game, folder: Path, seed: int) -> bytes:
    """A PNG of positions from the start to the end of one game, the run as seat 0 against random."""
    from PIL import Image

    seating = [gamesenv.player(folder, game), gamesenv.player("random", game)]
    states = sample_game(game, seating, seed)
    frames = [gamesenv.picture(states[round(ply)]) for ply in np.linspace(0, len(states) - 1, _FRAMES)]
    sheet = np.vstack([np.hstack(frames[start : start + _COLUMNS]) for start in range(0, _FRAMES, _COLUMNS)])
    png = io.BytesIO()
    Image.fromarray(sheet).save(png, "PNG")
    return png.getvalue()


def demo(
    minutes: Annotated[float, typer.Option(help="Training time for each agent.")] = 0.5,
    seed: Seed = 0,
    out: Annotated[Path | None, typer.Option(help="The folder for the three runs. By default in runs/.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the runs in --out.")] = False,
) -> None:
    """Watch three agents learn Tricolore, and see how far they are from perfect play."""
    game = gamesenv.load(GAME)
    flags = {"minutes": minutes, "seed": seed}
    chosen = settings.for_dqn({}, flags), settings.for_alphazero({}, flags), settings.for_genetic({}, flags)

    from gamesenv_agents import files, runs
    from gamesenv_train import alphazero, dqn, genetic, reports

    folder = out or fresh_folder("demo")
    if folder.exists() and not folder.is_dir():
        raise GamesenvError(f"{folder} is a file, so it is left alone. Choose another folder.")
    for name in _METHODS:
        runs.check_free(folder / name, overwrite)
    reports.check_free(folder / "report", overwrite)
    print_line(f"{GAME} is Othello in which a captured disc is turned white side up.\n\n{game.new(seed)}")
    trainings = dqn.prepare(game, chosen[0]), alphazero.prepare(game, chosen[1]), genetic.prepare(game, chosen[2])
    results = {}
    grades = {}
    for (name, method), training in zip(_METHODS.items(), trainings, strict=True):
        print_line(f"\n{method}, for {minutes * 60:g} seconds.")
        for when in ("before", "after"):
            if when == "after":
                with watched(folder / name) as watcher:
                    training.run(folder / name, overwrite=overwrite, watcher=watcher)
            results[f"{name} {when}"] = gamesenv.evaluate(training.player, game, games=_GAMES, seed=1)
            grades[f"{name} {when}"] = gamesenv.grade(training.player, game, positions=_POSITIONS)
        files.write_atomically(folder / name / "game.png", _picture_of_a_game(game, folder / name, seed))
    print_line()
    print_evaluations(results)
    print_line()
    for name in _BASELINES:
        grades[name] = gamesenv.grade(name, game, positions=_POSITIONS)
    print_table(
        ["Against perfect play", "Optimal moves", "Exploitability"],
        [(when, f"{grade.optimal_share:.1%}", f"{grade.exploitability:.3f}") for when, grade in grades.items()],
    )
    print_line("\nA league of the three and the baselines:\n")
    trained = [gamesenv.player(folder / name, game) for name in _METHODS]
    for name, player in zip(_METHODS, trained, strict=True):
        player.name = name
    print_tournament(gamesenv.tournament([*trained, *_BASELINES], game, games=_LEAGUE_GAMES, seed=seed), pairings=False)
    page = reports.write([folder / name for name in _METHODS], folder / "report", seed)
    print_line(f"\nThe runs are in {folder}. Their learning curves and games: {page}")
    print_line(f"See how to beat the DQN:   {command_for('grade', game, folder / 'dqn')}")
    print_line(f"Play one in the terminal:  {command_for('play', game, '--opponent', folder / 'alphazero')}")
    print_line(f"Play them in the browser:  {shlex.join(['gamesenv', 'serve', '--runs', str(folder)])}")

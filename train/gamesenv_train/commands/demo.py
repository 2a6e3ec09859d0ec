"""`gamesenv demo`."""

import io
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import gamesenv
from gamesenv import Game, GamesenvError
from gamesenv.arena.matches import play_games
from gamesenv_train import settings
from gamesenv_train.commands.arguments import Seed
from gamesenv_train.commands.output import print_table, say
from gamesenv_train.commands.train import command_for, fresh_folder, print_evaluations, run_with_progress

GAME = "Tricolore-5x5"
_GAMES = _POSITIONS = 1000
_FRAMES, _COLUMNS = 8, 4
_METHODS = {
    "dqn": "A masked DQN trains against random",
    "alphazero": "AlphaZero plays against itself",
    "genetic": "A population evolves against random and its past champions",
}


def _picture_of_a_game(game: Game, folder: Path, seed: int) -> bytes:
    """A PNG of positions from the start to the end of one game, the run as seat 0 against random."""
    from PIL import Image

    seating = [gamesenv.player(folder, game), gamesenv.player("random", game)]
    states = [game.new(seed)]
    for move in play_games(states, [seating], np.random.default_rng(seed))[0].state.history:
        states.append(states[-1].play(move))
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
    game, flags = gamesenv.load(GAME), {"minutes": minutes, "seed": seed}
    chosen = settings.for_dqn({}, flags), settings.for_alphazero({}, flags), settings.for_genetic({}, flags)

    from gamesenv_agents import runs
    from gamesenv_train import alphazero, dqn, genetic

    folder = out or fresh_folder("demo")
    if folder.exists() and not folder.is_dir():
        raise GamesenvError(f"{folder} is a file, so it is left alone. Choose another folder.")
    for name in _METHODS:
        runs.check_free(folder / name, overwrite)
    say(f"{GAME} is Othello in which a captured disc is turned white side up.\n\n{game.new(seed)}")
    trainings = dqn.prepare(game, chosen[0]), alphazero.prepare(game, chosen[1]), genetic.prepare(game, chosen[2])
    results, grades = {}, {}
    for (name, method), training in zip(_METHODS.items(), trainings, strict=True):
        say(f"\n{method}, for {minutes * 60:g} seconds.")
        for when in ("before", "after"):
            if when == "after":
                run_with_progress(training, folder / name, overwrite)
            results[f"{name} {when}"] = gamesenv.evaluate(training.player, game, games=_GAMES, seed=1)
            grades[f"{name} {when}"] = gamesenv.grade(training.player, game, positions=_POSITIONS)
        runs.write_atomically(folder / name / "game.png", _picture_of_a_game(game, folder / name, seed))
    say()
    print_evaluations(results)
    say()
    print_table(
        ["Against perfect play", "Optimal moves", "Exploitability"],
        [(when, f"{grade.optimal_share:.1%}", f"{grade.exploitability:.3f}") for when, grade in grades.items()],
    )
    say(f"\nThe runs are in {folder}, each with game.png, a game of it as Red against random.")
    say(f"See how to beat the DQN:  {command_for('grade', game, folder / 'dqn')}")
    say(f"Let them meet:            {command_for('arena', game, *(folder / name for name in _METHODS), 'perfect')}")

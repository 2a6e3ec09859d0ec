"""`gamesenv demo`."""

import io
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import gamesenv
from gamesenv import Game
from gamesenv.arena.matches import play_games
from gamesenv_train import settings
from gamesenv_train.commands.arguments import Seed
from gamesenv_train.commands.output import print_table, say
from gamesenv_train.commands.train import (
    FINAL_GAMES,
    Out,
    Overwrite,
    command_for,
    fresh_folder,
    print_evaluations,
    run_with_progress,
)

GAME = "Tricolore-5x5"
_FRAMES, _COLUMNS = 8, 4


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
    minutes: Annotated[float, typer.Option(help="Training time.")] = 1.0,
    seed: Seed = 0,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Watch a DQN learn Tricolore, and see how far it is from perfect play."""
    game, chosen = gamesenv.load(GAME), settings.for_dqn({}, {"minutes": minutes, "seed": seed})

    from gamesenv_agents import runs
    from gamesenv_train.dqn import prepare

    folder = out or fresh_folder("demo")
    runs.check_free(folder, overwrite)
    say(f"{GAME} is Othello in which a captured disc is turned white side up.\n\n{game.new(seed)}\n")
    training = prepare(game, chosen)
    before = gamesenv.evaluate(training.player, game, games=FINAL_GAMES, seed=1)
    grades = {"before": gamesenv.grade(training.player, game)}
    say(f"Untrained, the DQN has a mean return of {before.mean_return:+.3f} against random.")
    say(f"It now trains against random for {minutes * 60:g} seconds.")
    run_with_progress(training, folder, overwrite)
    say()
    print_evaluations({"before": before, "after": gamesenv.evaluate(folder, game, games=FINAL_GAMES, seed=1)})
    grades["after"] = gamesenv.grade(folder, game)
    say()
    print_table(
        ["Against perfect play", "Optimal moves", "Exploitability"],
        [(when, f"{grade.optimal_share:.1%}", f"{grade.exploitability:.3f}") for when, grade in grades.items()],
    )
    runs.write_atomically(folder / "game.png", _picture_of_a_game(game, folder, seed))
    say(f"\nThe run is in {folder}. A game of it, as Red against random: {folder / 'game.png'}")
    say(f"See how to beat it:       {command_for('grade', game, folder)}")
    say(f"Train one without holes:  gamesenv train dqn {GAME} --opponent self --minutes 3")

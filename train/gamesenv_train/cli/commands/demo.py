"""The `gamesenv demo` command, which briefly trains all three agents and compares them."""

import io
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import gamesenv
from gamesenv import Game, GamesenvError, Player
from gamesenv.core.system.files import write_atomically
from gamesenv_agents import registry
from gamesenv_train.api import fresh_folder
from gamesenv_train.cli import next_commands
from gamesenv_train.cli.arguments import Seed, command_line
from gamesenv_train.cli.commands.arena import print_tournament
from gamesenv_train.cli.commands.train import print_evaluations, training_display
from gamesenv_train.cli.output import print_line, print_table
from gamesenv_train.reports.animation import sample_game
from gamesenv_train.training.final_evaluation import FinalEvaluation

GAME = "Tricolore-5x5"
_GAMES = 1000
_POSITIONS = 1000
_BASELINES = ("random", "greedy", "mcts:200", "perfect")
_LEAGUE_GAMES = 40
_FRAMES = 8
_COLUMNS = 4
_METHODS = {
    "dqn": "A masked DQN plays against itself",
    "alphazero": "AlphaZero plays against itself",
    "genetic": "A population evolves against itself and its past champions",
}


def _picture_of_a_game(game: Game, folder: Path, seed: int) -> bytes:
    """Return a PNG of evenly spaced positions of one game, in which the run plays seat 0 against `random`."""
    from PIL import Image

    seating = [gamesenv.player(folder, game), gamesenv.player("random", game)]
    states = sample_game(game, seating, seed)
    frames = [gamesenv.picture(states[round(ply)]) for ply in np.linspace(0, len(states) - 1, _FRAMES)]
    sheet = np.vstack([np.hstack(frames[start : start + _COLUMNS]) for start in range(0, _FRAMES, _COLUMNS)])
    png = io.BytesIO()
    Image.fromarray(sheet).save(png, "PNG")
    return png.getvalue()


def _check_folder(folder: Path, overwrite: bool) -> None:
    from gamesenv_agents.runs import folders
    from gamesenv_train.reports import assembly

    if folder.exists() and not folder.is_dir():
        raise GamesenvError(f"{folder} is a file, so it is left alone. Choose another folder.")
    for name in _METHODS:
        folders.check_free(folder / name, overwrite)
    assembly.check_free(folder / "report", overwrite)


def _print_league(game: Game, folder: Path, seed: int) -> None:
    players = []
    for name in _METHODS:
        players.append(gamesenv.player(folder / name, game))
        players[-1].name = name
    print_line("\nA league of the three and the baselines:\n")
    print_tournament(gamesenv.tournament([*players, *_BASELINES], game, games=_LEAGUE_GAMES, seed=seed), pairings=False)


def demo(
    minutes: Annotated[float, typer.Option(help="Training time for each agent.")] = 0.5,
    seed: Seed = 0,
    out: Annotated[Path | None, typer.Option(help="The folder for the three runs. By default in runs/.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the runs in --out.")] = False,
) -> None:
    """Watch three agents learn Tricolore, and see how far they are from perfect play."""
    game = gamesenv.load(GAME)
    run_settings = {
        name: registry.settings_class(name).for_new_run({"minutes": minutes, "seed": seed}) for name in _METHODS
    }

    from gamesenv_agents.common.devices import usable_device
    from gamesenv_agents.common.process_state import for_training
    from gamesenv_train.reports import assembly
    from gamesenv_train.training.training_run import Training

    folder = out or fresh_folder("demo")
    _check_folder(folder, overwrite)
    print_line(f"{GAME} is Othello in which a captured disc is turned white side up.\n\n{game.new(seed)}")
    results = {}
    grades = {}

    def measure(label: str, player: Player) -> None:
        results[label] = gamesenv.evaluate(player, game, games=_GAMES, seed=1)
        grades[label] = gamesenv.grade(player, game, positions=_POSITIONS)

    for name, method in _METHODS.items():
        print_line(f"\n{method}, for {minutes * 60:g} seconds.")
        training = Training(game, run_settings[name], command_line.get())
        measure(f"{name} before", training.player)
        resume_command = next_commands.resume(name, game, folder / name, {})
        with for_training(usable_device("cpu")), training_display(folder / name, resume_command) as display:
            training.run(folder / name, overwrite=overwrite, display=display)
        measure(f"{name} after", training.player)
        final = FinalEvaluation(results[f"{name} after"], None, grades[f"{name} after"])
        final.write(folder / name, training.agent.counters()["steps"])
        write_atomically(folder / name / "game.png", _picture_of_a_game(game, folder / name, seed))

    print_line()
    print_evaluations("Against random", results)
    print_line()
    for name in _BASELINES:
        grades[name] = gamesenv.grade(name, game, positions=_POSITIONS)
    print_table(
        ["Against perfect play", "Optimal moves (95% interval)", "Exploitability"],
        [(label, grade.optimal_share_text(), grade.exploitability_text()) for label, grade in grades.items()],
    )
    _print_league(game, folder, seed)

    page = assembly.write(assembly.make([folder / name for name in _METHODS], seed).files, folder / "report", overwrite)
    print_line(f"\nThe runs are in {folder}. Their learning curves and games: {page}")
    print_line(f"See how to beat evolution: {next_commands.command('grade', GAME, folder / 'genetic')}")
    print_line(f"Play one in the terminal:  {next_commands.command('play', GAME, '--opponent', folder / 'alphazero')}")
    print_line(f"Play them in the browser:  {next_commands.command('serve', '--runs', folder)}")

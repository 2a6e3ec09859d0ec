"""The `gamesenv export` command, which writes a run's network as an ONNX file."""

from pathlib import Path
from typing import Annotated

import typer

import gamesenv
from gamesenv import GamesenvError
from gamesenv.core.system.file_locks import claimed
from gamesenv.core.system.files import write_atomically
from gamesenv_train.cli.arguments import Networks, Options, load_game
from gamesenv_train.cli.output import print_line, print_table


def export(
    run: Annotated[str, typer.Argument(help="A run of AlphaZero or the DQN, or pretrained.")],
    onnx: Annotated[Path, typer.Option(metavar="FILE", help="A new file for the network.")],
    name: Annotated[str | None, typer.Option("--game", help="The game. Only pretrained needs it.")] = None,
    networks: Networks = None,
    options: Options = None,
) -> None:
    """Write a run's network in ONNX, with a description of its inputs and outputs."""
    from gamesenv_agents.export.onnx_file import as_onnx  # This imports torch, which `--help` should not wait for.
    from gamesenv_agents.runs import folders

    if name is None and run == "pretrained":
        raise GamesenvError("Say whose pretrained network to export, like --game Reversi-8x8.")
    game = load_game(name, options) if name else folders.read(run.partition("@step:")[0]).game()
    with claimed(onnx, "--onnx"):
        content, description = as_onnx(gamesenv.player(run, game), game.public)
        write_atomically(onnx, content)
    inputs = description["inputs"].items()
    rows = [(key, f"({', '.join(map(str, each['shape']))})", each["meaning"]) for key, each in inputs]
    print_table(["Input, in float32", "Shape", "Meaning"], rows, left=(0, 1, 2))
    print_line()
    print_table(["Output", "Meaning"], description["outputs"].items(), left=(0, 1))
    print_line(f"\nThe network is in {onnx}.")

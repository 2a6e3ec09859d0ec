"""The run folder: `config.json` and `weights.safetensors`. Reading either runs no code.

The config is written first and never changes. The weights file holds all that training alters,
with a checksum, and is replaced in one step, so a reader always finds a matching pair.
"""

import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import torch

import gamesenv
from gamesenv import Game, GamesenvError
from gamesenv.core.system import files
from gamesenv.core.system.file_locks import holding
from gamesenv.core.system.files import temporary_path, write_atomically
from gamesenv.networks import layouts
from gamesenv_agents.runs import archives, checkpoints, history, tensor_files
from gamesenv_agents.runs.config import CONFIG, GameReference, RunConfig, damaged, holds_a_run, read_config
from gamesenv_agents.runs.tensor_files import Tensors

WEIGHTS = "weights.safetensors"
METRICS = "metrics.csv"
TENSORBOARD = "tensorboard"
INDIVIDUALS = "individuals.csv"
EVALUATION = "evaluation.json"
LOG = "log.jsonl"
LOCK = ".lock"
CARD = "card.json"
"""The file beside pretrained weights that says how they were trained and how strong they are."""
_SCALE = ".scale"
_LONG_TABLE = 4096
"""The number of rows above which `compact` stores a matrix in 8 bits. Only pattern tables have more."""


@dataclass(frozen=True)
class Run:
    """A run folder that has been read."""

    path: Path
    config: RunConfig
    tensors: Tensors
    counters: dict[str, Any]

    def game(self) -> Game:
        """Load the game that the run was trained on. Raise `GamesenvError` if it is external, missing or changed."""
        reference = self.config.game
        if reference is None:
            raise GamesenvError(f"The run {self.path} was trained on an external environment: pass it as env.")
        try:
            game = gamesenv.load(reference.id, **reference.options)
        except GamesenvError as error:
            raise GamesenvError(f"The run {self.path} is for a game that is not here. {error}") from None
        self.check_features(game)
        return game

    def check_game(self, game: Game) -> None:
        """Refuse a game other than the run's, or one whose features or pattern tables have changed."""
        if self.config.game not in (None, GameReference.of(game)):
            raise GamesenvError(f"The run {self.path} was trained on {self.game()}, not on {game.public}.")
        self.check_features(game)

    def check_features(self, game: Game) -> None:
        """Refuse a game whose features or pattern tables differ from those that the weights were trained on."""
        if self.config.features not in (None, game.features.version):
            raise GamesenvError(
                f"The run {self.path} reads version {self.config.features} of the game's features, and {game.public} "
                f"has version {game.features.version}. Give the game the features that it had, or train again."
            )
        if (stored := self.config.model.get("patterns")) and stored != layouts.digest(game.public):
            raise GamesenvError(
                f"The pattern tables of the run {self.path} do not fit {game.public}: its board, its actions or its "
                "symmetries have changed. Give the game those that it had, or train again."
            )


def locked(path: Path) -> AbstractContextManager[None]:
    """Hold a run folder's lock, so that it has one writer at a time."""
    return holding(path / LOCK, f"Another trainer is writing to the run {path}. Stop it, or choose another folder.")


def check_free(path: Path, overwrite: bool) -> None:
    """Refuse a path unless it is new, an empty folder, or a run that may be replaced."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not holds_a_run(path):
        raise GamesenvError(f"{path} exists and is not a run, so it is left alone. Choose another folder.")
    if not overwrite:
        raise GamesenvError(
            f"{path} already holds a run. Choose another folder, or replace it with --overwrite (overwrite=True)."
        )


def create(path: Path, config: RunConfig, tensors: Tensors, counters: Mapping[str, Any], overwrite: bool) -> None:
    """Write a new run. One that it replaces stays whole until the new files are on the disk."""
    check_free(path, overwrite)
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = temporary_path(path)
    try:
        temporary.mkdir()
        write_atomically(temporary / CONFIG, config.model_dump_json(indent=2).encode() + b"\n")
        write_weights(temporary, tensors, counters)
        if not path.exists():
            files.move(temporary, path)
            return
        check_free(path, overwrite)
        with locked(path) if (path / LOCK).exists() else nullcontext():
            # Without its weights, a half-replaced run says that it is damaged and cannot pass for either.
            # The weights are removed last, since removal stops at a file that another program has open.
            for name in (METRICS, EVALUATION, INDIVIDUALS, LOG, CARD, WEIGHTS):
                files.remove(path / name)
            for name in (TENSORBOARD, checkpoints.FOLDER, history.FOLDER):
                shutil.rmtree(path / name, ignore_errors=True)
            for name in (CONFIG, WEIGHTS):
                files.move(temporary / name, path / name)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def zipped(config: RunConfig, tensors: Tensors, counters: Mapping[str, Any]) -> bytes:
    """Return the bytes of a zip file that holds a new run."""
    with tempfile.TemporaryDirectory() as folder:
        create(Path(folder), config, tensors, counters, overwrite=False)
        return archives.pack(Path(folder))


def write_weights(path: Path, tensors: Tensors, counters: Mapping[str, Any]) -> None:
    """Replace a run's weights and counters in one step."""
    tensor_files.write_tensors(path / WEIGHTS, tensors, {"counters": counters})
    files.remove(path / CARD)  # In a copy of a pretrained run, it would describe the old weights.


def compact(tensors: Tensors) -> Tensors:
    """Return the weights in 16-bit floats. Pattern tables, which are most of a network, get 8 bits and row scales."""
    stored = {}
    for name, tensor in tensors.items():
        if tensor.ndim == 2 and len(tensor) > _LONG_TABLE:
            largest = tensor.abs().amax(dim=1, keepdim=True)
            scale = (largest / 126).clamp(min=1e-6).half()
            stored[name] = (tensor / scale).round().clamp(-127, 127).to(torch.int8)
            stored[name + _SCALE] = scale
        else:
            stored[name] = tensor.half()
    return stored


def _expanded(stored: Tensors) -> Tensors:
    """Undo `compact`. Other weights pass unchanged."""
    tensors = {name: tensor.float() if tensor.dtype == torch.half else tensor for name, tensor in stored.items()}
    for name in stored:
        if name + _SCALE in stored:
            tensors[name] = tensors[name] * tensors.pop(name + _SCALE)
    return tensors


def read(source: str | os.PathLike[str] | BinaryIO) -> Run:
    """Read a run from its folder, or from a zip file given as a path or an open file.

    Raises:
        GamesenvError: If there is no such run, or it is damaged or has a newer format.
    """
    if isinstance(source, str | os.PathLike):
        source = archives.locate(Path(source))
        if not source.is_file():
            return _read_folder(source)
    with archives.unpacked(source, [CONFIG, WEIGHTS]) as folder:
        name = source if isinstance(source, Path) else Path("in memory")
        try:
            return replace(_read_folder(folder), path=name)
        except GamesenvError as error:
            raise GamesenvError(str(error).replace(str(folder), str(name))) from None


def _read_folder(path: Path, weights: Path = Path(WEIGHTS)) -> Run:
    config = read_config(path)
    if not (path / weights).is_file():
        raise damaged(path, f"it has no {weights}.")
    try:
        tensors, notes = tensor_files.read_tensors(path / weights)
        return Run(path, config, _expanded(tensors), dict(notes["counters"]))
    except tensor_files.BrokenFileError as error:
        raise damaged(path, f"{weights} {error}") from None
    except (KeyError, RuntimeError, TypeError, ValueError):
        raise damaged(path, f"{weights} does not hold a run's weights.") from None


def read_at(path: Path, steps: int) -> Run:
    """Read a run with the latest weights that it has kept from at most `steps` steps of training."""
    latest = read(path)
    if steps >= latest.counters.get("steps", 0):
        return latest
    earlier = [snapshot for snapshot in history.snapshots(path) if snapshot.steps <= steps]
    if not earlier:
        raise GamesenvError(f"The run {path} has kept no weights from step {steps:,} or before.")
    return _read_folder(path, earlier[-1].path.relative_to(path))

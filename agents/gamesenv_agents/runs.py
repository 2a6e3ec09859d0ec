"""The run folder: `config.json` and `weights.safetensors`. Reading either runs no code.

The config is written first and never changes. The weights file holds all that training alters,
with a checksum, and is replaced in one step, so a reader always finds a matching pair.
"""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import filelock
import torch
from pydantic import BaseModel, ValidationError

import gamesenv
from gamesenv import Game, GamesenvError
from gamesenv_agents import checkpoints, files
from gamesenv_agents.files import Tensors, write_atomically

FORMAT = 2
CONFIG = "config.json"
WEIGHTS = "weights.safetensors"
METRICS = "metrics.csv"
TENSORBOARD = "tensorboard"
INDIVIDUALS = "individuals.csv"
LOCK = ".lock"
MAX_CONFIG_BYTES = 10_000_000
_SCALE = ".scale"


class GameReference(BaseModel):
    id: str
    options: dict[str, int | str | None]

    @classmethod
    def of(cls, game: Game) -> Self:
        return cls(id=game.id, options=dict(game.public.options))


class RunConfig(BaseModel):
    format: int = FORMAT
    agent: str
    game: GameReference | None
    """None for an agent trained on someone else's environment."""
    model: dict[str, Any]
    """What the agent needs in order to rebuild its networks."""
    training: dict[str, Any] | None = None
    """The settings of `gamesenv train`, if that made the run."""


@dataclass(frozen=True)
class Run:
    path: Path
    config: RunConfig
    tensors: Tensors
    counters: dict[str, Any]

    def game(self) -> Game:
        stamp = self.config.game
        if stamp is None:
            raise GamesenvError(f"The run {self.path} was trained on someone else's environment: pass it as env.")
        try:
            return gamesenv.load(stamp.id, **stamp.options)
        except GamesenvError as error:
            raise GamesenvError(f"The run {self.path} is for a game that is not here. {error}") from None

    def check_game(self, game: Game) -> None:
        if self.config.game not in (None, GameReference.of(game)):
            raise GamesenvError(f"The run {self.path} was trained on {self.game()}, not on {game.public}.")


class Learner:
    """An agent that can be stored."""

    def run_config(self) -> RunConfig:
        raise NotImplementedError

    def tensors(self) -> Tensors:
        raise NotImplementedError

    def counters(self) -> dict[str, Any]:
        raise NotImplementedError

    @cached_property
    def _saved_to(self) -> set[Path]:
        return set()

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a run folder. A run that this object did not write is replaced only with `overwrite`."""
        path = Path(path)
        create(path, self.run_config(), self.tensors(), self.counters(), overwrite or path.resolve() in self._saved_to)
        self._saved_to.add(path.resolve())


def damaged(path: Path, reason: str) -> GamesenvError:
    return GamesenvError(f"The run {path} is damaged: {' '.join(reason.split())[:300]}")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """One writer at a time. The system frees the lock however its holder ends."""
    lock = filelock.FileLock(path / LOCK, timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise GamesenvError(
            f"Another trainer is writing to the run {path}. Stop it, or choose another folder."
        ) from None
    try:
        yield
    finally:
        lock.release()


def _holds_a_run(path: Path) -> bool:
    try:
        return {"format", "agent"} <= set(_read_json(path))
    except GamesenvError:
        return False


def check_free(path: Path, overwrite: bool) -> None:
    """Refuse a path unless it is new, an empty folder, or a run that may be replaced."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not _holds_a_run(path):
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
    draft = files.temporary_path(path)
    try:
        draft.mkdir()
        write_atomically(draft / CONFIG, config.model_dump_json(indent=2).encode() + b"\n")
        write_weights(draft, tensors, counters)
        if not path.exists():
            draft.rename(path)
            return
        check_free(path, overwrite)
        with locked(path) if (path / LOCK).exists() else nullcontext():
            # Without its weights, a half-replaced run says that it is damaged and cannot pass for either.
            for name in (WEIGHTS, METRICS, INDIVIDUALS):
                (path / name).unlink(missing_ok=True)
            for name in (TENSORBOARD, checkpoints.FOLDER):
                shutil.rmtree(path / name, ignore_errors=True)
            for name in (CONFIG, WEIGHTS):
                (draft / name).replace(path / name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_weights(path: Path, tensors: Tensors, counters: Mapping[str, Any]) -> None:
    files.write_tensors(path / WEIGHTS, tensors, {"counters": counters})


def compact(tensors: Tensors) -> Tensors:
    """A quarter of the size, for `create`: matrices in 8 bits with a scale for each row, and the rest in 16."""
    small = {}
    for name, tensor in tensors.items():
        small[name] = tensor.half()
        if tensor.ndim == 2:
            scale = (tensor.abs().amax(dim=1, keepdim=True) / 126).clamp(min=1e-6).half()
            small[name] = (tensor / scale).round().clamp(-127, 127).to(torch.int8)
            small[name + _SCALE] = scale
    return small


def _expanded(stored: Tensors) -> Tensors:
    whole = {name: tensor.float() if tensor.dtype == torch.half else tensor for name, tensor in stored.items()}
    for name in stored:
        if name + _SCALE in stored:
            whole[name] = whole[name] * whole.pop(name + _SCALE)
    return whole


def _read_json(path: Path) -> dict[str, Any]:
    if not path.is_dir():
        what = "is a file; a run is a folder. SB3's zip files can run code, so they are not loaded"
        raise GamesenvError(f"{path} {what}." if path.exists() else f"There is no run at {path}.")
    if not (path / CONFIG).is_file():
        raise GamesenvError(f"{path} is not a run, or is damaged: it has no {CONFIG}.")
    if (path / CONFIG).stat().st_size > MAX_CONFIG_BYTES:
        raise damaged(path, f"{CONFIG} is over {MAX_CONFIG_BYTES:,} bytes.")
    try:
        stored = json.loads((path / CONFIG).read_bytes())
    except (ValueError, RecursionError) as error:
        raise damaged(path, f"{CONFIG} is not JSON ({error}).") from None
    if not isinstance(stored, dict):
        raise damaged(path, f"{CONFIG} is not a JSON object.")
    return stored


def read_config(path: Path) -> RunConfig:
    stored = _read_json(path)
    version = stored.get("format")
    if type(version) is not int or version < 1:
        raise damaged(path, f"{CONFIG} has no format version.")
    if version > FORMAT:
        raise GamesenvError(f"The run {path} has format {version}; this gamesenv reads up to {FORMAT}. Upgrade it.")
    try:
        return RunConfig.model_validate(stored)
    except ValidationError as error:
        first = error.errors()[0]
        raise damaged(path, f"in {CONFIG}, {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None


def read(path: str | os.PathLike[str]) -> Run:
    path = Path(path)
    config = read_config(path)
    if not (path / WEIGHTS).is_file():
        raise damaged(path, f"it has no {WEIGHTS}.")
    try:
        tensors, notes = files.read_tensors(path / WEIGHTS)
        return Run(path, config, _expanded(tensors), dict(notes["counters"]))
    except files.BrokenFileError as error:
        raise damaged(path, f"{WEIGHTS} {error}") from None
    except (KeyError, RuntimeError, TypeError, ValueError):
        raise damaged(path, f"{WEIGHTS} does not hold a run's weights.") from None

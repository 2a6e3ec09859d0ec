"""The run folder: `config.json` and `weights.safetensors`. Reading either runs no code.

The config is written first and never changes. The weights file holds all that training alters,
with a checksum, and is replaced in one step, so a reader always finds a matching pair.
"""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

import safetensors
import safetensors.torch
import torch
from pydantic import BaseModel, ValidationError

import gamesenv
from gamesenv import Game, GamesenvError

FORMAT = 1
CONFIG, WEIGHTS, METRICS, TENSORBOARD = "config.json", "weights.safetensors", "metrics.csv", "tensorboard"
INDIVIDUALS = "individuals.csv"
MAX_CONFIG_BYTES = 10_000_000

Tensors = Mapping[str, torch.Tensor]


class GameStamp(BaseModel):
    id: str
    options: dict[str, int | str | None]

    @classmethod
    def of(cls, game: Game) -> Self:
        return cls(id=game.id, options=dict(game.public.options))


class RunConfig(BaseModel):
    format: int = FORMAT
    agent: str
    game: GameStamp | None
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
        if self.config.game not in (None, GameStamp.of(game)):
            raise GamesenvError(f"The run {self.path} was trained on {self.game()}, not on {game.public}.")


class Learner(Protocol):
    """What an agent gives to be stored."""

    def run_config(self) -> RunConfig: ...
    def tensors(self) -> Tensors: ...
    def counters(self) -> dict[str, Any]: ...


def damaged(path: Path, reason: str) -> GamesenvError:
    return GamesenvError(f"The run {path} is damaged: {' '.join(reason.split())[:300]}")


def write_atomically(path: Path, content: bytes) -> None:
    """After a crash or a full disk, the file is either as it was or complete."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _checksum(tensors: Tensors) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].reshape(-1).view(torch.uint8).numpy().tobytes() if tensors[name].numel() else b"")
    return digest.hexdigest()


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
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        draft.mkdir()
        write_atomically(draft / CONFIG, config.model_dump_json(indent=2).encode() + b"\n")
        write_weights(draft, tensors, counters)
        if not path.exists():
            draft.rename(path)
            return
        check_free(path, overwrite)
        # Without its weights, a half-replaced run says that it is damaged and cannot pass for either.
        for name in (WEIGHTS, METRICS, INDIVIDUALS):
            (path / name).unlink(missing_ok=True)
        shutil.rmtree(path / TENSORBOARD, ignore_errors=True)
        for name in (CONFIG, WEIGHTS):
            (draft / name).replace(path / name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def save(path: Path, learner: Learner, its_own: set[Path], overwrite: bool) -> None:
    """`create`, for an agent that may replace the runs in `its_own`. This one joins them."""
    create(path, learner.run_config(), learner.tensors(), learner.counters(), overwrite or path.resolve() in its_own)
    its_own.add(path.resolve())


def write_weights(path: Path, tensors: Tensors, counters: Mapping[str, Any]) -> None:
    plain = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    # One key, because safetensors writes several in a random order and equal runs should be equal files.
    notes = json.dumps({"sha256": _checksum(plain), "counters": counters})
    write_atomically(path / WEIGHTS, safetensors.torch.save(plain, {"gamesenv": notes}))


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


def _read_config(path: Path) -> RunConfig:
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
    config = _read_config(path)
    if not (path / WEIGHTS).is_file():
        raise damaged(path, f"it has no {WEIGHTS}.")
    try:
        with safetensors.safe_open(path / WEIGHTS, "pt") as file:
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
            notes = json.loads((file.metadata() or {})["gamesenv"])
        checksum, counters = notes["sha256"], dict(notes["counters"])
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise damaged(path, f"{WEIGHTS} is not a whole safetensors file of ours ({error}).") from None
    if checksum != _checksum(tensors):
        raise damaged(path, f"{WEIGHTS} does not match its checksum.")
    return Run(path, config, tensors, counters)

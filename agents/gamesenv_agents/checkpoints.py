"""Checkpoints: all that a trainer needs in order to go on as if it had never stopped, in one file each."""

import logging
import re
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from gamesenv import GamesenvError
from gamesenv_agents import files

FORMAT = 1
FOLDER = "checkpoints"
KEPT = 2

Snapshot = dict[str, Any]
"""Dicts with text keys and lists, whose leaves are NumPy arrays or what JSON holds."""


class Resumable(Protocol):
    def snapshot(self) -> Snapshot: ...
    def restore(self, snapshot: Snapshot) -> None: ...


def to_arrays(tensors: files.Tensors) -> Snapshot:
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def to_tensors(arrays: Snapshot) -> files.Tensors:
    return {name: torch.tensor(array) for name, array in arrays.items()}


def network_snapshot(network: torch.nn.Module, optimizer: torch.optim.Optimizer) -> Snapshot:
    moments = {str(index): to_arrays(state) for index, state in optimizer.state_dict()["state"].items()}
    return {"weights": to_arrays(network.state_dict()), "moments": moments}


def restore_network(snapshot: Snapshot, network: torch.nn.Module, optimizer: torch.optim.Optimizer) -> None:
    network.load_state_dict(to_tensors(snapshot["weights"]))
    moments = {int(index): to_tensors(state) for index, state in snapshot["moments"].items()}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})


def _take_arrays(value: Any, taken: dict[str, torch.Tensor]) -> Any:
    if isinstance(value, np.ndarray):
        taken[str(len(taken))] = torch.from_numpy(np.require(value, requirements=["C", "W"]))
        return {"array": str(len(taken) - 1)}
    if isinstance(value, dict):
        return {key: _take_arrays(part, taken) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_take_arrays(part, taken) for part in value]
    return value.item() if isinstance(value, np.generic) else value


def _put_arrays(value: Any, tensors: files.Tensors) -> Any:
    if isinstance(value, list):
        return [_put_arrays(part, tensors) for part in value]
    if not isinstance(value, dict):
        return value
    if list(value) == ["array"]:
        return tensors[value["array"]].numpy()
    return {key: _put_arrays(part, tensors) for key, part in value.items()}


def _listed(run: Path) -> list[Path]:
    """The latest first."""
    ours = [path for path in (run / FOLDER).glob("*") if re.fullmatch(r"[0-9]+\.safetensors", path.name)]
    return sorted(ours, key=lambda path: -int(path.stem))


def write(run: Path, snapshot: Snapshot) -> None:
    """Older ones are pruned only once the new one is whole."""
    older = _listed(run)
    tensors = dict[str, torch.Tensor]()
    notes = {"format": FORMAT, "snapshot": _take_arrays(snapshot, tensors)}
    (run / FOLDER).mkdir(exist_ok=True)
    files.remove_temporaries(run / FOLDER)
    files.write_tensors(run / FOLDER / f"{int(older[0].stem) + 1 if older else 1:06}.safetensors", tensors, notes)
    for path in older[KEPT - 1 :]:
        path.unlink()


def _read(path: Path) -> Snapshot:
    tensors, notes = files.read_tensors(path)
    if type(notes.get("format")) is int and notes["format"] > FORMAT:
        raise GamesenvError(
            f"The checkpoint {path} has format {notes['format']}; this gamesenv reads up to {FORMAT}. Upgrade it."
        )
    try:
        return dict(_put_arrays(notes["snapshot"], tensors))
    except (KeyError, TypeError, ValueError, RecursionError):
        raise files.BrokenFileError("is not a checkpoint.") from None


def latest(run: Path) -> Snapshot | None:
    """The latest that is whole, or None if the run has none at all."""
    complaints: list[str] = []
    for path in _listed(run):
        try:
            snapshot = _read(path)
        except files.BrokenFileError as error:
            complaints.append(f"The checkpoint {path} {error}")
            continue
        if complaints:
            logging.getLogger("gamesenv").warning("gamesenv: %s Going on from %s.", complaints[0], path.name)
        return snapshot
    if complaints:
        raise GamesenvError(complaints[0])
    return None

"""Checkpoints: single files with all that a trainer needs in order to continue as if it had never stopped."""

import logging
import re
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gamesenv import GamesenvError
from gamesenv.core.system.files import remove_temporaries, remove_unless_in_use
from gamesenv_agents.runs import tensor_files

FORMAT = 3
FOLDER = "checkpoints"
KEPT = 2
"""The number of checkpoints that a run keeps."""

Checkpoint = dict[str, Any]
"""Nested dicts with string keys and lists, whose leaves are NumPy arrays or JSON values."""


def to_arrays(tensors: tensor_files.Tensors) -> Checkpoint:
    """Convert named tensors to NumPy arrays. Those on the CPU share their memory with the result."""
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def to_tensors(arrays: Checkpoint) -> dict[str, torch.Tensor]:
    """Copy named NumPy arrays into tensors."""
    return {name: torch.tensor(array) for name, array in arrays.items()}


def optimizer_checkpoint(optimizer: torch.optim.Optimizer) -> Checkpoint:
    """Return an optimizer's state by parameter index. Tensors become arrays, and plain numbers stay as they are."""
    return {
        str(index): state | to_arrays({name: value for name, value in state.items() if torch.is_tensor(value)})
        for index, state in optimizer.state_dict()["state"].items()
    }


def restore_optimizer(checkpoint: Checkpoint, optimizer: torch.optim.Optimizer) -> None:
    """Load what `optimizer_checkpoint` returned. The optimizer keeps its own hyperparameters."""
    states = {
        int(index): state | to_tensors({name: value for name, value in state.items() if isinstance(value, np.ndarray)})
        for index, state in checkpoint.items()
    }
    optimizer.load_state_dict(optimizer.state_dict() | {"state": states})


def network_checkpoint(network: torch.nn.Module, optimizer: torch.optim.Optimizer) -> Checkpoint:
    """Return a network's weights and its optimizer's state."""
    return {"weights": to_arrays(network.state_dict()), "moments": optimizer_checkpoint(optimizer)}


def restore_network(checkpoint: Checkpoint, network: torch.nn.Module, optimizer: torch.optim.Optimizer) -> None:
    """Load what `network_checkpoint` returned."""
    network.load_state_dict(to_tensors(checkpoint["weights"]))
    restore_optimizer(checkpoint["moments"], optimizer)


def _take_arrays(value: Any, tensors: dict[str, torch.Tensor]) -> Any:
    """Return a checkpoint as JSON data. Each array moves into `tensors`, and is replaced by `{"array": its key}`."""
    if isinstance(value, np.ndarray):
        key = str(len(tensors))
        tensors[key] = torch.from_numpy(np.require(value, requirements=["C", "W"]))
        return {"array": key}
    if isinstance(value, dict):
        return {key: _take_arrays(part, tensors) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_take_arrays(part, tensors) for part in value]
    return value.item() if isinstance(value, np.generic) else value


def _put_arrays(value: Any, tensors: tensor_files.Tensors) -> Any:
    """Undo `_take_arrays`."""
    if isinstance(value, list):
        return [_put_arrays(part, tensors) for part in value]
    if not isinstance(value, dict):
        return value
    if list(value) == ["array"]:
        return tensors[value["array"]].numpy()
    return {key: _put_arrays(part, tensors) for key, part in value.items()}


def _newest_first(run: Path) -> list[Path]:
    paths = [path for path in (run / FOLDER).glob("*") if re.fullmatch(r"[0-9]+\.safetensors", path.name)]
    return sorted(paths, key=lambda path: int(path.stem), reverse=True)


def write(run: Path, checkpoint: Checkpoint) -> None:
    """Add a checkpoint. Older ones are deleted only once the new one is complete."""
    older = _newest_first(run)
    number = int(older[0].stem) + 1 if older else 1
    tensors: dict[str, torch.Tensor] = {}
    metadata = {"format": FORMAT, "snapshot": _take_arrays(checkpoint, tensors)}
    (run / FOLDER).mkdir(exist_ok=True)
    remove_temporaries(run / FOLDER)
    tensor_files.write_tensors(run / FOLDER / f"{number:06}.safetensors", tensors, metadata)
    for path in older[KEPT - 1 :]:
        remove_unless_in_use(path)


def _read(path: Path) -> Checkpoint:
    tensors, metadata = tensor_files.read_tensors(path)
    if type(metadata.get("format")) is int and metadata["format"] > FORMAT:
        raise GamesenvError(
            f"The checkpoint {path} has format {metadata['format']}; this gamesenv reads up to {FORMAT}. Upgrade it."
        )
    try:
        return dict(_put_arrays(metadata["snapshot"], tensors))
    except (KeyError, TypeError, ValueError, RecursionError):
        raise tensor_files.BrokenFileError("is not a checkpoint.") from None


def latest(run: Path) -> Checkpoint | None:
    """Return a run's newest undamaged checkpoint, or None if it has no checkpoints.

    Raises:
        GamesenvError: If all its checkpoints are damaged, or one has a newer format.
    """
    problems: list[str] = []
    for path in _newest_first(run):
        try:
            checkpoint = _read(path)
        except tensor_files.BrokenFileError as error:
            problems.append(f"The checkpoint {path} {error}")
            continue
        if problems:
            logging.getLogger("gamesenv").warning("gamesenv: %s Going on from %s.", problems[0], path.name)
        return checkpoint
    if problems:
        raise GamesenvError(problems[0])
    return None

"""Files that are whole or absent, and that load without running code: tensors with a checksum, and metadata in JSON."""

import hashlib
import json
import os
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

Tensors = Mapping[str, torch.Tensor]
_TEMPORARY_NAME = ".*.tmp"


class BrokenFileError(Exception):
    """The message completes a sentence that starts with the file's name."""


def temporary_path(path: Path) -> Path:
    return path.with_name(_TEMPORARY_NAME.replace("*", f"{path.name}.{uuid.uuid4().hex}"))


def remove_temporaries(folder: Path) -> None:
    """Delete the temporary files that a killed writer left."""
    for temporary in folder.glob(_TEMPORARY_NAME.replace("*", "*." + "[0-9a-f]" * 32)):
        if temporary.is_file():
            temporary.unlink()


def write_atomically(path: Path, content: bytes) -> None:
    """After a crash or a full disk, the file is either as it was or complete."""
    temporary = temporary_path(path)
    try:
        with temporary.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        temporary.unlink(missing_ok=True)


def _checksum(tensors: Tensors) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].reshape(-1).view(torch.uint8).numpy().data if tensors[name].numel() else b"")
    return digest.hexdigest()


def write_tensors(path: Path, tensors: Tensors, metadata: Mapping[str, Any]) -> None:
    plain = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    # One key, because safetensors writes several in a random order and equal runs should be equal files.
    header = {"gamesenv": json.dumps({"sha256": _checksum(plain), **metadata})}
    write_atomically(path, safetensors.torch.save(plain, header))


def read_tensors(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
            metadata = dict(json.loads((file.metadata() or {})["gamesenv"]))
        checksum = metadata.pop("sha256")
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise BrokenFileError(f"is not a whole safetensors file of ours ({error}).") from None
    if checksum != _checksum(tensors):
        raise BrokenFileError("does not match its checksum.")
    return tensors, metadata

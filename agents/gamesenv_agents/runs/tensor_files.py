"""Safetensors files with a checksum and JSON metadata. Loading them runs no code."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

from gamesenv.core.system.files import write_atomically

Tensors = Mapping[str, torch.Tensor]


class BrokenFileError(Exception):
    """The error for a damaged file. Its message completes a sentence that starts with the file's name."""


def _checksum(tensors: Tensors) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].reshape(-1).view(torch.uint8).numpy().data if tensors[name].numel() else b"")
    return digest.hexdigest()


def write_tensors(path: Path, tensors: Tensors, metadata: Mapping[str, Any]) -> None:
    """Write tensors, their checksum and JSON metadata to a file, atomically."""
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    # Safetensors refuses tensors that share memory. The others are not copied, since a replay buffer may be large.
    users = Counter(tensor.untyped_storage().data_ptr() for tensor in plain.values())
    plain |= {name: each.clone() for name, each in plain.items() if users[each.untyped_storage().data_ptr()] > 1}
    # One key, because safetensors writes several in a random order and equal runs should be equal files.
    header = {"gamesenv": json.dumps({"sha256": _checksum(plain), **metadata})}
    write_atomically(path, safetensors.torch.save(plain, header))


def read_tensors(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    """Return a file's tensors and metadata. Raise `BrokenFileError` if it is damaged or not one of ours."""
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

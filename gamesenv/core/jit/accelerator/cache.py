"""The disk cache of machine code. It has one file for each entry, which is named by the entry's fingerprint."""

import hashlib
import os
import pickle
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import serialize

from gamesenv.core.jit.accelerator.entries import Entry
from gamesenv.core.system.files import write_atomically

_COMPILER_FILES = ("arena.py", "parts.py", "entries.py", "fingerprints.py", "dispatcher.py", "../structs.py")
_COMPILER_SOURCE = [(Path(__file__).parent / name).read_bytes() for name in _COMPILER_FILES]
_CHECKSUM_BYTES = 32


@cache
def _folders(processor: tuple[str, ...]) -> list[Path]:
    """Return the cache's folders in order of preference. Their name is a hash of all that their entries share."""
    versions = (sys.version, np.__version__, numba.__version__, llvmlite.__version__)
    switches = (numba.config.BOUNDSCHECK, int(numba.config.OPT), numba.config.DEBUGINFO_DEFAULT)
    name = hashlib.sha256(repr((versions, switches, processor, _COMPILER_SOURCE)).encode()).hexdigest()[:16]
    first = os.environ.get("NUMBA_CACHE_DIR") or Path(__file__).parent / "__pycache__"
    return [Path(first, name), Path(platformdirs.user_cache_dir("gamesenv"), name)]


def _checksum(digest: str, content: bytes) -> bytes:
    return hashlib.sha256(digest.encode() + content).digest()


def load(digest: str, codegen: Any) -> Entry | None:
    """Return the stored entry from any of the folders, or None if none holds an undamaged one."""
    for folder in _folders(codegen.magic_tuple()):
        # An entry is also of no use if it names a class that no longer exists.
        with suppress(OSError, ImportError, AttributeError):
            stored = (folder / f"{digest}.kernel").read_bytes()
            content = stored[_CHECKSUM_BYTES:]
            if stored[:_CHECKSUM_BYTES] == _checksum(digest, content):
                code, description, constants = pickle.loads(content)
                return Entry(codegen.unserialize_library(code), description, constants)
    return None


def save(digest: str, entry: Entry) -> None:
    """Store an entry in the first folder that can be written to, if there is one."""
    if entry.library.has_dynamic_globals:  # Those are addresses in this process.
        return
    content = serialize.dumps((entry.library.serialize_using_object_code(), entry.description, entry.constants))
    for folder in _folders(entry.library.codegen.magic_tuple()):
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / f"{digest}.kernel", _checksum(digest, content) + content)
            return

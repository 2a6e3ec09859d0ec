"""Machine code on disk: a file for each entry, named by its fingerprint. So nothing there can be stale."""

import hashlib
import os
import pickle
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import serialize

from gamesenv.core.compiling.entries import Entry
from gamesenv.core.files import write_atomically

_COMPILER_SOURCE = [Path(__file__).with_name(name).read_bytes() for name in ("parts.py", "tuples.py", "entries.py")]


@cache
def _folder(processor: tuple[str, ...]) -> Path | None:
    """In the first of the usual places that can be written to. It is named for all that the entries have in common."""
    versions = (sys.version, np.__version__, numba.__version__, llvmlite.__version__)
    switches = (numba.config.BOUNDSCHECK, int(numba.config.OPT), numba.config.DEBUGINFO_DEFAULT)
    name = hashlib.sha256(repr((versions, switches, processor, _COMPILER_SOURCE)).encode()).hexdigest()[:16]
    in_package = Path(__file__).parent / "__pycache__"
    for root in (os.environ.get("NUMBA_CACHE_DIR"), in_package, platformdirs.user_cache_dir("gamesenv")):
        if root:
            with suppress(OSError):
                folder = Path(root, name)
                folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
                return folder
    return None


def _path(digest: str, codegen: Any) -> Path | None:
    folder = _folder(codegen.magic_tuple())
    return folder and folder / f"{digest}.kernel"


def load(digest: str, codegen: Any) -> Entry | None:
    """None also for a file that is empty or cut short, and for one that names a class that is gone."""
    if (path := _path(digest, codegen)) is None:
        return None
    try:
        code, description, constants = pickle.loads(path.read_bytes())
    except (OSError, EOFError, pickle.UnpicklingError, ImportError, AttributeError):
        return None
    return Entry(codegen.unserialize_library(code), description, constants)


def save(digest: str, entry: Entry) -> None:
    path = _path(digest, entry.library.codegen)
    if path is None or entry.library.has_dynamic_globals:  # Those are addresses in this process.
        return
    code = entry.library.serialize_using_object_code()
    with suppress(OSError):  # The code runs all the same.
        write_atomically(path, serialize.dumps((code, entry.description, entry.constants)))

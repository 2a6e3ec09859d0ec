"""Tiny mode, in which a benchmark runs all of its code on very little work, to show that it still runs.

Any benchmark enters tiny mode when `--tiny` is on its command line. Importing this module takes the flag out of
`sys.argv`, so a benchmark parses only its own arguments.
"""

import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

TINY = "--tiny" in sys.argv
if TINY:
    sys.argv.remove("--tiny")
    print("Tiny mode: these figures show that the benchmark runs, and are not measurements.", flush=True)


def pick(full: T, tiny: T) -> T:
    """Return `tiny` in tiny mode, and otherwise `full`."""
    return tiny if TINY else full


def left_out(peer: str, installed: bool) -> bool:
    """Return True, and print a note, if the run should go on without another library or engine.

    Only tiny mode leaves out a peer that is not installed. A full run goes on to use it, and so fails.
    """
    if TINY and not installed:
        print(f"{peer} is not installed, so it is left out.")
        return True
    return False


@cache
def _scratch() -> tempfile.TemporaryDirectory:
    """Return a temporary folder that is deleted when the process exits."""
    return tempfile.TemporaryDirectory(prefix="gamesenv-")


def output(path: Path) -> Path:
    """Return the file or folder to write to: `path`, or in tiny mode a temporary stand-in for it.

    The stand-in for an existing folder starts as a copy of that folder.
    """
    if not TINY:
        return path
    stand_in = Path(_scratch().name, path.name)
    if path.is_dir() and not stand_in.exists():
        shutil.copytree(path, stand_in)
    return stand_in

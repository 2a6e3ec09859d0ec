"""Zip files that hold a run's config and weights, for SB3's callbacks and users, who expect a model in one file."""

import io
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from gamesenv import GamesenvError
from gamesenv_agents.runs.config import CONFIG

SUFFIX = ".zip"
MAX_BYTES = 4_000_000_000


def locate(path: Path) -> Path:
    """Return the run's path with or without ".zip", as SB3 accepts both. A run with exactly this name comes first."""
    other = path.with_suffix("") if path.suffix == SUFFIX else Path(f"{path}{SUFFIX}")
    return other if not _may_be_a_run(path) and _may_be_a_run(other) else path


def _may_be_a_run(path: Path) -> bool:
    return path.is_file() or (path / CONFIG).exists()


def pack(folder: Path) -> bytes:
    """Return the bytes of a zip file with the folder's files."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path in sorted(folder.iterdir()):
            archive.write(path, path.name)
    return content.getvalue()


@contextmanager
def unpacked(source: Path | BinaryIO, names: list[str]) -> Iterator[Path]:
    """Extract the named files into a temporary folder, and yield it. Refuse an archive that is damaged or too big."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            with zipfile.ZipFile(source) as archive:
                if sum(archive.getinfo(name).file_size for name in names) > MAX_BYTES:
                    raise GamesenvError(f"{source} unpacks to over {MAX_BYTES / 1e9:g} GB, which is the limit.")
                archive.extractall(folder, names)
        except (KeyError, zipfile.BadZipFile):
            raise GamesenvError(
                f"{source} is not a run, or is damaged. SB3's own zip files can run code, so they are not loaded."
            ) from None
        yield Path(folder)

"""Joins a running Ray cluster, and prepares the user's code to be sent to its nodes.

Import this module before any other that imports Ray, because it explains a missing Ray to the user.
"""

import logging
import os
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from gamesenv import Game, GamesenvError
from gamesenv.core.errors import short_repr

try:
    import ray
except ImportError:
    raise GamesenvError('--ray needs the extra "ray". In a clone, run: pip install ".[ray]"') from None


def _check_reachable(address: str) -> None:
    """Fail quickly if nothing listens at the address. Ray itself would retry for minutes."""
    try:
        parts = urlsplit(address if "//" in address else f"//{address}")
        if not parts.hostname or not parts.port:
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), timeout=5).close()
    except ValueError:
        raise GamesenvError(f"--ray takes HOST:PORT of the head node, or auto; got {short_repr(address)}.") from None
    except OSError as error:
        raise GamesenvError(f"No Ray cluster answers at {short_repr(address)}: {error.strerror or error}.") from None


@contextmanager
def connect(address: str) -> Iterator[int]:
    """Join a running Ray cluster for the duration of the context, and yield its number of CPUs.

    This never starts Ray, because a starting Ray contacts cloud metadata addresses.

    Args:
        address: "HOST:PORT" of the head node, or "auto" for the cluster on this machine or in `RAY_ADDRESS`.

    Raises:
        GamesenvError: If the address is malformed, or no cluster can be joined there.
    """
    if address == "auto":  # Ray would use this variable instead, and would start itself if it says "local".
        address = os.environ.get("RAY_ADDRESS") or address
    if address != "auto":
        _check_reachable(address)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ray.exceptions.RayError) as error:
        raise GamesenvError(
            f"Cannot join the Ray cluster {short_repr(address)}: {str(error).splitlines()[0]}"
        ) from None
    try:
        yield int(ray.cluster_resources().get("CPU", 0))
    finally:
        ray.shutdown()


def send_users_code(game: Game, objects: Sequence[Any]) -> None:
    """Make Ray pickle the modules of a Python game and of `objects` by value, so that no node has to import them."""
    families = [game.family] if hasattr(game, "family") else []
    for each in [*families, *objects]:
        module = getattr(each, "func", each).__module__
        if module.partition(".")[0] != "gamesenv":
            ray.cloudpickle.register_pickle_by_value(sys.modules[module])

"""Access to the agents package through entry points, so that gamesenv itself never imports it or torch."""

from functools import cache
from importlib.metadata import entry_points
from typing import Any

from gamesenv.core.errors import GamesenvError


@cache
def from_agents(name: str) -> Any:
    """Load and return the object that is registered as `name` in the entry point group `gamesenv.hooks`.

    Raises:
        GamesenvError: No such entry point is installed.
    """
    for entry in entry_points(group="gamesenv.hooks", name=name):
        return entry.load()
    raise GamesenvError("Trained agents need gamesenv to be installed, and up to date. Run `pip install .` first.")

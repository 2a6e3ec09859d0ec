"""What the suite needs of the agents. It does not import them, since they need torch: they announce themselves."""

from functools import cache
from importlib.metadata import entry_points
from typing import Any

from gamesenv.core.errors import GamesenvError


@cache
def from_agents(name: str) -> Any:
    """By its name among the entry points `gamesenv.hooks`."""
    for entry in entry_points(group="gamesenv.hooks", name=name):
        return entry.load()
    raise GamesenvError("Trained agents need gamesenv to be installed, and up to date. Run `pip install .` first.")

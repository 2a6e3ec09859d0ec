"""The players that a page can choose from. A request names an entry, and is never parsed as a spec or a path."""

from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from gamesenv.core.errors import unknown_name
from gamesenv.core.game import Game
from gamesenv.core.game.trials import what_is_hidden
from gamesenv.core.hooks import from_agents
from gamesenv.players import specs
from gamesenv.players.base import Player
from gamesenv.players.levels import LEVELS
from gamesenv.search.exact.solver import is_small

PERSON = "person"
_LEVELS = {f"level:{number}": f"Level {number}" for number in range(1, len(LEVELS) + 1)}
_SEARCHES = {
    "greedy": "Greedy",
    "alphabeta:3": "Alpha-beta 3",
    "alphabeta:6": "Alpha-beta 6",
    "mcts:200": "MCTS 200",
    "mcts:5000": "MCTS 5,000",
    "mcts:200000": "MCTS 200,000",
}
_PRETRAINED = {
    "pretrained": "AlphaZero",
    "pretrained@0": "AlphaZero, quick",
    "pretrained@400": "AlphaZero, deep",
}
_ADVISERS_SIMULATIONS = 8000


class Entry(NamedTuple):
    """A player in the menu: its label, its menu group, and its spec or run folder, which is None for a person."""

    label: str
    group: str
    spec: str | Path | None


@lru_cache(maxsize=16)
def _load(spec: str | Path, game: Game, written: float) -> Player:
    """Load and cache a player. `written` is a modification time, so a run that is still training is reloaded."""
    return specs.player(spec, game)


def next_level(name: str) -> str | None:
    """Return the level above `name`, or None if `name` is the top level or is not a level."""
    return dict(pairwise(_LEVELS)).get(name)


def first_opponent(game: Game) -> str:
    """Return the id of the opponent for a person who has chosen none: level 1, if the game has levels."""
    return "random" if what_is_hidden(game) else next(iter(_LEVELS))


def adviser(game: Game) -> tuple[str, Player]:
    """Return the label and the player of the strongest built-in agent that estimates values for this game."""
    if specs.pretrained_run(game):
        return _PRETRAINED["pretrained"], _load(f"pretrained@{_ADVISERS_SIMULATIONS}", game, 0.0)
    return "MCTS", _load(f"mcts:{_ADVISERS_SIMULATIONS}", game, 0.0)


class PlayerCatalog:
    def __init__(self, runs: Path) -> None:
        self._runs = runs

    def entries(self, game: Game) -> dict[str, Entry]:
        """Return the players that are available for a game, by the ids that requests use."""
        found = {PERSON: Entry("A person", "People", None)}
        can_be_searched = not what_is_hidden(game)
        if can_be_searched:
            found |= {spec: Entry(label, "Levels", spec) for spec, label in _LEVELS.items()}
        if specs.pretrained_run(game):
            found |= {spec: Entry(label, "Pretrained", spec) for spec, label in _PRETRAINED.items()}
        for config in sorted([*self._runs.glob("*/config.json"), *self._runs.glob("*/*/config.json")]):
            name = config.parent.relative_to(self._runs).as_posix().encode(errors="replace").decode()
            is_hidden = name.startswith(".") or "/." in name
            if not is_hidden and from_agents("is_run_for")(config.parent, game):
                found[f"run:{name}"] = Entry(name, "Your runs", config.parent)
        baselines = {"random": "Random"}
        if can_be_searched:
            baselines |= _SEARCHES
        if is_small(game):
            baselines["perfect"] = "Perfect play"
        return found | {spec: Entry(label, "Baselines", spec) for spec, label in baselines.items()}

    def called(self, name: str, game: Game) -> str | None:
        """Return the id of the entry that a name in a record refers to, or None.

        Both labels and ids match, because the browser writes labels into records and the arena writes specs.
        """
        return next((key for key, entry in self.entries(game).items() if name in (key, entry.label)), None)

    def seat(self, name: str, game: Game) -> tuple[str, Player | None]:
        """Return the label and the player of the entry `name`. The player is None for a person."""
        entries = self.entries(game)
        if name not in entries:
            raise unknown_name("player", name, entries)
        label, _, spec = entries[name]
        written = spec.stat().st_mtime if isinstance(spec, Path) else 0.0
        return label, None if spec is None else _load(spec, game, written)

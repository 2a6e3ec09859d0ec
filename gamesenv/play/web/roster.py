"""Who may take a seat. A request names an entry of this list, and is never read as a spec or a path."""

import json
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from gamesenv.errors import unknown
from gamesenv.games.game import Game
from gamesenv.players import specs
from gamesenv.players.base import Player
from gamesenv.search.solver import is_small

PERSON = "person"
_BASELINES = {
    "random": "Random",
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
_MOST_CONFIG_BYTES = 1_000_000


class Entry(NamedTuple):
    label: str
    group: str
    spec: str | Path | None


def _is_for(config: Path, game: Game) -> bool:
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        if config.is_file() and config.stat().st_size <= _MOST_CONFIG_BYTES:
            return bool(json.loads(config.read_bytes())["game"] == {"id": game.id, "options": game.public.options})
    return False


@lru_cache(maxsize=16)
def _load(spec: str | Path, game: Game, written: float) -> Player:
    """`written` makes a run that is still training load anew."""
    return specs.player(spec, game)


class Roster:
    def __init__(self, runs: Path) -> None:
        self._runs = runs

    def entries(self, game: Game) -> dict[str, Entry]:
        found = {PERSON: Entry("A person", "People", None)}
        if specs.pretrained_run(game):
            found |= {spec: Entry(label, "Pretrained", spec) for spec, label in _PRETRAINED.items()}
        for config in sorted([*self._runs.glob("*/config.json"), *self._runs.glob("*/*/config.json")]):
            name = config.parent.relative_to(self._runs).as_posix().encode(errors="replace").decode()
            if not name.startswith(".") and "/." not in name and _is_for(config, game):
                found[f"run:{name}"] = Entry(name, "Your runs", config.parent)
        baselines = _BASELINES | ({"perfect": "Perfect play"} if is_small(game) else {})
        return found | {spec: Entry(label, "Baselines", spec) for spec, label in baselines.items()}

    def seat(self, name: str, game: Game) -> tuple[str, Player | None]:
        """The entry's label, and its player unless it is a person."""
        entries = self.entries(game)
        if name not in entries:
            raise unknown("player", name, entries)
        label, _, spec = entries[name]
        written = spec.stat().st_mtime if isinstance(spec, Path) else 0.0
        return label, None if spec is None else _load(spec, game, written)

"""Old import paths of classes that have moved. A pickle names the module of each class, so these must stay."""

import sys
from importlib import import_module
from types import ModuleType

# Old module: {old name: where it is now}.
_MOVED = {
    "errors": {"GamesenvError": "core.errors.GamesenvError"},
    "games.game": {"Game": "core.game.Game", "Symmetry": "core.symmetries.Symmetry"},
    "games.state": {"State": "core.game.State"},
    "games.options": {"Option": "core.options.Option"},
    "games.rules": {"Kernels": "core.rules.Kernels"},
    "games.shapes": {name: f"core.shapes.{name}" for name in ("Circle", "Picture", "Rect", "Text")},
    "games.solving": {name: f"core.solving.{name}" for name in ("Scoring", "SolverLimitError")},
    "envs.vector.lineup": {"Lineup": "envs.vector.opponents.OpponentSet"},
    "envs.vector.recycling": {"Recycler": "envs.vector.array_pool.ArrayPool"},
}


class _OldModule(ModuleType):
    """Imports a class only when it is asked for."""

    def __getattr__(self, name: str) -> object:
        new_path = _MOVED[self.__name__.removeprefix("gamesenv.")].get(name)
        if new_path is None:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        module, _, new_name = new_path.rpartition(".")
        return getattr(import_module(f"gamesenv.{module}"), new_name)


def install() -> None:
    for old_path in _MOVED:
        sys.modules[f"gamesenv.{old_path}"] = _OldModule(f"gamesenv.{old_path}")

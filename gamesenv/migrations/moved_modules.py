"""A pickle names the module of each of its classes. This finds modules that have moved, when one is asked for."""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

from gamesenv.envs import vector

MOVED_MODULES = {
    "gamesenv.core.batch": "gamesenv.core.simulator.row_loops",
    "gamesenv.core.bits": "gamesenv.core.jit.bits",
    "gamesenv.core.bundles": "gamesenv.core.jit.structs",
    "gamesenv.core.command_lines": "gamesenv.core.system.command_lines",
    "gamesenv.core.compiled": "gamesenv.core.simulator.compiled_backend",
    "gamesenv.core.compiling.clock": "gamesenv.core.system.clock",
    "gamesenv.core.display": "gamesenv.core.drawing.display",
    "gamesenv.core.features": "gamesenv.core.game.features",
    "gamesenv.core.files": "gamesenv.core.system.files",
    "gamesenv.core.interpreted": "gamesenv.core.python_games.interpreted_game",
    "gamesenv.core.interpreter": "gamesenv.core.jit.interpreter",
    "gamesenv.core.machine": "gamesenv.core.jit.memory",
    "gamesenv.core.move_log": "gamesenv.core.simulator.move_log",
    "gamesenv.core.notation": "gamesenv.core.game.notation",
    "gamesenv.core.openings": "gamesenv.core.game.openings",
    "gamesenv.core.options": "gamesenv.core.game.options",
    "gamesenv.core.painter": "gamesenv.core.drawing.painter",
    "gamesenv.core.python.definition": "gamesenv.core.python_games.python_game",
    "gamesenv.core.python.game": "gamesenv.core.python_games.interpreted_game",
    "gamesenv.core.python.rules": "gamesenv.core.simulator.stand_ins",
    "gamesenv.core.python.simulator": "gamesenv.core.simulator.python_backend",
    "gamesenv.core.python_game": "gamesenv.core.python_games.python_game",
    "gamesenv.core.replay": "gamesenv.core.game.replay",
    "gamesenv.core.rows": "gamesenv.core.simulator.rows",
    "gamesenv.core.rules": "gamesenv.core.simulator.kernel_table",
    "gamesenv.core.shapes": "gamesenv.core.drawing.shapes",
    "gamesenv.core.solving": "gamesenv.core.game.solver_support",
    "gamesenv.core.spec": "gamesenv.core.game.spec",
    "gamesenv.core.streams": "gamesenv.core.simulator.streams",
    "gamesenv.core.symmetries": "gamesenv.core.game.symmetries",
    "gamesenv.core.trials": "gamesenv.core.game.trials",
    "gamesenv.core.verdicts": "gamesenv.core.game.verdicts",
    "gamesenv.core.workers": "gamesenv.core.system.workers",
    "gamesenv.envs.external.rules": "gamesenv.envs.external.positions",
    "gamesenv.envs.vector.array_pool": "gamesenv.envs.episodes.array_pool",
    "gamesenv.envs.vector.arrays": "gamesenv.envs.episodes.arrays",
    "gamesenv.envs.vector.batch": "gamesenv.envs.episodes.batch",
    "gamesenv.envs.vector.env": "gamesenv.envs.vector",
    "gamesenv.envs.vector.lineup": "gamesenv.envs.episodes.opponents",
    "gamesenv.envs.vector.opponents": "gamesenv.envs.episodes.opponents",
    "gamesenv.envs.vector.recycling": "gamesenv.envs.episodes.array_pool",
    "gamesenv.envs.vector.state_batch": "gamesenv.migrations.environments",
    "gamesenv.envs.vector.stepping": "gamesenv.envs.episodes.arrays",
    "gamesenv.errors": "gamesenv.core.errors",
    "gamesenv.games.game": "gamesenv.core.game",
    "gamesenv.games.options": "gamesenv.core.game.options",
    "gamesenv.games.rules": "gamesenv.core.simulator.kernel_table",
    "gamesenv.games.shapes": "gamesenv.core.drawing.shapes",
    "gamesenv.games.solving": "gamesenv.core.game.solver_support",
    "gamesenv.games.state": "gamesenv.core.game",
    "gamesenv.search.alphabeta": "gamesenv.search.baselines.alphabeta",
    "gamesenv.search.bounds": "gamesenv.search.exact.by_margin.transpositions",
    "gamesenv.search.endgames": "gamesenv.search.exact.timed_endgames",
    "gamesenv.search.expansion": "gamesenv.search.exact.graph.expansion",
    "gamesenv.search.graph": "gamesenv.search.exact.graph.graph_values",
    "gamesenv.search.guided.rules": "gamesenv.search.guided.user_selection",
    "gamesenv.search.guides": "gamesenv.search.exact.ordering",
    "gamesenv.search.mcts": "gamesenv.search.baselines.mcts",
    "gamesenv.search.null_window": "gamesenv.search.exact.by_margin.null_window",
    "gamesenv.search.proofs": "gamesenv.search.exact.from_rules",
    "gamesenv.search.solutions": "gamesenv.search.exact.solutions",
    "gamesenv.search.solver": "gamesenv.search.exact.solver",
    "gamesenv_agents.alphazero.actor": "gamesenv_agents.runs.migrations",
    "gamesenv_agents.alphazero.actor_pool": "gamesenv_agents.alphazero.self_play.actor_pool",
    "gamesenv_agents.augmentation": "gamesenv_agents.common.augmentation",
    "gamesenv_agents.devices": "gamesenv_agents.common.devices",
    "gamesenv_agents.origins": "gamesenv_agents.common.origins",
    "gamesenv_agents.pattern_tables": "gamesenv_agents.common.pattern_tables",
    "gamesenv_agents.pool": "gamesenv_agents.common.snapshot_pool",
    "gamesenv_agents.process_state": "gamesenv_agents.common.process_state",
    "gamesenv_agents.progress": "gamesenv_agents.common.progress",
    "gamesenv_agents.settings": "gamesenv_agents.common.run_settings",
    "gamesenv_agents.sizes": "gamesenv_agents.common.sizes",
    "gamesenv_agents.user_code": "gamesenv_agents.common.user_code",
    "gamesenv_agents.vec": "gamesenv_agents.common.vec_env",
    "gamesenv_agents.wrappers": "gamesenv_agents.common.wrappers",
}
"""The present name of each module that an earlier release had under another name."""
_RENAMED = {"Lineup": "OpponentSet", "Recycler": "ArrayPool", "_Episode": "SimpleNamespace"}
_FORMER_PACKAGES = {"gamesenv.core.compiling", "gamesenv.core.python"}


def _moved_attribute(module: str, name: str) -> object:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(import_module(module), _RENAMED.get(name, name))


class _MovedModuleFinder(MetaPathFinder, Loader):
    """Python asks this finder last, so it only sees names that no file has."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name in MOVED_MODULES or name in _FORMER_PACKAGES:
            return ModuleSpec(name, self, is_package=name in _FORMER_PACKAGES)
        return None

    def exec_module(self, module: ModuleType) -> None:
        if present_name := MOVED_MODULES.get(module.__name__):
            vars(module)["__getattr__"] = partial(_moved_attribute, present_name)


def install() -> None:
    sys.meta_path.append(_MovedModuleFinder())
    vars(vector)["__path__"] = []  # It was a package, and Python looks for submodules only in packages.

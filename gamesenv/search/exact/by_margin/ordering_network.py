"""A network that predicts margins, as the exact alpha-beta asks it. It only orders moves, and changes no score."""

from typing import Any

from numba import typeof, types

from gamesenv.core.game import Game
from gamesenv.core.game.features import KERNEL_TYPES
from gamesenv.core.hooks import from_agents
from gamesenv.core.jit import allocating_kernel, inline, kernel, structs
from gamesenv.core.jit.bits import int64
from gamesenv.core.simulator.kernel_table import SIGNATURES
from gamesenv.core.simulator.rows import MOVER, Ints, Row
from gamesenv.networks.forward import CompiledNetwork, evaluate, new_activations
from gamesenv.search.margins import unit_of


class Ordering(structs.Struct):
    """A network with its working memory. It is for one thread."""


class _OrderingType(structs.StructType): ...


_FIELDS = ["network", "work", "observe", "of_position", "of_actions", "unit"]
structs.define(Ordering, _OrderingType, _FIELDS)


@allocating_kernel
def _new_ordering(network: Any, work: Any, observe: Any, of_position: Any, of_actions: Any, unit: float) -> Ordering:
    return Ordering(network, work, observe, of_position, of_actions, unit)


def new_ordering(game: Game, network: CompiledNetwork) -> Ordering:
    features = game.features.for_search or game.features
    work = new_activations(game, network)
    pointers = types.FunctionType(SIGNATURES["observe"]), KERNEL_TYPES["of_position"], KERNEL_TYPES["of_actions"]
    field_types = dict(zip(_FIELDS, [typeof(network), typeof(work), *pointers, types.float64], strict=True))
    kernels = game.kernels.observe, features.of_position, features.of_actions
    ordering: Ordering = structs.with_pointers(_new_ordering, field_types, network, work, *kernels, unit_of(game))
    return ordering


def as_ordering_network(evaluator: object) -> CompiledNetwork | None:
    """The evaluator, if it can serve as one."""
    return evaluator if isinstance(evaluator, CompiledNetwork) and evaluator.has_margin else None


def pretrained_ordering_network(game: Game) -> CompiledNetwork | None:
    """The network that comes with the package, if there is one for this game that can serve. This imports torch."""
    if game.changed_options or from_agents("pretrained_run")(game) is None:
        return None
    return as_ordering_network(from_agents("load_player")(None, game, {}).current_evaluator())


@kernel
def predict(ordering: Ordering, params: Row, row: Row, legal: Ints) -> float:
    """The mover's final score in a live position. `logit_of` then gives the logits of the `legal` actions."""
    network, work, observe, of_position, of_actions, unit = structs.fields_of(ordering)
    observe(params, row, int64(row[MOVER]), work.observation)
    evaluate(network, work, params, of_position, of_actions, legal, int64(2))
    return float(unit * work.outputs[work.action_features.shape[1] + 2])


@inline
def logit_of(ordering: Ordering, action: int) -> float:
    return float(structs.fields_of(ordering)[1].outputs[action])

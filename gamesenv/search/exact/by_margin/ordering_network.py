"""A network that predicts margins, used to order the moves of the exact alpha-beta. It cannot change a score."""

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
    """A struct that holds an ordering network, its working memory and the game's kernels. Each thread needs its own."""


class _OrderingType(structs.StructType): ...


_FIELDS = ["network", "work", "observe", "of_position", "of_actions", "unit"]
structs.define(Ordering, _OrderingType, _FIELDS)


@allocating_kernel
def _new_ordering(network: Any, work: Any, observe: Any, of_position: Any, of_actions: Any, unit: float) -> Ordering:
    return Ordering(network, work, observe, of_position, of_actions, unit)


def new_ordering(game: Game, network: CompiledNetwork) -> Ordering:
    """Return an `Ordering` for one thread, from a network that predicts margins."""
    features = game.features.for_search or game.features
    work = new_activations(game, network)
    pointers = types.FunctionType(SIGNATURES["observe"]), KERNEL_TYPES["of_position"], KERNEL_TYPES["of_actions"]
    field_types = dict(zip(_FIELDS, [typeof(network), typeof(work), *pointers, types.float64], strict=True))
    kernels = game.kernels.observe, features.of_position, features.of_actions
    ordering: Ordering = structs.with_pointers(_new_ordering, field_types, network, work, *kernels, unit_of(game))
    return ordering


def as_ordering_network(evaluator: object) -> CompiledNetwork | None:
    """Return the evaluator if it is a compiled network that predicts margins, and otherwise None."""
    return evaluator if isinstance(evaluator, CompiledNetwork) and evaluator.has_margin else None


def pretrained_ordering_network(game: Game) -> CompiledNetwork | None:
    """Return the game's pretrained network if there is one that predicts margins. Loading it imports torch."""
    if game.changed_options or from_agents("pretrained_run")(game) is None:
        return None
    return as_ordering_network(from_agents("load_player")(None, game, {}).current_evaluator())


@kernel
def predict(ordering: Ordering, params: Row, row: Row, legal: Ints) -> float:
    """Return the network's estimate of the mover's final score in a live position, in points.

    Afterwards, `logit_of` gives the policy logits of the `legal` actions.
    """
    network, work, observe, of_position, of_actions, unit = structs.fields_of(ordering)
    observe(params, row, int64(row[MOVER]), work.observation)
    evaluate(network, work, params, of_position, of_actions, legal, int64(2))
    return float(unit * work.outputs[work.action_features.shape[1] + 2])


@inline
def logit_of(ordering: Ordering, action: int) -> float:
    """Return the policy logit of a legal action in the position that was last given to `predict`."""
    return float(structs.fields_of(ordering)[1].outputs[action])

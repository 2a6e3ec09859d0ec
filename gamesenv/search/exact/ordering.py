"""How a search kernel asks a `Guide` about a position: `predict`, and then `logit_of` for each legal action.

A compiled network runs inside the kernel. Any other guide is called back in Python. Every answer is clamped to a finite
range here, so that no answer can overflow a sort key and make the search skip a move.
"""

import ctypes
from typing import Any

import numpy as np
from llvmlite import ir
from numba import typeof, types

from gamesenv.core.game.features import KERNEL_TYPES
from gamesenv.core.game.solver_support import SCORE_LIMIT
from gamesenv.core.jit import allocating_kernel, inline, instruction, kernel, structs
from gamesenv.core.jit.bits import int64
from gamesenv.core.jit.interpreter import stands_in_for
from gamesenv.core.simulator.kernel_table import SIGNATURES
from gamesenv.core.simulator.rows import MOVER, Ints, Row, copy_row
from gamesenv.networks.forward import Activations, CompiledNetwork, evaluate, new_activations
from gamesenv.networks.layers import Vector
from gamesenv.search.exact.guides import Guide
from gamesenv.search.margins import unit_of

_LARGEST_LOGIT = 1000.0
_CALLBACK = ctypes.CFUNCTYPE(None)


class Ordering(structs.Struct):
    """A struct through which one thread asks a guide. It has one of two sets of fields, and the other is None."""


class _OrderingType(structs.StructType): ...


_FIELDS = ["outputs", "network", "work", "observe", "of_position", "of_actions", "unit", "address", "question"]
structs.define(Ordering, _OrderingType, _FIELDS)


@allocating_kernel
def _new_ordering(
    outputs: Vector,
    network: Any,
    work: Any,
    observe: Any,
    of_position: Any,
    of_actions: Any,
    unit: Any,
    address: Any,
    question: Any,
) -> Ordering:
    return Ordering(outputs, network, work, observe, of_position, of_actions, unit, address, question)


def _struct_of(pointer_types: dict[str, Any], **given: Any) -> Ordering:
    fields = dict.fromkeys(_FIELDS) | given
    field_types = {name: pointer_types.get(name) or typeof(value) for name, value in fields.items()}
    ordering: Ordering = structs.with_pointers(_new_ordering, field_types, *fields.values())
    return ordering


def _running_a_network(guide: Guide, network: CompiledNetwork) -> Ordering:
    game = guide.game
    features = game.features.for_search or game.features
    work = new_activations(game, network)
    return _struct_of(
        KERNEL_TYPES | {"observe": types.FunctionType(SIGNATURES["observe"])},
        outputs=work.outputs,
        network=network,
        work=work,
        observe=game.kernels.observe,
        of_position=features.of_position,
        of_actions=features.of_actions,
        unit=unit_of(game) if network.has_margin else 0.0,
    )


def _calling_python(guide: Guide) -> Ordering:
    outputs = np.zeros(guide.game.num_actions, np.float32)
    rows = guide.game.simulator.empty_rows(1)

    def answer() -> None:
        outputs[:] = guide.logits(rows)

    callback = _CALLBACK(answer)
    guide.callbacks.append(callback)
    return _struct_of({}, outputs=outputs, address=ctypes.cast(callback, ctypes.c_void_p).value, question=rows[0])


def new_ordering(guide: Guide) -> Ordering:
    """Return the `Ordering` through which one thread asks the guide. It is valid while the guide is alive."""
    return _calling_python(guide) if guide.network is None else _running_a_network(guide, guide.network)


def _call_typer(context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.call(builder.inttoptr(arguments[0], ir.FunctionType(ir.VoidType(), []).as_pointer()), [])

    return types.void(types.int64), generate


@instruction(_call_typer)
def _call(address: int) -> None:
    """Call the C function at an address. It has no arguments and no result."""
    _CALLBACK(address)()


@inline
def _clamped(number: float, limit: float) -> float:
    """Return the nearest number from `-limit` to `limit`. NaN gives `-limit`."""
    return min(float(number), limit) if number > -limit else -limit


@inline
def _ask_python(address: int | None, question: Row, row: Row) -> None:
    if address is not None:
        copy_row(row, question)
        _call(address)


@inline
def _ask_network(
    network: CompiledNetwork | None,
    work: Activations,
    observe: Any,
    of_position: Any,
    of_actions: Any,
    unit: float,
    params: Row,
    row: Row,
    legal: Ints,
) -> float:
    if network is None:
        return 0.0
    observe(params, row, int64(row[MOVER]), work.observation)
    evaluate(network, work, params, of_position, of_actions, legal, int64(2))
    return float(unit * work.outputs[work.action_features.shape[1] + 2]) if network.has_margin else 0.0


@kernel
def predict(ordering: Ordering, params: Row, row: Row, legal: Ints) -> float:
    """Ask the guide about a live position of a two-player game, whose legal actions are `legal`.

    Returns:
        The guide's estimate of the mover's final score, in points, or 0 if it predicts no margins.
    """
    _, network, work, observe, of_position, of_actions, unit, address, question = structs.fields_of(ordering)
    _ask_python(address, question, row)
    score = _ask_network(network, work, observe, of_position, of_actions, unit, params, row, legal)
    return _clamped(score, float(SCORE_LIMIT))


@inline
def logit_of(ordering: Ordering, action: int) -> float:
    """Return the policy logit of a legal action in the position that was last given to `predict`."""
    return _clamped(structs.fields_of(ordering)[0][action], _LARGEST_LOGIT)


@stands_in_for(new_ordering)
def _new_ordering_in_python(guide: Guide) -> Any:
    return np.zeros(guide.game.num_actions, np.float32), guide


@stands_in_for(predict)
def _predict_in_python(ordering: Any, params: None, row: Any, legal: Ints) -> float:
    outputs, guide = ordering
    outputs[:] = guide.logits(row[None])
    return 0.0


@stands_in_for(logit_of)
def _logit_in_python(ordering: Any, action: int) -> float:
    return float(np.clip(np.nan_to_num(ordering[0][action], nan=-np.inf), -_LARGEST_LOGIT, _LARGEST_LOGIT))

"""Linear layers for one position at a time.

A layer is a matrix with a row for each input, and a last row for the bias. Most inputs are zero, so the
output is a weighted sum of a few rows. That is quicker than a matrix product over a whole batch.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from gamesenv.core.jit import inline, instruction
from gamesenv.core.jit.bits import Bits
from gamesenv.core.simulator.rows import Ints

Vector: TypeAlias = NDArray[np.float32]
Matrix: TypeAlias = NDArray[np.float32]

LANES = 32
"""The number of floats that are summed together. Outputs are padded to a multiple of it to fill vector registers."""
_CACHE_LINE = 64


class Terms(NamedTuple):
    """Scratch memory for a weighted sum of a matrix's rows. Term `i` is `factors[i] * matrix[rows[i]]`."""

    rows: Ints
    factors: Vector


def padded(size: int) -> int:
    """Round `size` up to a multiple of `LANES`."""
    return -(-size // LANES) * LANES


def aligned_zeros(*shape: int, dtype: type[np.generic] = np.float32) -> NDArray[Any]:
    """Return an array of zeros that starts on a cache line, so that no vector load straddles two lines."""
    size = int(np.prod(shape))
    room = np.zeros(size + _CACHE_LINE, dtype)
    start = -room.ctypes.data % _CACHE_LINE // room.itemsize
    return room[start : start + size].reshape(shape)


def make_layer(weights: NDArray[Any], bias: NDArray[Any], inputs: int) -> Matrix:
    """Pack weights and a bias into a layer for `apply_layer`.

    Args:
        weights: An array of shape (inputs, outputs).
        bias: An array of shape (outputs,).
        inputs: The number of inputs of the layer. If `weights` has fewer rows, the other inputs get the weight 0.

    Returns:
        A matrix of shape (inputs + 1, padded(outputs)), whose last row is the bias.
    """
    layer = aligned_zeros(inputs + 1, padded(len(bias)))
    layer[: len(weights), : len(bias)] = weights
    layer[-1, : len(bias)] = bias
    return layer


def make_run_layer(weights: NDArray[Any], bias: NDArray[Any]) -> Matrix:
    """Pack weights of shape (inputs, outputs) and a bias into a layer for `apply_run_layer`.

    Row `i` of the layer is the suffix sum `weights[i:].sum(axis=0)`.
    """
    return make_layer(np.cumsum(weights[::-1], axis=0, dtype=np.float64)[::-1], bias, len(weights))


def _sum_of_lanes(parts: int) -> Callable[[Matrix, int, Ints, Vector, int, Vector], None]:
    """Return a function that computes `parts * LANES` columns of a weighted sum of rows.

    The function is written with LLVM's vector types, because Numba would keep the sums in memory and not in registers.
    """
    vector = ir.VectorType(ir.FloatType(), LANES)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def array(index: int) -> Any:
            return context.make_array(signature.args[index])(context, builder, arguments[index])

        start = builder.gep(array(0).data, [arguments[1]])
        width = builder.extract_value(array(0).shape, 1)
        row_numbers = array(2).data
        row_factors = array(3).data
        totals = {ir.IntType(64)(part): cgutils.alloca_once_value(builder, vector(None)) for part in range(parts)}
        with cgutils.for_range(builder, arguments[4]) as loop:
            offset = builder.mul(builder.load(builder.gep(row_numbers, [loop.index])), width)
            row = builder.bitcast(builder.gep(start, [offset]), vector.as_pointer())
            factor = builder.load(builder.gep(row_factors, [loop.index]))
            first_lane = builder.insert_element(vector(None), factor, ir.IntType(32)(0))
            every_lane = builder.shuffle_vector(first_lane, first_lane, ir.VectorType(ir.IntType(32), LANES)(None))
            for part, total in totals.items():
                product = builder.fmul(builder.load(builder.gep(row, [part]), align=4), every_lane, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        target = builder.bitcast(builder.gep(array(5).data, [arguments[1]]), vector.as_pointer())
        for part, total in totals.items():
            builder.store(builder.load(total), builder.gep(target, [part]), align=4)

    def sum_lanes(context: Any, matrix: Any, column: Any, rows: Any, factors: Any, count: Any, out: Any) -> Any:
        return types.void(matrix, types.int64, rows, factors, types.int64, out), generate

    @instruction(sum_lanes)
    def sum_columns(matrix: Matrix, column: int, rows: Ints, factors: Vector, count: int, out: Vector) -> None:
        columns = slice(column, column + parts * LANES)
        out[columns] = factors[:count] @ matrix[rows[:count], columns]

    return sum_columns


_sum_once = _sum_of_lanes(1)
_sum_twice = _sum_of_lanes(2)
_sum_thrice = _sum_of_lanes(3)


@inline
def sum_rows(matrix: Matrix, terms: Terms, count: int, outputs: Vector) -> None:
    """Write the sum of the first `count` terms of `terms` into `outputs`. All arrays must be contiguous."""
    # Each addition depends on the previous one. Summing more columns at once hides that latency.
    width = matrix.shape[1]
    if width == LANES:
        _sum_once(matrix, 0, terms.rows, terms.factors, count, outputs)
        return
    odd = 3 * LANES if width % (2 * LANES) else 0
    if odd:
        _sum_thrice(matrix, 0, terms.rows, terms.factors, count, outputs)
    for column in range(odd, width, 2 * LANES):
        _sum_twice(matrix, column, terms.rows, terms.factors, count, outputs)


@inline
def _sum_with_bias(layer: Matrix, terms: Terms, count: int, outputs: Vector) -> None:
    terms.rows[count] = len(layer) - 1
    terms.factors[count] = 1.0
    sum_rows(layer, terms, count + 1, outputs)


@inline
def apply_layer(layer: Matrix, inputs: Vector, terms: Terms, outputs: Vector) -> None:
    """Write `relu(inputs) @ weights + bias` into `outputs`, for a layer from `make_layer`.

    Negative inputs count as zero, so this function includes the previous layer's ReLU. `terms` is scratch memory.
    """
    count = 0
    for index in range(len(layer) - 1):
        # The term is always written, and is kept only if `count` advances. A branch would often be mispredicted.
        terms.rows[Bits(count)] = index
        terms.factors[Bits(count)] = inputs[index]
        count += inputs[index] > 0
    _sum_with_bias(layer, terms, count, outputs)


@inline
def apply_run_layer(layer: Matrix, inputs: Vector, terms: Terms, outputs: Vector) -> None:
    """Write `inputs @ weights + bias` into `outputs`, for a layer from `make_run_layer`.

    Only the differences between neighbouring inputs are summed. A run of equal inputs, such as a constant plane,
    therefore costs one row. `terms` is scratch memory.
    """
    count = 0
    previous = np.float32(0)
    for index in range(len(layer) - 1):
        terms.rows[Bits(count)] = index
        terms.factors[Bits(count)] = inputs[index] - previous
        count += inputs[index] != previous
        previous = inputs[index]
    _sum_with_bias(layer, terms, count, outputs)

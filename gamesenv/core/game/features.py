"""`Features`: numbers that follow from an observation by the rules alone, but that an agent would be slow to learn."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numba import types

from gamesenv.core.jit import allocating_kernel, kernel, structs
from gamesenv.core.simulator.kernel_table import ROW
from gamesenv.core.simulator.rows import Observation, Row

SCRATCH_WORDS = 256
PositionKernel = Callable[[Row, Observation, Observation], None]
ActionKernel = Callable[[Row, Observation, Observation, Row], None]


@kernel
def _none_of_the_position(params: Row, observation: Observation, numbers: Observation) -> None:
    """There are none to write."""


@kernel
def _none_of_the_actions(params: Row, observation: Observation, numbers: Observation, scratch: Row) -> None:
    """There are none to write."""


@dataclass(frozen=True)
class Features:
    """A game's own inputs for all three agents. Each kernel reads a flat observation, and writes into zeros."""

    version: int
    """A run stores it, and is refused by another. Raise it whenever a number changes its meaning or its place."""
    of_position: PositionKernel = _none_of_the_position
    """`(params, observation, numbers)`, where `numbers` has the shape (position_size,)."""
    position_size: int = 0
    """How many numbers the position has."""
    of_actions: ActionKernel = _none_of_the_actions
    """`(params, observation, numbers, scratch)`: what each legal action would do, from 0 up.

    `numbers` has the shape (action_size, actions), and `scratch` is 256 words.
    """
    action_size: int = 0
    """How many numbers each action has."""
    cell_groups: tuple[tuple[int, ...], ...] = ()
    """Groups of cells for pattern tables, one of each up to symmetry.

    They suit a board on which each cell is on at most one plane, and action `c` places on cell `c`.
    """
    for_search: "Features | None" = None
    """Other kernels for AlphaZero, which works them out at every node. Only its kernels and sizes count."""


NO_FEATURES = Features(version=0)
_VECTOR = types.float32[::1]
KERNEL_TYPES = {
    "params": ROW,
    "of_position": types.FunctionType(types.void(ROW, _VECTOR, _VECTOR)),
    "position_size": types.int64,
    "of_actions": types.FunctionType(types.void(ROW, _VECTOR, types.float32[:, ::1], ROW)),
    "action_size": types.int64,
}


class FeatureKernels(structs.Struct):
    """`Features` with a game's parameters, for compiled code to call."""

    params: Row
    of_position: PositionKernel
    position_size: int
    of_actions: ActionKernel
    action_size: int


class _FeatureKernelsType(structs.StructType): ...


structs.define(FeatureKernels, _FeatureKernelsType, list(KERNEL_TYPES))


@allocating_kernel
def _new_kernels(params: Row, of_position: Any, size: int, of_actions: Any, action_size: int) -> FeatureKernels:
    return FeatureKernels(params, of_position, size, of_actions, action_size)


@allocating_kernel
def _fill_positions(kernels: FeatureKernels, observations: Observation, numbers: Observation) -> None:
    for index in range(len(observations)):
        kernels.of_position(kernels.params, observations[index], numbers[index])


@allocating_kernel
def _fill_actions(kernels: FeatureKernels, observations: Observation, numbers: Observation) -> None:
    scratch = np.empty(SCRATCH_WORDS, np.uint64)
    for index in range(len(observations)):
        kernels.of_actions(kernels.params, observations[index], numbers[index], scratch)


class FeatureReader:
    """Works out one set of a game's features."""

    def __init__(self, features: Features, params: Row, actions: int) -> None:
        self.position_size = features.position_size
        self.action_size = features.action_size
        self._actions = actions
        self._features = features
        self._params = params

    def _bundled(self, of_position: PositionKernel, position_size: int) -> FeatureKernels:
        fields = self._params, of_position, position_size, self._features.of_actions, self.action_size
        kernels: FeatureKernels = structs.with_pointers(_new_kernels, KERNEL_TYPES, *fields)
        return kernels

    @cached_property
    def kernels(self) -> FeatureKernels:
        return self._bundled(self._features.of_position, self.position_size)

    @cached_property
    def action_kernels(self) -> FeatureKernels:
        """Without the position's features, which then need not be compiled."""
        return self._bundled(_none_of_the_position, 0)

    def of_positions(self, observations: Observation) -> Observation:
        """From flat observations to the shape (positions, position_size)."""
        numbers = np.zeros((len(observations), self.position_size), np.float32)
        if numbers.size:
            _fill_positions(self.kernels, np.ascontiguousarray(observations), numbers)
        return numbers

    def of_actions(self, observations: Observation) -> Observation:
        """From flat observations to the shape (positions, action_size, actions)."""
        numbers = np.zeros((len(observations), self.action_size, self._actions), np.float32)
        if numbers.size:
            _fill_actions(self.action_kernels, np.ascontiguousarray(observations), numbers)
        return numbers

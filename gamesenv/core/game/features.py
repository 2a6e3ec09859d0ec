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
    """Write nothing. This is the kernel of a game without position features."""


@kernel
def _none_of_the_actions(params: Row, observation: Observation, numbers: Observation, scratch: Row) -> None:
    """Write nothing. This is the kernel of a game without action features."""


@dataclass(frozen=True)
class Features:
    """A game's extra inputs for all three agents. Each kernel reads a flat observation, and fills a zeroed array."""

    version: int
    """The version of the features. Raise it whenever a number is added, or changes its meaning or its place.

    A run stores it, and is refused by a game that has another version.
    """
    of_position: PositionKernel = _none_of_the_position
    """The kernel `(params, observation, numbers)`, which writes the position's features into `numbers`.

    `numbers` has the shape (position_size,).
    """
    position_size: int = 0
    """The number of features of a position."""
    of_actions: ActionKernel = _none_of_the_actions
    """The kernel `(params, observation, numbers, scratch)`, which writes what each legal action would do.

    `numbers` has the shape (action_size, actions), and its values must not be negative. `scratch` is 256 words.
    """
    action_size: int = 0
    """The number of features of each action."""
    cell_groups: tuple[tuple[int, ...], ...] = ()
    """The groups of cells for pattern tables. List only one of the groups that are symmetric to each other.

    They suit a board on which each cell is on at most one plane, and action `c` places on cell `c`.
    """
    for_search: "Features | None" = None
    """Other features for AlphaZero, which computes them at every node. Only their kernels and sizes are used."""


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
    """A struct of a game's feature kernels and parameters, through which compiled code calls them."""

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
    """Computes one set of a game's features for batches of observations."""

    def __init__(self, features: Features, params: Row, actions: int) -> None:
        self.position_size = features.position_size
        self.action_size = features.action_size
        self._actions = actions
        self._features = features
        self._params = params

    def _as_struct(self, of_position: PositionKernel, position_size: int) -> FeatureKernels:
        fields = self._params, of_position, position_size, self._features.of_actions, self.action_size
        kernels: FeatureKernels = structs.with_pointers(_new_kernels, KERNEL_TYPES, *fields)
        return kernels

    @cached_property
    def kernels(self) -> FeatureKernels:
        """The struct with both kernels."""
        return self._as_struct(self._features.of_position, self.position_size)

    @cached_property
    def action_kernels(self) -> FeatureKernels:
        """The struct without the position's kernel, which then need not be compiled."""
        return self._as_struct(_none_of_the_position, 0)

    def of_positions(self, observations: Observation) -> Observation:
        """Return the position features of flat observations, with the shape (positions, position_size)."""
        numbers = np.zeros((len(observations), self.position_size), np.float32)
        if numbers.size:
            _fill_positions(self.kernels, np.ascontiguousarray(observations), numbers)
        return numbers

    def of_actions(self, observations: Observation) -> Observation:
        """Return the action features of flat observations, with the shape (positions, action_size, actions)."""
        numbers = np.zeros((len(observations), self.action_size, self._actions), np.float32)
        if numbers.size:
            _fill_actions(self.action_kernels, np.ascontiguousarray(observations), numbers)
        return numbers

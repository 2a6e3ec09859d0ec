"""AlphaZero's training examples. A policy is stored by legal action, whatever the size of the action space."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.simulator.interface import Simulator
from gamesenv.core.simulator.rows import Flags, Mask
from gamesenv_agents.runs import migrations

_CHECKED_AT_ONCE = 1024
"""The number of stored positions that are unpacked together, which bounds the memory that checking them takes."""


class Policies(NamedTuple):
    """The policies of n positions, as the probabilities of their legal actions only."""

    counts: NDArray[np.int32]
    """The number of legal actions of each position, of shape (n,)."""
    probabilities: NDArray[np.float16]
    """The legal actions' probabilities, by position and then by action, of shape (counts.sum(),)."""

    @classmethod
    def of(cls, dense: NDArray[Any], masks: Mask) -> "Policies":
        """Keep the legal entries of `dense`. Both arrays have the shape (n, actions)."""
        is_legal = masks != 0
        return cls(is_legal.sum(axis=1, dtype=np.int32), dense[is_legal].astype(np.float16))

    def where(self, chosen: Flags) -> "Policies":
        """Return the policies of the positions that `chosen`, of shape (n,), marks."""
        return Policies(self.counts[chosen], self.probabilities[chosen.repeat(self.counts)])

    def dense(self, masks: Mask) -> NDArray[np.float16]:
        """Return the policies in the shape of their positions' `masks`, with 0 for each illegal action."""
        dense = np.zeros(masks.size, np.float16)
        dense[np.flatnonzero(masks != 0)] = self.probabilities
        return dense.reshape(masks.shape)


class Examples(NamedTuple):
    """Training examples for n positions."""

    positions: NDArray[Any]
    """The positions, as the n rows that `Simulator.pack` returns."""
    policies: Policies
    """The search's policies. A policy is all zeros where `greedy` was to move."""
    values: NDArray[Any]
    """The value targets, with a row for each position: the seats from the mover on, any margin, any auxiliary targets.

    A seat that `greedy` played has NaN.
    """

    @classmethod
    def none(cls, simulator: Simulator, values: int) -> "Examples":
        """Return zero examples, with the array types for this game and `values` columns of values."""
        return cls(
            positions=simulator.pack(simulator.game.stack([simulator.game.new(seed=0)])[:0]),
            policies=Policies(np.empty(0, np.int32), np.empty(0, np.float16)),
            values=np.empty((0, values), np.float32),
        )

    def where(self, chosen: Flags) -> "Examples":
        """Return the examples that `chosen`, of shape (n,), marks."""
        return Examples(self.positions[chosen], self.policies.where(chosen), self.values[chosen])

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        """Concatenate one or more batches of examples. Packed positions are padded with zeros to the widest."""
        positions, policies, values = zip(*parts, strict=True)
        width = max(each.shape[1] for each in positions)
        padded = [
            each if each.shape[1] == width else np.pad(each, [(0, 0), (0, width - each.shape[1])]) for each in positions
        ]
        return cls(
            np.concatenate(padded), Policies(*map(np.concatenate, zip(*policies, strict=True))), np.concatenate(values)
        )

    @classmethod
    def restored(cls, stored: Sequence[Any], simulator: Simulator) -> "Examples":
        """Return the examples that a checkpoint of any format holds as nested lists of arrays.

        Raises:
            ValueError: If the positions are not safe for the game's rules, or the policies do not fit them.
        """
        positions, (counts, probabilities), values = migrations.upgraded_examples(stored, simulator)
        if not len(positions) == len(counts) == len(values) or probabilities.shape != (counts.sum(),):
            raise ValueError("the stored positions, policies and values differ in number")
        for start in range(0, len(positions), _CHECKED_AT_ONCE):
            part = slice(start, start + _CHECKED_AT_ONCE)
            _, masks = simulator.unpack(simulator.checked(positions[part]))
            if not np.array_equal(np.count_nonzero(masks, axis=1), counts[part]):
                raise ValueError(f"a stored policy is not for the legal actions of its position in {simulator.game}")
        return cls(positions, Policies(counts, probabilities), values)

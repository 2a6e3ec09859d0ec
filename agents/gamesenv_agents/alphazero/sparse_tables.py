"""Training pattern tables on a CPU, in a time that depends on the batch and not on the tables' size.

The update is Adam's, with two changes that spare the rows which a batch does not use. A gradient takes its
whole effect at once, where momentum would spread it over the following steps. And a row has one second
moment, not one for each of its numbers.
"""

from typing import NamedTuple

import numpy as np
import torch

from gamesenv.core.bits import Bits
from gamesenv.core.jit import inline, kernel
from gamesenv.core.rows import Ints
from gamesenv.networks.layers import Matrix, Terms, Vector, sum_rows
from gamesenv.networks.patterns import VECTOR_LENGTH, PatternRows
from gamesenv_agents.alphazero.patterns import Patterns

_BETA = 0.999
_EPSILON = 1e-8
_DECAY_EVERY = 32
"""Weight decay must visit every row, so it is applied for this many steps at once."""


class _Step(NamedTuple):
    """What one update of a table needs beside its gradients."""

    moments: Vector
    """Each row's second moment, already decayed."""
    rate: float
    bias_correction: float


@inline
def _step_size(step: _Step, row: int, mean_square: float) -> float:
    """Add a row's squared gradient to its moment, and return what to multiply the gradient by."""
    step.moments[row] += (1 - _BETA) * mean_square
    return float(step.rate / (np.sqrt(step.moments[row] / step.bias_correction) + _EPSILON))


@inline
def _mean_square(vector: Vector) -> float:
    """In two sums, each of which need not wait for the other."""
    even = np.float32(0)
    odd = np.float32(0)
    for index in range(0, VECTOR_LENGTH, 2):
        even += vector[index] * vector[index]
        odd += vector[index + 1] * vector[index + 1]
    return float(even + odd) / VECTOR_LENGTH


@kernel
def _read(vectors: Matrix, table: Vector, rows: PatternRows, ones: Vector, features: Matrix, logits: Vector) -> None:
    for index in range(len(features)):
        sum_rows(vectors, Terms(rows.vectors[index], ones), rows.vectors.shape[1], features[index])
    for entry in range(len(rows.logits)):
        logits[Bits(rows.targets[entry])] += table[Bits(rows.logits[entry])]


@kernel
def _group_by_row(rows: Ints, starts: Ints, users: Ints) -> None:
    """A counting sort. The positions that use row r end up in `users[starts[r] : starts[r + 1]]`."""
    for index in range(len(rows)):
        for row in rows[index]:
            starts[Bits(row)] += 1
    for row in range(1, len(starts)):
        starts[row] += starts[row - 1]
    for index in range(len(rows)):
        for row in rows[index]:
            starts[Bits(row)] -= 1
            users[Bits(starts[Bits(row)])] = index


@kernel
def _update_vectors(
    table: Matrix, step: _Step, used: Ints, starts: Ints, users: Ints, gradients: Matrix, ones: Vector, total: Vector
) -> None:
    """The gradient of a row is the sum of those of the positions that use it. `total` is scratch."""
    for row in used:
        sum_rows(gradients, Terms(users[starts[row] :], ones), starts[row + 1] - starts[row], total)
        size = np.float32(_step_size(step, row, _mean_square(total)))
        weights = table[Bits(row)]
        for column in range(len(weights)):
            weights[column] -= size * total[column]


@kernel
def _update_logits(table: Vector, step: _Step, rows: PatternRows, gradients: Vector, totals: Vector) -> None:
    """`totals` holds a zero for each row of the table, before and after."""
    for entry in range(len(rows.logits)):
        totals[Bits(rows.logits[entry])] += gradients[Bits(rows.targets[entry])]
    for row in rows.logits:
        total = totals[Bits(row)]
        table[Bits(row)] -= _step_size(step, row, total * total) * total
        totals[Bits(row)] = 0


class SparseTables:
    """Reads and trains `Patterns` outside autograd. The optimizer skips the tables, because they get no gradient.

    The moments are kept in the optimizer's state, so that a checkpoint stores them with the others.
    """

    def __init__(self, patterns: Patterns, optimizer: torch.optim.Optimizer) -> None:
        self.layout = patterns.layout
        self._patterns = patterns
        self._optimizer = optimizer
        self._vectors = patterns.vectors.detach().numpy()
        self._logits = patterns.pattern_logits.detach().numpy()
        self._logit_totals = np.zeros_like(self._logits)

    def read(self, rows: PatternRows, actions: int) -> tuple[torch.Tensor, torch.Tensor]:
        """What `Patterns.forward` gives, as tensors that will keep their gradients."""
        features = np.empty((len(rows.vectors), VECTOR_LENGTH), np.float32)
        logits = np.zeros((len(rows.vectors), actions), np.float32)
        _read(self._vectors, self._logits, rows, np.ones(self.layout.images, np.float32), features, logits.ravel())
        return torch.from_numpy(features).requires_grad_(), torch.from_numpy(logits).requires_grad_()

    def step(self, rows: PatternRows, features: torch.Tensor, logits: torch.Tensor) -> None:
        """Update the rows, once the tensors from `read` have their gradients."""
        assert features.grad is not None
        assert logits.grad is not None
        starts = np.zeros(len(self._vectors) + 1, np.int64)
        users = np.empty(rows.vectors.size, np.int64)
        _group_by_row(rows.vectors, starts, users)
        used = np.flatnonzero(starts[1:] > starts[:-1])
        gradients = features.grad.contiguous().numpy()
        ones = np.ones(len(users), np.float32)
        step = self._next_step(self._patterns.vectors)
        _update_vectors(self._vectors, step, used, starts, users, gradients, ones, np.empty(VECTOR_LENGTH, np.float32))

        step = self._next_step(self._patterns.pattern_logits)
        _update_logits(self._logits, step, rows, logits.grad.numpy().ravel(), self._logit_totals)

    def _state(self, table: torch.Tensor) -> dict[str, torch.Tensor]:
        state: dict[str, torch.Tensor] = self._optimizer.state[table]
        if not state:
            state.update(step=torch.zeros(()), row_moments=torch.zeros(len(table)))
        elif "exp_avg_sq" in state:  # AdamW's own, from a GPU or from a checkpoint of format 1.
            state["row_moments"] = state.pop("exp_avg_sq").view(len(table), -1).mean(dim=1)
            del state["exp_avg"]
        if state["row_moments"].shape != (len(table),):
            raise ValueError("the moments do not fit the pattern tables")
        return state

    def _next_step(self, table: torch.Tensor) -> _Step:
        """Count a step of this table, and decay its moments and its weights."""
        state = self._state(table)
        group = self._optimizer.param_groups[0]
        state["step"] += 1
        steps = int(state["step"])
        if steps % _DECAY_EVERY == 0:
            table.detach().mul_((1 - group["lr"] * group["weight_decay"]) ** _DECAY_EVERY)
        return _Step(state["row_moments"].mul_(_BETA).numpy(), float(group["lr"]), 1 - _BETA**steps)


def restore_dense_moments(patterns: Patterns, optimizer: torch.optim.Optimizer) -> None:
    """Turn the moments that `SparseTables` left into AdamW's own, for a run that goes on on a GPU."""
    for table in patterns.parameters():
        state = optimizer.state[table]
        if "row_moments" in state:
            per_row = state.pop("row_moments").view(len(table), *[1] * (table.ndim - 1))
            state.update(exp_avg=torch.zeros_like(table), exp_avg_sq=per_row.expand_as(table).contiguous())

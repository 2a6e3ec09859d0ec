"""Pattern tables as a torch module, whose update touches only the vectors that a batch has used.

The update is Adam's, with two changes that let it skip the rows which a batch does not use. There is no momentum, so a
gradient takes its whole effect at once. And each row has one second moment, not one for each of its numbers.
"""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import nn

from gamesenv.core.jit import allocating_kernel, inline, kernel
from gamesenv.core.jit.bits import Bits
from gamesenv.core.simulator.rows import Ints, Mask, Observation
from gamesenv.core.system.signals import uninterrupted
from gamesenv.networks.layers import Matrix, Terms, Vector, sum_rows
from gamesenv.networks.patterns import (
    VECTOR_LENGTH,
    PatternLayout,
    find_entries,
    logit_row,
    new_scratch,
    region_count,
    spots_of,
    sum_logits,
    sum_vectors,
    target_of,
)

_LOGITS_KEY = "likings"
"""The name of the table of logits in stored weights."""
_BETA = 0.999
_EPSILON = 1e-8
_DECAY_EVERY = 32
"""The number of steps whose weight decay is applied at once, since decay must visit every row."""


class _Step(NamedTuple):
    """The second moments, learning rate and bias correction for one Adam-like update of a pattern table."""

    moments: Vector
    """The second moment of each row, already multiplied by beta for this step."""
    rate: float
    bias_correction: float


@inline
def _step_size(step: _Step, row: int, mean_square: float) -> float:
    """Add a row's squared gradient to its moment, and return what to multiply the gradient by."""
    step.moments[row] += (1 - _BETA) * mean_square
    return float(step.rate / (np.sqrt(step.moments[row] / step.bias_correction) + _EPSILON))


@inline
def _mean_square(vector: Vector) -> float:
    """Return the mean of a vector's squares. It uses four independent sums, which the processor can overlap."""
    first = second = third = fourth = np.float32(0)
    for index in range(0, len(vector), 4):
        first += vector[Bits(index)] ** 2
        second += vector[Bits(index + 1)] ** 2
        third += vector[Bits(index + 2)] ** 2
        fourth += vector[Bits(index + 3)] ** 2
    return float(first + second + third + fourth) / len(vector)


@allocating_kernel
def _read(
    layout: PatternLayout, vectors: Matrix, table: Vector, observations: Observation, masks: Mask
) -> tuple[Ints, Ints, Matrix, Matrix]:
    """Look up a batch of positions in the tables.

    Returns:
        The table entry of each pattern, of shape (n, patterns); the target of each legal action, (n, actions); the
        vectors summed by region, (n, regions * vector length); and the logit of each legal action, (n, actions).
    """
    found = np.empty((len(masks), layout.patterns), np.int64)
    targets = np.zeros(masks.shape, np.int64)
    totals = np.empty((len(masks), region_count(layout) * vectors.shape[1]), np.float32)
    logits = np.zeros(masks.shape, np.float32)
    scratch = new_scratch(layout)
    for index in range(len(masks)):
        find_entries(layout, observations[index], scratch, found[index])
        sum_vectors(layout, vectors, found[index], scratch, totals[index])
        for action in range(masks.shape[1]):
            if masks[index, action]:
                targets[index, action] = target_of(layout, scratch, action)
                logits[index, action] = sum_logits(layout, table, found[index], targets[index, action])
    return found, targets, totals, logits


@kernel
def _group_by_row(layout: PatternLayout, found: Ints, starts: Ints, users: Ints) -> None:
    """Group the sums by the table rows that they read, with a counting sort.

    There is a sum for each position and region. The indices of the sums that read the table's row r end up in
    `users[starts[r] : starts[r + 1]]`. Each entry in `found` is replaced by the row of its vector.
    """
    for index in range(len(found)):
        for pattern in range(layout.patterns):
            found[index, pattern] = layout.entries[Bits(found[index, pattern]), 0]
            starts[Bits(found[index, pattern])] += 1
    for row in range(1, len(starts)):
        starts[row] += starts[row - 1]
    regions = region_count(layout)
    for index in range(len(found)):
        for region in range(regions):
            for pattern in layout.by_region[layout.region_starts[region] : layout.region_starts[region + 1]]:
                row = found[index, Bits(pattern)]
                starts[Bits(row)] -= 1
                users[Bits(starts[Bits(row)])] = index * regions + region


@kernel
def _update_vectors(
    table: Matrix, step: _Step, used: Ints, starts: Ints, users: Ints, gradients: Matrix, ones: Vector, total: Vector
) -> None:
    """Update the `used` rows. A row's gradient adds up those of the sums that read it. `total` is scratch."""
    for row in used:
        sum_rows(gradients, Terms(users[starts[row] :], ones), starts[row + 1] - starts[row], total)
        size = np.float32(_step_size(step, row, _mean_square(total)))
        weights = table[Bits(row)]
        for column in range(len(weights)):
            weights[column] -= size * total[column]


@kernel
def _add_up_by_logit(layout: PatternLayout, found: Ints, targets: Ints, gradients: Matrix, totals: Vector) -> None:
    """Add the gradient of each action's logit to the `totals` of all the table's entries that it is the sum of."""
    for index in range(len(found)):
        for action in range(gradients.shape[1]):
            gradient = gradients[index, action]
            if gradient != 0:
                for spot in spots_of(layout, targets[index, action]):
                    totals[Bits(logit_row(layout, found[index], spot))] += gradient


@kernel
def _update_logits(table: Vector, step: _Step, gradients: Vector) -> None:
    """Update every logit, which is quicker than finding those that have a gradient. The others stay as they are."""
    moments = step.moments
    rate = np.float32(step.rate)
    correction = np.float32(1 / step.bias_correction)
    for row in range(len(table)):
        moments[row] += np.float32(1 - _BETA) * gradients[row] * gradients[row]
        table[row] -= rate * gradients[row] / (np.sqrt(moments[row] * correction) + np.float32(_EPSILON))


class _Read(NamedTuple):
    """What one forward pass read from the tables. A backward pass gives the two tensors their gradients."""

    found: Ints
    targets: Ints
    vectors: torch.Tensor
    logits: torch.Tensor


class TableGradient(NamedTuple):
    """The gradient of the tables from one backward pass."""

    found: Ints
    """The table entry of each pattern, of shape (n, patterns)."""
    of_sums: Matrix
    """The gradient of the summed vectors, of shape (n, size)."""
    of_logits: Vector
    """The gradient of the whole table of logits."""


_reads = threading.local()
"""Holds the last `_Read` of each thread, so that several threads can train the same tables."""


class PatternTables(nn.Module):
    """Look-up tables that map the contents of groups of cells to vectors and to logits.

    A look-up costs far less than a layer, and learns from every position in which the same cells recur. The tables stay
    on the CPU and outside autograd: an optimizer skips them, and `step` trains them.
    """

    def __init__(self, layout: PatternLayout) -> None:
        super().__init__()
        self.layout = layout
        self.size = (len(layout.region_starts) - 1) * VECTOR_LENGTH
        self.vectors = nn.Parameter(torch.zeros(layout.vector_count, VECTOR_LENGTH))
        self.register_parameter(_LOGITS_KEY, nn.Parameter(torch.zeros(layout.logit_count)))

    def _apply(self, fn: object, recurse: bool = True) -> Self:
        """Ignore changes of device and dtype, which `Module.to` makes through this method."""
        return self

    @property
    def logits(self) -> torch.Tensor:
        logits: torch.Tensor = getattr(self, _LOGITS_KEY)
        return logits

    def forward(self, observations: torch.Tensor, masks: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the summed vectors, of shape (positions, size), and logits, of shape (positions, actions)."""
        arrays = observations.float().cpu().contiguous().numpy(), masks.to(torch.int8).cpu().contiguous().numpy()
        tables = self.vectors.detach().numpy(), self.logits.detach().numpy()
        found, targets, *sums = uninterrupted(_read, self.layout, *tables, *arrays)
        vectors, logits = (torch.from_numpy(each).requires_grad_(torch.is_grad_enabled()) for each in sums)
        if torch.is_grad_enabled():
            _reads.last = _Read(found, targets, vectors, logits)
        return vectors.to(observations.device), logits.to(observations.device)

    @staticmethod
    def last_results() -> list[torch.Tensor]:
        """Return the two leaves of autograd that this thread's last `forward` with gradients has made."""
        return [_reads.last.vectors, _reads.last.logits]

    def take_gradient(self) -> TableGradient:
        """Return the tables' gradient, once the `last_results` have theirs."""
        found, targets, vectors, logits = vars(_reads).pop("last")
        totals = np.zeros(self.layout.logit_count, np.float32)
        _add_up_by_logit(self.layout, found, targets, logits.grad.contiguous().numpy(), totals)
        return TableGradient(found, vectors.grad.contiguous().numpy(), totals)

    def step(self, optimizer: torch.optim.Optimizer) -> None:
        """Update the rows that the last `forward` read, once its results have their gradients."""
        for step in self.steps(optimizer, [self.take_gradient()]):
            step()

    def steps(self, optimizer: torch.optim.Optimizer, parts: Sequence[TableGradient]) -> list[Callable[[], None]]:
        """Return functions that together take one step by the sum of these gradients. They may run in parallel.

        The moments are kept in the optimizer's state, so that a checkpoint stores them with the others.
        """
        return [
            partial(self._step_vectors, _next_step(self.vectors, optimizer), parts),
            partial(self._step_logits, _next_step(self.logits, optimizer), parts),
        ]

    def _step_logits(self, step: _Step, parts: Sequence[TableGradient]) -> None:
        total = parts[0].of_logits
        for part in parts[1:]:
            total += part.of_logits
        _update_logits(self.logits.detach().numpy(), step, total)

    def _step_vectors(self, step: _Step, parts: Sequence[TableGradient]) -> None:
        found = np.concatenate([part.found for part in parts])
        starts = np.zeros(len(self.vectors) + 1, np.int64)
        users = np.empty(found.size, np.int64)
        _group_by_row(self.layout, found, starts, users)
        used = np.flatnonzero(starts[1:] > starts[:-1])
        gradients = np.concatenate([part.of_sums for part in parts]).reshape(-1, VECTOR_LENGTH)
        scratch = np.ones(len(users), np.float32), np.empty(VECTOR_LENGTH, np.float32)
        _update_vectors(self.vectors.detach().numpy(), step, used, starts, users, gradients, *scratch)


def _next_step(table: torch.Tensor, optimizer: torch.optim.Optimizer) -> _Step:
    """Count a step of this table, decay its moments and, when due, its weights, and return the step's state."""
    state: dict[str, torch.Tensor] = optimizer.state[table]
    if not state:
        state.update(step=torch.zeros(()), row_moments=torch.zeros(len(table)))
    elif "exp_avg_sq" in state:  # A checkpoint of format 1, or one made on a GPU, has AdamW's own moments.
        state["row_moments"] = state.pop("exp_avg_sq").view(len(table), -1).mean(dim=1)
        del state["exp_avg"]
    if state["row_moments"].shape != (len(table),):
        raise ValueError("the moments do not fit the pattern tables")
    group = optimizer.param_groups[0]
    state["step"] += 1
    steps = int(state["step"])
    if steps % _DECAY_EVERY == 0:
        table.detach().mul_((1 - group["lr"] * group["weight_decay"]) ** _DECAY_EVERY)
    return _Step(state["row_moments"].mul_(_BETA).numpy(), float(group["lr"]), 1 - _BETA**steps)

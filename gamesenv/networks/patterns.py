"""Pattern tables (n-tuple networks): the table look-up that all agents use, in play and in training.

A *pattern* is a group of cells. The states of its cells select an *entry*, which holds one row number in a table of
vectors and several row numbers in a table of logits. The vectors are summed over each *region* of the board. The logits
are summed for each action's *target*, which is usually the cell that the action fills. A *spot* is one term of that
sum: a pattern, and the column of its entry that holds the logit's row number.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.jit import allocating_kernel, inline
from gamesenv.core.jit.bits import Bits, int64
from gamesenv.core.simulator.rows import Ints, Observation
from gamesenv.networks.layers import Matrix, Terms, Vector, apply_layer, make_layer, sum_rows

VECTOR_LENGTH = 32
"""The number of floats in one row of the table of vectors."""
PHASES = 4
"""The number of phases that a game is divided into, by the number of pieces on the board."""
PIECES, PHASE = -2, -1
"""The indices of the piece count and the phase in a board vector, where they follow the cells' states."""


class Reading(NamedTuple):
    """The description of where a flat observation holds each cell's state.

    Plane `p` marks cell `c` if `observation[plane_starts[p] + c * cell_stride]` is not zero.
    """

    cells: int
    cell_stride: int
    plane_starts: Ints
    state_of: Vector
    """`state_of[code]` is a cell's state, where bit `p` of `code` is set if plane `p` marks it. Empty is 0."""


class Pattern(NamedTuple):
    """One group of cells. Its entry in a position is `first_entry + sum(weights[i] * board[i] for i in weights)`."""

    first_entry: int
    weights: dict[int, int]
    """The weight of each index into the board vector. An index is a cell, `PIECES` or `PHASE`."""
    columns: list[tuple[int, int]]
    """The (target, column) pairs: the logit in that column of the entry is added to that target's score."""
    region: int = 0
    """The region whose sum this pattern's vector is added to."""


class PatternLayout(NamedTuple):
    """All the patterns of a game as arrays that compiled code can read. It holds indices, and no learnt weights."""

    reading: Reading
    patterns: int
    """The number of patterns."""
    code_layer: Matrix
    """The linear layer that maps a board vector to each pattern's entry. The integers are exact in float32."""
    entries: NDArray[np.int32]
    """One row for each entry. Column 0 is a row number in the table of vectors, and the others in that of logits."""
    spots: Ints
    """The (pattern, column) pairs of all spots, with the shape (spots, 2), sorted by target."""
    first_spots: Ints
    """`first_spots[t]` is where target `t`'s rows start in `spots`.

    The last target has no spots. It is the target of every action that lands on no cell.
    """
    landings: Ints
    """`landings[action]` lists candidate targets. The first that is empty is chosen, or else the last one."""
    vector_count: int
    """The number of rows in the table of vectors."""
    logit_count: int
    """The number of rows in the table of logits."""
    by_region: Ints
    """The patterns' numbers, sorted by region."""
    region_starts: Ints
    """`region_starts[r]` is where region `r` starts in `by_region`. The last element is the number of patterns."""


def make_layout(
    reading: Reading, patterns: list[Pattern], entries: NDArray[np.int32], landings: list[list[int]]
) -> PatternLayout:
    """Pack a list of patterns into a `PatternLayout`.

    Args:
        reading: Where the observation holds the cells' states.
        patterns: The patterns, whose `first_entry` and `weights` index the rows of `entries`.
        entries: The array that becomes `PatternLayout.entries`.
        landings: The candidate targets of each action. An action that has none gets no logits from the patterns.
    """
    nowhere = max(reading.cells, len(landings))
    longest = max([1, *map(len, landings)])
    padded = [[*cells, *(cells[-1:] or [nowhere]) * (longest - len(cells))] for cells in landings]
    weights = np.zeros((reading.cells + 2, len(patterns)))
    for number, pattern in enumerate(patterns):
        weights[list(pattern.weights), number] = list(pattern.weights.values())
    spots = [(target, number, column) for number, each in enumerate(patterns) for target, column in each.columns]
    by_target = np.array(sorted(spots), np.int64).reshape(-1, 3)
    regions = np.array([pattern.region for pattern in patterns], np.int64)
    return PatternLayout(
        reading=reading,
        patterns=len(patterns),
        code_layer=make_layer(weights, np.array([pattern.first_entry for pattern in patterns]), len(weights)),
        entries=entries,
        spots=by_target[:, 1:].copy(),
        first_spots=np.searchsorted(by_target[:, 0], np.arange(nowhere + 2)),
        landings=np.array(padded, np.int64).reshape(-1, longest),
        vector_count=int(entries[:, :1].max(initial=-1)) + 1,
        logit_count=int(entries[:, 1:].max(initial=-1)) + 1,
        by_region=np.argsort(regions, kind="stable"),
        region_starts=np.searchsorted(np.sort(regions), np.arange(regions.max(initial=0) + 2)),
    )


NO_PATTERNS = make_layout(Reading(0, 0, np.zeros(0, np.int64), np.zeros(1, np.float32)), [], np.zeros((0, 0), "i"), [])
"""The empty layout, for a network or a genome without pattern tables."""


class Scratch(NamedTuple):
    """One thread's working memory for reading pattern tables."""

    board: Vector
    """The board vector: each cell's state, and then the piece count and the phase."""
    terms: Terms
    codes: Vector
    """The outputs of `PatternLayout.code_layer`."""


@allocating_kernel
def new_scratch(layout: PatternLayout) -> Scratch:
    inputs, outputs = layout.code_layer.shape
    terms = Terms(np.empty(max(inputs, outputs), np.int64), np.empty(max(inputs, outputs), np.float32))
    return Scratch(np.empty(inputs - 1, np.float32), terms, np.empty(outputs, np.float32))


@inline
def find_entries(layout: PatternLayout, observation: Observation, scratch: Scratch, found: Ints) -> None:
    """Read a flat observation into `scratch.board`, and write each pattern's entry into `found`."""
    reading = layout.reading
    pieces = 0
    for cell in range(reading.cells):
        planes = 0
        for plane in range(len(reading.plane_starts)):
            planes |= (observation[Bits(reading.plane_starts[plane] + cell * reading.cell_stride)] != 0) << plane
        scratch.board[cell] = reading.state_of[Bits(planes)]
        pieces += planes != 0
    scratch.board[PIECES] = pieces
    scratch.board[PHASE] = pieces * PHASES // (reading.cells + 1)
    apply_layer(layout.code_layer, scratch.board, scratch.terms, scratch.codes)
    for pattern in range(layout.patterns):
        found[pattern] = int64(scratch.codes[pattern])


@inline
def region_count(layout: PatternLayout) -> int:
    return len(layout.region_starts) - 1


@inline
def sum_vectors(layout: PatternLayout, vectors: Matrix, found: Ints, scratch: Scratch, totals: Vector) -> None:
    """Sum the vectors of the entries `found` over each region, and write the sums consecutively into `totals`."""
    for region in range(region_count(layout)):
        members = layout.by_region[layout.region_starts[region] : layout.region_starts[region + 1]]
        for term in range(len(members)):
            scratch.terms.rows[term] = layout.entries[Bits(found[Bits(members[term])]), 0]
            scratch.terms.factors[term] = 1.0
        sum_rows(vectors, scratch.terms, len(members), totals[region * vectors.shape[1] :])


@inline
def target_of(layout: PatternLayout, scratch: Scratch, action: int) -> int:
    """Return the action's target on the board that `find_entries` last read into `scratch`."""
    cells = layout.landings[action]
    for index in range(len(cells) - 1):
        if cells[index] >= layout.reading.cells or not scratch.board[cells[index]]:
            return int64(cells[index])
    return int64(cells[len(cells) - 1])


@inline
def spots_of(layout: PatternLayout, target: int) -> range:
    """Return the range of rows in `layout.spots` that belong to a target."""
    return range(layout.first_spots[target], layout.first_spots[target + 1])


@inline
def logit_row(layout: PatternLayout, found: Ints, spot: int) -> int:
    """Return the row in the table of logits that a spot selects, given each pattern's entry in `found`."""
    pattern = Bits(layout.spots[Bits(spot), 0])
    return int64(layout.entries[Bits(found[pattern]), Bits(layout.spots[Bits(spot), 1])])


@inline
def sum_logits(layout: PatternLayout, logits: Vector, found: Ints, target: int) -> float:
    """Return the sum of a target's logits, given each pattern's entry in `found`."""
    total = np.float32(0)
    for spot in spots_of(layout, target):
        total += logits[Bits(logit_row(layout, found, spot))]
    return total  # type: ignore[return-value]

"""Pattern tables: the one look-up that all agents use, in play and in training.

A *pattern* is a group of cells. What stands on it picks an entry, which names a row of a table of vectors, and
rows of a table of logits. The vectors are summed in each *region* of the board, and so are the logits that speak for
each action's *target*, which as a rule is the cell that it fills.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.jit import allocating_kernel, inline
from gamesenv.core.jit.bits import Bits, int64
from gamesenv.core.simulator.rows import Ints, Observation
from gamesenv.networks.layers import Matrix, Terms, Vector, apply_layer, make_layer, sum_rows

VECTOR_LENGTH = 32
PHASES = 4
"""Parts of a game, by the number of pieces on the board."""
PIECES, PHASE = -2, -1
"""A board is a state for each cell, and then these two numbers."""


class Reading(NamedTuple):
    """How a flat observation gives each cell's state."""

    cells: int
    cell_stride: int
    plane_starts: Ints
    state_of: Vector
    """By the set of planes that a cell is on, as bits. An empty cell has the state 0."""


class Pattern(NamedTuple):
    first_entry: int
    weights: dict[int, int]
    """By index into the board. The weighted sum, added to `first_entry`, is the entry."""
    columns: list[tuple[int, int]]
    """Each target that it speaks for, with the column of the entry that names the logit."""
    region: int = 0


class PatternLayout(NamedTuple):
    reading: Reading
    patterns: int
    code_layer: Matrix
    """From a board to each pattern's entry. That is exact in float32."""
    entries: NDArray[np.int32]
    """Column 0 is the row of the vector, and the others are rows of logits."""
    spots: Ints
    """Target by target, a row for each logit that speaks for it: the pattern, and the column."""
    first_spots: Ints
    """By target. The last target has no spots."""
    landings: Ints
    """By action, a row of cells. Its target is the first of them that is empty, or else the last number."""
    vector_count: int
    logit_count: int
    by_region: Ints
    """The patterns, region by region."""
    region_starts: Ints
    """Where each region starts in that list, and then where the last one ends."""


def make_layout(
    reading: Reading, patterns: list[Pattern], entries: NDArray[np.int32], landings: list[list[int]]
) -> PatternLayout:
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


class Scratch(NamedTuple):
    board: Vector
    terms: Terms
    codes: Vector


@allocating_kernel
def new_scratch(layout: PatternLayout) -> Scratch:
    inputs, outputs = layout.code_layer.shape
    terms = Terms(np.empty(max(inputs, outputs), np.int64), np.empty(max(inputs, outputs), np.float32))
    return Scratch(np.empty(inputs - 1, np.float32), terms, np.empty(outputs, np.float32))


@inline
def find_entries(layout: PatternLayout, observation: Observation, scratch: Scratch, found: Ints) -> None:
    """Write each pattern's entry into `found`."""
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
    """Write each region's sum, one after another."""
    for region in range(region_count(layout)):
        members = layout.by_region[layout.region_starts[region] : layout.region_starts[region + 1]]
        for term in range(len(members)):
            scratch.terms.rows[term] = layout.entries[Bits(found[Bits(members[term])]), 0]
            scratch.terms.factors[term] = 1.0
        sum_rows(vectors, scratch.terms, len(members), totals[region * vectors.shape[1] :])


@inline
def target_of(layout: PatternLayout, scratch: Scratch, action: int) -> int:
    """On the board that `find_entries` has read."""
    cells = layout.landings[action]
    for index in range(len(cells) - 1):
        if cells[index] >= layout.reading.cells or not scratch.board[cells[index]]:
            return int64(cells[index])
    return int64(cells[len(cells) - 1])


@inline
def spots_of(layout: PatternLayout, target: int) -> range:
    return range(layout.first_spots[target], layout.first_spots[target + 1])


@inline
def logit_row(layout: PatternLayout, found: Ints, spot: int) -> int:
    pattern = Bits(layout.spots[Bits(spot), 0])
    return int64(layout.entries[Bits(found[pattern]), Bits(layout.spots[Bits(spot), 1])])


@inline
def sum_logits(layout: PatternLayout, logits: Vector, found: Ints, target: int) -> float:
    total = np.float32(0)
    for spot in spots_of(layout, target):
        total += logits[Bits(logit_row(layout, found, spot))]
    return total  # type: ignore[return-value]

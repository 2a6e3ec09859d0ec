"""Where a board is found in a network's pattern tables.

Each of a game's `cell_groups`, and each of its images under the symmetries, looks up a vector by what
stands on it. A second table gives each empty cell of the group a logit for placing there. The images of
a group share their tables.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.bits import int64
from gamesenv.core.game import Game
from gamesenv.core.jit import inline, kernel
from gamesenv.core.rows import Ints, Mask, Observation
from gamesenv.networks.layers import Matrix, Terms, Vector, apply_layer, make_layer

VECTOR_LENGTH = 32
"""The length of a pattern's vector."""


class PatternLayout(NamedTuple):
    images: int
    code_layer: Matrix
    """From an observation to each image's row of `entries`. That is linear in the discs, and exact in float32."""
    entries: NDArray[np.int32]
    """By group and by what stands on it: the vector's row, and then each cell's logit."""
    spots: Ints
    """Cell by cell, a row for each image that holds it: the image, and the cell's column of `entries`."""
    first_spots: Ints
    """By cell."""
    vector_count: int
    logit_count: int


NO_PATTERNS = PatternLayout(
    0, np.zeros((0, 0), np.float32), np.zeros((0, 0), np.int32), np.zeros((0, 2), np.int64), np.zeros(0, np.int64), 0, 0
)


def _numbered(keys: Ints, first: int) -> Ints:
    return first + np.unique(keys, return_inverse=True)[1].reshape(keys.shape)


def _entries(
    group: tuple[int, ...], images: list[list[int]], base: int, width: int, first_vector: int, first_logit: int
) -> NDArray[np.int32]:
    """One group's rows of `PatternLayout.entries`. A cell holds one of `base` things, and 0 means empty."""
    length = len(group)
    powers = base ** np.arange(length)
    contents = np.arange(base**length)[:, None] // powers % base
    # A symmetry that maps the group onto itself makes several contents one.
    orders = [[group.index(cell) for cell in image] for image in images if set(image) == set(group)]
    codes = np.array([contents[:, order] @ powers for order in orders])
    places = (codes[:, :, None] * length + np.argsort(orders)[:, None]).min(axis=0)
    entries = np.zeros((len(contents), width), np.int32)
    entries[:, 0] = _numbered(codes.min(axis=0), first_vector)
    entries[:, 1 : 1 + length][contents == 0] = _numbered(places[contents == 0], first_logit)
    return entries


@cache
def lay_out(game: Game) -> PatternLayout:
    planes = game.observation_shape[0]
    cells = game.observation_size // planes
    width = 1 + max(map(len, game.features.cell_groups))
    distinct_images = list[list[int]]()
    first_entries = list[int]()
    tables = list[NDArray[np.int32]]()
    vector_count = 0
    logit_count = 0
    for group in game.features.cell_groups:
        images = [symmetry.observation[list(group)].tolist() for symmetry in game.symmetries]
        for image in {frozenset(image): image for image in reversed(images)}.values():
            distinct_images.append(image)
            first_entries.append(sum(map(len, tables)))
        tables.append(_entries(group, images, planes + 1, width, vector_count, logit_count))
        vector_count = int(tables[-1][:, 0].max()) + 1
        logit_count = int(tables[-1][:, 1:].max()) + 1

    weights = np.zeros((planes, cells, len(distinct_images)))
    spots = []
    for number, image in enumerate(distinct_images):
        for place, cell in enumerate(image):
            weights[:, cell, number] = np.arange(1, planes + 1) * (planes + 1) ** place
            spots.append((cell, number, 1 + place))
    by_cell = np.array(sorted(spots))
    return PatternLayout(
        images=len(distinct_images),
        code_layer=make_layer(weights.reshape(planes * cells, -1), np.array(first_entries), planes * cells),
        entries=np.concatenate(tables),
        spots=by_cell[:, 1:].copy(),
        first_spots=np.searchsorted(by_cell[:, 0], np.arange(cells + 1)),
        vector_count=vector_count,
        logit_count=logit_count,
    )


@inline
def find_entries(layout: PatternLayout, observation: Observation, terms: Terms, codes: Vector, found: Ints) -> None:
    """Write each image's row of `layout.entries` into `found`. `codes` is scratch."""
    apply_layer(layout.code_layer, observation, terms, codes)
    last = len(layout.entries) - 1
    for image in range(layout.images):
        found[image] = min(max(int64(codes[image]), 0), last)  # A user's observation may not be a board.


@inline
def spots_of(layout: PatternLayout, action: int) -> range:
    """The rows of `layout.spots` for an action. An action that places on no cell has none."""
    cells = len(layout.first_spots) - 1
    return range(layout.first_spots[min(action, cells)], layout.first_spots[min(action + 1, cells)])


@inline
def logit_row(layout: PatternLayout, found: Ints, spot: int) -> int:
    return int64(layout.entries[found[layout.spots[spot, 0]], layout.spots[spot, 1]])


class PatternRows(NamedTuple):
    """The rows of both tables that a batch of positions uses."""

    vectors: Ints
    """Shape (positions, images)."""
    logits: Ints
    """Of the legal actions only."""
    targets: Ints
    """For each of those, the flat index of its position and action."""


@kernel
def _look_up(
    layout: PatternLayout, observations: Observation, masks: Mask, terms: Terms, codes: Vector, rows: PatternRows
) -> int:
    """Returns the number of logits."""
    positions, actions = masks.shape
    count = 0
    for index in range(positions):
        found = rows.vectors[index]
        find_entries(layout, observations[index], terms, codes, found)
        for action in range(actions):
            if masks[index, action]:
                for spot in spots_of(layout, action):
                    rows.logits[count] = logit_row(layout, found, spot)
                    rows.targets[count] = index * actions + action
                    count += 1
        for image in range(layout.images):
            found[image] = layout.entries[found[image], 0]
    return count


def look_up(layout: PatternLayout, observations: Observation, masks: Mask) -> PatternRows:
    most_logits = np.count_nonzero(masks) * np.diff(layout.first_spots).max()
    rows = PatternRows(np.empty((len(masks), layout.images), np.int64), *np.empty((2, most_logits), np.int64))
    inputs, images = layout.code_layer.shape
    terms = Terms(np.empty(inputs, np.int64), np.empty(inputs, np.float32))
    arrays = np.ascontiguousarray(observations), np.ascontiguousarray(masks)
    count = _look_up(layout, *arrays, terms, np.empty(images, np.float32), rows)
    return PatternRows(rows.vectors, rows.logits[:count], rows.targets[:count])

"""The patterns of a game's own `cell_groups`.

Each group, and each of its images under the symmetries, has a vector for what stands on it, and a logit for
placing on each of its empty cells. The images of a group share their tables.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.game import Game
from gamesenv.core.rows import Ints
from gamesenv.networks.patterns import Pattern, PatternLayout, Reading, make_layout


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
    patterns = list[Pattern]()
    tables = list[NDArray[np.int32]]()
    vector_count = 0
    logit_count = 0
    for group in game.features.cell_groups:
        images = [symmetry.observation[list(group)].tolist() for symmetry in game.symmetries]
        for image in {frozenset(image): image for image in reversed(images)}.values():
            weights = {cell: (planes + 1) ** place for place, cell in enumerate(image)}
            columns = {cell: 1 + place for place, cell in enumerate(image)}
            patterns.append(Pattern(sum(map(len, tables)), weights, columns))
        tables.append(_entries(group, images, planes + 1, width, vector_count, logit_count))
        vector_count = int(tables[-1][:, 0].max()) + 1
        logit_count = int(tables[-1][:, 1:].max()) + 1
    highest_plane = np.array([bits.bit_length() for bits in range(1 << planes)], np.float32)
    reading = Reading(cells, 1, np.arange(planes) * cells, highest_plane)
    return make_layout(reading, patterns, np.concatenate(tables), game.num_actions)

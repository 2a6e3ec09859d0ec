"""A board read through tables: each group of cells looks up a vector by what stands on it.

A group's images under the game's symmetries share one table. A second table gives each of a group's
empty cells a pattern logit, which is added to the logit of placing there. A look-up costs far less than
a layer, and learns from every position in which the same cells recur.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from gamesenv import Game
from gamesenv.core.jit import kernel
from gamesenv.core.rows import Ints, Observation

FEATURES = 32
_LOGITS_KEY = "likings"
"""The name of the table of pattern logits in stored weights."""


class _Layout(NamedTuple):
    spots: Ints
    """Cell by cell, a row for each image that holds it: the image, the cell's place there, its weight in the code."""
    first_spots: Ints
    """By cell."""
    first_entries: Ints
    """By image: where its group starts in `entries`."""
    entries: NDArray[np.int32]
    """By the code of a group's contents: the vector's row, and then each cell's logit."""
    rows: int
    logits: int


def _numbered(keys: Ints, first: int) -> Ints:
    return first + np.unique(keys, return_inverse=True)[1].reshape(keys.shape)


@cache
def _lay_out(game: Game) -> _Layout:
    planes = game.observation_shape[0]
    longest = max(map(len, game.cell_groups))
    spots = list[tuple[int, ...]]()
    firsts = list[int]()
    tables = list[NDArray[np.int32]]()
    rows = 0
    logits = 0
    for group in game.cell_groups:
        length = len(group)
        images = [symmetry.observation[list(group)].tolist() for symmetry in game.symmetries]
        for image in {frozenset(image): image for image in reversed(images)}.values():
            spots += [(cell, len(firsts), place, (planes + 1) ** place) for place, cell in enumerate(image)]
            firsts.append(sum(map(len, tables)))
        powers = (planes + 1) ** np.arange(length)
        contents = np.arange((planes + 1) ** length)[:, None] // powers % (planes + 1)
        # A symmetry that maps the group onto itself makes several contents one.
        orders = [[group.index(cell) for cell in image] for image in images if set(image) == set(group)]
        codes = np.array([contents[:, order] @ powers for order in orders])
        places = (codes[:, :, None] * length + np.argsort(orders)[:, None]).min(axis=0)
        table = np.zeros((len(contents), 1 + longest), np.int32)
        table[:, 0] = _numbered(codes.min(axis=0), rows)
        table[:, 1 : 1 + length][contents == 0] = _numbered(places[contents == 0], logits)
        rows = int(table[:, 0].max()) + 1
        logits = int(table[:, 1:].max()) + 1
        tables.append(table)
    by_cell = np.array(sorted(spots))
    first_spots = np.searchsorted(by_cell[:, 0], np.arange(game.observation_size // planes + 1))
    return _Layout(by_cell[:, 1:].copy(), first_spots, np.array(firsts), np.concatenate(tables), rows, logits)


@kernel
def _fill(layout: _Layout, observations: Observation, masks: Observation, rows: Ints, found: Ints) -> int:
    """Returns the number of logits."""
    spots = layout.spots
    first_spots = layout.first_spots
    first_entries = layout.first_entries
    entries = layout.entries
    positions, actions = masks.shape
    cells = len(first_spots) - 1
    unsigned = np.uint64  # Unsigned indices are faster.
    count = 0
    for index in range(positions):
        for image in range(len(first_entries)):
            rows[index, image] = first_entries[image]
        for plane in range(observations.shape[1] // cells):
            for cell in range(cells):
                if observations[index, unsigned(plane * cells + cell)]:
                    for spot in range(unsigned(first_spots[cell]), unsigned(first_spots[cell + 1])):
                        rows[index, unsigned(spots[spot, 0])] += (plane + 1) * spots[spot, 2]
        for cell in range(cells):
            if masks[index, cell]:
                for spot in range(first_spots[cell], first_spots[cell + 1]):
                    found[0, count] = entries[rows[index, spots[spot, 0]], 1 + spots[spot, 1]]
                    found[1, count] = index * actions + cell
                    count += 1
        for image in range(len(first_entries)):
            rows[index, image] = entries[unsigned(rows[index, image]), 0]
    return count


def _look_up(layout: _Layout, observations: Observation, masks: Observation) -> tuple[Ints, Ints, Ints]:
    """The vectors' rows (positions, images); the logits of legal actions; and for each, its index in `masks`.

    The arrays are made here, because Numba takes ten seconds to compile the NumPy that sizes them.
    """
    rows = np.empty((len(masks), len(layout.first_entries)), np.int64)
    found = np.empty((2, np.count_nonzero(masks != 0) * np.diff(layout.first_spots).max()), np.int64)
    count = _fill(layout, observations, masks, rows, found)
    return rows, found[0, :count], found[1, :count]


class Patterns(nn.Module):
    def __init__(self, game: Game) -> None:
        super().__init__()
        self._game = game
        layout = _lay_out(game)
        self.vectors = nn.Parameter(torch.zeros(layout.rows, FEATURES))
        self.register_parameter(_LOGITS_KEY, nn.Parameter(torch.zeros(layout.logits)))

    @property
    def pattern_logits(self) -> torch.Tensor:
        logits: torch.Tensor = getattr(self, _LOGITS_KEY)
        return logits

    def forward(self, observations: torch.Tensor, masks: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The sum of the vectors, shape (positions, FEATURES), and of the logits, shape (positions, actions)."""
        indices = _look_up(_lay_out(self._game), observations.cpu().numpy(), masks.contiguous().cpu().numpy())
        vector_rows, logit_rows, targets = (torch.from_numpy(array).to(observations.device) for array in indices)
        features = functional.embedding_bag(vector_rows, self.vectors, mode="sum")
        table = self.pattern_logits
        logits = table.new_zeros(masks.numel()).index_add(0, targets, table.index_select(0, logit_rows))
        return features, logits.view_as(masks)

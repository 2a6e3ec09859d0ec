"""The board that a game's observations show, as far as random games reveal it.

A wrong guess makes learning slower, and nothing else. The games are the same in every process.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.game import Game
from gamesenv.core.game.symmetries import Symmetry
from gamesenv.core.game.trials import checked_symmetries
from gamesenv.core.simulator.rows import Flags, Ints, Observation
from gamesenv.networks.patterns import Reading

MOST_STATES = 6
MOST_CELLS = 400
_MOST_PLANES = 8
_GAMES = 256
_GAMES_IN_PYTHON = 48
_MOST_PLIES = 400


class Board(NamedTuple):
    height: int
    width: int
    places: Ints
    """Shape (planes, cells): where the flat observation has each cell, on each plane that shows pieces."""
    state_of: Ints
    """By the set of those planes that a cell is on, as bits. An empty cell has the state 0."""
    landings: list[list[int]]
    """By action. Its piece lands on the first of these cells that is empty."""
    symmetries: list[Ints]
    """As permutations of the cells."""

    @property
    def reading(self) -> Reading:
        cell_stride = int(self.places[0, 1] - self.places[0, 0])
        return Reading(
            self.height * self.width, cell_stride, self.places[:, 0].copy(), self.state_of.astype(np.float32)
        )


def _random_moves(game: Game) -> tuple[Observation, Ints, Observation]:
    """What the mover saw before each move, the action, and what it saw after."""
    simulator = game.simulator
    rng = np.random.default_rng(0)
    rows = simulator.public(simulator.new_games(np.arange(_GAMES_IN_PYTHON if game.is_slow else _GAMES, dtype="u8")))
    moves = []
    for ply in range(_MOST_PLIES):
        actions = simulator.random_actions(rows, ply << 32)
        after = simulator.play_by_chance(rows, actions, rng)
        moves.append((simulator.observe(rows)[0], actions, simulator.observe(after, simulator.movers(rows))[0]))
        rows = after[~simulator.done(after)]
        if not len(rows):
            break
    before, actions, seen_after = map(np.concatenate, zip(*moves, strict=True))
    return before, actions, seen_after


def _landing(was_empty: Flags, filled: Flags) -> list[int]:
    """From all the times that one action was played: a cell that it always fills, or a stack that it fills in order."""
    if not filled.any():
        return []
    if filled.all(axis=0).any():
        return [int(filled.all(axis=0).argmax())]
    cells = np.flatnonzero(filled.any(axis=0))
    times_empty = was_empty[:, cells].sum(axis=0)
    stack = cells[np.argsort(times_empty, kind="stable")]
    first_empty = stack[was_empty[:, stack].argmax(axis=1)]
    return stack.tolist() if filled[np.arange(len(filled)), first_empty].all() else []


def cell_symmetries(game: Game, symmetries: Sequence[Symmetry], places: Ints) -> list[Ints]:
    """Those of the symmetries that move the cells of all these planes alike."""
    cell_at = np.full(game.observation_size, -1)
    cell_at[places] = np.arange(places.shape[1])
    orders = [(cell_at[each.observation[places[0]]], each) for each in symmetries]
    return [order for order, each in orders if np.array_equal(each.observation[places], places[:, order])]


def _planes(shape: tuple[int, ...]) -> NDArray[np.int64]:
    """Indices into the flat observation, as (planes, height, width). The planes may be the first axis or the last."""
    indices = np.arange(np.prod(shape)).reshape(shape)
    first, middle, last = shape
    are_last = last != middle and (first == middle or last < first)
    return np.moveaxis(indices, 2, 0) if are_last else indices


def cell_count(game: Game) -> int:
    """It is 1 for an observation that is no board."""
    shape = game.observation_shape
    return _planes(shape)[0].size if len(shape) == 3 else math.prod(shape[1:])


@lru_cache(maxsize=16)
def find_board(game: Game) -> Board | None:
    """None unless the observation has planes of 0 and 1, on which a cell can be empty or hold one of a few pieces."""
    if len(game.observation_shape) != 3 or game.hides_chance:
        return None
    planes = _planes(game.observation_shape)
    height, width = planes.shape[1:]
    if min(height, width) < 2 or not 6 <= height * width <= MOST_CELLS:
        return None
    before, actions, after = _random_moves(game)
    places = planes.reshape(len(planes), -1)
    seen = np.concatenate([before, after])[:, places]
    is_binary = ((seen == 0) | (seen == 1)).all(axis=(0, 2))
    differs_by_cell = (seen != seen[:, :, :1]).any(axis=(0, 2))
    changes = (seen != seen[:1]).any(axis=(0, 2))
    shows_pieces = is_binary & differs_by_cell & changes
    if not 0 < shows_pieces.sum() <= _MOST_PLANES:
        return None
    places = places[shows_pieces]
    bits = 1 << np.arange(len(places))
    codes = np.einsum("npc,p->nc", seen[:, shows_pieces].astype(np.uint8), bits.astype(np.uint8))
    known = np.unique(codes)
    if len(known) > MOST_STATES:
        return None
    # Where a plane marks the empty cells, no cell is on none. The start then shows which they are.
    empty = 0 if known[0] == 0 else int(np.bincount(codes[0]).argmax())
    state_of = np.zeros(1 << len(places), np.int64)
    state_of[known[known != empty]] = np.arange(1, len(known))
    was_empty, is_empty = np.split(codes == empty, 2)
    filled = was_empty & ~is_empty
    landings = [_landing(was_empty[actions == a], filled[actions == a]) for a in range(game.num_actions)]
    return Board(
        height, width, places, state_of, landings, cell_symmetries(game, checked_symmetries(game.public), places)
    )

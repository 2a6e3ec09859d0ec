"""Board detection: which entries of a game's observation are the cells of a board, and what the actions do to them.

A game does not declare its board, so the board is inferred from the observation's shape and from random games. A wrong
guess only makes learning slower. The random games are seeded, so every process finds the same board. Stored weights
and genes depend on that.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.game import Game
from gamesenv.core.game.symmetries import Symmetry, square_symmetries
from gamesenv.core.game.trials import checked_symmetries, trial_states
from gamesenv.core.simulator.rows import Flags, Ints, Mask, Observation
from gamesenv.core.system.notices import announcing
from gamesenv.networks.patterns import Reading

MOST_STATES = 6
"""The largest number of states, including empty, that `find_board` accepts for a cell."""
MOST_CELLS = 400
MOST_PLANES = 8
"""The largest number of planes that a cell's state is read from."""
_LARGEST_SQUARE_BOARD = 19
_GAMES = 256
_GAMES_IN_PYTHON = 48
_MOST_PLIES = 400


class Board(NamedTuple):
    """A rectangular board inside a game's observation. Its cells are numbered `row * width + column`.

    A cell's *code* is a bit set with one bit for each plane in `places`, which is set if that plane marks the cell.
    """

    height: int
    width: int
    places: Ints
    """`places[plane, cell]` is the cell's index in the flat observation, for each plane that shows pieces."""
    state_of: Ints
    """`state_of[code]` is the state of a cell with that code. An empty cell has the state 0."""
    landings: list[list[int]]
    """`landings[action]` lists cells, and the action's piece lands on the first of them that is empty."""
    symmetries: list[Ints]
    """The board's symmetries, as permutations of the cells."""

    @property
    def cells(self) -> int:
        """The number of cells."""
        return self.height * self.width

    @property
    def states(self) -> int:
        """The number of states that a cell can be in, including empty."""
        return int(self.state_of.max()) + 1

    @property
    def reading(self) -> Reading:
        """The description from which compiled code reads the cells' states out of an observation."""
        cell_stride = int(self.places[0, 1] - self.places[0, 0])
        return Reading(self.cells, cell_stride, self.places[:, 0].copy(), self.state_of.astype(np.float32))


def _random_moves(game: Game) -> Iterator[tuple[Observation, Ints, Observation]]:
    """Play random games, and yield batches of moves: the movers' flat observations, the actions, and their next ones.

    The games are played side by side on the simulator, because `random_plies` would be too slow for so many. An
    external environment plays the same games one after another, since it must replay a game to continue it.
    """
    simulator = game.simulator
    rng = np.random.default_rng(0)
    starts = simulator.public(simulator.new_games(np.arange(_GAMES_IN_PYTHON if game.is_slow else _GAMES, dtype="u8")))
    # A move's seed is `ply << 32` plus the number of earlier games that reach this ply.
    seeds = [ply << 32 for ply in range(_MOST_PLIES)]
    for rows in np.split(starts, len(starts) if game.plays_one_game_at_a_time else 1):
        live = rows
        for ply in range(_MOST_PLIES):
            actions = simulator.random_actions(live, seeds[ply])
            seeds[ply] += len(live)
            after = simulator.play_by_chance(live, actions, rng)
            yield simulator.observe(live)[0], actions, simulator.observe(after, simulator.movers(live))[0]
            live = after[~simulator.done(after)]
            if not len(live):
                break


class _PlaneSurvey:
    """Finds the planes that show pieces, from observations that it is given batch by batch and does not keep."""

    def __init__(self, places: Ints) -> None:
        self._places = places
        self._first: Observation | None = None
        self._is_binary = np.ones(len(places), bool)
        self._differs_by_cell = np.zeros(len(places), bool)
        self._changes = np.zeros(len(places), bool)

    def add(self, observations: Observation) -> NDArray[np.uint8]:
        """Take flat observations into account. Return their marks as bits, of shape (positions, planes, cells / 8)."""
        seen = observations.take(self._places, axis=1)
        if self._first is None:
            self._first = seen[0]
        is_marked = seen == 1
        self._is_binary &= ((seen == 0) | is_marked).all(axis=(0, 2))
        self._differs_by_cell |= (seen != seen[:, :, :1]).any(axis=(0, 2))
        self._changes |= (seen != self._first).any(axis=(0, 2))
        return np.packbits(is_marked, axis=2)

    @property
    def shows_pieces(self) -> Flags:
        """A flag for each plane that holds only 0 and 1, differs between cells and changes during play."""
        return self._is_binary & self._differs_by_cell & self._changes


def _has_too_many_planes(game: Game, places: Ints) -> bool:
    """Return whether the few trial games already show pieces on over `MOST_PLANES` planes, as in chess."""
    if len(places) <= MOST_PLANES:
        return False
    survey = _PlaneSurvey(places)
    survey.add(game.simulator.observe(game.stack(trial_states(game.public)))[0])
    return bool(survey.shows_pieces.sum() > MOST_PLANES)


def _landing(was_empty: Flags, filled: Flags) -> list[int]:
    """Return one action's entry in `Board.landings`, from arrays of shape (times that it was played, cells).

    The result is a cell that the action always fills, or else a stack of cells that it fills in order, such as a
    column in Connect Four. It is empty if the action does neither.
    """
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
    """Return the symmetries that permute the cells of every plane in the same way, as permutations of the cells.

    Args:
        game: The game whose observations the symmetries apply to.
        symmetries: The candidates.
        places: The cells' indices in the flat observation, with the shape (planes, cells).
    """
    cell_at = np.full(game.observation_size, -1)
    cell_at[places] = np.arange(places.shape[1])
    orders = [(cell_at[each.observation[places[0]]], each) for each in symmetries]
    return [order for order, each in orders if np.array_equal(each.observation[places], places[:, order])]


def _planes(shape: Sequence[int]) -> NDArray[np.int64]:
    """Return the indices of a flat observation, arranged as (planes, height, width).

    The planes are the first or the last of the three axes: the one that leaves a square board, or else the shorter.
    """
    indices = np.arange(np.prod(shape)).reshape(shape)
    first, middle, last = shape
    are_last = last != middle and (first == middle or last < first)
    return np.moveaxis(indices, 2, 0) if are_last else indices


def _cell_codes(marks: Observation | NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return the cells' codes, shape (positions, cells), from 0/1 values of shape (positions, planes, cells)."""
    bits = (1 << np.arange(marks.shape[1])).astype(np.uint8)
    codes: NDArray[np.uint8] = np.einsum("npc,p->nc", marks.astype(np.uint8), bits)
    return codes


def _state_table(planes: int, codes: Sequence[int]) -> Ints:
    """Return the `Board.state_of` in which `codes[s]` has the state `s`, and any other code counts as empty."""
    state_of = np.zeros(1 << planes, np.int64)
    state_of[list(codes)] = np.arange(len(codes))
    return state_of


def cell_count(game: Game) -> int:
    """Return the number of cells in one plane of the game's observation. A one-dimensional observation gives 1."""
    shape = game.observation_shape
    return _planes(shape)[0].size if len(shape) == 3 else math.prod(shape[1:])


@lru_cache(maxsize=16)
def find_board(game: Game) -> Board | None:
    """Infer the game's board from its observations in seeded random games.

    A plane counts as showing pieces if it holds only 0 and 1, differs between cells and changes during play.

    Returns:
        The board, or None if there is no such plane, if the board exceeds this module's limits or has fewer than
        6 cells or only one row or column, or if the game hides its chance.

    Raises:
        GamesenvError: If one of the game's symmetries is wrong.
    """
    if len(game.observation_shape) != 3 or game.hides_chance:
        return None
    planes = _planes(game.observation_shape)
    height, width = planes.shape[1:]
    if min(height, width) < 2 or not 6 <= height * width <= MOST_CELLS:
        return None
    places = planes.reshape(len(planes), -1)
    if _has_too_many_planes(game, places):
        return None
    with announcing(f"playing random games of {game} to find its board"):
        return _board_in_random_games(game, height, width, places)


def _board_in_random_games(game: Game, height: int, width: int, places: Ints) -> Board | None:
    """Return the result of `find_board`. `places` holds the observation's indices, with the shape (planes, cells)."""
    survey = _PlaneSurvey(places)
    moves = [(survey.add(before), actions, survey.add(after)) for before, actions, after in _random_moves(game)]
    marks_before, played, marks_after = zip(*moves, strict=True)
    shows_pieces = survey.shows_pieces
    if not 0 < shows_pieces.sum() <= MOST_PLANES:
        return None
    places = places[shows_pieces]
    marks = (np.unpackbits(bits[:, shows_pieces], axis=2, count=height * width) for bits in marks_before + marks_after)
    codes = np.concatenate([_cell_codes(each) for each in marks])
    occurs = np.zeros(1 << MOST_PLANES, bool)
    for part in np.array_split(codes, len(moves)):  # Indexing with all the codes at once would copy them as int64.
        occurs[part] = True
    known = np.flatnonzero(occurs)
    if len(known) > MOST_STATES:
        return None
    # If a plane marks the empty cells, the code 0 never occurs. The commonest code at the start then means empty.
    empty = 0 if known[0] == 0 else int(np.bincount(codes[0]).argmax())
    state_of = _state_table(len(places), [empty, *known[known != empty]])
    was_empty, is_empty = np.split(codes == empty, 2)
    filled = was_empty & ~is_empty
    actions = np.concatenate(played)
    by_action = np.split(actions.argsort(), np.bincount(actions, minlength=game.num_actions).cumsum()[:-1])
    landings = [_landing(was_empty[each], filled[each]) for each in by_action]
    return Board(
        height, width, places, state_of, landings, cell_symmetries(game, checked_symmetries(game.public), places)
    )


def _square_places(shape: Sequence[int], actions: int) -> Ints | None:
    """Return `Board.places` for all the planes of a square board, or None if the sizes do not suit `square_board`."""
    if len(shape) != 3:
        return None
    planes = _planes(shape)
    height, width = planes.shape[1:]
    fits = 1 < height == width <= _LARGEST_SQUARE_BOARD and len(planes) <= MOST_PLANES
    return planes.reshape(len(planes), -1) if fits and actions >= height**2 and actions % height**2 <= 1 else None


def square_board_codes(shape: Sequence[int], observations: Observation, masks: Mask) -> list[int]:
    """Return the cell codes that occur in a sample of positions, in rising order, for `square_board`.

    Args:
        shape: The shape of one observation.
        observations: The flat observations, with the shape (positions, observation size).
        masks: The action masks, with the shape (positions, actions).

    Returns:
        The codes. The list is empty unless the sizes suit `square_board`, the observations hold only 0 and 1, and
        every legal action other than the pass is for a cell with the code 0.
    """
    actions = masks.shape[1]
    places = _square_places(shape, actions)
    if places is None or not np.isin(observations, (0, 1)).all():
        return []
    cells = places.shape[1]
    codes = _cell_codes(observations[:, places])
    masks_without_pass = masks[:, : actions - actions % cells]
    can_place = masks_without_pass.reshape(len(codes), -1, cells).any(axis=1)
    return [] if codes[can_place].any() else np.unique(codes).tolist()


def square_board(shape: Sequence[int], actions: int, codes: Sequence[int]) -> Board | None:
    """Build the board of a game in which action `a` places a piece on cell `a % cells` of a square board.

    The actions may run through the cells several times, and one pass may follow them. Unlike `find_board`, this needs
    no game, reads every plane, and assumes all eight symmetries of a square. Each action is its own pattern target,
    so `landings[a]` is `[a]` even where that is not a cell.

    Args:
        shape: The shape of one observation.
        actions: The number of actions.
        codes: `codes[s]` is the code of a cell in state `s`, as `square_board_codes` returns them.

    Returns:
        The board, or None if the arguments do not describe such a game.
    """
    places = _square_places(shape, actions)
    if places is None or len(codes) < 2 or max(codes) >> len(places):
        return None
    size = math.isqrt(places.shape[1])
    landings = [[action] for action in range(actions)]
    return Board(size, size, places, _state_table(len(places), codes), landings, list(square_symmetries(size)))

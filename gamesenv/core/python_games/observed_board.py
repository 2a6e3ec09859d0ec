"""The board that an observation shows, for a game that has no drawing code.

Nothing declares what a plane of the observation means, so that is inferred from sample games. Seat 0's observation is
always used, so that the board does not turn round between moves.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.drawing.grid import MOST_FILES, Board, Piece
from gamesenv.core.game.random_games import Ply
from gamesenv.core.game.state import State

Planes = NDArray[np.bool_]
_UNKNOWN = Piece(None, "?")
_OPENING_PLIES = 4
_MOST_PLANES_AS_TEXT = 12
_TEXT_COLUMNS = 40


@dataclass(frozen=True)
class ObservedBoard:
    """A way to read a board from an observation that consists of planes of 0 and 1."""

    plane_axis: int
    pieces: dict[int, Piece]
    """The piece that each plane shows. Planes that show none, such as that of the empty cells, are left out."""
    flags: tuple[int, ...]
    """The planes that are all 0 in some positions and all 1 in the others, and show more than whose turn it is."""
    transposed: bool = False
    row_step: int = 1
    """1 if the first row of a plane is drawn at the top, and -1 if it is drawn at the bottom."""
    column_step: int = 1

    def _planes(self, state: State) -> Planes:
        planes: Planes = np.moveaxis(state.observation(0) != 0, self.plane_axis, 0)
        return (planes.swapaxes(1, 2) if self.transposed else planes)[:, :: self.row_step, :: self.column_step]

    def __call__(self, state: State) -> Board:
        """Return the board of `state`. A cell that two seats' planes both claim shows a question mark."""
        planes = self._planes(state)
        rows: list[list[Piece | None]] = [[None] * planes.shape[2] for _ in range(planes.shape[1])]
        for plane, row, column in np.argwhere(planes).tolist():
            if piece := self.pieces.get(plane):
                rows[row][column] = _combined(rows[row][column], piece)
        return tuple(map(tuple, rows))

    def note(self, state: State) -> str:
        """Return a phrase that names the flags which are set in `state`, or an empty string."""
        planes = self._planes(state)
        on = [str(plane) for plane in self.flags if planes[plane].any()]
        return f"Full planes: {', '.join(on)}" if on else ""

    def arrangements(self, plies: Sequence[Ply]) -> list["ObservedBoard"]:
        """Return the ways in which the planes may lie on the board, with the most natural one first.

        If seat 0's pieces begin near the first row, as pawns and dropped discs do, that row is drawn at the bottom.
        """
        own = [plane for plane, piece in self.pieces.items() if piece.seat == 0]
        opening = [ply.after for ply in plies if len(ply.after.history) <= _OPENING_PLIES]
        found = []
        for turned in (self, replace(self, transposed=True)):
            in_row = sum(turned._planes(state)[own].sum(axis=(0, 2)) for state in opening) + np.zeros(1)
            is_near_first_row = in_row @ np.linspace(0, 1, len(in_row)) < 0.3 * in_row.sum()
            found += [replace(turned, row_step=-1 if is_near_first_row else 1, column_step=step) for step in (1, -1)]
        return found


def _combined(old: Piece | None, new: Piece) -> Piece:
    if old is None:
        return new
    if old == _UNKNOWN or len({old.seat, new.seat} - {None}) > 1:
        return _UNKNOWN
    return Piece(new.seat if old.seat is None else old.seat, old.label + new.label)


def _labelled(owners: dict[int, int | None]) -> dict[int, Piece]:
    """Return the piece of each plane. A seat's planes are numbered if it has several, and other planes get letters."""
    pieces = {}
    for plane, seat in owners.items():
        alike = [other for other, owner in owners.items() if owner == seat]
        index = alike.index(plane)
        if seat is None:
            pieces[plane] = Piece(None, ascii_uppercase[index % 26] if len(alike) > 1 else "*")
        else:
            pieces[plane] = Piece(seat, str(index + 1) if len(alike) > 1 else "")
    return pieces


def _plane_of_empty_cells(owners: dict[int, int | None], before: Planes, after: Planes) -> int | None:
    """Return the plane that is set exactly where no other is, or None. It is never a seat's only plane.

    If every cell is in exactly one plane, all planes qualify. The empty cells are then the ones that moves use up most.
    """
    candidates = []
    for plane, seat in owners.items():
        others = [other for other in owners if other != plane]
        is_spare = seat is None or any(owners[other] == seat for other in others)
        if others and is_spare and (after[:, plane] != after[:, others].any(axis=1)).all():
            candidates.append(plane)
    return max(candidates, key=lambda plane: (before[:, plane] & ~after[:, plane]).any(axis=(1, 2)).sum(), default=None)


def _reading(plane_axis: int, before: Planes, after: Planes, movers: NDArray[np.int64]) -> ObservedBoard | None:
    """Infer the meaning of each plane, or return None if the planes do not behave like pieces on a board.

    A plane belongs to a seat if only that seat's moves ever add to it.

    Args:
        plane_axis: The axis of the observation that the planes were taken from.
        before: The planes before each sample ply, of shape (plies, planes, rows, columns).
        after: The planes after each ply.
        movers: The seat that made each ply.
    """
    seen = np.concatenate([before, after])
    is_set = np.asarray(seen.any(axis=(2, 3)))
    is_uniform = (is_set == seen.all(axis=(2, 3))).all(axis=0) & is_set.any(axis=0)
    by_mover = [is_set[: len(before)][movers == seat] for seat in set(movers.tolist())]
    varies = np.any([of_seat.any(axis=0) & ~of_seat.all(axis=0) for of_seat in by_mover], axis=0)
    flags = tuple(np.flatnonzero(is_uniform & varies).tolist())
    gains = after & ~before
    owners: dict[int, int | None] = {}
    for plane in np.flatnonzero(~is_uniform).tolist():
        adders = set(movers[gains[:, plane].any(axis=(1, 2))].tolist())
        owners[plane] = adders.pop() if len(adders) == 1 else None
    if (empty := _plane_of_empty_cells(owners, before, after)) is not None:
        del owners[empty]
    seats = set(owners.values()) - {None}
    held = [seen[:, [plane for plane in owners if owners[plane] == seat]].any(axis=1) for seat in seats]
    claims = np.sum([np.zeros_like(seen[:, 0]), *held], axis=0)
    unowned = [plane for plane, seat in owners.items() if seat is None]
    # Cells that light up together are not pieces. They may be the legal moves, or the pieces of whoever is to move.
    appearing = (gains[:, unowned] & (claims[len(before) :, None] == 0)).sum(axis=(1, 2, 3))
    if claims.max() > 1 or appearing.max() > 1 or not (len(seats) > 1 or len(owners) == 1):
        return None
    return ObservedBoard(plane_axis, _labelled(owners), flags)


def _plane_axes(observations: NDArray[np.float32]) -> list[int]:
    """Return the axes along which sample observations could be planes of 0 and 1 over a grid."""
    if observations.ndim != 4 or not np.isin(observations, (0, 1)).all():
        return []
    shape = observations.shape[1:]
    return [axis for axis, sides in ((0, shape[1:]), (2, shape[:2])) if 2 <= min(sides) <= max(sides) <= MOST_FILES]


def observed_board(plies: Sequence[Ply]) -> ObservedBoard | None:
    """Return the way to read a board from the observations of these sample plies, or None if they show no board."""
    if not plies or len(plies[0].before.game.observation_shape) != 3:
        return None
    both = np.array([state.observation(0) for ply in plies for state in (ply.before, ply.after)])
    movers = np.array([ply.before.mover for ply in plies])
    readings = []
    for axis in _plane_axes(both):
        planes = np.moveaxis(both != 0, axis + 1, 1)
        if reading := _reading(axis, planes[::2], planes[1::2], movers):
            readings.append(reading)
    return min(readings, key=lambda each: sum(piece.seat is None for piece in each.pieces.values()), default=None)


def has_planes_to_print(plies: Sequence[Ply]) -> bool:
    """Return whether the observations of these sample plies are a few planes of 0 and 1, along their first axis."""
    shape = plies[0].before.game.observation_shape if plies else ()
    if len(shape) != 3 or shape[0] > min(_MOST_PLANES_AS_TEXT, shape[2] * 2):
        return False
    return 0 in _plane_axes(np.array([ply.after.observation(0) for ply in plies]))


def planes_as_text(state: State) -> str:
    """Return seat 0's observation as text, with its planes side by side and no guess at their meaning."""
    planes = state.observation(0)
    width = max(2 * planes.shape[2] - 1, len("Plane 10"))
    blocks = [
        [f"Plane {index}", *(" ".join("#" if cell else "." for cell in row) for row in plane.tolist())]
        for index, plane in enumerate(planes)
    ]
    per_line = max(_TEXT_COLUMNS // (width + 3), 1)
    lines = [f"The observation of {state.game.seat_names[0]}"]
    for first in range(0, len(blocks), per_line):
        rows = zip(*blocks[first : first + per_line], strict=True)
        lines += ["   ".join(text.ljust(width) for text in row).rstrip() for row in rows]
    return "\n".join(lines)

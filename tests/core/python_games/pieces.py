"""Games with pieces on a grid, as users would write them."""

import numpy as np

import gamesenv
from gamesenv.games import kit

SIZE = 5
CELLS = SIZE * SIZE


def cell_name(cell):
    return f"{'abcde'[cell % SIZE]}{cell // SIZE + 1}"


class Pawns(gamesenv.PythonGame):
    """Breakthrough on 5x5 with no drawing code. A position is the owner of each cell from a1 on, and the mover.

    An action is 3 * cell + direction, counted from the mover's side of the board.
    """

    num_actions = 3 * CELLS
    observation_shape = (2, SIZE, SIZE)

    def start(self):
        return (0,) * 10 + (-1,) * 5 + (1,) * 10 + (0,)

    def mover(self, position):
        return position[-1]

    def ends(self, action, seat):
        """The cells that an action goes from and to, or None if it leaves the board."""
        cell, direction = divmod(action, 3)
        if cell >= CELLS - SIZE or not 0 <= cell % SIZE + direction - 1 < SIZE:
            return None
        cells = cell, cell + SIZE + direction - 1
        return tuple(CELLS - 1 - each for each in cells) if seat else cells

    def legal_actions(self, position):
        seat = position[-1]
        for action in range(self.num_actions):
            ends = self.ends(action, seat)
            if ends and position[ends[0]] == seat and position[ends[1]] in (-1, -1 if action % 3 == 1 else 1 - seat):
                yield action

    def play(self, position, action):
        *cells, seat = position
        origin, target = self.ends(action, seat)
        cells[origin], cells[target] = -1, seat
        return *cells, 1 - seat

    def returns(self, position):
        *cells, seat = position
        if 0 in cells[-SIZE:] or 1 in cells[:SIZE] or seat not in cells:
            return (-1, 1) if seat == 0 else (1, -1)
        return None

    def observe(self, position, seat):
        cells = np.array(position[:CELLS])[:: -1 if seat else 1].reshape(SIZE, SIZE)
        return [cells == seat, cells == 1 - seat]


class NamedPawns(Pawns):
    """Move a pawn one step forward. It captures diagonally."""

    seat_names = ("White", "Black")

    def name_moves(self, seat):
        every = (self.ends(action, seat) for action in range(self.num_actions))
        return ["".join(map(cell_name, ends)) if ends else f"off{action}" for action, ends in enumerate(every)]

    def board(self, position):
        return np.reshape(position[:CELLS], (SIZE, SIZE))[::-1]

    def describe_ending(self, position):
        return f"{self.seat_names[1 - position[-1]]} broke through."

    def refusal(self, position, action):
        ends = self.ends(action, position[-1])
        return "Your pawn is not there." if ends and position[ends[0]] != position[-1] else ""


class DrawnPawns(NamedPawns):
    """The same game with a hand-written picture, whose coordinates are NumPy's integers and floats."""

    has_origins = True

    def picture(self, position):
        def centre(cell):
            return np.int64(cell % SIZE + 1), np.float32(SIZE - cell // SIZE)

        seat = position[-1]
        shapes = [
            kit.Circle(*centre(cell), 0.4, kit.SEAT_COLOURS[owner], piece=cell_name(cell))
            for cell, owner in enumerate(position[:CELLS])
            if owner >= 0
        ]
        for action in self.legal_actions(position):
            origin, target = self.ends(action, seat)
            piece = cell_name(origin) if self.has_origins else None
            shapes.append(
                kit.Circle(*centre(target), 0.15, "#00ff00", move=self.name_moves(seat)[action], origin=piece)
            )
        return kit.Picture(SIZE + 1, SIZE + 1, tuple(shapes))


class OverlappingPawns(DrawnPawns):
    has_origins = False


class Numbers(gamesenv.PythonGame):
    """Each seat names one of many numbers, and the higher one wins."""

    OPTIONS = (kit.Option("actions", range(2, 10_001), "The numbers to choose from"),)
    observation_shape = (1,)

    def __init__(self, actions):
        self.num_actions = actions

    def start(self):
        return ()

    def mover(self, position):
        return len(position)

    def legal_actions(self, position):
        return [action for action in range(self.num_actions) if action not in position]

    def play(self, position, action):
        return *position, action

    def returns(self, position):
        return None if len(position) < 2 else (1, -1) if position[0] > position[1] else (-1, 1)

    def observe(self, position, seat):
        return [sum(position[:1]) / self.num_actions]


def register():
    for family in (Pawns, NamedPawns, DrawnPawns, OverlappingPawns):
        gamesenv.register(family.__name__, family)
    gamesenv.register("Numbers", Numbers, actions=362)

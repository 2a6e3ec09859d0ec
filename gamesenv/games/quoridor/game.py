"""Quoridor's options, each seat's view of the board, and positions as text."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from gamesenv.errors import GamesenvError, quoted, whole_number
from gamesenv.games.game import Game, Symmetry
from gamesenv.games.options import Option
from gamesenv.games.quoridor import action_hints, board, drawing, hints, rules
from gamesenv.games.quoridor.board import LOW_CELLS, NOWHERE, SLOT_STRIDE, STRIDE
from gamesenv.games.quoridor.layout import Layout, Square, Wall
from gamesenv.games.quoridor.rules import HORIZONTAL, PAWNS, PLACES, PLY, STOCKS, VERTICAL, WALL
from gamesenv.games.quoridor.tablebase import WallTables
from gamesenv.games.rows import DRAWN, MOVER, RESULT, Observation, Row, Rows, won_by
from gamesenv.games.rules import Kernels
from gamesenv.games.shapes import Picture
from gamesenv.games.solving import Tablebase
from gamesenv.games.state import State

_QUICK_POSITIONS = 600_000_000


def _area(squares: Iterable[Square]) -> list[int]:
    bits = sum(1 << _place(square) for square in squares)
    return [bits & ((1 << LOW_CELLS) - 1), bits >> LOW_CELLS]


def _place(move: Square | Wall) -> int:
    if isinstance(move, Square):
        return move.rank * STRIDE + move.file
    return WALL + 64 * move.vertical + move.rank * SLOT_STRIDE + move.file


class Quoridor(Game):
    OPTIONS = (
        Option("width", (3, 5, 7, 9), "Files"),
        Option("height", range(3, 10), "Ranks"),
        Option("walls", range(11), "Walls for each player"),
        Option("players", (2, 4), "Four need a square board"),
        Option(
            "max_plies", range(1, 10_001), "Plies until a draw; None is `2 * players * width * height`", optional=True
        ),
    )
    kernels = Kernels(rules.legal, rules.apply, rules.observe, rules.sample, rules.heuristic)

    def configure(self) -> None:
        self.width: int = self.options["width"]
        self.height: int = self.options["height"]
        self.num_players = players = self.options["players"]
        if players == 4 and self.width != self.height:
            raise GamesenvError(f"Four players need a square board, got {self.width}x{self.height}.")
        self.max_plies: int = self.options["max_plies"] or 2 * players * self.width * self.height
        self.observation_shape = (2 * players + 3, self.height, self.width)
        self._squares = [Square(file, rank) for rank in range(self.height) for file in range(self.width)]
        self._walls = [
            Wall(file, rank, vertical)
            for vertical in (False, True)
            for rank in range(self.height - 1)
            for file in range(self.width - 1)
        ]
        self._views = [self._view(seat * 4 // players) for seat in range(players)]
        self.num_actions = len(self._views[0]) + 1
        self.params = self._params()

    def _view(self, quarters: int) -> list[Square | Wall]:
        """What each action but the pass does on the board, for a seat so many quarter turns from seat 0."""

        def turned(file: int, rank: int, last_file: int, last_rank: int) -> tuple[int, int]:
            return (
                (file, rank),
                (rank, last_file - file),
                (last_file - file, last_rank - rank),
                (last_rank - rank, file),
            )[quarters]

        squares = [Square(*turned(*square, self.width - 1, self.height - 1)) for square in self._squares]
        walls = [
            Wall(*turned(file, rank, self.width - 2, self.height - 2), vertical ^ (quarters % 2 == 1))
            for file, rank, vertical in self._walls
        ]
        return [*squares, *walls]

    def _params(self) -> Row:
        params = np.zeros(rules.PARAMS, np.uint64)
        slots = {_place(wall) - WALL: wall for wall in self._walls if not wall.vertical}
        params[board.SLOTS : board.GOALS] = [
            sum(1 << slot for slot in slots),
            *(sum(1 << s for s, wall in slots.items() if wall.file == f) for f in (0, self.width - 2)),
            *(sum(1 << s for s, wall in slots.items() if wall.rank == r) for r in (0, self.height - 2)),
        ]
        options = [self.width, self.height, self.num_players, self.options["walls"], self.max_plies]
        params[rules.WIDTH : rules.TO_ACTION] = options
        for seat, view in enumerate(self._views):
            params[board.GOALS + 2 * seat :][:2] = _area(self._goal(seat))
            places = np.array([*map(_place, view), rules.PASS])
            params[rules.TO_ACTION + seat * PLACES + places] = np.arange(len(places))
            params[rules.TO_PLACE + seat * PLACES :][: len(places)] = places
        return params

    def _goal(self, seat: int) -> list[Square]:
        last_rank = self._views[seat][len(self._squares) - self.width : len(self._squares)]
        return [Square(square.file, square.rank) for square in last_rank]

    def name_moves(self, seat: int) -> list[str]:
        return [*map(str, self._views[seat]), "pass"]

    def layout(self, row: Row) -> Layout:
        seats = range(self.num_players)
        pawns = [int(row[PAWNS]) >> 8 * seat & 255 for seat in seats]
        standing = int(row[HORIZONTAL]) | int(row[VERTICAL]) << 64
        return Layout(
            self.width,
            self.height,
            [Square(cell % STRIDE, cell // STRIDE) for cell in pawns],
            [wall for wall in self._walls if standing >> (_place(wall) - WALL) & 1],
            [int(row[STOCKS]) >> 8 * seat & 255 for seat in seats],
        )

    def _build_row(
        self, pawns: Sequence[Square], walls: Sequence[Wall], stocks: Sequence[int], mover: int, ply: int
    ) -> Row:
        row = np.zeros(rules.WORDS, np.uint64)
        row[MOVER], row[PLY] = mover, ply
        row[PAWNS] = sum(_place(pawn) << 8 * seat for seat, pawn in enumerate(pawns))
        row[STOCKS] = sum(stock << 8 * seat for seat, stock in enumerate(stocks))
        row[rules.EXITS :] = [
            *_area(square for square in self._squares if square.rank < self.height - 1),
            *_area(square for square in self._squares if square.file < self.width - 1),
        ]
        for wall in walls:
            slot = (_place(wall) - WALL) % 64
            if not board.free_slots(self.params, row[HORIZONTAL], row[VERTICAL])[wall.vertical] >> slot & 1:
                raise GamesenvError(f"The wall {wall} overlaps or crosses another.")
            rules.put_wall(row, slot, wall.vertical)
        return row

    def start_row(self, secret: int) -> Row:
        return self._start.copy()

    @cached_property
    def _start(self) -> Row:
        homes = [view[self.width // 2] for view in self._views]
        pawns = [Square(home.file, home.rank) for home in homes]
        return self._build_row(pawns, [], [self.options["walls"]] * self.num_players, 0, 0)

    def sound(self, rows: Rows) -> bool:
        pawns = rows[:, PAWNS, None] >> np.arange(0, 8 * self.num_players, 8, dtype=np.uint64) & np.uint64(255)
        walls, exits = rows[:, [HORIZONTAL, VERTICAL]], rows[:, rules.EXITS :]
        strays = (walls & ~self.params[board.SLOTS]).any() or (exits & ~self._start[rules.EXITS :]).any()
        return not strays and bool(np.isin(pawns, list(map(_place, self._squares))).all())

    def parse_row(self, text: str, secret: int) -> Row:
        players = self.num_players
        parts = [part.replace(",", " ").split() for part in text.lower().split("/")]
        numbers = [word for part in parts[2:] for word in part]
        if (
            len(parts) not in (4, 5)
            or [len(part) for part in (parts[0], *parts[2:])] != [players, players, 1, 1][: len(parts) - 1]
            or not all(word.isdecimal() and len(word) < 9 for word in numbers)
        ):
            raise GamesenvError(
                f"A position of {self} is 'pawns / walls / walls in hand / mover', then '/ plies played' if any, "
                f"like '{self.format_row(self._start)}'; got {quoted(text)}."
            )
        squares, slots = {str(s): s for s in self._squares}, {str(wall): wall for wall in self._walls}
        for names, known, kind in ((parts[0], squares, "square"), (parts[1], slots, "wall")):
            for name in names:
                if name not in known:
                    raise GamesenvError(f"{quoted(name)} is not a {kind} of {self}.")
        pawns = [squares[name] for name in parts[0]]
        row = self._build_row(
            pawns,
            [slots[name] for name in parts[1]],
            [whole_number("Walls in hand", int(word), 0, self.options["walls"]) for word in parts[2]],
            whole_number("The mover", int(parts[3][0]), 0, players - 1),
            whole_number("Plies played", int(parts[4][0]) if parts[4:] else 0, 0, self.max_plies),
        )
        row[RESULT] = self._judge(row, pawns)
        return row

    def _judge(self, row: Row, pawns: list[Square]) -> np.uint64:
        """The RESULT of a position that was set up, if it is a possible one."""
        if len(set(pawns)) < len(pawns):
            raise GamesenvError(f"Two pawns share a square: {' '.join(map(str, pawns))}.")
        home = [seat for seat, pawn in enumerate(pawns) if pawn in self._goal(seat)]
        if len(home) > 1:
            raise GamesenvError(f"Only one pawn can have reached its goal: {' '.join(map(str, pawns))}.")
        for seat, pawn in enumerate(pawns):
            if rules.path_length(self.params, row, seat) == NOWHERE:
                raise GamesenvError(f"The walls cut the pawn on {pawn} off from its goal.")
        return np.uint64(won_by(home[0]) if home else DRAWN if row[PLY] == self.max_plies else 0)

    def format_row(self, row: Row) -> str:
        layout = self.layout(row)
        parts: list[Sequence[object]] = [layout.pawns, layout.walls, layout.stocks, [row[MOVER]], [row[PLY]]]
        return " ".join(" / ".join(" ".join(map(str, part)) for part in parts).split())

    @cached_property
    def symmetries(self) -> tuple[Symmetry, ...]:
        identity = Symmetry(np.arange(self.observation_size), np.arange(self.num_actions))
        if self.num_players == 4:  # A mirror would reverse the order of turns.
            return (identity,)
        grid = identity.observation.reshape(self.observation_shape)
        planes = grid[:, :, ::-1].copy()
        planes[2:4] = np.roll(planes[2:4], -1, axis=2)
        cells = len(self._squares)
        steps = identity.actions[:cells].reshape(-1, self.width)[:, ::-1]
        walls = identity.actions[cells:-1].reshape(-1, self.width - 1)[:, ::-1]
        actions = np.concatenate([steps.ravel(), walls.ravel(), identity.actions[-1:]])
        return identity, Symmetry(planes.ravel(), actions)

    def transform_row(self, row: Row, symmetry: int) -> Row:
        if symmetry == 0:
            return row
        layout = self.layout(row)
        pawns = [pawn._replace(file=self.width - 1 - pawn.file) for pawn in layout.pawns]
        walls = [wall._replace(file=self.width - 2 - wall.file) for wall in layout.walls]
        image = self._build_row(pawns, walls, layout.stocks, int(row[MOVER]), int(row[PLY]))
        image[RESULT] = row[RESULT]
        return image

    def hints(self, observations: Observation) -> Observation:
        filled = np.empty((len(observations), self.num_players * (len(self._squares) + 2 * hints.LEVELS)), np.float32)
        hints.fill_hints(self.params, self._start, observations, filled)
        return filled

    def action_hints(self, observations: Observation) -> Observation:
        filled = np.zeros((len(observations), action_hints.KINDS, self.num_actions), np.float32)
        layers = np.empty((len(self._squares) + 1, 2), np.uint64)
        action_hints.fill(self.params, self._start, observations, filled, layers)
        return filled

    def tablebase(self) -> Tablebase | None:
        return WallTables(self.params) if self.num_players == 2 else None

    def is_endgame(self, state: State) -> bool:
        """At most one wall in hand, or any in a game that is solved whole in seconds.

        The solver ignores the limit on plies, so positions past half of it are left out.
        """
        row = state.row
        if self.num_players != 2 or 2 * row[PLY] > self.max_plies:
            return False
        return self._solved_whole or sum(divmod(int(row[STOCKS]), 256)) <= 1

    @cached_property
    def _solved_whole(self) -> bool:
        return WallTables(self.params).count(self._start, limit=_QUICK_POSITIONS) <= _QUICK_POSITIONS

    def diagram(self, state: State) -> str:
        return drawing.diagram(self.layout(state.row), self.seat_names)

    def picture(self, state: State) -> Picture:
        moves = [self._views[state.mover][a] for a in state.legal_actions() if a < self.num_actions - 1]
        goals = [self._goal(seat) for seat in range(self.num_players)]
        return drawing.picture(self.layout(state.row), goals, moves, state)

    def refusal(self, state: State, action: int) -> str:
        move, row = [*self._views[state.mover], None][action], state.row
        if not isinstance(move, Wall):
            return (
                "A pawn steps to a free square beside it, or jumps a pawn."
                if move
                else "You have a move, so you may not pass."
            )
        if rules.byte(row[STOCKS], state.mover) == 0:
            return f"{self.seat_names[state.mover]} has no walls left."
        slot = (_place(move) - WALL) % 64
        if int(row[HORIZONTAL if move.vertical else VERTICAL]) >> slot & 1:
            return "It would cross another wall."
        if not board.free_slots(self.params, row[HORIZONTAL], row[VERTICAL])[move.vertical] >> slot & 1:
            return "It would overlap another wall."
        rules.put_wall(row, slot, move.vertical)
        cut_off = [
            name for seat, name in enumerate(self.seat_names) if rules.path_length(self.params, row, seat) == NOWHERE
        ]
        return f"It would leave {' and '.join(cut_off)} no way to the goal."

    def describe_observation(self) -> list[tuple[str, str]]:
        players = self.num_players
        return [
            (f"0-{players - 1}", "Each pawn, in turn order from the observer's"),
            (f"{players}", "Horizontal walls, each on its square nearest the observer's a1"),
            (f"{players + 1}", "Vertical walls, likewise"),
            (f"{players + 2}-{2 * players + 1}", "Walls in hand as a share of `walls`, in the pawns' order"),
            (f"{2 * players + 2}", "Plies played as a share of `max_plies`"),
        ]

    def describe_actions(self) -> list[tuple[range, str]]:
        cells, last = len(self._squares), self.num_actions - 1
        middle = (cells + last) // 2
        return [
            (range(cells), f"Move the pawn to `rank * {self.width} + file`"),
            (range(cells, middle), f"Horizontal wall at `{cells} + rank * {self.width - 1} + file`"),
            (range(middle, last), f"Vertical wall at `{middle} + rank * {self.width - 1} + file`"),
            (range(last, last + 1), "Pass"),
        ]

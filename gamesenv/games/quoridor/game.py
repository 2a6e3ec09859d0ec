"""The `Quoridor` class, with the game's options, each seat's view of the board, and the notation of positions."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from gamesenv.core.drawing.shapes import Picture
from gamesenv.core.errors import GamesenvError, checked_int, short_repr
from gamesenv.core.game import Game, State
from gamesenv.core.game.features import Features
from gamesenv.core.game.options import Option
from gamesenv.core.game.solver_support import Tablebase
from gamesenv.core.game.symmetries import Symmetry
from gamesenv.core.simulator.kernel_table import Kernels
from gamesenv.core.simulator.rows import DRAWN, MOVER, RESULT, Row, Rows, won_by
from gamesenv.games.quoridor import board, distances, drawing, effects, exposure, features, rules
from gamesenv.games.quoridor.board import LOW_CELLS, NOWHERE, SLOT_STRIDE, STRIDE
from gamesenv.games.quoridor.layout import Layout, Square, Wall
from gamesenv.games.quoridor.rules import HORIZONTAL, PAWNS, PLACES, PLY, STOCKS, VERTICAL, WALL
from gamesenv.games.quoridor.tablebase import WallTables

Move = TypeVar("Move", Square, Wall)
_QUICK_POSITIONS = 600_000_000
"""The largest number of positions for which the tablebase solves a whole game in seconds."""


def _slot(wall: Wall) -> int:
    return wall.rank * SLOT_STRIDE + wall.file


def _area(squares: Iterable[Square]) -> list[int]:
    bits = sum(1 << _place(square) for square in squares)
    return [bits & ((1 << LOW_CELLS) - 1), bits >> LOW_CELLS]


def _place(move: Square | Wall) -> int:
    """Return the place number of a square or a wall, as the module `rules` defines it."""
    if isinstance(move, Square):
        return move.rank * STRIDE + move.file
    return WALL + 64 * move.vertical + _slot(move)


class Quoridor(Game):
    """Quoridor for two or four players.

    Each seat's observations and actions are rotated so that it starts on the first rank and heads for the last. The
    names of moves are not rotated.
    """

    perfect_information = True
    OPTIONS = (
        Option("width", (3, 5, 7, 9), "Squares across"),
        Option("height", range(3, 10), "Squares from front to back"),
        Option("walls", range(11), "Walls for each player"),
        Option("players", (2, 4), "The number of players. Four need a square board"),
        Option(
            "max_plies", range(1, 10_001), "Moves until a draw. The default is 2 x squares x players", optional=True
        ),
    )
    kernels = Kernels(rules.legal, rules.apply, rules.observe, rules.sample, rules.heuristic)

    def configure(self) -> None:
        self.width: int = self.options["width"]
        self.height: int = self.options["height"]
        players = self.options["players"]
        self.num_players = players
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
        size = players * (len(self._squares) + 2 * distances.LEVELS) + exposure.SIZE
        for_search = Features(1, exposure.fill_position, size, effects.fill, effects.KINDS)
        self.features = replace(features.FEATURES, for_search=for_search)

    def _view(self, quarters: int) -> list[Square | Wall]:
        """Return the square or wall of each action except the pass, for a seat `quarters` quarter turns from seat 0."""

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
        def slot_mask(walls: Iterable[Wall]) -> int:
            return sum(1 << _slot(wall) for wall in walls)

        params = np.zeros(rules.PARAMS, np.uint64)
        slots = [wall for wall in self._walls if not wall.vertical]
        params[board.SLOTS] = slot_mask(slots)
        params[board.WEST_SLOTS] = slot_mask(wall for wall in slots if wall.file == 0)
        params[board.EAST_SLOTS] = slot_mask(wall for wall in slots if wall.file == self.width - 2)
        params[board.SOUTH_SLOTS] = slot_mask(wall for wall in slots if wall.rank == 0)
        params[board.NORTH_SLOTS] = slot_mask(wall for wall in slots if wall.rank == self.height - 2)
        params[rules.WIDTH] = self.width
        params[rules.HEIGHT] = self.height
        params[rules.PLAYERS] = self.num_players
        params[rules.WALLS] = self.options["walls"]
        params[rules.MAX_PLIES] = self.max_plies
        params[rules.OPEN_EXITS : rules.OPEN_EXITS + 4] = [
            *_area(square for square in self._squares if square.rank < self.height - 1),
            *_area(square for square in self._squares if square.file < self.width - 1),
        ]
        for seat, view in enumerate(self._views):
            goal = board.GOALS + 2 * seat
            params[goal : goal + 2] = _area(self._goal(seat))
            places = np.array([*map(_place, view), rules.PASS])
            actions = np.arange(len(places))
            params[rules.TO_ACTION + seat * PLACES + places] = actions
            params[rules.TO_PLACE + seat * PLACES + actions] = places
        return params

    def _goal(self, seat: int) -> list[Square]:
        last_rank = self._views[seat][len(self._squares) - self.width : len(self._squares)]
        return [Square(square.file, square.rank) for square in last_rank]

    def name_moves(self, seat: int) -> list[str]:
        return [*map(str, self._views[seat]), "pass"]

    def layout(self, row: Row) -> Layout:
        """Decode a row into lists of pawns, walls and walls in hand."""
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
        row[MOVER] = mover
        row[PLY] = ply
        row[PAWNS] = sum(_place(pawn) << 8 * seat for seat, pawn in enumerate(pawns))
        row[STOCKS] = sum(stock << 8 * seat for seat, stock in enumerate(stocks))
        row[rules.EXITS :] = self.params[rules.OPEN_EXITS : rules.OPEN_EXITS + 4]
        for wall in walls:
            if not self._is_free(row, wall):
                raise GamesenvError(f"The wall {wall} overlaps or crosses another.")
            rules.put_wall(row, _slot(wall), wall.vertical)
        return row

    def start_row(self, secret: int) -> Row:
        return self._start.copy()

    @cached_property
    def _start(self) -> Row:
        homes = [view[self.width // 2] for view in self._views]
        pawns = [Square(home.file, home.rank) for home in homes]
        return self._build_row(pawns, [], [self.options["walls"]] * self.num_players, 0, 0)

    def sound(self, rows: Rows) -> bool:
        shifts = np.arange(0, 8 * self.num_players, 8, dtype=np.uint64)
        pawns = rows[:, PAWNS, None] >> shifts & np.uint64(255)
        pawns_on_board = np.isin(pawns, list(map(_place, self._squares))).all()
        stray_walls = rows[:, [HORIZONTAL, VERTICAL]] & ~self.params[board.SLOTS]
        stray_exits = rows[:, rules.EXITS :] & ~self._start[rules.EXITS :]
        return bool(pawns_on_board and not stray_walls.any() and not stray_exits.any())

    def _split_position(self, text: str) -> list[list[str]]:
        """Split a position's text into the words of its parts: pawns, walls, walls in hand, mover and plies played."""
        parts = [part.replace(",", " ").split() for part in text.lower().split("/")]
        if len(parts) == 4:
            parts.append(["0"])
        if len(parts) == 5:
            pawns, _, stocks, mover, plies = parts
            counts_fit = len(pawns) == len(stocks) == self.num_players and len(mover) == len(plies) == 1
            if counts_fit and all(word.isdecimal() and len(word) < 9 for word in (*stocks, *mover, *plies)):
                return parts
        raise GamesenvError(
            f"A position of {self} is 'pawns / walls / walls in hand / mover', then '/ plies played' if any, "
            f"like '{self.format_row(self._start)}'; got {short_repr(text)}."
        )

    def _by_names(self, names: list[str], known: Sequence[Move], kind: str) -> list[Move]:
        by_name = {str(each): each for each in known}
        for name in names:
            if name not in by_name:
                raise GamesenvError(f"{short_repr(name)} is not a {kind} of {self}.")
        return [by_name[name] for name in names]

    def parse_row(self, text: str, secret: int) -> Row:
        pawn_names, wall_names, stocks, (mover,), (plies,) = self._split_position(text)
        pawns = self._by_names(pawn_names, self._squares, "square")
        row = self._build_row(
            pawns,
            self._by_names(wall_names, self._walls, "wall"),
            [checked_int("Walls in hand", int(stock), 0, self.options["walls"]) for stock in stocks],
            checked_int("The mover", int(mover), 0, self.num_players - 1),
            checked_int("Plies played", int(plies), 0, self.max_plies),
        )
        row[RESULT] = self._result_of_set_up(row, pawns)
        return row

    def _result_of_set_up(self, row: Row, pawns: list[Square]) -> np.uint64:
        """Return the RESULT word of a position that was given as text, or raise `GamesenvError` if it is impossible."""
        if len(set(pawns)) < len(pawns):
            raise GamesenvError(f"Two pawns share a square: {' '.join(map(str, pawns))}.")
        home = [seat for seat, pawn in enumerate(pawns) if pawn in self._goal(seat)]
        if len(home) > 1:
            raise GamesenvError(f"Only one pawn can have reached its goal: {' '.join(map(str, pawns))}.")
        for seat, pawn in enumerate(pawns):
            if rules.path_length(self.params, row, seat) == NOWHERE:
                raise GamesenvError(f"The walls cut the pawn on {pawn} off from its goal.")
        if home:
            return np.uint64(won_by(home[0]))
        return np.uint64(DRAWN if row[PLY] == self.max_plies else 0)

    def format_row(self, row: Row) -> str:
        layout = self.layout(row)
        words = [*layout.pawns, "/", *layout.walls, "/", *layout.stocks, "/", row[MOVER], "/", row[PLY]]
        return " ".join(map(str, words))

    def other_side_first(self) -> tuple[str, str] | None:
        row = self._start.copy()
        row[MOVER] = self.num_players // 2
        return self.format_row(row), f"In {self.name}, the first player starts on rank 1."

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

    def tablebase(self) -> Tablebase | None:
        return WallTables(self.params) if self.num_players == 2 else None

    def is_endgame(self, state: State) -> bool:
        """Return whether a two-player position has at most one wall in hand, or the whole game is quick to solve.

        Positions past half of the ply limit never count, because the tables are computed without that limit.
        """
        row = state.row
        if self.num_players != 2 or 2 * row[PLY] > self.max_plies:
            return False
        walls_in_hand = sum(rules.byte(row[STOCKS], seat) for seat in range(2))
        return self._solved_whole or walls_in_hand <= 1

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
        if action == self.num_actions - 1:
            return "You have a move, so you may not pass."
        move = self._views[state.mover][action]
        if isinstance(move, Square):
            return "A pawn steps to a free square beside it, or jumps a pawn."
        row = state.row
        if rules.byte(row[STOCKS], state.mover) == 0:
            return f"{self.seat_names[state.mover]} has no walls left."
        crossing_walls = int(row[HORIZONTAL if move.vertical else VERTICAL])
        if crossing_walls >> _slot(move) & 1:
            return "It would cross another wall."
        if not self._is_free(row, move):
            return "It would overlap another wall."
        rules.put_wall(row, _slot(move), move.vertical)
        cut_off = [
            name for seat, name in enumerate(self.seat_names) if rules.path_length(self.params, row, seat) == NOWHERE
        ]
        return f"It would leave {' and '.join(cut_off)} no way to the goal."

    def _is_free(self, row: Row, wall: Wall) -> bool:
        """Return whether `wall` would neither overlap nor cross another wall."""
        free = board.free_slots(self.params, row[HORIZONTAL], row[VERTICAL])[wall.vertical]
        return bool(free >> _slot(wall) & 1)

    def describe_rules(self) -> str:
        walls = self.options["walls"]
        race = (
            "Be the first to bring your pawn to the far side of the board. A pawn moves one square up, down, left or "
            "right. It may jump over a pawn next to it. If that jump is blocked, it may move to either side of the "
            "other pawn."
        )
        if walls:
            race += (
                " Instead of moving, you may place a wall, which no pawn can cross. A wall is two squares long, and "
                f"must leave every pawn a way to its goal. Each player starts with {walls} of them."
            )
        return f"{race} After {self.max_plies} moves in all, the game is drawn."

    def describe_ending(self, state: State) -> str:
        if not any(state.returns):
            return f"Nobody got across within {self.max_plies} moves."
        return f"{self.seat_names[state.returns.index(max(state.returns))]} reached the far side."

    def describe_observation(self) -> list[tuple[str, str]]:
        players = self.num_players
        return [
            (f"0-{players - 1}", "One plane for each pawn: the observer's first, then in turn order"),
            (f"{players}", "Horizontal walls, each marked on its bottom left square"),
            (f"{players + 1}", "Vertical walls, marked in the same way"),
            (f"{players + 2}-{2 * players + 1}", "Each player's walls in hand, divided by `walls`"),
            (f"{2 * players + 2}", "The moves played so far, divided by `max_plies`"),
        ]

    def describe_actions(self) -> list[tuple[range, str]]:
        cells = len(self._squares)
        last = self.num_actions - 1
        middle = (cells + last) // 2
        return [
            (range(cells), f"Move the pawn to `rank * {self.width} + file`"),
            (range(cells, middle), f"Horizontal wall at `{cells} + rank * {self.width - 1} + file`"),
            (range(middle, last), f"Vertical wall at `{middle} + rank * {self.width - 1} + file`"),
            (range(last, last + 1), "Pass"),
        ]

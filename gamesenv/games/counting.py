"""Counting ("Terror of 30") and Stones, which are the same game under two names.

A move says the next 1 to `max_take` numbers, or takes that many stones, but never goes past the target. The player who
reaches the target loses, and the others share the win.

A row holds the header and then COUNT, which is the last number said or the number of stones taken so far.
"""

import math
import re
from dataclasses import replace

import numpy as np

from gamesenv.core.drawing import shapes
from gamesenv.core.drawing.shapes import Circle, Picture, Shape, Text
from gamesenv.core.errors import GamesenvError, checked_int, short_repr
from gamesenv.core.game import Game, State
from gamesenv.core.game.options import Option
from gamesenv.core.jit import inline, kernel
from gamesenv.core.jit.bits import Bits, int64, random_below
from gamesenv.core.simulator.kernel_table import Kernels
from gamesenv.core.simulator.rows import HEADER, MOVER, RESULT, Ints, Observation, Row, Rows, lost_by

COUNT = HEADER
TARGET, MAX_TAKE, PLAYERS = range(3)
_MOST_LINES = 6
"""The largest number of lines of tokens that a picture shows."""


@inline
def _largest_take(params: Row, row: Row) -> int:
    return int64(min(params[MAX_TAKE], params[TARGET] - row[COUNT]))


@kernel
def legal(params: Row, row: Row, actions: Ints) -> int:
    for action in range(_largest_take(params, row)):
        actions[action] = action
    return _largest_take(params, row)


@kernel
def apply(params: Row, row: Row, action: int) -> None:
    mover = int64(row[MOVER])
    players = int64(params[PLAYERS])
    row[COUNT] += Bits(action + 1)
    row[MOVER] = (mover + 1) % players
    if row[COUNT] == params[TARGET]:
        row[RESULT] = lost_by(mover, players)


@kernel
def sample(params: Row, row: Row, random: Bits) -> int:
    return random_below(random, _largest_take(params, row))


@kernel
def observe(params: Row, row: Row, seat: int, observation: Observation) -> None:
    for count in range(len(observation)):
        observation[count] = count == int64(row[COUNT])


class Counting(Game):
    """The counting game, in which the player who says the target number loses."""

    OPTIONS = (
        Option("target", range(2, 1001), "The number that a player loses by saying"),
        Option("max_take", range(2, 11), "The largest amount in one move"),
        Option("players", range(2, 5), "The number of players"),
    )
    perfect_information = True
    kernels = Kernels(legal, apply, observe, sample)  # Any useful heuristic would be the solution itself.
    _number_meaning = "the last number said"
    _initial_offset = 0.28

    def configure(self) -> None:
        self.target: int = self.options["target"]
        self.num_players = self.options["players"]
        self.num_actions = self.options["max_take"]
        self.observation_shape = (self.target + 1,)
        self.params = np.array([self.target, self.num_actions, self.num_players], np.uint64)

    def _quoted_number(self, count: int) -> int:
        """Convert between COUNT and the number that a position's text shows. The conversion is its own inverse."""
        return count

    def _caption(self, count: int) -> str:
        return f"Count {count} of {self.target}"

    def start_row(self, secret: int) -> Row:
        return np.zeros(COUNT + 1, np.uint64)

    def sound(self, rows: Rows) -> bool:
        return bool((rows[:, COUNT] < self.target).all())

    def parse_row(self, text: str, secret: int) -> Row:
        numbers = re.fullmatch(r"(\d{1,9})(?:[\s,/]+(\d{1,9}))?", text)
        if not numbers:
            raise GamesenvError(
                f"A position of {self} is {self._number_meaning} and the mover's seat, like '17 0'; "
                f"got {short_repr(text)}."
            )
        number = checked_int(self._number_meaning.capitalize(), int(numbers[1]), 0, self.target)
        mover = checked_int("The mover", int(numbers[2] or 0), 0, self.num_players - 1)
        row = self.start_row(secret)
        row[COUNT] = self._quoted_number(number)
        row[MOVER] = mover
        if row[COUNT] == self.target:
            row[RESULT] = lost_by((mover - 1) % self.num_players, self.num_players)
        return row

    def format_row(self, row: Row) -> str:
        return f"{self._quoted_number(int(row[COUNT]))} {row[MOVER]}"

    def name_moves(self, seat: int) -> list[str]:
        return [str(action + 1) for action in range(self.num_actions)]

    def diagram(self, state: State) -> str:
        count = int(state.row[COUNT])
        marks = "." * count + "o" * (self.target - count)
        lines = [marks[start : start + 50] for start in range(0, self.target, 50)]
        return "\n".join([*lines, self._caption(count)])

    def _takers(self, state: State) -> dict[int, int]:
        """Return a map from each number to the seat that took it, as far back as the state's history goes."""
        count = int(state.row[COUNT])
        seat = state.mover
        takers = {}
        for move in reversed(state.history):
            seat = (seat - 1) % self.num_players
            takers.update(dict.fromkeys(range(count - int(move) + 1, count + 1), seat))
            count -= int(move)
        return takers

    def _token(self, x: float, y: float, number: int, taken_by: str | None, move: str | None) -> list[Shape]:
        """Return the shapes for one number.

        `taken_by` is the colour of the seat that took it, and `move` is the legal move that ends on it, if any.
        """
        is_last = number == self.target
        fill = taken_by or (shapes.INK if is_last else "#ffffff")
        outline = None if taken_by else "#d5d0c4"
        return [
            Circle(x, y, 0.43, fill, shapes.ACCENT if move else outline, move),
            Text(x, y, str(number), 0.36 if number < 100 else 0.3, "#ffffff" if taken_by or is_last else shapes.INK),
        ]

    def _columns(self) -> int:
        return 7 if self.target <= 21 else 10

    def _shown_lines(self, count: int) -> range:
        """Return the lines of tokens to draw. A long game shows only the lines around the current count."""
        lines = math.ceil(self.target / self._columns())
        first = max(min(count // self._columns() - 1, lines - _MOST_LINES), 0)
        return range(first, min(first + _MOST_LINES, lines))

    def picture(self, state: State) -> Picture:
        count = int(state.row[COUNT])
        takers = self._takers(state)
        moves = state.legal_moves()
        columns = self._columns()
        shown = self._shown_lines(count)
        lines = len(shown)
        drawn: list[Shape] = []
        for number in range(shown.start * columns + 1, min(shown.stop * columns, self.target) + 1):
            line, column = divmod(number - 1, columns)
            colour = shapes.SEAT_COLOURS[takers[number]] if number in takers else shapes.FADED
            move = str(number - count) if str(number - count) in moves else None
            x = column + 0.9
            y = line - shown.start + 0.9
            drawn += self._token(x, y, number, colour if number <= count else None, move)
            if number in takers:  # Show the seat's initial, so that colour is not the only cue.
                drawn.append(Text(x, y + self._initial_offset, self.seat_names[takers[number]][0], 0.2, "#ffffff"))
        font_size = 0.14 + columns * 0.025
        caption = f"{self._caption(count)}.  {state.status()}"
        drawn.append(Text(columns / 2 + 0.4, lines + 0.5 + font_size * 1.3, caption, font_size))
        return Picture(columns + 0.8, lines + 0.5 + font_size * 2.8, tuple(drawn))

    def refusal(self, state: State, action: int) -> str:
        return f"Only {self.target - int(state.row[COUNT])} left."

    def describe_rules(self) -> str:
        others = "" if self.num_players == 2 else ", and the others share the win"
        return (
            f"The players take turns to count upwards from 1. Each says the next 1 to {self.num_actions} numbers. "
            f"Whoever says {self.target} loses{others}."
        )

    def describe_ending(self, state: State) -> str:
        return f"{self.seat_names[state.returns.index(-1.0)]} said {self.target}."

    def describe_position(self, state: State) -> str:
        return self._caption(int(state.row[COUNT]))

    def describe_move(self, state: State, move: str) -> str:
        return f"counted to {self.move_label(state, move)}"

    def move_label(self, state: State, move: str) -> str:
        return str(int(state.row[COUNT]) + int(move))

    def describe_observation(self) -> list[tuple[str, str]]:
        return [(f"0-{self.target}", "A 1 at the index of the last number said, and 0 everywhere else")]

    def describe_actions(self) -> list[tuple[range, str]]:
        return [(range(self.num_actions), "Action 0 says one number, action 1 says two, and so on")]


class Stones(Counting):
    """The counting game played with a pile of stones, in which the player who takes the last stone loses."""

    OPTIONS = (replace(Counting.OPTIONS[0], help="The number of stones at the start"), *Counting.OPTIONS[1:])
    _number_meaning = "the number of stones left"
    _initial_offset = 0.0

    def _quoted_number(self, count: int) -> int:
        return self.target - count

    def _caption(self, count: int) -> str:
        return f"{self._quoted_number(count)} of {self.target} stones left"

    def describe_rules(self) -> str:
        others = "" if self.num_players == 2 else ", and the others share the win"
        return (
            f"There are {self.target} stones. The players take turns to take 1 to {self.num_actions} of them. "
            f"Whoever takes the last stone loses{others}."
        )

    def describe_ending(self, state: State) -> str:
        return f"{self.seat_names[state.returns.index(-1.0)]} took the last stone."

    def describe_move(self, state: State, move: str) -> str:
        return f"took {move}"

    def move_label(self, state: State, move: str) -> str:
        return move

    def describe_observation(self) -> list[tuple[str, str]]:
        return [(f"0-{self.target}", "A 1 at the index that equals the number of stones taken, and 0 everywhere else")]

    def describe_actions(self) -> list[tuple[range, str]]:
        return [(range(self.num_actions), "Action 0 takes one stone, action 1 takes two, and so on")]

    def _token(self, x: float, y: float, number: int, taken_by: str | None, move: str | None) -> list[Shape]:
        if taken_by:
            return [Circle(x, y, 0.18, taken_by)]
        fill = shapes.INK if number == self.target else "#8d949b"
        stone = Circle(x, y, 0.42, fill, shapes.ACCENT if move else None, move)
        return [stone, Text(x, y, move, 0.36, "#ffffff")] if move else [stone]

"""What a compiled method may contain, and the errors for what it may not."""

import enum
import math
import re

import numba
import numpy as np
import pytest

import gamesenv
from gamesenv import GamesenvError
from tests.support import random_game

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]
CORNERS = {0, 2, 6, 8}
NAMES = {0: "a"}


class Mark(enum.IntEnum):
    CROSS = 1
    NOUGHT = 2


def has_line(cells, mark, lines=LINES):
    return any([all([cells[cell] == mark for cell in line]) for line in lines])  # noqa: C419


@numba.njit
def twice(number):
    return 2 * number


class ManyStyles(gamesenv.PythonGame):
    num_actions = 9
    observation_shape = (2, 3, 3)
    SIDE = 3

    def __init__(self):
        self.near = [[other for other in range(9) if 0 < abs(cell - other) < 3] for cell in range(9)]
        self.weights = np.arange(9)[::-1]
        self.unused = {"a": object()}

    @property
    def cells(self):
        return 9

    @staticmethod
    def rival(seat):
        return 1 - seat

    @classmethod
    def side(cls, times=1):
        return cls.SIDE * times

    def start(self):
        return np.zeros((3, 3), int)

    def mover(self, position):
        return np.count_nonzero(position) % 2

    def legal_actions(self, position):
        return self.empty_cells(position)

    def empty_cells(self, position):
        cells = set()
        for cell in range(self.cells - 1, -1, -1):
            if not position.flat[cell]:
                cells.add(cell)
        return cells

    def play(self, position, action):
        scratch = [np.ones(3000) for _ in range(100)]  # This outgrows the arena's first chunks.
        position[action // ManyStyles.SIDE, action % self.side(times=1)] = self.mover(position) + scratch[0][-1]
        return position

    def returns(self, position):
        if has_line(position.ravel(), Mark.CROSS):
            return 1, -0.5
        if has_line(position.ravel(), Mark.NOUGHT):
            return -1, 0.5
        return (0, 0.0) if position.all() else None

    def observe(self, position, seat):
        return np.stack((position == seat + 1, position == self.rival(seat) + 1))

    def heuristic(self, position, seat):
        total = float(seat > 0) * {0: 1, 1: 2}[int(seat)]  # A dict needs Numba's own allocator.
        for cell in range(self.cells):
            for other in self.near[cell]:
                total += (position.flat[other] == seat + 1) * twice(self.weights[cell]) + (cell in CORNERS)
        return math.tanh(total / 100)


def test_helpers_constants_and_attributes_of_many_kinds_compile():
    gamesenv.register("ManyStyles", ManyStyles)
    game, rules = gamesenv.load("ManyStyles"), ManyStyles()
    assert game.simulator.is_compiled
    for state in (state for seed in range(10) for state in random_game(game, seed)):
        position = state.position
        assert np.array_equal(state.observation(1), rules.observe(position, 1))
        assert (state.returns if state.done else None) == rules.returns(position)
        if not state.done:
            assert state.legal_actions() == sorted(rules.legal_actions(position))
            assert game.kernels.heuristic(game.params, state.row, 1) == pytest.approx(rules.heuristic(position, 1))
            action = state.legal_actions()[0]
            assert np.array_equal(state.play(action).position, rules.play(position, action))


class Faulty(gamesenv.PythonGame):
    """The first move chooses a mistake, which a later call makes."""

    num_actions = 14
    observation_shape = (1,)

    def start(self):
        return np.array([-1, 0], np.int8)

    def mover(self, position):
        return 5 if position[0] == 0 else 0

    def look(self, position, index):
        return position[index]

    def legal_actions(self, position):
        far = np.array([0, 10**8])
        if position[0] == 1:
            return [int(self.look(position, far[1])) + 0]
        if position[0] == 2:
            return [int(position[far][1]) + 0]
        if position[0] == 3:
            return [int(position.flat[far[1]]) + 0]
        if position[0] == 4:
            return [1, 1]
        if position[0] == 5:
            return [14]
        return [action for action in range(14) if position[0] != 6]

    def play(self, position, action):
        if position[0] == 7:
            raise ValueError(f"Action {action} is unlucky")
        if position[0] == 8:
            return np.array([1 // second_of(position), 0])
        if position[0] == 9:
            return np.array([1000, 0])
        return np.array([action, 0, 0]) if position[0] == 10 else np.array([action, 0])

    def returns(self, position):
        return (2, -2) if position[0] == 11 else None

    def observe(self, position, seat):
        return np.zeros(2 if position[0] == 12 else 1)

    def heuristic(self, position, seat):
        return 3.0 if position[0] == 13 else 0.0


def second_of(position):
    return position[1]


MISTAKES = [
    "mover must give a seat",
    r"Faulty.legal_actions raised IndexError .* position \[1, 0\].* line \d+ of .*: return position\[index\]",
    "Faulty.legal_actions raised IndexError",
    "Faulty.legal_actions raised IndexError",
    "legal_actions must give different whole numbers",
    "legal_actions must give different whole numbers from 0 to 13",
    "needs a legal action",
    r"Faulty.play raised ValueError \(Action \d+ is unlucky\)",
    "Faulty.play raised .*divide by zero",
    "play must give numbers that fit the start's int8",
    r"play must give arrays of the start's shape \(2,\)",
    "2 returns from -1 to 1",
    "observe must give the shape",
    "heuristic must give a number from -1 to 1",
]


@pytest.mark.parametrize("mistake", range(len(MISTAKES)))
def test_a_mistake_in_compiled_rules_is_an_error_that_names_the_method(mistake):
    def use():
        state = game.new().play(mistake)
        state.observation()
        game.kernels.heuristic(game.params, state.row, 0)
        state.play(state.legal_actions()[0])

    gamesenv.register("Faulty", Faulty)
    game = gamesenv.load("Faulty")
    with pytest.raises(GamesenvError, match=MISTAKES[mistake]):
        use()


class Countdown(gamesenv.PythonGame):
    num_actions = 2
    observation_shape = (1,)

    def start(self):
        return np.array([30])

    def mover(self, position):
        return position[0] % 2

    def legal_actions(self, position):
        return range(2)

    def play(self, position, action):
        return position - 1

    def returns(self, position):
        return None if position[0] else (0, 0)

    def observe(self, position, seat):
        return position / 30


@pytest.mark.slow
def test_a_mistake_inside_a_search_in_a_thread_is_an_error_too():
    class Late(Countdown):
        def play(self, position, action):
            return position - 1 - 0 * position[int(position[0] == 2 and action == 1)]

    gamesenv.register("Late", Late)
    game = gamesenv.load("Late")
    with pytest.raises(GamesenvError, match=r"Late.play raised IndexError .* position \[2\] and the action 1"):
        gamesenv.player("mcts:100000", game).act(game.new())


def factorial(number):
    return number * factorial(number - 1) if number else 1


def with_generator(self, position):
    return sorted(action for action in range(2))


def with_dictionary(self, position):
    return range(1 + len(NAMES[0]))


def with_recursion(self, position):
    return range(factorial(2))


def with_state(self, position):
    self.calls = 1
    return range(2)


def with_print(self, position):
    print(position)
    return range(2)


def with_a_mask(self, position):
    grid = np.zeros((2, 2))
    grid[grid == 0] = 1
    return range(2)


def with_two_kinds_of_list(self, position):
    if position[0] > 1:
        return [0, 1]
    return [0.0]


def with_two_types(self, position):
    return [0, 1] if position[0] > 1 else np.arange(2)


@pytest.mark.parametrize(
    ("method", "line", "advice"),
    [
        (with_generator, "return sorted(action for action in range(2))", "Write a list"),
        (with_dictionary, "return range(1 + len(NAMES[0]))", "cannot use a dict"),
        (with_recursion, "return number * factorial(number - 1) if number else 1", "may not call itself"),
        (with_state, "self.calls = 1", "cannot change `self`"),
        (with_print, "print(position)", "cannot print"),
        (with_a_mask, "grid[grid == 0] = 1", "np.where"),
        (with_two_kinds_of_list, "return [0, 1]", "write 1.0 for 1"),
        (with_two_types, "return [0, 1] if position[0] > 1 else np.arange(2)", "must keep one type"),
    ],
)
def test_what_numba_cannot_compile_is_named_with_its_line_and_the_way_out(method, line, advice):
    rules = type("Unusual", (Countdown,), {"legal_actions": method})
    gamesenv.register("Unusual", rules)
    pattern = rf"(?s)at line \d+ of .*test_translation.py:\n    {re.escape(line)}\n.*{advice}.*compiled = False"
    with pytest.raises(GamesenvError, match=pattern):
        gamesenv.load("Unusual").new().legal_actions()
    rules.compiled = False
    assert gamesenv.load("Unusual").new().legal_actions() == [0, 1]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:overflow")
def test_check_game_finds_rules_that_overflow_in_python_only():
    class Overflows(Countdown):
        def start(self):
            return np.array([30], np.int8)

        def mover(self, position):
            return int(position[0] * position[0] > 200)

    gamesenv.register("Overflows", Overflows)
    with pytest.raises(GamesenvError, match="compiled rules agree with plain python"):
        gamesenv.check_game("Overflows")

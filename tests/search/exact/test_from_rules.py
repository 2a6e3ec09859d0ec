"""Solving from the rules alone, beside published values and plain minimax."""

import numpy as np
import pytest

import gamesenv
from gamesenv import GamesenvError, SolverLimitError
from gamesenv.core.python_games.interpreted_game import InterpretedGame
from gamesenv.core.system.workers import new_stop
from gamesenv.games import kit
from gamesenv.games.catalog import entry_for
from gamesenv.players import review
from gamesenv.search.exact.from_rules import Prover
from gamesenv.search.exact.solver import Solver, is_small, whole_game
from tests.examples import connect_four, family, hex_board
from tests.support import random_game


@pytest.mark.parametrize(
    ("width", "height", "value"),
    [
        (5, 4, 0),
        (6, 4, -1),
        *(pytest.param(*board, 0, marks=pytest.mark.slow) for board in [(5, 5), (7, 4), (6, 5), (5, 6)]),
    ],
)
def test_connect_four_has_john_tromps_values(width, height, value):
    assert gamesenv.solve(connect_four(width, height).new()).seat_values == (value, -value)


def test_hex_is_won_by_the_known_first_moves():
    gamesenv.check_game(hex_board(4))
    assert sorted(gamesenv.solve(hex_board(3).new()).best_moves) == ["a2", "a3", "b2", "c1", "c2"]
    assert sorted(gamesenv.solve(hex_board(4).new()).best_moves) == ["a4", "b3", "c2", "d1"]


@pytest.mark.parametrize("name", ["Reversi-4x4", "Quoridor-3x3", "Counting-30", "Tricolore-5x5"])
def test_it_agrees_with_the_graph_even_in_the_smallest_table(name):
    game = gamesenv.load(name)
    graph, prover = whole_game(game.public), Prover(game.public, memory=0)
    states = [state.public() for seed in range(10) for state in random_game(game, seed) if not state.has_secret]
    for state in states:
        expected = graph.best_play().values[:, graph.find(state)].tolist()
        assert [prover.value(state, seat, new_stop()) for seat in (0, 1)] == expected


class Heap(gamesenv.PythonGame):
    """A random graph of positions, with extra turns, and returns that do not sum to zero. It may have circles."""

    OPTIONS = (
        kit.Option("seed", range(100), ""),
        kit.Option("back", range(9), ""),
        kit.Option("limit", range(1001), ""),
    )
    num_players = 2
    num_actions = 3
    observation_shape = (1,)

    def __init__(self, seed, back, limit):
        rng = np.random.default_rng(seed)
        self.max_plies = limit
        self.steps = rng.integers(1 - back, 6, (40, 3)).tolist()
        self.movers = rng.integers(2, size=40).tolist()
        self.ends = rng.uniform(-1, 1, (46, 2)).tolist()

    def start(self):
        return 0

    def mover(self, position):
        return self.movers[position]

    def legal_actions(self, position):
        return [0, 1, 2]

    def play(self, position, action):
        return abs(position + self.steps[position][action])

    def returns(self, position):
        return self.ends[position] if position >= 40 else None

    def observe(self, position, seat):
        return [position / 46]


@pytest.mark.parametrize(("back", "limit"), [(0, 1000), (0, 11), (3, 25), (3, 400)])
@pytest.mark.parametrize("seed", range(5))
def test_a_game_in_python_has_the_values_of_minimax(seed, back, limit, monkeypatch):
    monkeypatch.setattr(InterpretedGame, "most_positions_held", 5)
    game = entry_for("Heap", Heap, {"seed": seed, "back": back, "limit": limit}).make({})
    rules = game.definition
    values = [[rules.returns(position) or (0, 0) for position in range(46)]]
    for _ in range(limit):
        later = values[-1]
        values.append(later.copy())
        for position in range(40):
            after = [later[rules.play(position, action)] for action in range(3)]
            values[-1][position] = [(max if rules.mover(position) == s else min)(v[s] for v in after) for s in (0, 1)]

    assert not is_small(game)
    solver = Solver(game)
    for state in random_game(game, seed)[:-1][:8]:
        assert solver.solve(state).seat_values == pytest.approx(values[state.plies_left][state.position])
        expected = {a: values[state.plies_left - 1][rules.play(state.position, a)][state.mover] for a in range(3)}
        assert solver.move_values([state]) == [pytest.approx(expected)]


def test_a_loss_is_proved_without_searching_the_other_lines():
    class Endless(gamesenv.PythonGame):
        """The second seat may win at once, or start 40 plies of moves that never transpose."""

        num_actions = 2
        observation_shape = (1,)

        def start(self):
            return (0,)

        def mover(self, position):
            return len(position) % 2

        def legal_actions(self, position):
            return [0, 1]

        def play(self, position, action):
            return (*position, action)

        def returns(self, position):
            return (-1, 1) if position == (0, 0) else (0, 0) if len(position) > 40 else None

        def observe(self, position, seat):
            return [0.0]

    gamesenv.register("Endless", Endless)
    game = gamesenv.load("Endless")
    assert Prover(game, memory=1e6, most_nodes=10).value(game.new(), 0, new_stop()) == -1


@pytest.mark.slow
def test_a_large_game_is_graded_labelled_and_reviewed_as_far_back_as_the_solver_reaches():
    game = connect_four(7, 6)
    with pytest.raises(SolverLimitError, match=r"0\.2 seconds"):
        gamesenv.solve(game.new(), seconds=0.2)
    assert gamesenv.grade("random", game, positions=40).optimal_share < 0.6
    assert gamesenv.grade("perfect", game, positions=40).optimal_share == 1

    data = gamesenv.dataset(game, "random", games=10, labels="solver")
    assert set(data["values"]) >= {-1, 1}
    assert data["observations"].sum(axis=(1, 2, 3)).min() > 4

    states = max((random_game(game, seed) for seed in range(100)), key=len)
    verdict = review.by_solver(states, Solver(game, seconds=0.3), None)
    assert verdict.judged > 12
    assert verdict.judged + verdict.out_of_reach == len(states) - 1


@pytest.mark.slow
def test_a_timed_search_solves_what_its_tree_would_not():
    def no_idea(observations, masks):
        return np.zeros(masks.shape), np.zeros((len(masks), 2))

    game = hex_board(4)
    analysis = gamesenv.GuidedSearch(game, no_idea, seconds=20).analyze(game.new())
    assert game.moves[0][analysis.action] in ["a4", "b3", "c2", "d1"]
    assert analysis.value == 1


def test_a_wrong_symmetry_is_refused_before_it_can_mislead():
    class Mirrored(family("hex.py", "Hex")):
        def configure(self):
            super().configure()
            mirror = np.arange(16).reshape(4, 4)[:, ::-1].ravel()
            self.symmetries = (self.symmetries[0], kit.Symmetry(np.r_[mirror, mirror + 16], mirror))

    gamesenv.register("Mirrored", Mirrored, size=4)
    for use in (gamesenv.check_game, lambda game: gamesenv.solve(game.new())):
        with pytest.raises(GamesenvError, match="Symmetry 1 of Mirrored is wrong"):
            use(gamesenv.load("Mirrored"))

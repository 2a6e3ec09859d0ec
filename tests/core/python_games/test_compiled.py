"""Games whose positions are arrays. They are compiled, and give the same results as in plain Python."""

import pickle
from collections import Counter
from functools import cache

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import data_equivalence

import gamesenv
from gamesenv import GamesenvError
from gamesenv.core.game.random_games import random_plies
from gamesenv.games import kit
from gamesenv.records import pgn
from gamesenv.search.exact.methods.base import Call
from gamesenv.search.exact.methods.rules_method import RulesMethod
from gamesenv.search.exact.solver import whole_game
from gamesenv_agents import AlphaZero
from gamesenv_agents.alphazero.network import network_inputs
from tests import dice
from tests.examples import family
from tests.support import ROOT, python


@cache
def in_python(rules):
    return type(rules.__name__, (rules,), {"compiled": False})


def both_ways(rules, **options):
    gamesenv.register("Compiled", rules, **options)
    gamesenv.register("Plain", in_python(rules), **options)
    compiled, plain = gamesenv.load("Compiled"), gamesenv.load("Plain")
    assert (compiled.simulator.is_compiled, plain.simulator.is_compiled) == (True, False)
    return compiled, plain


class Race(gamesenv.PythonGame):
    """The game of tests/dice.py, in which the first seat gets a random head start."""

    num_actions = 2
    observation_shape = (2,)
    move_names = ("walk", "leap")

    def starts(self):
        return [(0.75, np.array([0, 0, 0], np.int8)), (0, np.array([1, 0, 0])), (0.25, np.array([2, 0, 0]))]

    def mover(self, position):
        return position[2]

    def legal_actions(self, position):
        return (dice.LEAP, dice.WALK)

    def outcomes(self, position, action):
        mine, theirs, seat = position
        if action == dice.WALK:
            yield 1.0, np.array([theirs, mine + 1, 1 - seat])
        else:
            yield 1 / 3, np.array([theirs, min(mine + 4, dice.GOAL), 1 - seat])
            yield 0.0, np.array([0, 0, 0])
            yield 2 / 3, np.array([theirs + 1, mine, 1 - seat])

    def returns(self, position):
        if position[:2].max() < dice.GOAL:
            return None
        return [1, -1] if (position[0] == dice.GOAL) != position[2] else [-1, 1]

    def observe(self, position, seat):
        return position[:2] / dice.GOAL if seat == position[2] else position[1::-1] / dice.GOAL


class Kalah(gamesenv.PythonGame):
    """Each row holds a seat's pits and then its store. The last column holds the seat to move."""

    OPTIONS = (kit.Option("pits", range(1, 7), "Pits"), kit.Option("seeds", range(1, 7), "Seeds"))

    def __init__(self, pits, seeds):
        self.pits, self.seeds, self.total = pits, seeds, 2 * pits * seeds
        self.num_actions, self.observation_shape = pits, (2, pits + 1)

    def start(self):
        return np.array([[self.seeds] * self.pits + [0, 0]] * 2, np.int16)

    def mover(self, position):
        return position[0, -1]

    def legal_actions(self, position):
        return np.flatnonzero(position[self.mover(position), : self.pits])

    def play(self, position, action):
        seat = side = self.mover(position)
        pit, seeds = action, position[seat, action]
        position[seat, action] = 0  # The position is this method's own copy.
        for _ in range(seeds):
            pit += 1
            if pit > self.pits - (side != seat):
                side, pit = 1 - side, 0
            position[side, pit] += 1
        if pit < self.pits:
            opposite = self.pits - 1 - pit
            if side == seat and position[seat, pit] == 1 and position[1 - seat, opposite]:
                position[seat, self.pits] += 1 + position[1 - seat, opposite]
                position[seat, pit] = position[1 - seat, opposite] = 0
            position[0, -1] = 1 - seat
        return position

    def margin(self, position):
        return position[0, :-1].sum() - position[1, :-1].sum()

    def returns(self, position):
        if all([position[seat, : self.pits].any() for seat in range(2)]):  # noqa: C419 (Numba needs the list.)
            return None
        return self.margin(position) / self.total, -self.margin(position) / self.total

    def observe(self, position, seat):
        return np.stack((position[seat, :-1], position[1 - seat, :-1])) / self.total

    def heuristic(self, position, seat):
        return (position[seat, self.pits] - position[1 - seat, self.pits]) / self.total


def einstein():
    gamesenv.register("EinStein", family("einstein.py", "EinStein"))
    return gamesenv.load("EinStein")


@pytest.mark.slow
def test_the_examples_have_their_published_counts():
    gamesenv.register("Breakthrough", family("breakthrough.py", "Breakthrough"), size=6)
    assert [gamesenv.load("Breakthrough").perft(depth) for depth in (1, 2, 3, 4)] == [16, 256, 4308, 71478]
    gamesenv.register("TicTacToe", family("tic_tac_toe.py", "TicTacToe"))
    game = gamesenv.load("TicTacToe")
    assert (game.perft(9), len(whole_game(game)), gamesenv.solve(game.new()).value) == (255_168, 5478, 0)


@pytest.mark.parametrize("rules", [Race, pytest.param(Kalah, marks=pytest.mark.slow)])
def test_environments_and_searches_give_the_same_results_in_plain_python(rules):
    games = both_ways(rules, **({"pits": 3, "seeds": 2} if rules is Kalah else {}))
    for opponent in ("random", "alphabeta:2", "mcts:20"):
        compiled, plain = (gym.make_vec(game.id, 3, opponent=opponent, opening_plies=2) for game in games)
        assert data_equivalence(compiled.reset(seed=5), plain.reset(seed=5), exact=True)
        for _ in range(15):
            actions = compiled.random_actions()
            assert data_equivalence(compiled.step(actions), plain.step(actions), exact=True)
            ours, theirs = compiled.game_state(1), plain.game_state(1)
            assert (ours.history, ours.text(), ours.plies_left) == (theirs.history, theirs.text(), theirs.plies_left)
    compiled, plain = (gamesenv.solve(game.new(3)) for game in games)
    assert compiled == plain
    gamesenv.check_game(games[0])


def test_a_dice_game_with_a_random_start_has_the_values_of_expectimax():
    game, _ = both_ways(Race)
    assert [gamesenv.solve(start).value for start in game.starts()] == pytest.approx(
        [dice.expectimax(0, 0), dice.expectimax(2, 0)]
    )
    mean = 0.75 * dice.expectimax(0, 0) + 0.25 * dice.expectimax(2, 0)
    assert gamesenv.grade("perfect", game).worst_case[0] == pytest.approx(mean)
    assert gamesenv.grade("alphabeta:15", game).exploitability < 1e-3


def test_starts_and_dice_fall_by_their_odds():
    game, _ = both_ways(Race)
    envs = gym.make_vec(game.id, 4000, opponent=None)
    observations, _ = envs.reset(seed=0)
    before = observations["observation"][:, 0].copy()
    assert (before > 0).mean() == pytest.approx(0.25, abs=0.03)
    after = envs.step(np.full(4000, dice.LEAP))[0]["observation"][:, 1]
    assert (after > before).mean() == pytest.approx(1 / 3, abs=0.03)
    assert Counter(game.new(seed).position[0] for seed in range(1000))[2] == pytest.approx(250, abs=50)
    public = game.new(0).public()
    assert {public.play("leap").history[0] for _ in range(100)} == {"leap/1", "leap/2"}


@pytest.mark.slow
def test_a_search_cannot_see_the_dice():
    game = einstein()
    secret = game.start_secrets()[77]
    one, other = game.start_state(secret), game.start_state(secret + 1)
    assert not np.array_equal(one.row, other.row)
    assert np.array_equal(one.public().row, other.public().row)


@pytest.mark.slow
def test_a_record_holds_the_start_and_the_dice():
    game = einstein()
    for seed in range(5):
        rng = np.random.default_rng(seed)
        secret = game.draw_secret(rng)
        *_, (_, _, end) = random_plies(game.start_state(secret), rng)
        assert game.replay(pgn.write(end, secret, {})) == end == pickle.loads(pickle.dumps(end))
    (entry,) = gamesenv.read_records(" ".join(end.history).encode(), game)
    assert "needs a tag such as [Deal" in entry.error
    with pytest.raises(GamesenvError, match="deal '4320' is impossible"):
        game.replay('[Deal "4320"]')


@pytest.mark.slow
def test_the_arenas_records_replay_to_the_same_results():
    game = einstein()
    result = gamesenv.tournament(["random", "mcts:30"], game, games=20, opening_plies=2)
    ends = [game.replay(record) for record in result.records]
    assert all(end.done for end in ends)
    wins = sum(end.returns['[Seat1 "random"]' in record] < 0 for end, record in zip(ends, result.records, strict=True))
    assert wins == next(each.wins for each in result.standings if each.player == "mcts:30")


@cache
def best_margin(mine, theirs):
    """Return what the mover adds to its lead in Kalah, given the seeds in each seat's pits. It shares no code."""
    if not any(mine) or not any(theirs):
        return sum(mine) - sum(theirs)
    size = len(mine)
    margins = []
    for pit in np.flatnonzero(mine).tolist():
        ring = [*mine, 0, *theirs]
        ring[pit] = 0
        for step in range(1, mine[pit] + 1):
            last = (pit + step) % len(ring)
            ring[last] += 1
        if last < size and ring[last] == 1 and ring[2 * size - last]:
            ring[size] += 1 + ring[2 * size - last]
            ring[last] = ring[2 * size - last] = 0
        own, other = tuple(ring[:size]), tuple(ring[size + 1 :])
        margins.append(ring[size] + (best_margin(own, other) if last == size else -best_margin(other, own)))
    return max(margins)


@pytest.mark.parametrize(("pits", "seeds"), [(3, 2), (3, 3)])
@pytest.mark.slow
def test_both_solvers_find_the_margin_and_the_fractional_return_of_kalah(pits, seeds):
    margin = best_margin((seeds,) * pits, (seeds,) * pits)
    value = margin / (2 * pits * seeds)
    game, _ = both_ways(Kalah, pits=pits, seeds=seeds)
    by_search = RulesMethod(game, 1e7).solve(game.new(), Call(np.inf))
    assert (by_search.score, by_search.seat_values) == (margin, (value, -value))
    assert gamesenv.solve(game.new()) == by_search


@pytest.mark.slow
def test_each_seat_gets_its_own_value_if_the_returns_do_not_sum_to_zero():
    class Stores(Kalah):
        margin = gamesenv.PythonGame.margin

        def returns(self, position):
            goes_on = position[0, : self.pits].any() and position[1, : self.pits].any()
            return None if goes_on else (position[0, self.pits] / 12, position[1, self.pits] / 12)

    def guaranteed(state, seat):
        if state.done:
            return state.returns[seat]
        best = max if state.mover == seat else min
        return best(guaranteed(state.play(action), seat) for action in state.legal_actions())

    for game in both_ways(Stores, pits=3, seeds=1):
        expected = tuple(guaranteed(game.new(), seat) for seat in range(2))
        assert RulesMethod(game, 1e6).solve(game.new(), Call(np.inf)).seat_values == expected
        assert min(expected) > 0


@pytest.mark.slow
def test_the_limit_on_plies_ends_a_game_and_the_solver_counts_it():
    short = type("Short", (Kalah,), {"max_plies": 3})
    for game in both_ways(short, pits=3, seeds=2):
        end = game.replay("1 2 0")
        assert (end.done, end.cut_short, end.returns, end.plies_left) == (True, True, (0, 0), 0)
        assert gamesenv.solve(game.new()).value == 0


@pytest.mark.slow
def test_alphazero_can_learn_the_margin_and_uses_the_symmetries():
    game, _ = both_ways(Kalah, pits=3, seeds=2)
    agent = AlphaZero(game, margins=True, games=32, batch_size=32, seed=0).learn(40)
    states = [state for state in whole_game(game).states[::10] if not state.done]
    observations, masks = game.observe(states)
    inputs = network_inputs(agent.network, game.observation_shape, observations.reshape(len(states), -1), masks)
    predicted = agent.network(*map(torch.from_numpy, inputs)).margins
    exact = [gamesenv.solve(state).score for state in states]
    assert np.corrcoef(predicted.detach().ravel(), exact)[0, 1] > 0.6

    rules = family("breakthrough.py", "Breakthrough")
    gamesenv.register("Breakthrough", rules, size=6)
    game = gamesenv.load("Breakthrough")
    assert game.replay("a2a3 b5c4").transformed(1) == game.replay("f2f3 e5d4")
    upside_down = {"compiled": False, "transform": lambda self, position, index: position[::-1] if index else position}
    gamesenv.register("Wrong", type("Wrong", (rules,), upside_down), size=6)
    with pytest.raises(GamesenvError, match="Symmetry 1 of Wrong is wrong"):
        AlphaZero("Wrong")


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"symmetries": [kit.Symmetry([0, 1], [0, 1]), kit.Symmetry([1, 0], [0, 1])]}, "both symmetries and transform"),
        ({"transform": lambda self, position, symmetry: position}, "both symmetries and transform"),
        ({"symmetries": [kit.Symmetry([1, 0], [0, 1])]}, r"symmetries\[0\].observation must hold .* in order"),
        ({"starts": lambda self: [(0.5, np.zeros(3, int))]}, "odds of starts"),
        ({"starts": lambda self: [(1, np.zeros(5000, int))]}, "too large to compile"),
        ({"starts": gamesenv.PythonGame.starts}, "must define start"),
    ],
)
def test_a_wrong_declaration_is_refused_when_the_game_is_registered(members, message):
    with pytest.raises(GamesenvError, match=message):
        gamesenv.register("Wrong", type("Wrong", (Race,), members))


@pytest.mark.slow
def test_compiled_rules_are_cached_and_never_stale(tmp_path):
    source = (ROOT / "train" / "scripts" / "tic_tac_toe.py").read_text()
    code = """
import gamesenv, rules
from numba.core import event
game = gamesenv.load("TicTacToe")
with event.install_recorder("numba:compile") as compiles:
    game.kernels
print(game.replay("a1 a2 b1 b2 c1").done, bool(compiles.buffer))
"""
    outputs = []
    for text in (source, source, source.replace("(0, 1, 2), ", "")):
        (tmp_path / "rules.py").write_text(text)
        outputs.append(python(code, cwd=tmp_path).stdout.split())
    assert [done for done, _ in outputs] == ["True", "True", "False"]
    assert outputs[1][1] == "False"

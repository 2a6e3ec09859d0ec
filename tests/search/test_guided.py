"""Guided search on its own, with evaluators whose answers are known."""

import numpy as np
import pytest

import gamesenv
from gamesenv.core.compiled import CompiledSimulator
from gamesenv.core.rows import RESULT, SECRET
from gamesenv.search.guided.search import Search
from gamesenv.search.guided.tree import SearchSettings
from gamesenv.search.solver import whole_game
from tests.support import every_variant, random_game

GUMBEL = SearchSettings(gumbel=True, scale=0.2)
PUCT = SearchSettings(gumbel=False, scale=1.5)
both_searches = pytest.mark.parametrize("settings", [GUMBEL, PUCT], ids=["gumbel", "puct"])


def level(game):
    return lambda _, masks: (np.zeros(masks.shape, np.float32), np.zeros((len(masks), game.num_players), np.float32))


def positions(game, games):
    return list({state.public() for seed in range(games) for state in random_game(game, seed)[:-1]})


class Oracle(CompiledSimulator):
    """Shows its evaluator the rows themselves, so that it can ask the solver."""

    def observe(self, positions):
        return positions, super().observe(positions)[1]

    def exact(self, rows, masks):
        values = [gamesenv.solve(gamesenv.State(self.game, row.copy())).value for row in rows]
        return np.zeros(masks.shape, np.float32), np.outer(values, [1, -1]).astype(np.float32)


def q_value(state, action):
    """By the solver, for the mover."""
    afters = [after for _, after in state.chances(action)]
    return np.mean([s.returns[state.mover] if s.done else gamesenv.solve(s).seat_values[state.mover] for s in afters])


@both_searches
@pytest.mark.parametrize("name", ["Counting-30", "Reversi-4x4", "Tricolore-5x5"])
def test_with_exact_leaf_values_it_picks_optimal_moves(name, settings):
    game = gamesenv.load(name)
    simulator, states = Oracle(game), positions(game, 6)
    found = Search(simulator, 64, settings).run(game.stack(states), simulator.exact)
    assert [q_value(state, action) for state, action in zip(states, found.actions, strict=True)] == [
        gamesenv.solve(state).value for state in states
    ]


@both_searches
@every_variant
def test_with_all_prior_mass_on_illegal_moves_it_still_plays_legally(game, settings):
    def perverse(observations, masks):
        return np.where(masks, -np.inf, 1e30).astype(np.float32), level(game)(observations, masks)[1]

    states = [state.public() for state in random_game(game, 0)[:-1][-30:]]
    for simulations, rng in ((0, None), (1, None), (12, np.random.default_rng(0))):
        found = Search(game.simulator, simulations, settings).run(game.stack(states), perverse, rng)
        assert all(map(gamesenv.State.is_legal, states, found.actions))
        assert np.allclose((found.policies * game.observe(states)[1]).sum(axis=1), 1)


def test_a_full_search_proves_the_value_with_the_centre_as_chance():
    game = gamesenv.load("Tricolore-5x5")
    graph = whole_game(game)
    unturned = np.flatnonzero((graph.rows[:, SECRET] != 0) & (graph.rows[:, RESULT] == 0))
    states = [graph.states[node] for node in unturned[-60:].tolist()]
    found = Search(game.simulator, 3000, GUMBEL).run(game.stack(states), level(game))
    proven = [(state, values) for state, values, sure in zip(states, found.values, found.proven, strict=True) if sure]
    assert len(proven) >= 5
    assert [values[state.mover] for state, values in proven] == [gamesenv.solve(state).value for state, _ in proven]


def test_each_of_three_seats_plays_for_itself():
    game = gamesenv.load("Counting-30-3p")
    found = Search(game.simulator, 50, GUMBEL).run(game.stack([game.position("28 2")]), level(game))
    assert (found.actions.tolist(), found.values.tolist()) == ([0], [[-1, 0.5, 0.5]])


def test_a_position_is_searched_alike_in_any_batch():
    game = gamesenv.load("Reversi-6x6")
    rows, search = game.stack(positions(game, 2)), Search(game.simulator, 20, GUMBEL)
    alone = [search.run(row[None], level(game)).policies[0] for row in rows]
    assert np.array_equal(search.run(rows, level(game)).policies, alone)

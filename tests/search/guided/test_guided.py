"""Guided search on its own, with evaluators whose answers are known."""

import numpy as np
import pytest

import gamesenv
from gamesenv.core.simulator.rows import RESULT, SECRET
from gamesenv.search.exact.solver import whole_game
from gamesenv.search.guided.batched import PositionEvaluator
from gamesenv.search.guided.search import Search
from gamesenv.search.guided.settings import SearchSettings
from tests.support import every_variant, random_game
from tests.toys import Moves

GUMBEL = SearchSettings(gumbel=True, scale=0.2)
PUCT = SearchSettings(gumbel=False, scale=1.5)
both_searches = pytest.mark.parametrize("settings", [GUMBEL, PUCT], ids=["gumbel", "puct"])


def level(game):
    return lambda _, masks: (np.zeros(masks.shape, np.float32), np.zeros((len(masks), game.num_players), np.float32))


def positions(game, games):
    return list({state.public() for seed in range(games) for state in random_game(game, seed)[:-1]})


def oracle(game):
    """Return an evaluator that asks the solver."""

    def exact(rows, masks):
        values = [gamesenv.solve(gamesenv.State(game, row.copy())).value for row in rows]
        return np.zeros(masks.shape, np.float32), np.outer(values, [1, -1]).astype(np.float32)

    return PositionEvaluator(exact)


def q_value(state, action):
    """By the solver, for the mover."""
    afters = [after for _, after in state.chances(action)]
    return np.mean([s.returns[state.mover] if s.done else gamesenv.solve(s).seat_values[state.mover] for s in afters])


@both_searches
@pytest.mark.parametrize("name", ["Counting-30", "Reversi-4x4", "Tricolore-5x5"])
def test_with_exact_leaf_values_it_picks_optimal_moves(name, settings):
    game = gamesenv.load(name)
    states = positions(game, 6)
    found = Search(game.simulator, 64, settings).run(game.stack(states), oracle(game))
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


def test_with_caution_a_move_that_turns_out_best_is_played_before_it_has_the_most_visits():
    game = gamesenv.load("Reversi-8x8")
    start = game.new()
    liked, *_, good = start.legal_actions()

    def evaluator(observations, masks):
        """Black is well off once the good cell is filled. After the first move, nobody thinks of it."""
        discs = observations.reshape(len(masks), 2, -1).sum(axis=1)
        black_moves = discs.sum(axis=1) % 2 == 0
        logits = np.zeros(masks.shape, np.float32)
        logits[:, liked] = 3
        logits[discs.sum(axis=1) > 4, good] = -30
        value = 0.5 * discs[:, good] * np.where(black_moves, 1, -1)
        return logits, np.column_stack([value, -value]).astype(np.float32)

    def simulations_needed(settings):
        for simulations in range(1, 400):
            found = Search(game.simulator, simulations, settings).run(game.stack([start]), evaluator)
            assert found.policies.argmax() == found.actions[0]
            if found.actions[0] == good:
                return simulations
        return None

    assert simulations_needed(PUCT._replace(caution=1.3)) < 0.8 * simulations_needed(PUCT)


def test_a_modelled_rival_is_expected_to_play_as_greedy_does():
    """`greedy` never steps onto 30 while it has another move. Its other moves all look the same to it."""
    game = gamesenv.load("Counting-30-3p")
    greedy = gamesenv.player("greedy", game)

    def expected(state):
        if state.done:
            return state.returns[0]
        values = np.array([expected(state.play(action)) for action in state.legal_actions()])
        return values.max() if state.mover == 0 else greedy.probabilities([state])[0, state.legal_actions()] @ values

    states = [game.position(f"{count} 0") for count in range(21, 29)]
    settings = PUCT._replace(greedy_rivals=1 - 1e-3, sure=2.0)
    found = Search(game.simulator, 30_000, settings).run(game.stack(states), level(game))
    assert len({round(expected(state), 3) for state in states}) > 2
    assert found.values[:, 0] == pytest.approx([expected(state) for state in states], abs=0.03)


def test_with_a_weight_on_the_margin_it_finds_the_best_win():
    game = gamesenv.load("Reversi-6x6")
    states = [state for state in positions(game, 30) if state.text().count("-") == 2 and not state.is_legal(36)]
    found = Search(game.simulator, 20, GUMBEL._replace(margin_weight=0.5, sure=2.0)).run(
        game.stack(states), level(game)
    )
    scores = [gamesenv.solve(state).score * (1 - 2 * state.mover) for state in states]
    assert len(states) >= 6
    assert (16 * found.margins).tolist() == pytest.approx(scores)


class Widening(Moves):
    """Three of 2,000 actions are legal at the start, and 900 after that."""

    num_actions = 2000

    def legal_actions(self, position):
        return range(900 if position else 3)

    def returns(self, position):
        return None


@both_searches
def test_trees_that_outgrow_their_first_edges_find_what_trees_with_room_for_every_action_find(settings, monkeypatch):
    gamesenv.register("Widening", Widening)
    game = gamesenv.load("Widening")
    evaluated = []

    def evaluator(observations, masks):
        evaluated.append(len(masks))
        values = np.cos(7 * observations.sum(axis=1, keepdims=True)) * np.float32([0.5, -0.5])
        return np.tile(np.sin(np.arange(2000, dtype="f")), (len(masks), 1)), values

    def search():
        roots = game.stack([game.new()] * 2)
        return Search(game.simulator, 40, settings).run(roots, evaluator, np.random.default_rng(0))

    grown = search()
    assert sum(evaluated) == 2 * 41
    monkeypatch.setattr("gamesenv.search.guided.search._USUAL_EDGES", 2000)
    assert all(map(np.array_equal, grown, search()))

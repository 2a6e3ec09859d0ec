"""`GuidedSearch` with a user's function, and play by the clock. No test here asks how long a move took."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gamesenv
from gamesenv import GamesenvError, GuidedSearch
from gamesenv.core.system import workers
from gamesenv.search.guided import editing, timed
from gamesenv.search.guided.tree import NODES, ROOT
from gamesenv_agents import AlphaZero
from tests import toys
from tests.dice import Dice
from tests.support import every_id, random_game


def no_idea(observations, masks):
    return np.zeros(masks.shape), np.zeros((len(masks), 2))


def test_the_evaluator_gets_batches_in_the_shape_of_the_games_observations():
    game = gamesenv.load("Reversi-6x6")
    shapes = set()

    def watched(observations, masks):
        shapes.add((observations.shape, masks.shape))
        return no_idea(observations, masks)

    GuidedSearch(game, watched, simulations=5).act_batch(random_game(game, 0)[:7])
    assert ((7, 2, 6, 6), (7, 37)) in shapes


@pytest.mark.parametrize("effort", [{"simulations": 100}, {"simulations": 2000}, {"seconds": 60}], ids=str)
def test_with_no_knowledge_it_finds_the_winning_rule_of_stones(effort):
    """Whoever faces one more than a multiple of four loses."""
    game = gamesenv.load("Stones-21")
    player = GuidedSearch(game, no_idea, **effort)
    for stones in (5, 6, 7, 9):
        state = next(state for seed in range(50) for state in random_game(game, seed) if stones_left(state) == stones)
        solution = gamesenv.solve(state)
        analysis = player.analyze(state)
        assert analysis.value == solution.value
        assert solution.value < 0 or game.moves[0][analysis.action] in solution.best_moves
        assert game.replay([*state.history, *player.best_line(state)]).returns[state.mover] == solution.value


def stones_left(state):
    return 21 - sum(map(int, state.history))


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda n: (np.zeros((n, 2)), np.zeros((n, 2))), r"logits must have the shape \(1, 3\), got \(1, 2\)"),
        (lambda n: (np.zeros((n, 3)), np.zeros(n)), r"values must have the shape \(1, 2\), got \(1,\)"),
        (lambda n: (np.full((n, 3), np.nan), np.zeros((n, 2))), "logits hold NaN"),
        (lambda n: (np.zeros((n, 3)), np.full((n, 2), np.nan)), "values hold NaN"),
        (lambda n: (np.zeros((n, 3)), np.full((n, 2), 7)), "from -1 to 1, got 7"),
        (lambda n: None, "must return two arrays"),
    ],
)
def test_a_wrong_answer_of_the_evaluator_is_refused(answer, message):
    game = gamesenv.load("Stones-21")
    with pytest.raises(GamesenvError, match=message):
        GuidedSearch(game, lambda _, masks: answer(len(masks))).act(game.new())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: GuidedSearch("Stones-21", "greedy"), "must be a function"),
        (lambda: GuidedSearch("Stones-21", no_idea, 10, seconds=1), "not both"),
        (lambda: GuidedSearch("Stones-21", no_idea, seconds=float("nan")), "above 0"),
        (lambda: gamesenv.player("pretrained@0ms", "Stones-21"), "above 0"),
        (lambda: gamesenv.player("pretrained@2min", "Stones-21"), "like @100ms or @2s"),
    ],
)
def test_a_bad_effort_is_refused(call, message):
    with pytest.raises(GamesenvError, match=message):
        call()


def test_a_spec_gives_a_time_in_either_unit():
    specs = ["pretrained@100ms", "pretrained@2s", "pretrained@.5s", "pretrained@100"]
    assert [gamesenv.player(spec, "Stones-21").seconds for spec in specs] == [0.1, 2, 0.5, None]


@every_id
@pytest.mark.slow
def test_a_timed_player_plays_whole_games_legally(env_id):
    assert gamesenv.evaluate("pretrained@1ms", env_id, "greedy", games=4).illegal_moves == 0


def test_a_timed_player_plays_a_disc_endgame_for_the_best_margin(monkeypatch):
    monkeypatch.setattr(timed, "_SHARE_BEFORE_SOLVER", 0)
    game = gamesenv.load("Reversi-8x8")
    player = gamesenv.player("pretrained@60s", game)
    for state in (random_game(game, seed)[48] for seed in range(6)):
        assert game.moves[0][player.act(state)] in gamesenv.solve(state).best_moves


def test_the_tree_hands_over_at_once_where_the_solver_is_quick():
    game = gamesenv.load("Reversi-8x8")
    player = gamesenv.player("pretrained@3600s", game)
    player.threads = 1
    player.act(random_game(game, 0)[44])
    assert player._timed.simulations < 5000  # The tree alone takes far more to prove 16 empty squares.


def test_a_timed_player_runs_a_race_in_the_fewest_plies(monkeypatch):
    monkeypatch.setattr(timed, "_SHARE_BEFORE_SOLVER", 0)
    game = gamesenv.load("Quoridor-9x9")
    player = gamesenv.player("pretrained@60s", game)
    for state in (random_game(game, seed)[40] for seed in range(4)):
        assert game.moves[state.mover][player.act(state)] in gamesenv.solve(state).best_moves


def test_a_number_of_simulations_gives_the_same_move_whatever_came_before():
    game = gamesenv.load("Reversi-8x8")
    states = random_game(game, 0)[:-1]
    player = gamesenv.player("pretrained@300", game)
    assert [player.act(state) for state in states] == player.act_batch(states[::-1])[::-1]


def root_visits(search):
    trees = search._trees
    root = trees.nodes[0, trees.counters[0, ROOT]]
    edges = trees.edges[0, root["first"] : root["first"] + root["size"]]
    return dict(zip(edges["action"].tolist(), edges["visits"].tolist(), strict=True))


def timed_search(game, seconds):
    return gamesenv.player("pretrained", game)._with_timed_search(seconds, lambda search: search)


def simulate(search, count):
    search._simulate(0, count, workers.new_stop())


def test_the_tree_below_the_move_that_was_played_is_kept():
    game = gamesenv.load("Reversi-8x8")
    search = timed_search(game, 1.0)
    state = game.replay("f5")
    search._move_root(game.stack([state]))
    simulate(search, 500)
    action, visits = max(root_visits(search).items(), key=lambda pair: pair[1])
    search._move_root(game.stack([state.play(action)]))
    assert sum(root_visits(search).values()) == visits - 1
    assert search._trees.counters[0, NODES] <= visits


@pytest.mark.parametrize("name", ["Reversi-8x8", "Quoridor-9x9", "Tricolore-6x6"])
def test_a_full_tree_forgets_and_goes_on(name, monkeypatch):
    monkeypatch.setattr(timed, "TREE_BYTES", 1_000_000)
    game = gamesenv.load(name)
    search = timed_search(game, 3600.0)
    assert sum(array.nbytes for array in (*search._trees, search._rows)) < 1_100_000
    search._move_root(game.stack([game.new()]))
    fullest = 0
    for _ in range(200):
        search._make_room()
        simulate(search, 50)
        fullest = max(fullest, editing.share_used(search._trees))
    assert fullest > 0.9
    assert search.simulations > 2 * search._trees.nodes.shape[1]
    assert game.new().is_legal(search._result().actions[0])


def test_with_no_knowledge_it_is_unexploitable_on_ten_stones():
    game = gamesenv.load("Stones-21", target=10)
    assert gamesenv.grade(GuidedSearch(game, no_idea, simulations=2000), game).exploitability == 0


def test_an_evaluator_may_ask_for_states():
    def by_the_rule(states, masks):
        values = [-1.0 if int(state.text().split()[0]) % 4 == 1 else 1.0 for state in states]
        return np.zeros(masks.shape), np.array([values, np.negative(values)]).T

    player = GuidedSearch("Stones-21", by_the_rule, simulations=12, states=True)
    assert gamesenv.grade(player, "Stones-21").exploitability == 0


@pytest.mark.parametrize("name", ["Reversi-6x6", "Quoridor-5x5", "Tricolore-6x6", "Dice"])
def test_threads_may_share_a_timed_player(name):
    game = toys.loaded(Dice) if name == "Dice" else gamesenv.load(name)
    player = AlphaZero(game, seconds=0.002) if name == "Dice" else gamesenv.player("pretrained@2ms", game)
    states = [state for seed in range(4) for state in random_game(game, seed)[:-1][:30]]
    with ThreadPoolExecutor(4) as pool:
        actions = list(pool.map(player.act, states))
    assert all(state.is_legal(action) for state, action in zip(states, actions, strict=True))

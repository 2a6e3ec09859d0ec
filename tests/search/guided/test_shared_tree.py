"""Timed search on several threads, and simulations that stay on one path for a while."""

from types import SimpleNamespace

import numpy as np
import pytest

import gamesenv
from gamesenv.core.system import workers
from gamesenv.search.guided import editing, timed
from gamesenv.search.guided.tree import CHANCE, CLAIMED, MEAN, NODES, ROOT
from tests.support import random_game

THREADS = 4


@pytest.fixture(autouse=True)
def more_threads_than_cores(monkeypatch):
    """Threads are then also cut off in the middle of a simulation."""
    monkeypatch.setenv("GAMESENV_THREADS", str(THREADS))


def searched(state, simulations_each):
    search = gamesenv.player("pretrained", state.game)._with_timed_search(1.0, lambda search: search)
    search._move_root(state.game.stack([state.public()]))
    workers.map_jobs(lambda thread, stop: search._simulate(thread, simulations_each, stop), range(THREADS))
    return search


def edges_of(trees, index):
    node = trees.nodes[0, index]
    return trees.edges[0, node["first"] : node["first"] + node["size"]]


def reachable(trees):
    found = {int(trees.counters[0, ROOT])}
    waiting = list(found)
    while waiting:
        new = {child for child in edges_of(trees, waiting.pop())["child"].tolist() if child >= 0} - found
        found |= new
        waiting += new
    return sorted(found)


def searched_in_batches(state, simulations):
    """Return a timed search with the pretrained network as a user's evaluator, and the sizes of its batches."""
    network = gamesenv.player("pretrained", state.game).evaluator
    sizes = []
    player = gamesenv.GuidedSearch(
        state.game, lambda *batch: sizes.append(len(batch[0])) or network(*batch), seconds=1.0
    )
    search = player._with_timed_search(1.0, lambda search: search)
    search._move_root(state.game.stack([state.public()]))
    while search.simulations < simulations:
        search._simulate(0, min(simulations - search.simulations, 1 + search.simulations // 4), workers.new_stop())
    return search, sizes


def test_a_timed_search_gives_an_evaluator_many_leaves_at_once_but_few_while_the_tree_is_small():
    _, sizes = searched_in_batches(gamesenv.load("Reversi-8x8").replay("f5 d6 c3 d3"), 3000)
    assert np.mean(sizes) > 8
    assert all(size <= 1 + earlier / 8 for size, earlier in zip(sizes, np.cumsum([0, *sizes]), strict=False))


@pytest.mark.parametrize("in_batches", [False, True])
@pytest.mark.parametrize("name", ["Reversi-8x8", "Tricolore-6x6", "Quoridor-9x9-4p"])
def test_lanes_leave_a_sound_tree(name, in_batches):
    game = gamesenv.load(name)
    search = searched_in_batches(game.new(0), THREADS * 1500)[0] if in_batches else searched(game.new(0), 1500)
    trees = search._trees
    assert edges_of(trees, trees.counters[0, ROOT])["visits"].sum() == search.simulations == THREADS * 1500
    indices = reachable(trees)
    assert len(indices) > 1500
    assert not trees.nodes[0, indices]["locked"].any()
    assert not trees.nodes[0, indices]["virtual_losses"].any()
    assert np.abs(trees.values[0, indices, MEAN, : game.num_players]).max() <= 1 + 1e-6
    for index in indices[::7]:
        edges = edges_of(trees, index)
        assert CLAIMED not in edges["child"]
        if trees.nodes[0, index]["mover"] == CHANCE or not len(edges):
            continue
        state = game.state_at(search._rows[0, index].copy())
        assert sorted(edges["action"].tolist()) == state.legal_actions()
        for action, child in edges[["action", "child"]][edges["child"] >= 0].tolist():
            if trees.nodes[0, child]["mover"] != CHANCE:
                assert np.array_equal(state.chances(action)[0][1].public().row, search._rows[0, child])


def test_what_threads_prove_is_what_the_solver_finds():
    game = gamesenv.load("Reversi-6x6")
    states = [states[22] for seed in range(12) if len(states := random_game(game, seed)) > 28]
    assert len(states) > 8
    checked = 0
    for state in states:
        search = searched(state, 2000)
        nodes = search._trees.nodes[0]
        for index in [index for index in reachable(search._trees) if nodes[index]["proven"]][:60]:
            proven = game.state_at(search._rows[0, index].copy())
            assert tuple(search._trees.values[0, index, MEAN, :2]) == gamesenv.solve(proven).seat_values
            checked += not proven.done
    assert checked > 200


def test_a_full_tree_is_shared_out_again(monkeypatch):
    monkeypatch.setattr(timed, "TREE_BYTES", 1_000_000)
    game = gamesenv.load("Reversi-8x8")
    search = searched(game.new(), 10**6)
    for _ in range(5):
        search._make_room()
        assert search._trees.counters[0, NODES] <= search._trees.nodes.shape[1] / 2
        workers.map_jobs(lambda thread, stop: search._simulate(thread, 10**6, stop), range(THREADS))
    assert search.simulations > 2 * search._trees.nodes.shape[1]
    assert game.new().is_legal(search._result().actions[0])


def test_a_player_can_be_held_to_one_thread():
    player = gamesenv.player("pretrained@1ms", "Reversi-6x6")
    counts = []
    for player.threads in (None, 1):
        player.act(player.game.new())
        counts.append(len(player._timed._views))
    assert counts == [THREADS, 1]
    player.threads = 0
    with pytest.raises(gamesenv.GamesenvError, match="threads"):
        player.act(player.game.new())


def test_it_moves_once_no_other_move_can_catch_up():
    search = searched(gamesenv.load("Reversi-8x8").replay("f5 d6 c3 d3"), 1000)
    second, first = np.sort(edges_of(search._trees, search._trees.counters[0, ROOT])["visits"])[-2:]
    assert search._is_decided(simulations_left=first - second - 1)
    assert not search._is_decided(simulations_left=first - second)


def test_the_visits_of_a_move_that_turns_out_to_lose_decide_nothing():
    search = searched(gamesenv.load("Reversi-8x8").replay("f5 d6 c3 d3"), 1000)
    edges = np.sort(edges_of(search._trees, search._trees.counters[0, ROOT]), order="visits")
    editing.settle_move(search._trees, search._settings, int(edges[-1]["action"]), -1.0)
    lead = edges[-2]["visits"] - edges[-3]["visits"]
    assert search._is_decided(simulations_left=lead - 1)
    assert not search._is_decided(simulations_left=lead)


@pytest.mark.parametrize("free_simulations", [0, 300, 5000])
def test_simulations_that_cost_nothing_do_not_make_it_late(monkeypatch, free_simulations):
    search = searched(gamesenv.load("Reversi-8x8").new(), 10)
    counters = search._trees.counters[0]
    clock = SimpleNamespace(now=0.0, free=free_simulations)

    def simulate(thread, count, stop):
        evaluations = max(count - clock.free, 0)
        clock.free -= count - evaluations
        clock.now += 1e-6 + 1e-4 * evaluations
        counters[NODES] += evaluations

    monkeypatch.setattr(search, "_simulate", simulate)
    monkeypatch.setattr(search, "_is_decided", lambda simulations_left: False)
    monkeypatch.setattr(timed, "clock", lambda: clock.now)
    search._simulate_in_slices(0.01, workers.new_stop())
    assert 0.009 < clock.now < 0.0102

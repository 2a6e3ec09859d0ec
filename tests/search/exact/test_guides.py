"""A guide changes only the order of the moves, and the value is reported before the other best moves."""

import json
import time
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
import torch

import gamesenv
from gamesenv import GamesenvError, SolverLimitError
from gamesenv.core.system import workers
from gamesenv.search.exact.from_rules import Prover
from gamesenv.search.exact.guides import Guide, guide_from
from gamesenv.search.exact.solver import Solver, whole_game
from gamesenv_agents import AlphaZero, Genetic, MaskedDQN
from gamesenv_train import cli
from tests.examples import connect_four, hex_board
from tests.support import FEINSTEIN, ROOT, random_game

HEX_4X4 = ["d1", "c2", "b3", "a4"]
"""The first moves that win, which are those on the short diagonal."""


def by_function(game, logits_of):
    return gamesenv.GuidedSearch(game, lambda boards, masks: (logits_of(masks), np.zeros((len(masks), 2))))


def with_nan_weights(game):
    agent = AlphaZero(game, seed=0)
    with torch.no_grad():
        next(agent.network.parameters()).fill_(np.nan)
    return agent


@pytest.mark.parametrize(
    ("guide_for", "fails"),
    [
        (lambda game: AlphaZero(game, seed=0), False),
        (lambda game: AlphaZero(game, network="convolutions", width=8, blocks=1, seed=0), False),
        (lambda game: Genetic(game, seed=0), False),
        (lambda game: MaskedDQN(gymnasium.make("Hex-v0", size=4), buffer_size=10, seed=0), False),
        (lambda game: by_function(game, lambda masks: np.where(np.arange(16) % 3, 1e30, -np.inf) + masks), False),
        (lambda game: by_function(game, lambda masks: masks * np.nan), True),
        (lambda game: by_function(game, lambda masks: 1 // 0), True),
        (with_nan_weights, True),
    ],
    ids=["untrained", "convolutions", "genetic", "dqn", "extreme", "nan", "raising", "nan weights"],
)
def test_no_guide_changes_the_best_moves_of_hex(guide_for, fails, caplog):
    game = hex_board(4)
    solution = Solver(game, guide=guide_for(game)).solve(game.new())
    assert (solution.value, solution.best_moves) == (1, HEX_4X4)
    assert caplog.text.count("The guide failed") == fails


@pytest.mark.parametrize("threads", [1, 4])
def test_connect_four_has_john_tromps_value_under_a_random_guide(threads, monkeypatch):
    monkeypatch.setenv("GAMESENV_THREADS", str(threads))
    game = connect_four(6, 4)
    network = AlphaZero(game, seed=0).current_evaluator()
    network.last[:] = np.random.default_rng(0).normal(0, 0.3, network.last.shape)
    guided = Prover(game, 1e7).value(game.new(), 0, workers.new_stop(), guide=Guide(game, network), threads=threads)
    assert guided == -1


@pytest.mark.parametrize("name", ["Reversi-4x4", "openspiel:tic_tac_toe"], ids=["compiled", "interpreted"])
def test_a_guide_that_knows_the_values_shortens_the_proof_and_its_opposite_does_not_spoil_it(name):
    game = gamesenv.load(name).public
    solver = Solver(game)

    def nodes_with(sign):
        def policy(rows):
            (values,) = solver.move_values(game.simulator.states(rows))
            return [100 * sign * values.get(action, 0) for action in range(game.num_actions)]

        guide = Guide(game, policy)
        guide.seconds = 0
        prover = Prover(game, 1e6, most_nodes=10**6)
        assert prover.value(game.new(), 0, workers.new_stop(), guide=guide) == solver.solve(game.new()).value
        return 10**6 - prover._nodes_left

    assert nodes_with(1) < 0.7 * nodes_with(-1)


def test_an_interpreted_game_takes_a_network_and_keeps_the_values_of_the_two_seats_apart():
    game = gamesenv.load("openspiel:tic_tac_toe").public
    graph, prover = whole_game(game), Prover(game, 1e7)
    guide = guide_from(AlphaZero(game, seed=0), game)
    for state in [state for seed in range(3) for state in random_game(game, seed)[2:]]:
        expected = graph.best_play().values[:, graph.find(state)].tolist()
        assert [prover.value(state, seat, workers.new_stop(), guide=guide) for seat in (0, 1)] == expected


@pytest.fixture
def hex_run(tmp_path):
    AlphaZero(hex_board(4), seed=0).save(tmp_path / "run")
    return tmp_path / "run"


def test_a_guide_that_does_not_fit_is_refused(hex_run):
    state = hex_board(5).new()
    for guide, message in [
        (hex_run, r"trained on Hex \(size=4\), not on Hex \(size=5\)"),
        (AlphaZero("Stones-21"), "made for Stones-21"),
        (str(hex_run / "nothing"), "nothing"),
        ("pretrained", "pretrained"),
        (gamesenv.player("perfect", state.game), "A guide is a run folder"),
    ]:
        with pytest.raises(GamesenvError, match=message):
            gamesenv.solve(state, guide=guide)


def positions():
    yield hex_board(4).new()  # Alpha-beta from the rules.
    yield gamesenv.load("Reversi-6x6").replay(FEINSTEIN.split()[:14])  # Alpha-beta on the margin.
    yield gamesenv.load("Reversi-4x4").new()  # A graph.
    yield random_game(gamesenv.load("Stones-21"), 0)[-1]  # A finished game.


def test_the_value_is_reported_once_with_one_of_the_best_moves():
    for state in positions():
        early = []
        solution = gamesenv.solve(state, on_value=early.append)
        for first in (*early, gamesenv.solve(state, all_moves=False)):
            assert replace(first, best_moves=solution.best_moves) == solution
            assert len(first.best_moves) == (not state.done)
            assert set(first.best_moves) <= set(solution.best_moves)
        assert len(early) == 1


def test_a_value_that_was_proved_in_time_survives_the_time_limit():
    game = hex_board(4)
    solver = Solver(game)
    solver.solve(game.new())  # The table now answers at once, so only the callback takes time.
    with pytest.raises(SolverLimitError, match=r"has the value \+1, and .. is a best move") as raised:
        solver.solve(game.new(), seconds=0.5, on_value=lambda solution: time.sleep(0.5))
    assert raised.value.solution.value == 1
    assert raised.value.solution.best_moves[0] in HEX_4X4


def test_the_command_takes_a_guide(hex_run, capsys):
    words = [
        "--games",
        str(ROOT / "train/scripts/hex.py"),
        "solve",
        "Hex",
        "--option",
        "size=4",
        "--guide",
        str(hex_run),
    ]
    assert cli.run([*words, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["best_moves"] == HEX_4X4
    assert cli.run([*words, "--one-move"]) == 0
    value, move = capsys.readouterr().out.splitlines()[-2:]
    assert value == "Value for Red: +1 (a win with perfect play)"
    assert move.removeprefix("A best move: ") in HEX_4X4

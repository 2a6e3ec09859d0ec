"""The exact alpha-beta: its last moves, its ordering network, its threads and its progress."""

from functools import cache

import numpy as np
import pytest
import torch

import gamesenv
from gamesenv.core.system import workers
from gamesenv.search.exact.by_margin.closing_in import AlphaBeta
from gamesenv.search.exact.guides import Guide, guide_from, pretrained_guide
from gamesenv.search.exact.solver import Solver
from gamesenv_agents import AlphaZero
from tests.support import FEINSTEIN, outside_data, random_game


@cache
def score_of_every_line(state):
    if not state.done:
        return max(-score_of_every_line(state.play(action)) for action in state.legal_actions())
    cells = state.game.cells(state.row)
    lead = (cells.count("X") - cells.count("O")) * (1 - 2 * state.mover)
    return lead + int(np.sign(lead)) * cells.count("-")


@pytest.mark.parametrize("name", ["Reversi-4x4", "Reversi-6x6", "Reversi-8x8"])
def test_the_last_moves_give_true_bounds_for_every_window(name):
    game = gamesenv.load(name)
    late = [state for seed in range(25) for state in random_game(game, seed)[:-1] if state.text().count("-") <= 7]
    assert len(late) > 100
    for state in late:
        score = score_of_every_line(state)
        for beta in (-70, -50, score - 1, score, score + 1, score + 2, 40, 60, 70):
            bound = game.scoring.ending(game.params, state.row, beta - 1, beta)
            assert beta <= bound <= score if score >= beta else score <= bound < beta


def misleading_network(game):
    agent = AlphaZero(game, seed=0)
    with torch.no_grad():
        for parameter in agent.network.parameters():
            parameter.copy_(0.1 * torch.randn(parameter.shape, generator=torch.Generator().manual_seed(0)))
    return guide_from(agent, game)


def overflowing_network(game):
    network = pretrained_guide(game).network
    last = network.last.copy()
    last[-1] = np.resize([np.nan, np.inf, -np.inf, 1e30, np.nan], last.shape[1])
    return Guide(game, network._replace(last=last))


def function_without_margins(game):
    guide = Guide(game, lambda rows: -np.arange(game.num_actions))
    guide.seconds = 1e-5  # It is then asked in much of the tree.
    return guide


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize(
    "guide_for",
    [lambda game: None, pretrained_guide, misleading_network, overflowing_network, function_without_margins],
)
def test_neither_a_guide_nor_threads_change_a_score(guide_for, threads, monkeypatch):
    monkeypatch.setenv("GAMESENV_THREADS", str(threads))
    game = gamesenv.load("Reversi-6x6")
    moves = FEINSTEIN.split()
    state = game.replay(moves[:12])
    children = game.stack([state.play(action) for action in state.legal_actions()])
    search = AlphaBeta(game, game.scoring)
    search.prepare(children, 1e8, guide_for(game))
    first, score = search.best_child(children, workers.new_stop(), threads)
    best = search.children_that_reach(children, score, workers.new_stop(), threads)
    assert score == -4
    assert {first, state.legal_moves().index(moves[12])} <= set(best)


def test_the_shipped_network_predicts_published_scores():
    """Without the search, to within a few discs. The scores of these problems spread by 16."""
    game = gamesenv.load("Reversi-8x8")
    lines = outside_data("ffo.txt")
    player = gamesenv.player("pretrained@400", game)
    states = [game.position(line) for line in lines]
    margins = player._search_positions(game.stack(states)).margins * [1 - 2 * state.mover for state in states]
    published = [int(line.split(";")[1].split(":")[1]) for line in lines]
    assert np.corrcoef(margins, published)[0, 1] > 0.8


def test_a_long_search_reports_ever_more_progress(monkeypatch):
    monkeypatch.setattr(workers, "_POLL_SECONDS", 0.001)
    game = gamesenv.load("Reversi-6x6")
    reports = []
    Solver(game).solve(game.replay(FEINSTEIN.split()[:8]), progress=lambda *report: reports.append(report))
    shares, remarks = zip(*reports, strict=True)
    assert list(shares) == sorted(shares)
    assert 0 <= shares[0] < shares[-1] <= 1
    assert any(remark.startswith("Move b1") for remark in remarks)


@pytest.mark.slow
def test_white_wins_reversi_6x6_by_four_discs():
    """Feinstein, 1993."""
    solution = gamesenv.solve(gamesenv.load("Reversi-6x6").new(), seconds=900)
    assert (solution.value, solution.score, len(solution.best_moves)) == (-1, -4, 4)

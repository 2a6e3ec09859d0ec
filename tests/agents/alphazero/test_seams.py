"""AlphaZero with a user's targets, loss, optimiser and selection rule."""

import functools
import math
import pickle

import numpy as np
import pytest
import torch
from torch.nn.functional import mse_loss

import gamesenv
import gamesenv_train
from gamesenv import GamesenvError
from gamesenv.games import kit
from gamesenv_agents import AlphaZero, alphazero_loss
from gamesenv_agents.common.user_code import name_of
from gamesenv_train.training import final_evaluation
from tests import measuring
from tests.agents.own_network import Net

SMALL = {"games": 16, "actors": 1, "batch_size": 32, "search_simulations": 4, "width": 16}


def margin(end, seat):
    own, other = end.observation(seat)[:2]
    return (own.sum() - other.sum()) / 16


def owners(end, seat):
    own, other = end.observation(seat)[:2]
    return own - other


def with_margin(outputs, batch):
    return alphazero_loss(outputs, batch) + mse_loss(outputs.extras["margin"], batch.targets["margin"])


def sgd(parameters):
    return torch.optim.SGD(parameters, lr=0.02, momentum=0.9)


@kit.kernel
def puct(prior, q_value, visits, parent_visits):
    return q_value + prior * math.sqrt(parent_visits) / (1 + visits)


def least_visited(prior, q_value, visits, parent_visits):
    return -visits


def no_idea(observations, masks):
    return np.zeros(masks.shape), np.zeros((len(masks), 2))


def same_weights(one, other):
    return all(torch.equal(tensor, other.tensors()[name]) for name, tensor in one.tensors().items())


def test_the_usual_loss_given_as_ones_own_trains_the_same_weights():
    agents = [AlphaZero("Reversi-4x4", seed=0, **SMALL, **more).learn(4) for more in ({}, {"loss": alphazero_loss})]
    assert same_weights(*agents)


def test_targets_are_the_movers_and_turn_with_the_board():
    batches = []

    def noting(outputs, batch):
        batches.append(batch)
        return alphazero_loss(outputs, batch)

    settings = SMALL | {"opening_plies": 0, "random_moves": 0.0}
    AlphaZero("Reversi-4x4", targets={"margin": margin, "owners": owners}, loss=noting, seed=0, **settings).learn(8)
    observations = torch.cat([batch.observations for batch in batches])
    ends = torch.cat([batch.targets["owners"] for batch in batches])
    corners = (observations[:, 0] - observations[:, 1])[:, ::3, ::3]
    assert (corners != 0).sum() > 100
    assert torch.equal(ends[:, ::3, ::3][corners != 0], corners[corners != 0])  # A corner is never turned over.
    assert torch.equal(ends.sum(dim=(1, 2)) / 16, torch.cat([batch.targets["margin"] for batch in batches]))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"targets": {"a1": lambda end, seat: owners(end, seat)[0, 0]}}, "does not follow"),
        ({"targets": {"broken": lambda end, seat: math.nan}}, "finite"),
        ({"targets": {"margin": margin}, "decided": 0.9}, "must not resign"),
        ({"targets": {"margin": margin}, "network": Net}, "third thing"),
        ({"loss": lambda outputs, batch: outputs.values}, "one number"),
        ({"optimizer": lambda parameters: None}, "torch optimizer"),
        ({"selection": lambda prior: prior}, "Numba can compile"),
    ],
)
def test_a_seam_that_cannot_work_says_why(keywords, message):
    with pytest.raises(GamesenvError, match=message):
        AlphaZero("Reversi-4x4", **SMALL, **keywords).learn(8)


def test_a_network_may_return_its_own_heads():
    class WithHead(Net):
        def __init__(self, *sizes):
            super().__init__(*sizes)
            self.margin = torch.nn.Parameter(torch.ones(()))

        def forward(self, observations):
            return *super().forward(observations), {"margin": self.margin.expand(len(observations))}

    agent = AlphaZero("Reversi-4x4", network=WithHead, targets={"margin": margin}, seed=0, **SMALL).learn(8)
    assert agent.network.margin < 1


def test_the_search_follows_the_rule_and_so_does_a_pickled_one():
    state = gamesenv.load("Reversi-8x8").replay("f5 d6")
    moves = len(state.legal_actions())
    agent = AlphaZero("Reversi-8x8", selection=least_visited, simulations=20 * moves, seed=0, network="mlp")
    batched = gamesenv.GuidedSearch("Reversi-8x8", no_idea, 20 * moves, selection=least_visited)
    for player in (agent, batched, pickle.loads(pickle.dumps(batched))):
        assert player.analyze(state).probabilities[state.legal_actions()] == pytest.approx(1 / moves, abs=1e-3)


def test_a_run_with_every_seam_resumes_to_the_same_weights_and_imports_nothing(tmp_path, monkeypatch):
    measuring.sparingly(monkeypatch, rows=2)
    monkeypatch.setattr(final_evaluation, "GAMES_WITH_SEARCH", 4)
    seams = {"targets": {"margin": margin}, "loss": with_margin, "optimizer": sgd, "selection": puct}
    settings = SMALL | {"iterations": 20, "eval_opponents": "random", "eval_simulations": 0}
    train = functools.partial(gamesenv_train.train, "alphazero", "Reversi-6x6", **settings)

    def crash(share, remark):
        if share > 0.7:
            raise ZeroDivisionError

    whole = train(out=tmp_path / "whole", **seams)
    with pytest.raises(ZeroDivisionError):
        train(out=tmp_path / "broken", progress=crash, **seams)
    with pytest.raises(GamesenvError, match="cannot make it"):
        train(out=tmp_path / "broken", resume=True, **seams | {"loss": alphazero_loss})
    assert same_weights(whole.agent, train(out=tmp_path / "broken", resume=True, **seams).agent)
    assert gamesenv.player(whole, whole.game).act(whole.game.new()) == whole.agent.act(whole.game.new())
    with pytest.raises(GamesenvError, match="Pass it as selection="):
        AlphaZero.load(whole.path)
    with pytest.raises(GamesenvError, match="Pass it as targets="):
        AlphaZero.load(whole.path, selection=puct).learn(1)


def test_the_margin_of_a_last_move_is_that_of_the_game():
    game = gamesenv.load("Reversi-6x6")
    agent = AlphaZero(game, seed=0, games=16, search_simulations=4).learn(8)
    replay = agent._trainer.replay
    examples = replay.take(replay.draw(2000, np.random.default_rng(0)))
    pairs = zip(game.simulator.states(examples.positions), examples.values[:, 2].tolist(), strict=True)
    last = [(state, margin) for state, margin in pairs if state.text().count("-") == 1]
    assert len(last) > 20
    assert [16 * margin for _, margin in last] == pytest.approx([gamesenv.solve(state).score for state, _ in last])


def test_margins_are_refused_where_there_are_none():
    with pytest.raises(gamesenv.GamesenvError, match="has a margin or a Scoring"):
        AlphaZero("Quoridor-3x3", margins=True)
    assert not AlphaZero("Reversi-6x6", network=Net).settings.margins


def test_a_selection_rule_that_is_a_kernel_is_stored_under_its_modules_name():
    def greedy_rule(prior, q_value, visits, parent_visits):
        return q_value

    assert name_of(kit.kernel(greedy_rule)) == name_of(greedy_rule) == f"{__name__}:{greedy_rule.__qualname__}"

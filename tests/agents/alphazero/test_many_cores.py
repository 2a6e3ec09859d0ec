"""Training with many actors and threads: what it computes, and how the defaults follow the machine."""

import copy
import math

import numpy as np
import pytest
import torch

import gamesenv
import gamesenv_train
from gamesenv_agents import AlphaZero
from gamesenv_agents.alphazero.self_play.actor_pool import ThreadActorPool
from gamesenv_agents.alphazero.settings import AlphaZeroRunSettings
from tests.agents.alphazero.test_alphazero import same_weights
from tests.agents.own_network import Net

MANY = {"actors": 9, "games": 2, "plies": 16, "batch_size": 384, "search_simulations": 4, "width": 16, "reuse": 3.0}
CASES = pytest.mark.parametrize(
    ("game", "settings"),
    [("Reversi-6x6", {}), ("Counting-30-3p", {"greedy_seats": 0.5}), ("Stones-21", {"network": Net})],
)


@CASES
def test_many_actors_repeat_and_resume_exactly_on_any_number_of_threads(game, settings, monkeypatch):
    monkeypatch.setenv("GAMESENV_THREADS", "1")
    whole, first, second = (AlphaZero(game, seed=3, **MANY, **settings) for _ in range(3))
    for _ in range(6):
        whole.learn_round(0.5)
    monkeypatch.setenv("GAMESENV_THREADS", "7")
    for _ in range(4):
        first.learn_round(0.5)
    second.restore(first.checkpoint())
    for _ in range(2):
        second.learn_round(0.5)
    assert whole._trainer.learner._threads == 3
    assert whole._trainer.learner.updates > first._trainer.learner.updates > 0
    assert same_weights(whole, second)


def test_the_shards_of_a_batch_give_the_update_of_the_whole_batch():
    whole, split = (AlphaZero("Reversi-6x6", seed=0, **MANY) for _ in range(2))
    replay = whole.learn(3)._trainer.replay
    split.restore(whole.checkpoint())
    before = {name: tensor.clone() for name, tensor in whole.tensors().items()}
    numbers = replay.draw(384, np.random.default_rng(0))
    losses = []
    for agent, shards in (whole, 1), (split, 3):
        learner = agent._trainer.learner
        learner._set_rates(1.0)
        with learner._in_training_mode(np.random.default_rng(0)):
            losses.append(learner.update([learner._prepare(replay.take(part)) for part in np.split(numbers, shards)]))
    assert torch.allclose(*losses, atol=1e-5)
    for name, tensor in whole.tensors().items():
        assert (tensor - split.tensors()[name]).norm() < 0.01 * (tensor - before[name]).norm(), name


@pytest.mark.parametrize("settings", [{}, {"network": "convolutions"}])
def test_more_cores_put_no_more_updates_between_a_move_and_its_use(settings, monkeypatch):
    def shape(cores):
        monkeypatch.setenv("GAMESENV_THREADS", str(cores))
        run = AlphaZeroRunSettings(minutes=1.0, **settings)
        return AlphaZero.from_settings(gamesenv.load("Reversi-8x8"), run).settings

    small = shape(2)
    for cores in 4, 8, 14, 16, 32:
        large = shape(cores)
        assert large.actors == cores
        in_flight = [each.actors * each.games / each.batch_size for each in (small, large)]
        assert in_flight[1] <= 1.1 * in_flight[0]
        assert in_flight[1] * large.plies <= 1.1 * in_flight[0] * small.plies


def test_only_a_timed_run_depends_on_the_machine(monkeypatch):
    usual = AlphaZero("Stones-21").settings
    monkeypatch.setenv("GAMESENV_THREADS", "12")
    assert AlphaZero("Stones-21").learn(1).settings == usual
    assert AlphaZero("Stones-21").learn(minutes=1e-6).settings.actors == 12
    given = {"actors": 3, "games": 5, "plies": 7, "batch_size": 11}
    assert AlphaZero("Stones-21", **given).learn(minutes=1e-6).settings.model_dump(include=set(given)) == given


def test_a_resumed_run_shares_its_games_among_new_actors(tmp_path, monkeypatch):
    monkeypatch.setattr(gamesenv_train.training.final_evaluation, "GAMES_WITH_SEARCH", 2)
    monkeypatch.setattr(gamesenv_train.training.final_evaluation, "GAMES_AGAINST_GREEDY", 2)
    small = {"games": 6, "plies": 2, "search_simulations": 2, "eval_opponents": [], "out": tmp_path / "run"}
    gamesenv_train.train("alphazero", "Stones-21", iterations=1, **small)
    agent = gamesenv_train.train("alphazero", "Stones-21", iterations=2, actors=4, resume=True, **small).agent
    assert (agent.settings.games, agent.positions) == (3, 2 * 12 * 2)


@pytest.mark.parametrize("network", ["mlp", Net])
def test_value_targets_are_td_lambda_returns_across_iterations(network, monkeypatch):
    """The expected targets come from following each game in plain Python."""
    records = []
    play = ThreadActorPool.play
    monkeypatch.setattr(
        ThreadActorPool, "play", lambda *given, **more: records.append(play(*given, **more)) or records[-1]
    )
    shape = {"actors": 2, "games": 3, "plies": 4, "search_simulations": 3, "outcome_weight": 0.7, "discount": 0.9}
    agent = AlphaZero("Counting-30-3p", seed=0, network=network, **shape).learn(12)
    simulator = agent.game.simulator

    expected = []
    for slot in range(6):
        game = []
        for moves, ply in ((moves, ply) for moves in records for ply in range(4)):
            before, after = simulator.states(np.array([moves.before[slot, ply], moves.after[slot, ply]]))
            assert after in [before.play(action) for action in before.legal_actions()]
            game.append((before, moves.values[slot, ply, :3], moves.use_search_value[slot, ply]))
            target = np.array(after.returns)
            while after.done and game:
                state, searched, as_it_stands = game.pop()
                target = searched if as_it_stands else 0.7 * 0.9 * target + 0.3 * searched
                expected.append([*state.row, *np.roll(target, -state.mover)])
    positions, _, values = agent._trainer.replay.checkpoint()["rows"]
    assert len(expected) == len(values) > 200
    assert np.allclose(np.sort(np.hstack([positions, values]), axis=0), np.sort(expected, axis=0), atol=1e-5)
    assert math.isclose(
        np.sum(positions.sum(axis=1) * values[:, 0]), sum(sum(row[:-3]) * row[-3] for row in expected), rel_tol=1e-4
    )


def test_an_interrupted_iteration_leaves_the_games_as_they_were(monkeypatch):
    agent = AlphaZero("Reversi-6x6", seed=0, **MANY).learn(1)
    before = copy.deepcopy(agent.checkpoint()["loop"])
    play = ThreadActorPool.play

    def interrupted(*arguments, **keywords):
        play(*arguments, **keywords)
        raise KeyboardInterrupt

    monkeypatch.setattr(ThreadActorPool, "play", interrupted)
    with pytest.raises(KeyboardInterrupt):
        agent.learn(1)
    after = agent.checkpoint()["loop"]
    assert np.array_equal(after["games"][0], before["games"][0])
    assert np.array_equal(np.bincount(after["log"]["notes"][0], minlength=18), after["games"][1])

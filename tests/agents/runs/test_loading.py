"""What is loaded is what was saved."""

import os

import gymnasium as gym
import numpy as np
import pytest
import torch
from torch import nn

import gamesenv
from gamesenv import GamesenvError
from gamesenv_agents import AlphaZero, Genetic, MaskedDQN, make_vec_env
from gamesenv_agents.dqn.settings import DQNRunSettings
from gamesenv_agents.runs import folders
from tests.agents import own_network
from tests import toys
from tests.dice import Dice
from tests.support import DATA, first_legal

STONES = gamesenv.load("Stones-21")
SMALL = {"population": 6, "games": 4, "hall_games": 0, "playoff": 0, "survivors": 0, "immigrants": 0, "elite": 1}


@pytest.mark.parametrize("rate", [{}, {"learning_rate": 1e-3}, {"learning_rate": lambda left: 1e-5 + 1e-3 * left**2}])
def test_a_dqn_keeps_its_schedule_of_learning_rates(rate, tmp_path):
    model = MaskedDQN(make_vec_env(STONES, 8), seed=0, **rate)
    model.save(tmp_path / "model")
    loaded = MaskedDQN.load(tmp_path / "model", env=make_vec_env(STONES, 8))
    for left in np.linspace(0, 1, 17):
        assert loaded.lr_schedule(left) == pytest.approx(model.lr_schedule(left), rel=0.01)


def test_the_rate_of_a_dqn_from_before_format_4_falls_as_it_did():
    model = MaskedDQN.load(DATA / "dqn-format-2")
    assert model.lr_schedule(0.0) == pytest.approx(model.lr_schedule(1.0) / 100)


@pytest.mark.parametrize("compiled", [True, False])
def test_a_resumed_dqn_has_its_pool_of_opponents(compiled):
    game = STONES if compiled else toys.loaded(Dice)
    settings = DQNRunSettings.checked({"opponent": "snapshots", "snapshot_every": 64, "envs": 8, "learning_starts": 16})
    model, resumed = (MaskedDQN.from_settings(game, settings) for _ in range(2))
    model.learn(200, callback=model._pool)
    resumed.restore(model.checkpoint())
    pools = [each.env.get_attr("opponent", 0)[0].players for each in (model, resumed)]
    assert len(pools[0]) == 3
    for ours, theirs in zip(*pools, strict=True):
        assert all(map(torch.equal, ours.model.q_net.parameters(), theirs.model.q_net.parameters()))


def test_a_genetic_agent_goes_on_against_the_run_that_it_trained_against(tmp_path):
    Genetic(STONES, seed=1, **SMALL).learn(1).save(tmp_path / "rival")
    agent = Genetic(STONES, opponent=tmp_path / "rival", seed=0, **SMALL).learn(1)
    agent.save(tmp_path / "run")
    loaded = Genetic.load(tmp_path / "run").learn(2)
    assert np.array_equal(loaded.history.population().wins, agent.learn(2).history.population().wins)
    assert loaded.opponent == str(tmp_path / "rival")


@pytest.mark.parametrize("own", [{"opponent": first_legal}, {"crossover": lambda mothers, fathers, rng: fathers}])
def test_a_genetic_agent_does_not_go_on_without_the_users_code(own, tmp_path):
    agent = Genetic(STONES, seed=0, **own, **SMALL).learn(1)
    agent.save(tmp_path / "run")
    Genetic.load(tmp_path / "run").save(tmp_path / "again")
    loaded = Genetic.load(tmp_path / "again")
    assert loaded.act(STONES.new()) == agent.act(STONES.new())
    with pytest.raises(GamesenvError, match=f"{next(iter(own))}="):
        loaded.learn(1)
    assert np.array_equal(
        Genetic.load(tmp_path / "again", **own).learn(1).population.genes, agent.learn(1).population.genes
    )


@pytest.mark.parametrize("newer", ["x", "x.zip"])
def test_a_name_stands_for_the_run_of_that_name(newer, tmp_path):
    for steps, name in enumerate(["x", "x.zip"]):
        model = MaskedDQN(make_vec_env(STONES, 1))
        model.num_timesteps = steps
        model.save(tmp_path / name)
    os.utime(tmp_path / newer, (2**31, 2**31))
    assert [MaskedDQN.load(tmp_path / name).num_timesteps for name in ("x", "x.zip")] == [0, 1]


class Net(own_network.Net):
    """The same name and the same weights, and another activation."""

    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.body[-1] = nn.Tanh()


class Renamed(own_network.Net):
    pass


def test_a_users_network_takes_only_weights_that_mean_the_same_to_it(tmp_path):
    AlphaZero(STONES, network=own_network.Net).save(tmp_path / "run")
    assert isinstance(AlphaZero.load(tmp_path / "run", network=Renamed).network, Renamed)
    for take in (AlphaZero.load, lambda run, network: AlphaZero(STONES, network=network, init_from=run)):
        with pytest.raises(GamesenvError, match="computes something else"):
            take(tmp_path / "run", network=Net)


@pytest.mark.parametrize(("factor", "cause"), [(float("nan"), "NaN"), (1000.0, "from -1 to 1")])
def test_a_bad_answer_of_a_users_network_is_named(factor, cause):
    class Broken(own_network.Net):
        def forward(self, observations):
            logits, values = super().forward(observations)
            return logits, values * factor

    agent = AlphaZero(STONES, network=Broken, seed=0)
    seen = {"observation": STONES.new().observation(), "action_mask": STONES.new().action_mask()}
    for ask in (lambda: agent.act(STONES.new()), lambda: agent.predict(seen), lambda: agent.learn(1)):
        with pytest.raises(GamesenvError, match=cause):
            ask()


@pytest.mark.parametrize("make", [AlphaZero, Genetic, lambda game: MaskedDQN(make_vec_env(game, 1))])
def test_no_agent_plays_by_weights_that_are_nan(make, tmp_path):
    agent = make(STONES)
    broken = {
        name: tensor * np.nan if tensor.is_floating_point() else tensor for name, tensor in agent.tensors().items()
    }
    folders.create(tmp_path / "run", agent.run_config(), broken, agent.counters(), overwrite=False)
    with pytest.raises(GamesenvError, match="NaN"):
        gamesenv.player(tmp_path / "run", STONES).act(STONES.new())


def test_a_dqn_that_saw_changed_observations_is_not_shown_plain_ones(tmp_path):
    def flipped(seen):
        return {**seen, "observation": 1 - seen["observation"]}

    MaskedDQN(gym.wrappers.TransformObservation(gym.make(STONES.id), flipped, None)).save(tmp_path / "run")
    with pytest.raises(GamesenvError, match="TransformObservation"):
        gamesenv.player(tmp_path / "run", STONES)


@pytest.mark.parametrize("opponent", [None, "random", first_legal])
def test_the_vector_environment_keeps_all_moves_of_a_long_game(opponent):
    game = toys.loaded(toys.Marathon)
    envs = gym.make_vec(game.id, 2, opponent=opponent, opening_plies=20)
    envs.reset(seed=0)
    while not envs.step(np.array([1, 0]))[2].any():
        pass
    ended = [state for state in envs.get_attr("game_state") if state.done]
    assert [len(state.history) for state in ended] == [1500] * len(ended)
    assert game.replay(ended[0].history) == ended[0]


def test_the_genetic_agent_keeps_all_moves_of_a_long_game():
    assert len(Genetic(toys.loaded(toys.Marathon), **SMALL).step("game").last_game.actions) == 1500

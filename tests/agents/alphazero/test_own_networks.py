"""A user's own network in AlphaZero, networks as evaluators, and starting from another run's weights."""

import json

import numpy as np
import pytest
import torch

import gamesenv
import gamesenv_train
from gamesenv import GamesenvError
from gamesenv_agents import AlphaZero, Genetic, MaskedDQN, make_vec_env
from gamesenv_agents.runs import folders
from gamesenv_train import cli
from tests import measuring
from tests.agents.own_network import Net
from tests.support import DATA, PRECISION, SEED

TINY = {"games": 8, "search_simulations": 4}


def weights(agent):
    return {name: np.asarray(tensor).tolist() for name, tensor in agent.tensors().items()}


@pytest.mark.slow
@pytest.mark.learning
def test_a_users_module_becomes_unexploitable_and_stays_so_when_loaded(tmp_path):
    agent = AlphaZero("Reversi-4x4", network=Net, seed=SEED, precision=PRECISION).learn(120)
    agent.save(tmp_path / "run")
    for player in (agent, AlphaZero.load(tmp_path / "run", network=Net)):
        assert gamesenv.grade(player, "Reversi-4x4", positions=1).exploitability == 0


def test_a_run_names_its_class_and_never_imports_it(tmp_path):
    agent = AlphaZero("Stones-21", network=Net, seed=0, **TINY).learn(2)
    agent.save(tmp_path / "run")
    assert weights(AlphaZero.load(tmp_path / "run", network=Net)) == weights(agent)
    for load in (lambda: AlphaZero.load(tmp_path / "run"), lambda: gamesenv.player(tmp_path / "run", "Stones-21")):
        with pytest.raises(GamesenvError, match=r"network=Net in Python, or --network tests\.agents\.own_network:Net"):
            load()


def test_wrong_outputs_are_refused_at_once_with_the_wanted_shapes():
    class OneValue(Net):
        def forward(self, observations):
            logits, values = super().forward(observations)
            return logits, values[:, 0]

    with pytest.raises(GamesenvError, match=r"\(n, 3\).*\(n, 2\)"):
        AlphaZero("Stones-21", network=OneValue)


def test_the_commands_train_resume_and_play_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    measuring.sparingly(monkeypatch)
    train = "train alphazero Stones-21 --set games=8 --set search_simulations=4 --out run"
    network = "--network tests.agents.own_network:Net"
    assert cli.run(f"{train} --iterations 2 {network}".split()) == 0
    assert cli.run(f"{train} --iterations 3 --resume".split()) == 2
    assert network in capsys.readouterr().err
    assert cli.run(f"{train} --iterations 3 --resume {network}".split()) == 0
    assert folders.read("run").counters["iterations"] == 3
    assert cli.run(f"{network} arena Stones-21 run@4 random --games 4".split()) == 0


def test_an_alphazero_gives_its_network_as_an_evaluator():
    agent = AlphaZero.load("pretrained", "Reversi-6x6", simulations=0)
    state = agent.game.new()
    logits, values = agent.evaluator(state.observation()[None], state.action_mask()[None])
    assert (logits.shape, values.shape) == ((1, 37), (1, 2))
    assert values[0, 0] == pytest.approx(agent.analyze(state).value, abs=1e-5)
    searching = gamesenv.GuidedSearch(agent.game, agent.evaluator, simulations=16)
    assert gamesenv.evaluate(searching, agent.game, "greedy", games=40, opening_plies=4).mean_return > 0.5


@pytest.mark.parametrize(
    ("name", "length", "make"),
    [
        ("alphazero", {"iterations": 1, **TINY}, lambda source: AlphaZero("Stones-21", init_from=source, seed=5)),
        ("dqn", {"steps": 1500}, lambda source: MaskedDQN(make_vec_env("Stones-21"), init_from=source, seed=5)),
        ("genetic", {"generations": 2}, lambda source: Genetic("Stones-21", init_from=source, seed=5)),
    ],
)
def test_each_agent_starts_from_a_run_and_says_so(name, length, make, tmp_path, monkeypatch):
    measuring.sparingly(monkeypatch)
    first = gamesenv_train.train(name, "Stones-21", out=tmp_path / "first", **length)
    states = [first.game.position(f"{stones} 0") for stones in range(1, 22)]
    moves = [gamesenv.player(agent, first.game).act_batch(states) for agent in (first.path, make(first.path))]
    assert list(moves[0]) == list(moves[1])
    second = gamesenv_train.train(name, "Stones-21", out=tmp_path / "second", init_from=first, **length)
    assert folders.read(second).config.init_from.run == str(first.path)


def test_weights_of_another_agent_or_shape_are_refused():
    with pytest.raises(GamesenvError, match="holds the weights of 'dqn'"):
        AlphaZero("Stones-21", init_from=DATA / "dqn-format-2")
    with pytest.raises(GamesenvError, match="need width"):
        AlphaZero("Stones-21", init_from="pretrained", width=24)


def test_pretrained_plays_under_other_options_and_a_run_from_it_has_no_card(tmp_path):
    game = gamesenv.load("Quoridor-9x9", walls=8)
    with pytest.warns(UserWarning, match="trained on Quoridor-9x9 with its default options"):
        player = gamesenv.player("pretrained@0", game)
    assert gamesenv.evaluate(player, game, games=40).mean_return > 0.8
    agent = AlphaZero(game, init_from="pretrained")
    assert weights(agent) == weights(AlphaZero.load("pretrained", "Quoridor-9x9"))
    agent.save(tmp_path / "run")
    config = json.loads((tmp_path / "run" / "config.json").read_text())
    assert (config["init_from"]["run"], config.get("card")) == ("pretrained", None)


def test_a_setting_that_does_not_fit_a_run_is_named(tmp_path):
    AlphaZero("Stones-21", seed=0).save(tmp_path / "run")
    with pytest.raises(GamesenvError, match="width") as refusal:
        AlphaZero.load(tmp_path / "run", width=24)
    assert "damaged" not in str(refusal.value)


def test_a_run_of_format_3_loads_whole():
    run = folders.read(DATA / "genetic-format-3")
    assert (run.config.format, run.config.init_from.run) == (3, "first")
    assert Genetic.load(run.path).genome.kind == "features"
    assert gamesenv.evaluate(run.path, "Reversi-6x6", games=200).mean_return > 0.3


def test_training_leaves_torchs_threads_as_they_were():
    before = torch.get_num_threads()
    AlphaZero("Stones-21", network=Net, seed=0, **TINY).learn(1)
    assert torch.get_num_threads() == before

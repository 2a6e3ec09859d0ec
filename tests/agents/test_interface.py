"""What all agents share: the `Agent` interface, and a game's features."""

import pytest
from stable_baselines3.common.logger import Logger

import gamesenv
from gamesenv.games import kit
from gamesenv.games.counting import Stones
from gamesenv_agents import Genetic, registry
from gamesenv_agents.common.progress import Progress
from gamesenv_agents.runs import folders
from tests.support import random_game

SMALL_DQN = {"steps": 400, "layers": [8], "envs": 8, "batch_size": 8, "learning_starts": 50, "buffer_size": 500}
SETTINGS = {
    "dqn": registry.settings_class("dqn").for_new_run(SMALL_DQN),
    "dqn-duel": registry.settings_class("dqn").for_new_run({**SMALL_DQN, "recipe": "duel"}),
    "alphazero": registry.settings_class("alphazero").for_new_run(
        {"iterations": 4, "width": 8, "games": 8, "batch_size": 16}
    ),
    "genetic": registry.settings_class("genetic").for_new_run({"generations": 3, "population": 8, "games": 4}),
}


def weights(agent):
    return {name: tensor.tolist() for name, tensor in agent.tensors().items()}


@pytest.mark.parametrize("name", SETTINGS)
def test_every_agent_learns_plays_saves_loads_and_restores_through_one_interface(name, tmp_path):
    game = gamesenv.load("Reversi-4x4")
    settings = SETTINGS[name]
    agent_class = settings.agent_class(settings.agent)
    agent = agent_class.from_settings(game, settings)
    untrained = weights(agent)
    progress = Progress(settings.unit, *settings.length)
    shares = []
    agent.learn_on_schedule(progress, Logger(None, []), lambda: shares.append(progress.share))
    assert weights(agent) != untrained
    assert len(shares) >= 3
    assert shares == sorted(set(shares))

    agent.save(tmp_path / "run")
    assert folders.read(tmp_path / "run").config.agent == name
    restored = agent_class.from_settings(game, settings)
    restored.restore(agent.checkpoint())
    states = random_game(game, 0)[:-1]
    for copy in (restored, agent_class.load(tmp_path / "run")):
        assert isinstance(copy, gamesenv.Player)
        assert weights(copy) == weights(agent)
        assert copy.act_batch(states) == gamesenv.player(tmp_path / "run", game).act_batch(states)


@kit.kernel
def what_is_left(params, observation, numbers, scratch):
    """For each action, whether it leaves a multiple of 4 and one more."""
    left = len(observation) - 1
    for taken in range(len(observation)):
        left -= taken if observation[taken] else 0
    for action in range(numbers.shape[1]):
        numbers[0, action] = (left - action - 1) % 4 == 1


def register_stones_with_features(version):
    features = kit.Features(version=version, of_actions=what_is_left, action_size=1)
    family = type("Helped", (Stones,), {"features": features})
    gamesenv.register("Helped", family, target=99, max_take=3, players=2)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("dqn", {**SMALL_DQN, "action_features": True, "augment": False}),
        ("alphazero", {"action_features": True, "iterations": 1, "width": 8, "games": 8, "batch_size": 16}),
        ("genetic", {"genome": "features", "generations": 3, "population": 16}),
    ],
)
def test_a_run_is_refused_once_the_features_that_it_read_have_another_version(name, settings, tmp_path):
    register_stones_with_features(version=1)
    checked = SETTINGS[name].for_new_run(settings)
    checked.agent_class(name).from_settings(gamesenv.load("Helped"), checked).save(tmp_path / "run")
    state = gamesenv.load("Helped").new()
    assert state.is_legal(gamesenv.player(tmp_path / "run", "Helped").act(state))

    register_stones_with_features(version=2)
    for load in (lambda run: gamesenv.player(run, "Helped"), checked.agent_class(name).load):
        with pytest.raises(gamesenv.GamesenvError, match=r"reads version 1 .* has version 2"):
            load(tmp_path / "run")


def test_a_games_own_feature_reaches_the_agent():
    """Eight games each would not teach a gene for each of 99 counts."""
    register_stones_with_features(version=1)
    agent = Genetic("Helped", genome="features", population=16, games=8).learn(generations=3)
    assert gamesenv.grade(agent, "Helped").exploitability == 0

"""What all agents share: the `Agent` interface, and defaults that come from tables of presets."""

import pytest
from stable_baselines3.common.logger import Logger

import gamesenv
from gamesenv_agents import presets, registry
from gamesenv_agents.alphazero import defaults as alphazero_defaults
from gamesenv_agents.dqn import defaults as dqn_defaults
from gamesenv_agents.genetic import defaults as genetic_defaults
from gamesenv_agents.progress import Progress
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


@pytest.mark.parametrize("name", registry.CLASSES)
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


@pytest.mark.parametrize(
    "table", [alphazero_defaults.BY_GAME, dqn_defaults.BY_GAME, genetic_defaults.BY_RECIPE["default"]]
)
@pytest.mark.parametrize("name", gamesenv.names())
def test_a_preset_lists_the_games_that_get_it(name, table):
    game = gamesenv.load(name)
    count_genes = game.options.get("target")
    traits = presets.Traits(game, game.observation_shape, game.num_actions, count_genes)
    traits.scores_features = genetic_defaults.default_genome(traits, "default") == "features"
    assert [preset for preset in table if name in preset.games] == [presets.first_fit(table, traits)]

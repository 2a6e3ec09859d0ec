"""Default settings: tuned ones go to the games that they were tuned for, and stored runs keep their own."""

import json
import pickle
import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import gamesenv
from gamesenv import GamesenvError
from gamesenv.games.discs.reversi import Reversi
from gamesenv.games.quoridor.game import Quoridor
from gamesenv_agents import AlphaZero, Genetic, registry
from gamesenv_agents.alphazero.defaults import default_settings
from gamesenv_agents.alphazero.settings import AlphaZeroSettings
from gamesenv_agents.dqn.settings import DQNRunSettings
from gamesenv_agents.runs.config import read_config
from gamesenv_train import cli
from tests.agents.runs.test_runs import edit_config
from tests.support import DATA

RELEASED = [json.loads(line) for line in (DATA / "default-settings-0.4.0.jsonl").read_text().splitlines()]
"""What `resolved` gave with gamesenv 0.4.0, for every id, the example games, and some variants."""
WITH_PATTERNS = {"search_simulations": 16, "opening_share": 0.9}
LARGE_QUORIDOR = {"search_simulations": 20, "opening_plies": 6, "opening_share": 0.6}
RETUNED = dict.fromkeys(["Reversi-6x6", "Tricolore-6x6", "ConnectFour", "Hex"], WITH_PATTERNS) | {
    "Reversi-8x8": WITH_PATTERNS | {"opening_plies": 12},
    "Quoridor-7x7": LARGE_QUORIDOR,
    "Quoridor-9x9": LARGE_QUORIDOR,
}
"""AlphaZero's defaults that the changelog lists as changed since 0.4.0."""
EXAMPLES = {"ConnectFour": "connect_four.py", "Hex": "hex.py", "Pig": "pig.py"}
OLD_RUN = DATA / "alphazero-many-actions-format-4"
OLD_POLICY = [0.208333, 0.191667, 0.191667, 0.2, 0.208333]
"""The policy that gamesenv 0.4.0 finds with that run in 120 simulations."""


def dqn_settings(game, recipe):
    settings = DQNRunSettings.for_new_run({"recipe": recipe, "steps": 1}).for_game(game)
    return settings.model_dump(exclude_defaults=True, exclude={"steps"})


def genetic_settings(game, recipe):
    try:
        agent = Genetic(game, recipe=recipe)
    except GamesenvError:
        return "refused"
    return agent.settings.model_dump(exclude_defaults=True) | {"opponent": agent.opponent}


def resolved(game):
    """Return the settings of every agent and recipe that differ from the fields' defaults, and those of search."""
    found = {}
    for recipe in ("default", "classic"):
        settings = AlphaZeroSettings.checked(default_settings(game, recipe) | {"recipe": recipe})
        found[f"alphazero {recipe}"] = settings.model_dump(exclude_defaults=True)
    found |= {f"dqn {recipe}": dqn_settings(game, recipe) for recipe in ("default", "duel")}
    found |= {f"genetic {recipe}": genetic_settings(game, recipe) for recipe in ("default", "league", "gauntlet")}
    search = gamesenv.GuidedSearch(game, print, 0)._search_settings(long=True)
    found["search"] = {name: getattr(search, name) for name in ("scale", "policy_temperature", "caution", "discount")}
    return found


def expected(row):
    changes = {} if "width" in row["options"] else RETUNED.get(row["game"], {})
    settings = dict(row["settings"])
    settings["alphazero default"] = settings["alphazero default"] | changes
    if changes:  # The classic recipe has no openings, so their share has no effect on it.
        settings["alphazero classic"] = settings["alphazero classic"] | {"opening_share": changes["opening_share"]}
    return settings


@pytest.mark.parametrize("row", RELEASED, ids=lambda row: "-".join(map(str, [row["game"], *row["options"].values()])))
def test_our_games_and_the_examples_have_their_released_settings_or_the_retuned_ones(row):
    if script := EXAMPLES.get(row["game"]):
        runpy.run_path(str(Path(__file__).parents[2] / "train" / "scripts" / script))
    assert resolved(gamesenv.load(row["game"], **row["options"])) == expected(row)


def test_our_rules_keep_their_tuned_settings_under_another_name():
    gamesenv.register("Corridor", Quoridor, width=3, height=3, walls=1, players=2, max_plies=None)
    released = {row["game"]: expected(row) for row in RELEASED if not row["options"]}
    assert resolved(gamesenv.load("Corridor")) == released["Quoridor-3x3"]
    assert resolved(gamesenv.load("Corridor", width=9, height=9, walls=10)) == released["Quoridor-9x9"]


def test_a_limit_on_plies_many_actions_and_a_similar_name_do_not_bring_quoridors_settings():
    class WithoutLimit(Quoridor):
        def configure(self):
            super().configure()
            self.max_plies = None

    options = {"width": 7, "height": 7, "walls": 6, "players": 2, "max_plies": None}
    gamesenv.register("Quoridor-mine", type("Quoridor", (Quoridor,), {}), **options)
    gamesenv.register("Unlimited", WithoutLimit, **options)
    found = resolved(gamesenv.load("Quoridor-mine"))
    assert found == resolved(gamesenv.load("Unlimited"))
    assert found["search"] == {"scale": 1.1, "policy_temperature": 2.2, "caution": 1.3, "discount": 1.0}
    assert "discount" not in found["alphazero default"]
    assert found["dqn default"]["gamma"] == 1


def test_cell_groups_bring_quarters_but_not_reversis_settings():
    class WithoutGroups(Reversi):
        def configure(self):
            super().configure()
            self.features = replace(self.features, cell_groups=())

    gamesenv.register("Grouped-6x6", type("Grouped", (Reversi,), {}))
    gamesenv.register("Ungrouped-6x6", WithoutGroups)
    grouped, ungrouped = (default_settings(gamesenv.load(name), "default") for name in ("Grouped-6x6", "Ungrouped-6x6"))
    assert grouped == ungrouped | {"quarters": True}


class Auction(gamesenv.PythonGame):
    """A game with 80 actions. The seats name four numbers each, and the first wins if the sum is a multiple of 3."""

    num_players = 2
    num_actions = 80
    observation_shape = (2,)
    perfect_information = True

    def start(self):
        return 0, 0

    def mover(self, position):
        return position[0] % 2

    def legal_actions(self, position):
        return list(range(0, 80, 16))

    def play(self, position, action):
        return position[0] + 1, (position[1] + action) % 3

    def returns(self, position):
        return None if position[0] < 8 else (-1, 1) if position[1] else (1, -1)

    def observe(self, position, seat):
        return [position[0] / 8, position[1] / 2]


@pytest.fixture
def old_run(tmp_path):
    gamesenv.register("Auction", Auction)
    return shutil.copytree(OLD_RUN, tmp_path / "old")


def policy_of(agent):
    agent.simulations = 120
    return agent.analyze(agent.game.new()).probabilities[::16].tolist()


def test_an_old_run_keeps_its_search_constants_when_it_is_loaded_saved_or_pickled(old_run, tmp_path):
    agent = AlphaZero.load(old_run)
    agent.save(tmp_path / "saved")
    old_pickle = AlphaZero.__new__(AlphaZero)
    old_pickle.__setstate__({name: value for name, value in agent.__getstate__().items() if name != "_puct"})
    for copy in (agent, AlphaZero.load(tmp_path / "saved"), pickle.loads(pickle.dumps(agent)), old_pickle):
        assert policy_of(copy) == pytest.approx(OLD_POLICY, abs=1e-5)


def test_a_new_run_has_the_generic_search_constants(old_run):
    new = AlphaZero("Auction", init_from=old_run, **AlphaZero.load(old_run).settings.model_dump())
    stored = AlphaZero.load(DATA / "alphazero-many-actions-format-5")  # It has the same weights as the old run.
    assert policy_of(pickle.loads(pickle.dumps(new))) == policy_of(stored) != pytest.approx(OLD_POLICY, abs=1e-3)


def test_an_old_run_resumes_with_its_search_constants(old_run):
    config = read_config(old_run)
    agent = AlphaZero.from_settings(gamesenv.load("Auction"), registry.settings_class("alphazero")(**config.training))
    agent.check_continues(old_run, config)
    agent.network.load_state_dict(AlphaZero.load(old_run).tensors())
    assert policy_of(agent) == pytest.approx(OLD_POLICY, abs=1e-5)


@pytest.mark.slow
def test_an_old_run_of_a_users_game_trains_on(old_run):
    assert cli.run(["train", "alphazero", "Auction", "--out", str(old_run), "--resume", "--iterations", "3"]) == 0
    assert AlphaZero.load(old_run).iterations == 3


@pytest.mark.parametrize("stored", [None, {}, {"scale": -1.0, "policy_temperature": 1.0, "caution": 0.0}])
def test_damaged_search_constants_are_refused(stored, old_run):
    edit_config(old_run, lambda config: (config.update(format=5), config["model"].update(puct=stored)))
    with pytest.raises(GamesenvError, match="no valid search constants"):
        AlphaZero.load(old_run)

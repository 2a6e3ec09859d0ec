import csv
import json

import numpy as np
import pytest

import gamesenv
from gamesenv import GamesenvError
from gamesenv_agents import Genetic
from gamesenv_agents.genetic import history
from gamesenv_agents.runs import folders
from tests import nim
from tests.support import DATA

TINY = {"population": 8, "games": 4, "hall_games": 4, "playoff": 2, "seed": 0}


@pytest.mark.parametrize("name", ["Stones-21", "Tricolore-5x5", "Quoridor-3x3"])
@pytest.mark.parametrize("before", [0, 2])
def test_a_loaded_run_goes_on_as_if_unbroken(name, before, tmp_path):
    unbroken, stopped = (Genetic(name, opponent="alphabeta:2", **TINY) for _ in range(2))
    for _ in range(before):
        stopped.step()
    stopped.step("individual").save(tmp_path / "stopped")
    Genetic.load(tmp_path / "stopped").learn(4 - before).save(tmp_path / "a")
    unbroken.learn(4).save(tmp_path / "b")
    assert (tmp_path / "a" / folders.WEIGHTS).read_bytes() == (tmp_path / "b" / folders.WEIGHTS).read_bytes()


def test_a_run_of_an_external_environment_predicts_alone_and_evolves_with_it(tmp_path):
    agent, boards, masks = Genetic(nim.Nim(), **TINY).learn(2), np.eye(8), np.ones((8, 2))
    agent.save(tmp_path / "run")
    alone = Genetic.load(tmp_path / "run")
    assert np.array_equal(alone.predict(boards, action_masks=masks)[0], agent.predict(boards, action_masks=masks)[0])
    with pytest.raises(GamesenvError, match="load it with env"):
        alone.learn(1)
    with pytest.raises(GamesenvError, match="not trained on"):
        Genetic.load(tmp_path / "run", "Stones-21")
    assert Genetic.load(tmp_path / "run", nim.Nim()).learn(1).generation == 3


def test_history_has_each_generations_fitness_and_allele_shares_and_a_table():
    agent = Genetic("Stones-21", **TINY).learn(5)
    numbers, shares = agent.history.allele_shares()
    assert numbers == agent.history.kept == [0, 1, 2, 3, 4]
    genes, fitness, wins = agent.history.population(3)
    assert agent.history.fitness[3].tolist() == [max(fitness), sum(fitness) / 8, min(fitness)]
    assert shares[3].tolist() == [[list(column).count(action) / 8 for action in range(3)] for column in genes.T]
    rows = list(csv.DictReader(agent.history.csv(3).splitlines()))
    assert [(int(row["wins"]), int(row["count_7"])) for row in rows] == list(zip(wins, genes[:, 7], strict=True))


def test_a_long_history_is_thinned_evenly_within_its_budget(monkeypatch):
    monkeypatch.setattr(history, "BUDGET", 10 * 8 * (21 * 4 + 16))
    agent = Genetic("Stones-21", **TINY)
    for generation in range(100):
        *kept, latest = agent.step().history.kept
        assert len(kept) < 10
        assert latest == generation
    assert kept == list(range(0, 99, 16))
    assert len(agent.history.fitness) == 100
    with pytest.raises(GamesenvError, match="Generation 5 is not kept"):
        agent.history.population(5)


def edited(tmp_path, change):
    Genetic("Reversi-4x4", **TINY).save(tmp_path)
    config = json.loads((tmp_path / folders.CONFIG).read_text())
    change(config["model"])
    (tmp_path / folders.CONFIG).write_text(json.dumps(config))
    return tmp_path


def test_loading_never_seats_a_command(tmp_path):
    agent = Genetic.load(edited(tmp_path, lambda model: model.update(opponent=f"gtp:touch {tmp_path}/ran")))
    with pytest.raises(GamesenvError, match="opponent='gtp:touch"):
        agent.learn(1)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.pop("genome"),
        lambda model: model["genome"].update(kind="network"),
        lambda model: model["genome"].update(codes=[0, 1, 99]),
        lambda model: model["genome"].update(shape=[2, 6, 6]),
        lambda model: model.update(settings=7),
    ],
)
def test_a_config_that_does_not_fit_the_genes_is_refused(change, tmp_path):
    with pytest.raises(GamesenvError, match="damaged"):
        Genetic.load(edited(tmp_path, change))


def test_a_run_of_format_1_still_loads_whole_and_is_unbeatable():
    agent = Genetic.load(DATA / "genetic-format-1")
    assert gamesenv.grade(DATA / "genetic-format-1", "Reversi-4x4").worst_case[1] == 1
    assert len(agent.history.fitness) == agent.generation == agent.history.kept[-1] + 1

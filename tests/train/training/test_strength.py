"""Training by steps, so that the results do not depend on the machine's speed."""

import runpy
import sys
from unittest import mock

import pytest

import gamesenv
from gamesenv_train import cli
from tests import measuring
from tests.support import PRECISION, ROOT, SEED

pytestmark = [pytest.mark.slow, pytest.mark.learning]


@pytest.fixture(autouse=True)
def with_few_measurements(monkeypatch):
    measuring.sparingly(monkeypatch)


def train(line, folder, agent="dqn"):
    assert cli.run(["train", agent, *line.split(), "--seed", str(SEED), "--out", str(folder)]) == 0
    return folder


def test_against_random_it_nears_the_ceiling(tmp_path):
    result = gamesenv.evaluate(
        train("Tricolore-5x5 --opponent random --steps 800000", tmp_path), "Tricolore-5x5", games=10_000
    )
    assert result.mean_return >= 0.93
    assert result.illegal_moves == 0


@pytest.mark.parametrize(
    "recipe", ["--steps 1000000", "--opponent snapshots --steps 600000", "--recipe duel --steps 200000"]
)
def test_self_play_is_unbeatable_as_white_on_reversi_4x4(recipe, tmp_path):
    assert gamesenv.grade(train(f"Reversi-4x4 {recipe}", tmp_path), "Reversi-4x4").worst_case[1] == 1


def script(name, *arguments):
    with mock.patch.object(sys, "argv", [name, *map(str, arguments)]):
        return runpy.run_path(str(ROOT / "train" / "scripts" / name))


def test_the_dqn_script_beats_random_from_each_seat(tmp_path):
    result = script("dqn.py", 150_000, tmp_path, SEED)["result"]
    assert min(result.by_seat) > 0.7
    assert result.illegal_moves == 0


def test_the_self_play_script_finds_perfect_play():
    assert script("self_play.py", "Stones-21", 200, SEED)["grade"].exploitability == 0


def test_the_alphazero_script_is_unbeatable_as_white(tmp_path):
    assert script("alphazero.py", 80, tmp_path, SEED)["grade"].worst_case[1] == 1


def test_the_genetic_script_is_unbeatable_as_the_first_player(tmp_path):
    """Its league finds perfect play for about 85% of seeds, so no one seed must."""
    seeds = range(20 * SEED, 20 * SEED + 20)
    worst_cases = [script("genetic.py", 200, tmp_path / str(seed), seed)["grade"].worst_case[0] for seed in seeds]
    assert worst_cases.count(1) > 10


@pytest.mark.parametrize("name", ["Tricolore-5x5", "Quoridor-3x3"])
def test_alphazero_cannot_be_exploited(name, tmp_path):
    folder = train(f"{name} --iterations 120 --precision {PRECISION}", tmp_path, "alphazero")
    assert gamesenv.grade(folder, name, positions=100).exploitability == 0


def test_evolution_is_unbeatable_as_white_on_reversi_4x4(tmp_path):
    assert gamesenv.grade(train("Reversi-4x4 --generations 100", tmp_path, "genetic"), "Reversi-4x4").worst_case[1] == 1

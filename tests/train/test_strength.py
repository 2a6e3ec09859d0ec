"""Training by steps, so that the results do not depend on the machine's speed."""

import runpy
import sys

import pytest

import gamesenv
from gamesenv_train import cli
from tests.support import ROOT

pytestmark = pytest.mark.slow


def train(line, folder):
    assert cli.run(["train", "dqn", *line.split(), "--out", str(folder)]) == 0
    return folder


def test_the_default_recipe_nears_the_ceiling_against_random(tmp_path):
    result = gamesenv.evaluate(train("Tricolore-5x5 --steps 500000", tmp_path), "Tricolore-5x5", games=10_000)
    assert result.mean_return >= 0.93
    assert result.illegal_moves == 0


@pytest.mark.parametrize("recipe", ["--opponent self --steps 600000", "--recipe duel --steps 200000"])
def test_self_play_is_unbeatable_as_white_on_reversi_4x4(recipe, tmp_path):
    assert gamesenv.grade(train(f"Reversi-4x4 {recipe}", tmp_path), "Reversi-4x4").worst_case[1] == 1


def test_the_shipped_script_beats_random_from_each_seat(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["dqn.py", "150000", str(tmp_path)])
    result = runpy.run_path(str(ROOT / "train" / "scripts" / "dqn.py"))["result"]
    assert min(result.by_seat) > 0.7
    assert result.illegal_moves == 0

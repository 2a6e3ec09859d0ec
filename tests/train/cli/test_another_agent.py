"""An agent of another package gets the commands through its entry point."""

import os
from pathlib import Path

import pytest

import gamesenv
import gamesenv_train
from gamesenv import GamesenvError
from gamesenv_agents import registry
from gamesenv_train import cli
from gamesenv_train.training import metrics
from tests import measuring
from tests.climber import Climber
from tests.support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore:.*distinct")


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    """What pip would write for a package with the entry point. Returns a function that uninstalls it."""
    info = tmp_path / "site" / "climber-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: climber\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[gamesenv.agents]\nclimber = tests.climber:ClimberSettings\n")
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(info.parent), str(ROOT)]), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    measuring.sparingly(monkeypatch, rows=2)
    registry._entries.cache_clear()

    def uninstall():
        (info / "entry_points.txt").write_text("")
        registry._entries.cache_clear()

    yield uninstall
    uninstall()


def command(line):
    assert cli.run(line.split()) == 0


@pytest.mark.slow
def test_it_trains_resumes_reports_and_loads(installed):
    game = gamesenv.load("Stones-21", target=4)
    train = "train climber Stones-21 --option target=4 --set step_size=2"
    command(f"{train} --iterations 60 --out whole")
    command(f"{train} --iterations 20 --out halves")
    command(f"{train} --iterations 60 --out halves --resume")
    assert Climber.load("halves").weights.tolist() == Climber.load("whole").weights.tolist()
    assert Climber.load("whole").run_settings.step_size == 2
    assert gamesenv.grade("whole", game).worst_case[0] == 1

    command("report whole --out report")
    assert "climber" in Path("report/report.html").read_text(encoding="utf-8")
    assert gamesenv_train.summarize("whole")[0]["grade/worst_case_0"] == 1
    assert metrics.last(Path("whole"))["fitness/return"] > 0.3

    installed()
    with pytest.raises(GamesenvError, match="'climber' agent, which is not installed"):
        gamesenv.player("whole", game)


@pytest.mark.slow
def test_it_is_swept():
    command("sweep climber Stones-21 --iterations 3 --set step_size=0.5,2 --seeds 2 --out sweep")
    rows = gamesenv_train.summarize("sweep")
    assert [(row["step_size"], row["seeds"]) for row in rows] == [(0.5, [0, 1]), (2, [0, 1])]

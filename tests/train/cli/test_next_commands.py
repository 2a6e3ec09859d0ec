"""Every command that is printed for the user works when it is pasted into a new shell."""

import json
import os
import re
import shlex
import shutil
import signal
import sys
from pathlib import Path

import pytest

from gamesenv.core.system import command_lines
from gamesenv.games import catalog
from gamesenv_agents.genetic.settings import GeneticRunSettings
from gamesenv_agents.runs import folders
from gamesenv_train import cli
from gamesenv_train.sweeps import planning
from gamesenv_train.training import final_evaluation, monitor, run_log, settings
from gamesenv_train.training.stopping import Stopped
from tests import measuring
from tests.support import DATA, ROOT

NETWORK = """
import math
import torch

class Tiny(torch.nn.Module):
    def __init__(self, observation_shape, num_actions, num_seats):
        super().__init__()
        self.actions = num_actions
        self.layer = torch.nn.Linear(math.prod(observation_shape), num_actions + num_seats)

    def forward(self, observations):
        outputs = self.layer(observations.flatten(1))
        return outputs[:, : self.actions], outputs[:, self.actions :].tanh()
"""
HIDDEN_GAME = """
import gamesenv
from tests.nim import NimFromASeededPile

gamesenv.register("SeededNim", gamesenv.from_pettingzoo(NimFromASeededPile()))
"""
GENETIC = "--generations 2 --set population=8"
ALPHAZERO = "--iterations 2 --set games=4 --set eval_opponents=[] --network 'my files/tiny_net.py:Tiny'"
PIG = "--games 'my files/my_pig.py'"


@pytest.fixture(autouse=True)
def in_a_folder_with_the_users_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my files").mkdir()
    shutil.copy(ROOT / "train" / "scripts" / "pig.py", "my files/my_pig.py")
    Path("my files/tiny_net.py").write_text(NETWORK)
    Path("my files/seeded_nim.py").write_text(HIDDEN_GAME)
    measuring.sparingly(monkeypatch, rows=2)
    for name in ("GAMES", "GAMES_WITH_SEARCH", "GAMES_AGAINST_GREEDY", "POSITIONS"):
        monkeypatch.setattr(final_evaluation, name, 4)


@pytest.fixture
def paste(capsys):
    """Return a function that runs a command line, forgets the user's files, and returns what was printed."""

    def run(line, status=0):
        games = dict(catalog._CATALOG)
        program, *words = command_lines.split(line)
        result = cli.run(words)
        catalog._CATALOG.clear()
        catalog._CATALOG.update(games)
        for module in ("my_pig", "tiny_net", "seeded_nim"):
            sys.modules.pop(module, None)
        text = "".join(capsys.readouterr())
        assert (program, result) == ("gamesenv", status), text
        return text

    return run


def typed(line):
    """Return a POSIX command line in the quoting of this system's shell."""
    return command_lines.join(["gamesenv", *shlex.split(line)])


def after(lead, text):
    return re.search(f"{lead}: (.*)", text)[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "out"),
    [
        (f"{PIG} train genetic Pig --option goal=6 {GENETIC}", "my runs/it's a pig"),
        (f"--games 'my files/seeded_nim.py' train genetic SeededNim {GENETIC}", "random"),
        (f"train genetic 'openspiel:nim(pile_sizes=2;3)' --option is_misere=False {GENETIC}", "-nim"),
        (f"train genetic Counting-30 --option players=4 {GENETIC}", "mcts:5/four"),
        (f"train alphazero Stones-21 --option target=7 {ALPHAZERO}", "greedy"),
    ],
    ids=["own game", "hidden chance", "openspiel", "four seats", "own network"],
)
def test_a_stopped_training_is_resumed_and_then_rated_by_the_printed_commands(line, out, paste, monkeypatch):
    if "openspiel" in line:
        pytest.importorskip("pyspiel")
    update = monitor.Monitor.update
    with monkeypatch.context() as patch:
        patch.setattr(monitor.Monitor, "update", lambda *both: (signal.raise_signal(signal.SIGINT), update(*both)))
        stopped = paste(typed(f"{line} --out={shlex.quote(out)}"), 130)
    finished = paste(after("To continue", stopped))
    assert run_log.is_finished(Path(out))
    assert str(Path(out)) in paste(f"{after('Next', finished)} --games 4")
    assert f".{os.sep}{Path(out)}" in finished or out.startswith("my runs")


@pytest.mark.slow
def test_a_stopped_sweep_is_finished_and_reported_by_the_printed_commands(paste, monkeypatch):
    def stop(*arguments):
        raise Stopped(signal.SIGINT, saved=True)

    # The sweep finds its runs finished, so it starts no process.
    line = f"alphazero Pig --option goal=6 {ALPHAZERO}"
    for seed in (0, 1):
        paste(typed(f"{PIG} train {line} --seed {seed} --out 'my sweep/seed-{seed}'"))
    with monkeypatch.context() as patch:
        patch.setattr(planning, "plan", lambda *arguments: [])
        patch.setattr(planning, "run", stop)
        stopped = paste(typed(f"{PIG} sweep {line} --seeds 2 --out 'my sweep'"), 130)
    reported = paste(after("Next", paste(after("To continue", stopped))))
    assert "data:image/gif" in Path(re.search("The report is (.*)", reported)[1]).read_text(encoding="utf-8")


@pytest.mark.slow
def test_an_undecided_report_prints_the_command_that_plays_more_games(paste, monkeypatch):
    monkeypatch.setattr("gamesenv_train.reports.elo._FINAL_MEETINGS", 1)
    monkeypatch.setattr("gamesenv_train.reports.charts.as_file", lambda figure, kind: b"")
    for label in "ab":
        paste(typed(f"{PIG} train genetic Pig --option goal=6 {GENETIC} --label {label} --out 'my runs/{label}'"))
    first = paste(typed(f"{PIG} report 'my runs'"))
    rated = paste(f"{after('To play more games', first)} --games 1")
    assert "Measure: Elo" in paste(after("To play more games", rated))


def test_the_flag_that_an_error_advises_gives_the_runs_own_value(paste):
    run = shutil.copytree(DATA / "genetic-format-5", Path("run"))
    config = json.loads((run / folders.CONFIG).read_text())
    opponents = ["random", f"gtp:'my engines/{'x' * 100}' --levels 1,2"]
    config["training"]["eval_opponents"] = opponents
    (run / folders.CONFIG).write_text(json.dumps(config))
    refusal = paste("gamesenv train genetic Stones-21 --out run --resume --generations 9", 2)
    flag, assignment = command_lines.split(re.search("give (.*) again", refusal)[1])
    name, text = settings.split_assignment(GeneticRunSettings, assignment)
    assert (flag, settings.parse_value(GeneticRunSettings, name, text)) == ("--set", opponents)

"""What Windows does in its own way, played out on any system."""

import errno
import logging
import os
import shutil
import time
from pathlib import Path

import pytest

import gamesenv
from gamesenv.core.system import command_lines, files
from gamesenv_agents import registry
from gamesenv_agents.runs import checkpoints, folders, history
from gamesenv_train import cli
from gamesenv_train.sweeps import launching
from gamesenv_train.training import metrics, run_log
from tests import measuring

TRAIN = ["train", "genetic", "Stones-21", "--generations", "10", "--set", "population=8"]


@pytest.fixture
def held(monkeypatch, tmp_path):
    """Paths that another program has open are those for which `held.is_open` is true. Windows refuses to touch them."""

    def refusing(change):
        def changed(*paths, **keywords):
            if any(Path(path).exists() and changed_by.is_open(Path(path)) for path in paths):
                error = PermissionError(errno.EACCES, "Access is denied")
                error.winerror = 5
                raise error
            return change(*paths, **keywords)

        return changed

    changed_by = type("Program", (), {"is_open": staticmethod(lambda path: False)})()
    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    monkeypatch.setattr(files, "_PATIENCE", 0.5)
    monkeypatch.setattr(files, "_PAUSE", 0)
    monkeypatch.chdir(tmp_path)
    measuring.sparingly(monkeypatch, rows=5)
    return changed_by


def what_a_run_holds(folder):
    weights = {name: tensor.tolist() for name, tensor in folders.read(folder).tensors.items()}
    steps = [row["steps"] for row in metrics.read(folder)]
    return weights, steps, (folder / folders.INDIVIDUALS).read_bytes(), run_log.is_finished(folder)


def test_a_run_survives_a_scanner_that_opens_each_file_for_a_moment(held):
    assert cli.run([*TRAIN, "--out", "alone"]) == 0
    tries = []
    held.is_open = lambda path: tries.append(path) or tries.count(path) % 3 == 1
    assert cli.run([*TRAIN, "--out", "scanned"]) == 0
    assert what_a_run_holds(Path("scanned")) == what_a_run_holds(Path("alone"))


def test_a_run_goes_on_while_its_files_stay_open_and_writes_them_once_they_are_closed(held, monkeypatch):
    assert cli.run([*TRAIN, "--out", "alone"]) == 0
    open_names = {folders.METRICS, folders.WEIGHTS, "000001.safetensors"}
    held.is_open = lambda path: "watched" in path.parts and path.name in open_names
    asked_for = []

    def close_it(message, path):
        asked_for.append(path.name)
        open_names.remove(path.name)

    monkeypatch.setattr(logging.getLogger("gamesenv"), "warning", close_it)
    assert cli.run([*TRAIN, "--out", "watched"]) == 0
    assert sorted(asked_for) == sorted([folders.METRICS, folders.WEIGHTS])
    assert what_a_run_holds(Path("watched")) == what_a_run_holds(Path("alone"))
    assert not list(Path("watched").rglob("*.tmp"))


def test_a_run_whose_metrics_are_open_is_not_half_overwritten(held, capsys):
    assert cli.run([*TRAIN, "--out", "run"]) == 0
    shutil.copytree("run", "before")
    held.is_open = lambda path: path.name == folders.METRICS
    assert cli.run([*TRAIN, "--out", "run", "--overwrite", "--seed", "5"]) == 2
    assert "Another program has it open" in capsys.readouterr().err
    assert what_a_run_holds(Path("run")) == what_a_run_holds(Path("before"))


@pytest.mark.parametrize(
    ("words", "line"),
    [
        (["serve", "--runs", r"runs\demo"], r"serve --runs runs\demo"),
        ([r"C:\Program Files\engine.exe", "-l", "3"], r'"C:\Program Files\engine.exe" -l 3'),
        (["-c", 'print("a")'], '-c "print(""a"")"'),
        (["R&D", "a,b", "", "O'Brien", "run@64"], '"R&D" "a,b" "" "O\'Brien" run@64'),
    ],
)
def test_command_lines_follow_the_rules_of_windows(words, line, monkeypatch):
    monkeypatch.setattr(command_lines, "ON_WINDOWS", True)
    assert command_lines.join(words) == line
    assert command_lines.split(line) == words


def test_an_engines_command_may_hold_apostrophes_and_quotes_inside_a_word(monkeypatch):
    monkeypatch.setattr(command_lines, "ON_WINDOWS", True)
    assert command_lines.split(r"""C:\O'Brien\e.exe --book="my book" #1""") == [
        r"C:\O'Brien\e.exe",
        "--book=my book",
        "#1",
    ]
    assert command_lines.join(["my runs\\"]) == r'"my runs\\"'


@pytest.mark.slow
def test_a_run_of_a_sweep_that_is_told_to_stop_saves_its_training_first(tmp_path):
    load = launching.pickled(gamesenv.load("Stones-21"), {})
    launcher = launching.Launcher(registry.settings_class("genetic"), load, lambda *run: "a sweep")
    process = launcher.start({"minutes": 10}, tmp_path, resume=False, threads=1)
    deadline = time.perf_counter() + 300
    while len(history.snapshots(tmp_path)) < 2 and time.perf_counter() < deadline:
        time.sleep(0.1)
    process.stop()
    assert "All the training so far" in process.error()
    assert checkpoints.latest(tmp_path)["done"] == folders.read(tmp_path).counters["generations"] > 0

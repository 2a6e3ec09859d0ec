"""Training from Python, settings by name, repeating a run, sweeps, and reports of them."""

import csv
import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import gamesenv
import gamesenv_train
from gamesenv import GamesenvError
from gamesenv_agents.runs import folders
from gamesenv_train import cli
from gamesenv_train.sweeps import launching
from gamesenv_train.training import metrics
from tests import measuring


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    measuring.sparingly(monkeypatch, rows=2)


def weights(run):
    return Path(run, folders.WEIGHTS).read_bytes()


def log(run):
    """Each start and resume."""
    entries = map(json.loads, Path(run, "log.jsonl").read_text().splitlines())
    return [entry for entry in entries if entry["event"] != "finish"]


def test_python_and_the_command_train_the_same_run():
    run = gamesenv_train.train("genetic", "Stones-21", generations=3, seed=4, population=20, out="a")
    assert (
        cli.run(
            [
                "train",
                "genetic",
                "Stones-21",
                "--generations",
                "3",
                "--seed",
                "4",
                "--set",
                "population=20",
                "--out",
                "b",
            ]
        )
        == 0
    )
    assert weights(run) == weights("b")
    assert (run.agent.generation, run.metrics[-1]["steps"]) == (3, metrics.last(Path("b"))["steps"])
    assert "population=20" in log("a")[0]["command"]


def test_a_near_miss_is_answered_with_the_right_name(capsys):
    with pytest.raises(GamesenvError, match="Did you mean 'learning_rate'"):
        gamesenv_train.train("dqn", "Stones-21", learning_rat=0.1)
    assert cli.run(["train", "alphazero", "Stones-21", "--set", "widht=8"]) == 2
    assert "Did you mean 'width'" in capsys.readouterr().err
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("agent", ["dqn", "genetic", "alphazero"])
def test_a_run_that_was_given_minutes_is_repeated_from_its_config(agent):
    gamesenv_train.train(agent, gamesenv.load("Stones-21", target=9), minutes=0.005, seed=3, out="a")
    again = gamesenv_train.train(agent, "Stones-21", config="a/config.json", out="b")
    assert again.game.options["target"] == 9
    assert folders.read("b").config.training == folders.read("a").config.training


def test_a_config_never_starts_the_program_that_it_names():
    gamesenv_train.train("genetic", "Reversi-4x4", generations=1, population=20, out="a")
    config = json.loads(Path("a/config.json").read_text())
    config["training"]["opponent"] = "gtp:touch ran"
    Path("a/config.json").write_text(json.dumps(config))
    with pytest.raises(GamesenvError, match="again"):
        gamesenv_train.train("genetic", "Reversi-4x4", config="a/config.json")
    assert not Path("ran").exists()


def test_a_run_records_its_versions_and_each_resume_and_says_when_it_is_finished(capsys):
    line = "train genetic Stones-21 --out run --generations"
    assert cli.run(f"{line} 2".split()) == cli.run(f"{line} 3 --resume".split()) == 0
    assert ["--resume" in entry["command"] for entry in log("run")] == [False, True]
    assert log("run")[0]["gamesenv"] == gamesenv.__version__
    capsys.readouterr()
    cli.run(f"{line} 3 --resume".split())
    assert "finished" in "".join(capsys.readouterr())


def test_alphazeros_bare_network_is_logged_against_the_opponents_that_are_set():
    settings = {"eval_opponents": ["greedy"], "eval_games": 4, "eval_simulations": 2, "games": 8}
    row = gamesenv_train.train("alphazero", "Stones-21", iterations=1, **settings).metrics[-1]
    assert len([name for name in row if "greedy" in name and "return" in name]) == 2
    assert not [name for name in row if "random" in name]


def test_a_sweep_checks_every_value_before_it_starts(capsys):
    assert (
        cli.run(["sweep", "dqn", "Stones-21", "--steps", "100", "--set", "learning_rate=0.1,-1", "--out", "sweep"]) == 2
    )
    assert "learning_rate" in capsys.readouterr().err
    assert not Path("sweep").exists()


@pytest.mark.slow
def test_a_sweep_finishes_what_is_missing_and_its_report_has_a_band_for_each_group(capsys, monkeypatch):
    folder = Path.cwd()
    monkeypatch.undo()  # The repeated run is evaluated as the sweep's own processes do it.
    monkeypatch.chdir(folder)
    sweep = [
        "sweep",
        "dqn",
        "Stones-21",
        "--steps",
        "2000",
        "--seeds",
        "2",
        "--set",
        "learning_rate=0.002,0.0001",
        "--out",
        "sweep",
    ]
    start_run = launching.Launcher.start

    def one_fails(launcher, values, out, *others):
        return start_run(launcher, values | {"crash": 1} if "0.002/seed-1" in out.as_posix() else values, out, *others)

    with monkeypatch.context() as patch:
        patch.setattr(launching.Launcher, "start", one_fails)
        assert cli.run(sweep) == 1
    assert "3 of 4 runs are finished" in capsys.readouterr().out
    assert cli.run(sweep) == 0
    folders = sorted(path.parent for path in Path("sweep").rglob("config.json"))
    assert [len(log(each)) for each in folders] == [1] * 4

    assert cli.run(["report", "sweep", "--x", "steps", "--out", "report"]) == 0
    rows = gamesenv_train.summarize("sweep")
    assert sorted((row["learning_rate"], row["runs"]) for row in rows) == [(0.0001, 2), (0.002, 2)]
    with Path("report/results.csv").open(encoding="utf-8-sig") as file:
        assert [row["label"] for row in csv.DictReader(file)] == [row["label"] for row in rows]
    picture = Path("report/learning.svg").read_text()
    assert all(row["label"] in picture and row["label"] in Path("report/results.md").read_text() for row in rows)
    assert picture.count('id="band') == 2

    assert cli.run(["train", "dqn", "Stones-21", "--config", str(folders[0] / "config.json"), "--out", "again"]) == 0
    assert weights("again") == weights(folders[0])


def test_repeated_games_are_counted_once():
    players = "pretrained@0", "Reversi-6x6", "pretrained@2"
    with pytest.warns(UserWarning, match="Only 2 of 200 games were distinct"):
        repeated = gamesenv.evaluate(*players, games=200)
    assert repeated.standard_error > 0.3
    varied = gamesenv.evaluate(*players, games=200, opening_plies=None, seat=1)
    assert varied.distinct_games > 100
    assert varied.standard_error < 0.1
    assert varied.by_seat[1] == varied.mean_return


@pytest.mark.parametrize(("name", "first", "second"), [("network", "mlp", "convolutions"), ("actors", 1, 2)])
def test_a_sweep_does_not_take_runs_with_other_settings_for_its_own(name, first, second, capsys):
    gamesenv_train.train(
        "alphazero", "Reversi-4x4", iterations=1, eval_opponents=[], out="sweep/seed-0", **{name: first}
    )
    line = f"sweep alphazero Reversi-4x4 --iterations 1 --seeds 1 --set eval_opponents=[] --out sweep --set {name}="
    assert cli.run(f"{line}{first}".split()) == 0
    assert cli.run(f"{line}{second}".split()) == 2
    assert name in capsys.readouterr().err


@pytest.mark.parametrize("status", [0, 130])
def test_a_sweep_does_not_count_a_run_that_ended_without_a_word(status, monkeypatch, capsys):
    start = subprocess.Popen
    silent = [sys.executable, "-c", f"raise SystemExit({status})"]
    monkeypatch.setattr(subprocess, "Popen", lambda command, **keywords: start(silent, **keywords))
    assert cli.run(["sweep", "genetic", "Stones-21", "--seeds", "1", "--out", "sweep"]) == 1
    assert "0 of 1 runs are finished" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("agent", "length"),
    [("dqn", {"steps": 1200, "threads": 2}), ("alphazero", {"iterations": 1}), ("genetic", {"generations": 1})],
)
def test_training_leaves_the_callers_process_as_it_was(agent, length, monkeypatch):
    def process_state():
        generators = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()
        return sys.float_info.min / 2 > 0, torch.get_num_threads(), generators

    gpu_seeds = []
    monkeypatch.setattr(torch.cuda, "manual_seed_all", gpu_seeds.append)
    before = process_state()
    gamesenv_train.train(agent, "Stones-21", **length)
    assert process_state() == before
    assert not gpu_seeds

"""Runs that are stopped, killed or starved, and what becomes of them."""

import json
import os
import pickle
import shutil
import signal
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

import gamesenv
from gamesenv_agents import AlphaZero
from gamesenv_agents.alphazero.learner import Learner
from gamesenv_agents.common.progress import Progress
from gamesenv_agents.dqn.model import MaskedDQN
from gamesenv_agents.runs import checkpoints, folders, tensor_files
from gamesenv_train import cli
from gamesenv_train.cli import next_commands
from gamesenv_train.training import metrics, monitor, stopping
from tests import measuring
from tests.agents.runs.test_runs import Trap
from tests.support import DATA

SMALL_DQN = "layers = [16]\nenvs = 8\nbatch_size = 16\nlearning_starts = 100\nbuffer_size = 400\n"
SMALL_DQN += "target_update_interval = 100\nsnapshot_every = 40\n"
SMALL_ZERO = "width = 8\ngames = 8\nbatch_size = 16\nsearch_simulations = 4\nwindow = 300\npromotion_games = 4\n"
CASES = {
    "dqn": ("dqn Tricolore-6x6 --steps 800 --opponent mcts:3", SMALL_DQN),
    "self-play": ("dqn Reversi-6x6 --steps 1600 --opponent self", SMALL_DQN),
    "snapshots": ("dqn Reversi-6x6 --steps 800 --opponent snapshots", SMALL_DQN),
    "duel": ("dqn Stones-21 --steps 800 --recipe duel", SMALL_DQN),
    "alphazero": ("alphazero Reversi-6x6 --iterations 20", SMALL_ZERO + 'network = "patterns"'),
    "greedy seats": ("alphazero Counting-30-3p --iterations 20", SMALL_ZERO + "greedy_seats = 0.5"),
    "classic": ("alphazero Stones-21 --iterations 20 --recipe classic", SMALL_ZERO + "promotion_every = 3"),
    "genetic": ("genetic Stones-21 --generations 20", "population = 8"),
}


@pytest.fixture(autouse=True)
def quick_measures_in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    measured = gamesenv.evaluate("random", "Stones-21", games=2)
    monkeypatch.setattr(gamesenv, "evaluate", lambda *arguments, **keywords: measured)
    monkeypatch.setattr(monitor, "is_small", lambda game: False)
    measuring.sparingly(monkeypatch, rows=5)


def train(case, *more):
    line, config = CASES[case]
    Path("config.toml").write_text(config)
    return cli.run(["train", *line.split(), "--config", "config.toml", *more])


def at_share(monkeypatch, share, happening):
    """Once, when training has come so far."""
    update = monitor.Monitor.update

    def watched(self, *arguments):
        if self.progress.share >= share:
            monkeypatch.setattr(monitor.Monitor, "update", update)
            happening()
        update(self, *arguments)

    monkeypatch.setattr(monitor.Monitor, "update", watched)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.suffix in (".json", ".safetensors")}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_a_run_stopped_twice_and_resumed_equals_an_unbroken_one(case, monkeypatch):
    assert train(case, "--out", "whole") == 0
    at_share(monkeypatch, 0.42, lambda: signal.raise_signal(signal.SIGTERM))
    assert train(case, "--out", "pieces") == 143
    at_share(monkeypatch, 0.73, lambda: signal.raise_signal(signal.SIGINT))
    assert train(case, "--out", "pieces", "--resume") == 130
    assert cli.run(["train", *CASES[case][0].split()[:2], "--out", "pieces", "--resume"]) == 0
    assert Path("pieces", folders.WEIGHTS).read_bytes() == Path("whole", folders.WEIGHTS).read_bytes()
    steps = [row["steps"] for row in metrics.read(Path("pieces"))]
    assert steps == sorted(set(steps))
    assert steps[0] == 0
    assert len(list(Path("pieces", checkpoints.FOLDER).iterdir())) == checkpoints.KEPT


def test_minutes_are_further_time_and_a_count_is_the_total(capsys):
    assert train("genetic") == 0
    assert train("genetic", "--resume") == 2
    assert "is finished, after 20 generations" in capsys.readouterr().err
    run, again = Path("runs/Stones-21-genetic-1"), ["train", "genetic", "Stones-21", "--resume"]
    assert cli.run([*again, "--generations", "25"]) == 0
    before = metrics.last(run)
    assert cli.run([*again, "--minutes", "0.002"]) == 0
    assert before["generation"] == 25 < metrics.last(run)["generation"]
    assert metrics.last(run)["time/seconds"] >= before["time/seconds"] + 0.12


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("genetic Stones-21 --seed 3", "has seed = 0"),
        ("genetic Stones-21 --option target=9", "trained on Stones-21, not on"),
        ("dqn Stones-21", "holds a 'genetic' agent"),
        ("genetic Stones-21 --overwrite", "not both"),
        ("genetic Stones-21 --out absent", "no run at absent"),
    ],
)
def test_resuming_with_other_settings_is_refused(line, named, capsys):
    train("genetic", "--out", "run")
    before = contents("run")
    assert cli.run(["train", *line.split()[:2], "--out", "run", "--resume", "--minutes", "1", *line.split()[2:]]) == 2
    assert named in capsys.readouterr().err
    assert contents("run") == before


@pytest.mark.parametrize("protocol", ["gtp", "nboard"])
def test_resuming_never_starts_a_command_that_a_run_names(protocol, capsys):
    train("genetic", "--out", "run")
    config = json.loads(Path("run", folders.CONFIG).read_text())
    config["training"]["opponent"] = f"{protocol}:touch sprung"
    Path("run", folders.CONFIG).write_text(json.dumps(config))
    assert train("genetic", "--out", "run", "--resume") == 2
    assert "never starts a command" in capsys.readouterr().err


@pytest.mark.parametrize("flag", ["--resume", "--overwrite"])
def test_a_second_trainer_is_refused_and_the_first_goes_on(flag, monkeypatch, capsys):
    statuses = []
    at_share(monkeypatch, 0.5, lambda: statuses.append(train("genetic", "--out", "run", flag)))
    assert (train("genetic", "--out", "run"), statuses) == (0, [2])
    assert "Another trainer is writing" in capsys.readouterr().err


@pytest.mark.slow
def test_a_full_disk_leaves_the_last_checkpoint_and_the_run_ends_as_an_unbroken_one(monkeypatch, capsys):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        at_share(patch, 0.5, lambda: patch.setattr(os, "fsync", full))
        assert train("classic", "--out", "run") == 2
    assert "No space left on device: 'run/checkpoints" in capsys.readouterr().err
    assert (train("classic", "--out", "run", "--resume"), train("classic", "--out", "whole")) == (0, 0)
    assert Path("run", folders.WEIGHTS).read_bytes() == Path("whole", folders.WEIGHTS).read_bytes()


@pytest.mark.parametrize(("case", "learner", "update"), [("classic", Learner, "update"), ("dqn", MaskedDQN, "train")])
def test_a_loss_that_turns_nan_stops_the_run_and_keeps_the_last_good_checkpoint(
    case, learner, update, monkeypatch, capsys
):
    original, good = getattr(learner, update), {}

    def poisoned(self, *arguments, **keywords):
        good.update(contents("run"))
        for parameter in (self.network if learner is Learner else self.q_net).parameters():
            parameter.data[...] = torch.nan
        return original(self, *arguments, **keywords)

    at_share(monkeypatch, 0.5, lambda: monkeypatch.setattr(learner, update, poisoned))
    assert train(case, "--out", "run") == 2
    assert "The loss became nan" in capsys.readouterr().err
    assert contents("run") == good
    assert checkpoints.latest(Path("run"))["done"] > 0


def rewritten(change):
    def harm(path):
        tensors, notes = tensor_files.read_tensors(path)
        change(tensors, notes)
        tensor_files.write_tensors(path, tensors, notes)

    return harm


def scramble_rows(tensors, notes):
    for tensor in tensors.values():
        if tensor.dtype == torch.uint64:
            tensor.numpy()[:, 3:] = 2**63


@pytest.mark.parametrize(
    ("harm", "named"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "is not a whole safetensors file"),
        (lambda path: path.write_bytes(pickle.dumps(Trap("sprung"))), "is not a whole safetensors file"),
        (rewritten(lambda tensors, notes: notes.update(format=4)), "has format 4"),
        (rewritten(scramble_rows), "impossible in Stones-21"),
    ],
)
def test_a_damaged_checkpoint_is_refused_by_name(harm, named, capsys):
    train("classic", "--out", "run", "--iterations", "2")
    for path in Path("run", checkpoints.FOLDER).iterdir():
        harm(path)
    assert cli.run(["train", "alphazero", "Stones-21", "--out", "run", "--resume", "--iterations", "3"]) == 2
    assert named in capsys.readouterr().err
    assert not Path("sprung").exists()


def test_the_checkpoint_before_a_damaged_one_is_used(caplog):
    train("genetic", "--out", "run")
    before = Path("run", folders.WEIGHTS).read_bytes()
    max(Path("run", checkpoints.FOLDER).iterdir()).write_bytes(b"")
    assert train("genetic", "--out", "run", "--resume") == 0
    assert "Going on from" in caplog.text
    assert Path("run", folders.WEIGHTS).read_bytes() == before


@pytest.mark.parametrize(
    ("name", "version"),
    [
        *product(["dqn", "duel", "alphazero", "genetic"], [1, 2]),
        *product(["dqn", "alphazero", "genetic"], [4]),
        *product(["dqn", "genetic"], [5]),
    ],
)
def test_a_stored_run_of_each_format_plays_and_resumes(name, version):
    run = folders.read(shutil.copytree(DATA / f"{name}-format-{version}", "run"))
    assert (run.config.format, checkpoints.latest(run.path) is not None) == (version, version > 1)
    game, agent = run.game(), run.config.agent.partition("-")[0]
    assert game.new().is_legal(gamesenv.player(run.path, game).act(game.new()))
    unit = {"dqn": "steps", "alphazero": "iterations", "genetic": "generations"}[agent]
    line = next_commands.resume(agent, game, Path("run"), {})
    assert cli.run([*line.split()[1:], f"--{unit}", str(run.counters[unit] + 2)]) == 0
    assert folders.read("run").counters[unit] >= run.counters[unit] + 2


def test_a_checkpoint_of_format_2_resumes():
    run = shutil.copytree(DATA / "alphazero-checkpoint-2", Path("run"))
    assert {tensor_files.read_tensors(path)[1]["format"] for path in (run / checkpoints.FOLDER).iterdir()} == {2}
    assert checkpoints.latest(run)["done"] == 4
    assert cli.run(["train", "alphazero", "Counting-30-3p", "--out", "run", "--resume", "--iterations", "6"]) == 0
    assert folders.read(run).counters["iterations"] == 6


def test_a_run_from_before_the_latest_features_plays_as_it_did_and_resumes():
    run = shutil.copytree(DATA / "alphazero-quoridor-format-3", Path("run"))
    agent = AlphaZero.load(run, simulations=0)
    analysis = agent.analyze(agent.game.replay("a1h"))
    assert analysis.value == pytest.approx(-0.534321, abs=1e-5)
    assert analysis.probabilities[[0, 2, 4]] == pytest.approx([0.225468, 0.149753, 0.240432], abs=1e-5)

    assert cli.run(["train", "alphazero", "Quoridor-3x3", "--out", "run", "--resume", "--iterations", "9"]) == 0
    was_unused = ~agent.tensors()["trunk.0.weight"].any(dim=0)
    assert was_unused.sum() == 264
    assert folders.read(run).tensors["trunk.0.weight"][:, was_unused].any()


@pytest.mark.parametrize(
    ("minutes", "seconds_each", "checkpoints_between"), [(10, 0, 19), (115, 0, 22), (600, 0, 119), (1, 5, 3)]
)
def test_checkpoints_come_every_five_minutes_and_leave_time_to_learn(
    minutes, seconds_each, checkpoints_between, tmp_path, monkeypatch
):
    progress, saved = Progress("steps", None, minutes), []
    monkeypatch.setattr(monitor, "time", SimpleNamespace(perf_counter=lambda: seconds_each * len(saved)))
    plan = gamesenv.load("Stones-21"), gamesenv.player("random", "Stones-21"), monitor.EvaluationPlan(), progress, 0
    watching = monitor.Monitor(
        tmp_path, *plan, lambda: saved.append(progress.seconds), lambda _: None, stopping.StopRequest()
    )
    for progress.seconds in range(60 * minutes):
        watching.update(progress.seconds)
    assert len(saved) == checkpoints_between

"""Crashes, full disks and closed pipes cost no work."""

import os
import subprocess
import sys

import pytest

import gamesenv
from gamesenv_agents.runs import folders
from gamesenv_train import cli


def with_closed_outputs(line, folder):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "gamesenv_train", *line.split()]
    try:
        return subprocess.run(command, stdout=writing, stderr=writing, cwd=folder, check=False, timeout=600).returncode
    finally:
        os.close(writing)


@pytest.mark.slow
def test_the_arena_writes_its_records_although_nobody_reads_its_output(tmp_path):
    assert with_closed_outputs("arena Stones-21 random greedy --games 6 --records out.pgn", tmp_path) == 0
    assert len(list(gamesenv.read_records(tmp_path / "out.pgn", "Stones-21"))) == 6


@pytest.mark.slow
def test_training_ends_although_nobody_reads_its_output(tmp_path):
    assert with_closed_outputs("train genetic Stones-21 --generations 5 --out run", tmp_path) == 0
    assert folders.read(tmp_path / "run").counters["generations"] == 5


def test_a_windows_path_in_toml_gets_a_hint(tmp_path, capsys):
    (tmp_path / "settings.toml").write_text('opponent = "C:\\Users\\me\\run"\n')
    assert cli.run(["train", "dqn", "Stones-21", "--config", str(tmp_path / "settings.toml")]) == 2
    assert "backslash" in capsys.readouterr().err

import contextlib
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import gamesenv_train
from gamesenv_train import cli
from gamesenv_train.reports import estimates
from tests import measuring
from tests.support import DATA

NAME = "<script>$\\x$ & _棋"


@pytest.mark.slow
def test_a_report_holds_all_its_pictures_and_keeps_names_as_text(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for source, name in (("dqn-format-2", NAME), ("genetic-format-2", "genetic"), ("alphazero-format-1", "no metrics")):
        shutil.copytree(DATA / source, Path("mine", name))
    assert cli.run(["report", "mine", "--out", "out"]) == 0
    page = Path("out/report.html").read_text(encoding="utf-8")
    pictures = sorted(path.name for path in Path("out").iterdir() if path.suffix in (".gif", ".png"))
    assert pictures == [
        "game-1.gif",
        "game-2.gif",
        "game-3.gif",
        "genes-2.png",
        "grades.png",
        "learning.png",
        "training.png",
    ]
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}
    assert page.count("data:image/gif") == 3
    assert "<script>" not in page
    assert "&lt;script&gt;$\\x$ &amp; _棋" in page
    with Image.open("out/game-1.gif") as gif:
        assert gif.n_frames > 3

    assert cli.run(["report", "mine/genetic", "--out", "out"]) == 2
    assert "--overwrite" in capsys.readouterr().err
    Path("out/notes.txt").write_text("mine")
    assert cli.run(["report", "mine/no metrics", "--out", "out", "--overwrite"]) == 0
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "game-1.gif",
        "notes.txt",
        "report.html",
        "results.csv",
        "results.md",
    ]


@pytest.mark.parametrize("seeds", [3, 5, 10])
@pytest.mark.parametrize("spread", ["normal", "flat"])
def test_the_interval_covers_the_true_mean_19_times_in_20(seeds, spread):
    rng = np.random.default_rng(seeds)
    values = rng.normal(0.3, 0.1, (seeds, 4000)) if spread == "normal" else rng.uniform(0.1, 0.5, (seeds, 4000))
    _, low, high = estimates.interval(values, "eval/return_vs_random")
    assert 0.91 < np.mean((low <= 0.3) & (high >= 0.3)) < 0.965


@pytest.mark.slow
def test_only_finished_runs_with_seeds_of_their_own_are_averaged(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    measuring.sparingly(monkeypatch, rows=2)

    def train(seed, stop_at=None):
        def progress(share, remark):
            if stop_at is not None and share >= stop_at:
                raise InterruptedError

        with contextlib.suppress(InterruptedError):
            gamesenv_train.train(
                "genetic", "Stones-21", generations=4, seed=seed, out=f"runs/{seed}", progress=progress
            )

    for seed, stop_at in [(1, None), (2, None), (3, 0.5), (4, 0.25), (5, None)]:
        train(seed, stop_at)
    gamesenv_train.train("genetic", "Stones-21", generations=6, resume=True, out="runs/5")
    shutil.copytree("runs/1", "runs/copy")

    rows = gamesenv_train.summarize("runs")
    assert [(row["seeds"], row["finished"]) for row in rows] == [([1, 2], True), ([3], False), ([5], True)]
    assert rows[2]["eval/return_vs_random_low"] < rows[2]["eval/return_vs_random"]
    assert cli.run(["report", "runs", "--out", "out"]) == 0
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert all(str(Path("runs", name)) in page for name in ("1", "2", "3", "4", "5", "copy"))
    assert "before it had trained" in caplog.text
    assert "same settings, seed and weights" in caplog.text

"""A report takes its figures from the final evaluation, and says how uncertain each one is."""

import json
import math
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import gamesenv_train
from gamesenv import GamesenvError
from gamesenv.arena.intervals import return_interval
from gamesenv_train import cli
from gamesenv_train.reports import estimates, tables
from tests import measuring
from tests.support import DATA

RANDOM = "eval/return_vs_random"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    measuring.sparingly(monkeypatch)


def figure(row, metric):
    return row[metric], row[f"{metric}_low"], row[f"{metric}_high"]


def cells(path):
    header, (row, *_) = tables.for_people(gamesenv_train.summarize(path))
    return dict(zip(header, row, strict=True))


def test_a_report_shows_what_train_printed_and_calls_only_exact_figures_exact(capsys):
    assert cli.run(["train", "genetic", "Reversi-4x4", "--generations", "1", "--out", "run", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    (row,) = gamesenv_train.summarize("run")
    for opponent in ("random", "greedy"):
        result = printed[f"against_{opponent}"]
        assert figure(row, f"eval/return_vs_{opponent}") == figure(result, "mean_return")
    shown = cells("run")
    assert shown["Exploitability"] == f"{printed['exploitability']:.3f} (exact)"
    assert re.fullmatch(r"[\d.]+% \([\d.]+% to [\d.]+%\)", shown["Share of optimal moves"])


def test_a_run_without_a_final_evaluation_gets_the_interval_of_its_few_games():
    shutil.copytree(DATA / "alphazero-own-code-format-4", "run")  # It was evaluated on 4 games.
    _, low, high = figure(gamesenv_train.summarize("run")[0], RANDOM)
    assert high - low > 0.9  # Even 4 wins in 4 games leave the return anywhere from -0.2 to 1.


def test_a_final_evaluation_is_not_used_for_later_weights():
    run = shutil.copytree(DATA / "genetic-format-5", Path("run"))
    stored = json.loads((run / "evaluation.json").read_text())
    assert list(figure(gamesenv_train.summarize(run)[0], RANDOM)) == stored["figures"][RANDOM]

    def stop(share, remark):
        if share == 1:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        gamesenv_train.train("genetic", "Stones-21", generations=4, resume=True, out=run, progress=stop)
    _, low, high = figure(gamesenv_train.summarize(run)[0], RANDOM)
    assert high - low > 2 * (stored["figures"][RANDOM][2] - stored["figures"][RANDOM][1])
    (run / "evaluation.json").write_text("{")
    with pytest.raises(GamesenvError, match=r"evaluation\.json cannot be read"):
        gamesenv_train.summarize(run)


def test_timed_runs_with_one_seed_are_both_shown_and_count_as_one_seed(caplog):
    runs = [gamesenv_train.train("genetic", "Stones-21", minutes=0.002, out=f"runs/{name}") for name in "ab"]
    shutil.copytree("runs/a", "runs/copy")
    (row,) = gamesenv_train.summarize("runs")
    assert (row["paths"], "copy is left out" in caplog.text) == ([str(run.path) for run in runs], True)
    assert row[f"{RANDOM}_low"] == pytest.approx(np.mean([run.against_random.mean_return_low for run in runs]))


@pytest.mark.parametrize("seeds", [2, 3, 5])
@pytest.mark.parametrize("chance", [0.5, 0.93, 0.99])
def test_a_groups_interval_covers_the_truth_although_its_seeds_often_agree(seeds, chance):
    by_wins = np.array([(wins / 12 - 1, *return_interval(wins / 12 - 1, 24)) for wins in range(25)])
    trials = np.random.default_rng(0).binomial(24, chance, (200, seeds))
    _, lows, highs = np.array([estimates.over_seeds(by_wins[wins], RANDOM) for wins in trials]).T
    assert np.mean((lows <= 2 * chance - 1) & (2 * chance - 1 <= highs)) > 0.93


def test_exact_figures_that_agree_are_not_called_certain_for_other_seeds():
    value, low, _ = estimates.over_seeds(np.zeros((3, 3)), "grade/exploitability")
    assert (value, math.isnan(low)) == (0, True)


@pytest.mark.slow
def test_single_runs_are_rated_with_intervals():
    runs = [gamesenv_train.train("genetic", "Stones-21", generations=2, label=name, out=name) for name in "ab"]
    report = gamesenv_train.report(runs, elo=True, games=2)
    assert all(row["elo_low"] < row["elo"] - 30 < row["elo"] + 30 < row["elo_high"] for row in report.rows)
    assert re.search(r"cannot tell.*95% interval -\d+ to \d+", report.verdict[0])

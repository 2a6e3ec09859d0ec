"""Labels, sweeps from Python, a run's history, and ratings with their verdict."""

import math
import re
from itertools import product

import numpy as np
import pytest
import torch

import gamesenv
import gamesenv_train
from gamesenv import GamesenvError
from gamesenv.arena.ratings import rate
from gamesenv_agents import alphazero_loss
from gamesenv_agents.runs import folders, history
from gamesenv_train import cli
from gamesenv_train.reports import verdicts
from gamesenv_train.training import final_evaluation, monitor
from tests import measuring
from tests.nim import Nim
from tests.support import SEED


def verdict(elo, from_games):
    return [comparison.sentence for comparison in verdicts.compare("elo", elo, from_games)]


def games_allow(low, high):
    return lambda ahead, behind, error_rate: (low, high)


@pytest.mark.parametrize(("arms", "seeds"), [(2, 3), (2, 5), (4, 3)])
def test_equal_arms_are_seldom_told_apart(arms, seeds):
    trials = np.random.default_rng(0).normal(500, 40, (400, arms, seeds))
    sentences = [
        " ".join(verdict({f"arm{n}": elo for n, elo in enumerate(trial)}, games_allow(math.inf, -math.inf)))
        for trial in trials
    ]
    assert np.mean(["is stronger than" in each for each in sentences]) < 0.075


def test_the_verdict_names_the_stronger_arm_and_its_lead():
    # Each mean has a standard error of 10 / sqrt(3), and Student's t at 4 degrees of freedom is 2.776.
    elo = {"worse": np.array([90.0, 100, 110]), "better": np.array([290.0, 300, 310])}
    assert verdict(elo, games_allow(190, 210)) == [
        "better is stronger than worse, by 200 Elo (95% interval 177 to 223)."
    ]
    assert "cannot tell" in verdict({"one": np.array([0.0]), "other": np.array([900.0])}, games_allow(800, 1000))[0]


def test_seeds_that_agree_by_chance_do_not_outweigh_the_games():
    elo = {"one": np.array([10.0, 10.0]), "other": np.array([0.0, 0.0])}
    (sentence,) = verdict(elo, games_allow(-40, 60))
    assert ("cannot tell" in sentence, "-40 to 60" in sentence) == (True, True)


def test_players_who_never_met_do_not_pull_each_others_ratings_together():
    met = np.array([(player + 1, player) for player in range(20)])
    points = np.tile([1.0] * 750 + [0.0] * 250, len(met))
    ratings = rate(21, np.repeat(met, 1000, axis=0), points, np.arange(len(points)), met)
    assert ratings[-1].elo - ratings[0].elo == pytest.approx(20 * 400 * np.log10(3), rel=0.01)


@pytest.mark.parametrize(
    ("agent", "length"),
    [("genetic", {"generations": 12}), ("dqn", {"steps": 20_000}), ("alphazero", {"iterations": 4})],
)
def test_earlier_weights_of_a_run_are_kept_and_play(agent, length, tmp_path, monkeypatch):
    measuring.sparingly(monkeypatch)
    monkeypatch.setattr(monitor, "_FIRST_SNAPSHOT", 0.0)
    run = gamesenv_train.train(agent, "Stones-21", out=tmp_path, eval_opponents="random,greedy", **length)
    first, second, *_ = steps = [snapshot.steps for snapshot in history.snapshots(tmp_path)]
    assert (first, steps[-1] < run.metrics[-1]["steps"]) == (0, True)
    assert [folders.read_at(tmp_path, each).counters["steps"] for each in (second - 1, second, 10**9)] == [
        *(0, second, run.metrics[-1]["steps"])
    ]
    start = gamesenv.load("Stones-21").new()
    assert start.is_legal(
        gamesenv.player(f"{tmp_path}@step:{second}{'@8' * (agent == 'alphazero')}", "Stones-21").act(start)
    )
    assert "eval/return_vs_greedy" in run.metrics[-1]


def test_labels_name_the_rows_and_runs_that_differ_are_never_pooled(tmp_path, monkeypatch):
    measuring.sparingly(monkeypatch)
    runs = [("a", 0, 20), ("a", 1, 20), ("b", 2, 20), ("b", 3, 30)]
    for label, seed, population in runs:
        settings = {"label": label, "seed": np.int64(seed), "population": population}
        gamesenv_train.train("genetic", "Stones-21", generations=1, out=tmp_path / str(seed), **settings)
    rows = gamesenv_train.summarize(tmp_path)
    assert [(row["label"], row["runs"]) for row in rows] == [("a", 2), ("b population=20", 1), ("b population=30", 1)]


@pytest.mark.parametrize(
    ("arms", "message"), [({}, "arms takes"), ({"a": {"seed": 1}}, "same seeds"), ({"a": {}, "A": {}}, "by case")]
)
def test_a_bad_sweep_is_refused_before_it_starts(arms, message, tmp_path):
    with pytest.raises(GamesenvError, match=message):
        gamesenv_train.sweep("genetic", "Stones-21", arms=arms, out=tmp_path / "sweep")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_sweep_brings_a_users_game_to_its_runs_and_keeps_a_label_inside_its_folder(tmp_path, capsys):
    gamesenv.register("MyNim", gamesenv.from_pettingzoo(Nim()))
    runs = gamesenv_train.sweep(
        "genetic", "MyNim", arms={"..": {}}, seeds=2, generations=1, population=8, out=tmp_path / "s"
    )
    assert [(run.label, run.seed, run.path.resolve().parents[1]) for run in runs] == [
        ("..", n, tmp_path / "s") for n in (0, 1)
    ]
    assert cli.run(["report", str(tmp_path / "s"), "--elo", "--games", "2", "--out", str(tmp_path / "r")]) == 0
    assert (tmp_path / "r" / "elo-1.png").exists()


@pytest.mark.slow
@pytest.mark.learning
def test_the_report_finds_an_arm_that_is_worse_on_purpose(tmp_path, monkeypatch):
    def backwards(outputs, batch):
        return alphazero_loss(outputs, batch._replace(values=-batch.values))

    monkeypatch.setattr(final_evaluation, "GAMES_WITH_SEARCH", 2)
    monkeypatch.setattr(final_evaluation, "GAMES_AGAINST_GREEDY", 2)
    arms = {"plain": {}, "backwards": {"loss": backwards}}
    # Without margins, the reversed values are all that the search has to go by.
    settings = {"iterations": 16, "games": 64, "actors": 1, "search_simulations": 8, "batch_size": 128, "width": 32}
    settings |= {"margins": False, "eval_opponents": [], "eval_simulations": 0}
    for (label, arm), seed in product(arms.items(), range(SEED, SEED + 3)):  # A sweep would start six processes.
        out = tmp_path / "runs" / label / f"seed-{seed}"
        gamesenv_train.train("alphazero", "Reversi-6x6", label=label, seed=seed, out=out, **settings, **arm)
    settings |= {"seed": SEED, "seeds": 3, "out": tmp_path / "runs"}
    runs = gamesenv_train.sweep("alphazero", "Reversi-6x6", arms=arms, resume=True, **settings)
    report = gamesenv_train.report(runs, elo=True, games=2, out=tmp_path / "report")
    assert re.fullmatch(r"plain is stronger than backwards, by \d+ Elo .*", report.verdict[0])
    page = report.path.read_text(encoding="utf-8")
    assert page.index(report.verdict[0]) < page.index("<table")
    assert not any("random" in name for row in report.rows for name in row)
    with pytest.raises(GamesenvError, match="holds another run, with loss"):
        gamesenv_train.sweep(
            "alphazero", "Reversi-6x6", arms={"backwards": {"loss": lambda *both: torch.ones(())}}, **settings
        )

"""A report opens with its answer, says how sure that is, and fits a laptop and a phone."""

import json
import re
import shutil

import numpy as np
import pytest

import gamesenv_train
from gamesenv.arena.intervals import return_interval
from gamesenv_train.reports import answers, groups, tables
from gamesenv_train.reports.estimates import final_row
from gamesenv_train.reports.verdicts import Certainty
from tests.play.browser import CHROMIUM, DESKTOP, FIREFOX, PHONE, for_this_browser, launched, serious_faults
from tests.support import DATA

RANDOM, EXPLOITABILITY, SHARE = "eval/return_vs_random", "grade/exploitability", "grade/optimal_share"


def stored_run(folder, label, seed, figures, source="genetic-format-5", **options):
    """Copy a stored run, and give it a label, a seed, game options and the figures of its final evaluation."""
    shutil.copytree(DATA / source, folder)
    config = json.loads((folder / "config.json").read_text())
    config["training"] |= {"label": label, "seed": seed}
    config["game"]["options"] |= options
    (folder / "config.json").write_text(json.dumps(config))
    evaluation = json.loads((folder / "evaluation.json").read_text())
    evaluation["figures"] |= figures
    (folder / "evaluation.json").write_text(json.dumps(evaluation))


def answer_for(folder, **values):
    """Return the answer for groups whose seeds have these pairs of exploitability and share of optimal moves."""
    for label, seeds in values.items():
        for seed, (exploitability, share) in enumerate(seeds):
            figures = {EXPLOITABILITY: [exploitability] * 3, SHARE: [share, share - 0.03, share + 0.03]}
            stored_run(folder / f"{label}{seed}", label, seed, figures)
    shown = groups.read([folder]).groups
    return answers.answer("Stones", shown, list(map(final_row, shown)), None)


@pytest.mark.parametrize(
    ("a", "b", "headline", "measure", "advice"),
    [
        ([(0.5, 0.7)], [(0.25, 0.7)], "In these runs, b is better than a.", "Exploitability (lower", ["--seed"]),
        ([(1, 0.9)], [(1, 0.6)], "In these runs, a is better than b.", "Share of optimal moves (higher", ["--seed"]),
        ([(1, 0.72), (0, 0.7)], [(1, 0.7), (0.5, 0.7)], "a and b are too close to call.", "Expl", ["--elo", "--seed"]),
        ([(0, 0.7)], [(0, 0.7)], "a and b are equally good by this measure.", "Expl", ["--elo", "--seed"]),
        ([(0, 0.7)] * 2, [(1, 0.7)] * 2, "In these runs, a is better than b.", "Expl", ["--seed"]),
        ([(0, 0.7)] * 4, [(1, 0.7)] * 4, "a is better than b.", "Expl", []),
        ([(0.8, 0.7), (0.9, 0.7), (1, 0.7)], [(0, 0.7), (0.1, 0.7), (0.2, 0.7)], "b is better than a.", "Expl", []),
    ],
)
def test_the_answer_claims_what_the_seeds_and_games_show(a, b, headline, measure, advice, tmp_path):
    found = answer_for(tmp_path, a=a, b=b)
    assert (found.headline, found.measure.startswith(measure)) == (headline, True)
    assert [re.search(r"--\w+", sentence)[0] for sentence in found.advice] == advice


def test_the_answer_says_when_its_two_measures_disagree(tmp_path):
    found = answer_for(tmp_path, a=[(0, 0.6)], b=[(1, 0.9)])
    assert "optimal moves disagrees: b is ahead of a by 30.0 percentage points" in " ".join(found.lines())


@pytest.mark.parametrize("seeds", [1, 3])
@pytest.mark.parametrize("chance", [0.5, 0.95])
def test_equally_strong_runs_are_seldom_told_apart_by_their_evaluations(seeds, chance):
    by_wins = np.array([(wins / 50 - 1, *return_interval(wins / 50 - 1, 100)) for wins in range(101)])
    trials = np.random.default_rng(0).binomial(100, chance, (200, 3, seeds))
    found = [answers.by_figures(RANDOM, dict(zip("abc", by_wins[wins], strict=True)), 0.05) for wins in trials]
    assert np.mean([any(each.certainty > Certainty.UNSURE for each in trial) for trial in found]) < 0.06


def test_runs_are_compared_only_within_one_game_and_its_options(tmp_path):
    for name, target in (("a", 21), ("b", 21), ("c", 13)):
        stored_run(tmp_path / name, name, 0, {}, target=target)
    parts = groups.by_game(groups.read([tmp_path]).groups)
    assert {game: [group.label for group in shown] for game, shown in parts.items()} == {
        "Stones-21 (target=21)": ["a", "b"],
        "Stones-21 (target=13)": ["c"],
    }


def test_a_column_that_most_rows_lack_is_left_to_the_csv_file(tmp_path):
    for name in "abc":
        extra = {"eval/return_vs_mcts": [0, -1, 1]} if name == "a" else {"eval/return_vs_alphabeta": [0, -1, 1]}
        stored_run(tmp_path / name, name, 7, extra)
    rows = gamesenv_train.summarize(tmp_path)
    header, cells = tables.for_people(rows)
    assert ("Return against alphabeta" in header, "Return against mcts" in header) == (True, False)
    assert b"return_vs_mcts" in tables.as_csv(rows)
    assert [row[:2] for row in cells] == [[name, f"{tmp_path / name} (seed 7)"] for name in "abc"]


@pytest.mark.slow
@pytest.mark.skipif(not (FIREFOX or CHROMIUM), reason="install Chromium")
def test_the_page_leads_with_the_answer_and_fits_a_laptop_and_a_phone(tmp_path):
    many = {f"eval/return_vs_opponent_{number}": [-0.5, -0.75, -0.25] for number in range(9)}
    for name in "ab":
        stored_run(tmp_path / "runs" / (name * 100), name * 80, 0, many)
    metrics = tmp_path / "runs" / ("a" * 100) / "metrics.csv"
    metrics.write_text(metrics.read_text().replace("grade/worst_case_0", "eval/return_vs_alphabeta"))
    report = gamesenv_train.report(tmp_path / "runs", out=tmp_path / "report")
    with launched() as browser:
        for screen in (DESKTOP, PHONE):
            page = browser.new_page(**for_this_browser(screen))
            page.goto(report.path.as_uri())
            assert page.evaluate("document.documentElement.scrollWidth") <= screen["viewport"]["width"]
            assert page.locator(".table").evaluate("table => table.scrollWidth - table.clientWidth") == 0
            # A chart's text is readable if the chart is drawn at about its natural size.
            scales = page.locator("figure:has(h3) img").evaluate_all("all => all.map(i => i.width / i.naturalWidth)")
            assert min(scales) > 0.85
        assert page.locator("h2").first.text_content() == report.answers[0].headline
        titles = page.locator("h3").all_text_contents()
        assert titles[0] == "Exploitability lower is better"
        assert titles.index("Worst case from seat 1 higher is better") < titles.index(
            "Return against alphabeta higher is better"
        )
        assert serious_faults(page) == []

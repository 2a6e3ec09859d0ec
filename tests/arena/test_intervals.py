"""A 95% interval covers the truth at the extremes too: sweeps, draws, split openings and few games."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

import gamesenv
from gamesenv.arena.intervals import share_interval
from gamesenv.arena.ratings import Fit, rate

CHANCES = (0, 0.005, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 0.9, 0.98, 0.998)


def match(points, seats=2):
    """The first player's rating, where each `seats` games in a row share an opening."""
    pairs = np.tile([0, 1], (len(points), 1))
    return Fit(2, pairs, np.array(points, float), np.arange(len(points)) // seats).rating(np.array([1.0, 0.0]))


@pytest.mark.parametrize("even", [[1, 0], [0.5, 0.5]], ids=["split", "drawn"])
@pytest.mark.parametrize("openings", [2, 5, 12])
def test_the_exact_coverage_of_a_match_holds_for_any_mix_of_swept_and_even_openings(openings, even):
    counts = [(won, openings - won - lost, lost) for won in range(openings + 1) for lost in range(openings + 1 - won)]
    _, lows, highs = np.array([match([1, 1] * won + even * level + [0, 0] * lost) for won, level, lost in counts]).T
    for won in CHANCES:
        for lost in (chance for chance in CHANCES if won + chance <= 1):
            score = 0.5 + (won - lost) / 2
            truth = 200 * np.log10(score / (1 - score))
            chances = stats.multinomial.pmf(counts, openings, [won, max(1 - won - lost, 0), lost])
            assert chances @ ((lows <= truth) & (truth <= highs)) > 0.9, (won, lost)


def test_a_clean_sweep_excludes_equality_only_if_it_is_long_enough():
    # Between equals, ten openings are all swept once in 1,024 matches at most, but two are once in 4.
    assert match([1] * 20).low > 0 > match([1] * 4).low
    assert match([0] * 4).high < 400


def test_many_independent_games_give_the_textbook_interval():
    margin = 1.96 * 200 / np.log(10) / np.sqrt(4000 * 0.75 * 0.25)
    rating = match([1, 1, 1, 0] * 1000, seats=1)
    assert (rating.elo - rating.low, rating.high - rating.elo) == pytest.approx((margin, margin), rel=0.03)


def test_three_players_who_sweep_each_other_in_order_are_told_apart():
    pairs = np.repeat(list(combinations(range(3), 2)), 20, axis=0)
    best, middle, worst = rate(3, pairs, np.ones(60), np.arange(60) // 2)
    assert worst.high < 0 < best.low
    assert middle.low < 0 < middle.high


def test_a_long_ladder_is_not_pulled_together():
    truth = 300 * (np.arange(8) - 3.5)
    pairs = np.repeat(list(combinations(range(8), 2)), 50, axis=0)
    chances = 1 / (1 + 10 ** ((truth[pairs[:, 1]] - truth[pairs[:, 0]]) / 400))
    trials = np.random.default_rng(0).random((40, len(pairs))) < chances
    tops = [Fit(8, pairs, points * 1.0, np.arange(len(pairs)) // 2).rating(np.eye(8)[7]) for points in trials]
    assert np.mean([top.elo for top in tops]) == pytest.approx(truth[7], rel=0.05)
    assert np.mean([top.low <= truth[7] <= top.high for top in tops]) >= 0.9


def test_players_without_a_comparison_get_a_wide_interval():
    first, _ = rate(2, np.zeros((0, 2), int), np.zeros(0), np.zeros(0, int))
    assert first.low < -200 < 200 < first.high


@pytest.mark.slow
@pytest.mark.parametrize(
    ("elos", "openings", "shape"),
    [
        ([0, 800, 1600], 10, "swept"),
        ([0, 0, 1200], 5, "swept"),
        ([0, 30, 60, 90], 2, "swept"),
        ([0, 25, 50], 10, "split"),
        ([0, 5, 10, 15], 40, "split"),
    ],
)
def test_intervals_of_several_players_cover_the_truth_at_the_extremes(elos, openings, shape):
    rng, truth = np.random.default_rng(0), elos - np.mean(elos)
    pairs = np.repeat(list(combinations(range(len(elos)), 2)), openings, axis=0)
    chances = 1 / (1 + 10 ** ((truth[pairs[:, 1]] - truth[pairs[:, 0]]) / 400))
    covered = []
    for _ in range(200):
        draws = rng.random(len(pairs))
        points = np.concatenate([draws < chances, (draws if shape == "swept" else 1 - draws) < chances]).astype(float)
        _, lows, highs = np.array(rate(len(elos), np.tile(pairs, (2, 1)), points, np.tile(range(len(pairs)), 2))).T
        covered.append((lows <= truth) & (truth <= highs))
    assert np.mean(covered, axis=0).min() > 0.9


@pytest.mark.parametrize("trials", [1, 4, 24, 200])
def test_the_exact_coverage_of_a_share_holds_up_to_its_ends(trials):
    lows, highs = np.array([share_interval(hits / trials, trials) for hits in range(trials + 1)]).T
    truths = np.linspace(0, 1, 2001)[:, None]
    chances = stats.binom.pmf(np.arange(trials + 1), trials, truths)
    coverage = np.sum(chances * ((lows <= truths) & (truths <= highs)), axis=1)
    assert coverage.min() >= 0.95
    assert trials < 200 or coverage.mean() < 0.97


@pytest.mark.filterwarnings("ignore:Only")
def test_an_evaluation_that_was_all_wins_allows_for_losses():
    result = gamesenv.evaluate("random", "Reversi-8x8", lambda observation: 64, games=24)
    lowest_chance = 0.025 ** (1 / 24)  # With a lower chance to win, 24 wins come less than once in 40 times.
    assert (result.wins, result.mean_return_high) == (24, 1)
    assert result.mean_return_low == pytest.approx(2 * lowest_chance - 1, abs=0.01)


def test_a_share_of_optimal_moves_is_exact_only_over_all_positions():
    whole, sample = (gamesenv.grade("perfect", "Reversi-4x4", positions=count) for count in (None, 50))
    assert (whole.optimal_share_interval, whole.optimal_share_text()) == ((1, 1), "100.0% (exact)")
    assert sample.optimal_share_text() == "100.0% (92.9% to 100.0%)"  # 0.025 ** (1 / 50) is 0.929.

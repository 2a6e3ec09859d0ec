import re
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy.special import expit

import gamesenv
from gamesenv import GamesenvError, tournament
from gamesenv.arena.ratings import ELO_PER_LOGIT, rate
from tests.support import DATA, first_legal


def tags(record):
    return dict(re.findall(r'\[(\w+) "([^"]*)"\]', record))


@pytest.mark.parametrize(
    ("name", "options", "players", "games"),
    [
        ("Tricolore-5x5", {}, ["random", "greedy", "mcts:20"], 36),
        ("Counting-30-3p", {"target": 20}, ["random", "greedy"], 24),
        ("Counting-30-3p", {}, ["random", "greedy", "mcts:20", "alphabeta:3"], 48),
        ("Quoridor-5x5", {"players": 4}, ["random", "greedy", "mcts:20"], 36),
    ],
)
def test_records_replay_to_the_standings_and_seats_are_shared_evenly(name, options, players, games):
    game = gamesenv.load(name, **options)
    result = tournament(players, game, games=12)
    assert result.games == len(result.records) == games
    seats, signs = Counter(), Counter()
    for record in result.records:
        for seat, value in enumerate(game.replay(record).returns):
            seats[tags(record)[f"Seat{seat}"], seat] += 1
            signs[tags(record)[f"Seat{seat}"], np.sign(value)] += 1
    assert set(seats.values()) == {games // len(players)}
    for standing in result.standings:
        assert (standing.wins, standing.draws, standing.losses) == tuple(signs[standing.player, s] for s in (1, 0, -1))
    assert tournament(players, game, games=12) == result != tournament(players, game, games=12, seed=1)


def test_openings_are_paired_so_that_equal_players_tie():
    result = tournament([first_legal, first_legal], "Tricolore-5x5", games=60)
    assert [standing.player for standing in result.standings] == ["first_legal #1", "first_legal #2"]
    assert result.pairings[0].wins == result.pairings[0].losses > 0
    assert result.standings[0].elo == pytest.approx(0, abs=1e-3)


def test_distinct_games_are_counted():
    assert tournament([first_legal] * 2, "Reversi-8x8", games=50, opening_plies=0).distinct_games == 2
    assert tournament([first_legal] * 2, "Reversi-8x8", games=50).distinct_games == 50


def test_a_clean_sweep_has_a_finite_rating_and_illegal_actions_lose():
    winner, loser = tournament(["random", lambda observation: 64], "Reversi-8x8", games=100).standings
    assert (winner.wins, loser.illegal_moves) == (100, 100)
    assert loser.elo_high < 0 < winner.elo_low < winner.elo < winner.elo_high < 2000


def test_a_name_cannot_break_out_of_its_tag():
    odd = gamesenv.player("random", "Reversi-4x4")
    odd.name = 'a"] b1 [x\n\\ \u201d] {'
    records = tournament([odd, "random"], "Reversi-4x4", games=2).records
    assert all(gamesenv.load("Reversi-4x4").replay(record).done and "\n" not in record for record in records)


def test_records_of_format_1_still_replay():
    lines = (DATA / "arena-format-1.pgn").read_text().splitlines()
    assert len(lines) == 4
    for line in lines:
        returns = gamesenv.load("Tricolore-5x5", backs="hidden").replay(line).returns
        assert returns == tuple(map(float, tags(line)["Returns"].split()))


def test_three_wins_in_four_are_191_elo():
    points = np.tile([1.0, 1.0, 1.0, 0.0], 2500)
    first, second = rate(2, np.tile([0, 1], (len(points), 1)), points, np.arange(len(points)))
    assert first.elo - second.elo == pytest.approx(190.8, abs=0.1)


def simulated_coverage(elos, openings, luck, trials):
    """With the chance `abs(luck)`, an opening makes its two games go opposite ways (luck > 0) or the same way."""
    rng, logits = np.random.default_rng(0), np.array(elos) / ELO_PER_LOGIT
    pairs = np.repeat(list(combinations(range(len(elos)), 2)), openings, axis=0)
    chances = expit(logits[pairs[:, 0]] - logits[pairs[:, 1]])
    covered = []
    for _ in range(trials):
        # Shared and opposite draws tie the two games together and leave each one's chance as it is.
        draws = rng.random((2, len(pairs)))
        tied = rng.random(len(pairs)) < abs(luck)
        draws[1, tied] = 1 - draws[0, tied] if luck > 0 else draws[0, tied]
        points = (draws < chances).ravel().astype(float)
        ratings = rate(len(elos), np.tile(pairs, (2, 1)), points, np.tile(np.arange(len(pairs)), 2))
        covered += [r.low <= elo <= r.high for r, elo in zip(ratings, elos - np.mean(elos), strict=True)]
    return np.mean(covered)


@pytest.mark.parametrize(
    ("elos", "openings", "luck"),
    [
        ([0, 100], 50, 0),
        ([0, 100], 50, 0.7),
        ([0, 100], 50, -0.7),
        ([0, 400], 50, 0),
        ([0, 50, 200, 400], 50, 0.5),
        ([0, 100, 200], 10, 0),
    ],
)
@pytest.mark.slow
def test_intervals_cover_the_truth_95_times_in_100(elos, openings, luck):
    assert 0.93 <= simulated_coverage(elos, openings, luck, trials=1000) <= 0.975


class Biased(gamesenv.Player):
    """In a game that the first mover wins by saying 1, says it with a known chance."""

    def __init__(self, chance):
        self.chance = chance

    def act(self, state):
        return int(self.rng.random() >= self.chance) if len(state.legal_actions()) > 1 else 0


@pytest.mark.slow
def test_the_whole_arena_covers_a_known_difference():
    game, expected_score = gamesenv.load("Counting-30", target=2), (0.9 + (1 - 0.6)) / 2
    truth = 200 * np.log10(expected_score / (1 - expected_score))
    covered = 0
    for seed in range(500):
        standings = tournament([Biased(0.9), Biased(0.6)], game, opening_plies=0, seed=seed).standings
        first = next(standing for standing in standings if standing.player == "Biased #1")
        covered += first.elo_low <= truth <= first.elo_high
    assert 0.92 <= covered / 500 <= 0.98


@pytest.mark.parametrize(
    ("players", "keywords", "message"),
    [
        (["random"], {}, "2 to 64 players"),
        (["random"] * 2, {"games": 0}, "from 1 to"),
        (["random"] * 60, {"games": 1000}, "limit is 1,000,000"),
    ],
)
def test_a_bad_tournament_is_refused(players, keywords, message):
    with pytest.raises(GamesenvError, match=message):
        tournament(players, "Stones-21", **keywords)


def test_no_opening_hands_the_mover_a_win_in_one():
    """Four in ten random pairs of first moves would, on this board."""
    game, result = gamesenv.load("Tricolore-6x6"), tournament(["greedy", "greedy"], "Tricolore-6x6", games=60)
    assert min(len(game.replay(record).history) for record in result.records) > result.opening_plies + 1

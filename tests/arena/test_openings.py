"""Level openings, and the sequential test."""

from itertools import islice

import numpy as np
import pytest

import gamesenv
from gamesenv import GamesenvError, tournament
from gamesenv.arena import openings, sequential


def test_balanced_openings_of_a_small_game_are_draws_by_the_solver():
    game = gamesenv.load("Tricolore-5x5")
    rng = np.random.default_rng(0)

    def imbalance(starts):
        return np.mean([abs(gamesenv.solve(opening.state).value) for opening in islice(starts, 20)])

    assert imbalance(openings.balanced_openings(game, 3, 20, rng).openings) == 0
    assert imbalance(openings.random_openings(game, 3, rng)) > 0.5


def test_balanced_openings_of_a_large_game_are_more_level_to_another_judge():
    game = gamesenv.load("Quoridor-9x9")
    judge = gamesenv.player("pretrained@200", game)
    rng = np.random.default_rng(0)

    def imbalance(starts):
        return np.mean([abs(judge.analyze(opening.state).value) for opening in islice(starts, 40)])

    assert imbalance(openings.balanced_openings(game, 6, 40, rng).openings) < imbalance(
        openings.random_openings(game, 6, rng)
    )


def test_balanced_openings_leave_small_quoridor_to_the_players():
    # After six random plies few walls are left, and even `perfect` only ties with `greedy`.
    winner = tournament(["pretrained@64", "greedy"], "Quoridor-5x5", games=100).standings[0]
    assert winner.player == "pretrained@64"
    assert winner.wins > 75


def test_opening_plies_still_means_random_moves():
    result = tournament(["random", "random"], "Reversi-4x4", games=200, opening_plies=2)
    game = gamesenv.load("Reversi-4x4")
    assert not result.balanced_openings
    assert len({game.replay(record).history[:2] for record in result.records}) == 12  # All that there are.


@pytest.mark.parametrize("players", [["random", "mcts:100"], ["mcts:100", "random"]])
def test_a_sequential_test_stops_early_with_the_stronger_player(players):
    result = tournament(players, "Reversi-6x6", games=400, opening_plies=4, sprt=50)
    assert result.sequential_test.stronger == "mcts:100"
    assert result.games < 100


def test_games_that_deterministic_players_repeat_add_no_evidence():
    players = ["pretrained@4", "pretrained@0"]
    short, long = (tournament(players, "Reversi-6x6", games=games, opening_plies=1, sprt=20) for games in (80, 400))
    assert short.distinct_games == long.distinct_games == 8
    assert long.sequential_test == short.sequential_test
    assert long.sequential_test.stronger is None
    assert long.standings[0].elo_low == pytest.approx(short.standings[0].elo_low)
    with pytest.warns(UserWarning, match="distinct"):
        errors = [
            gamesenv.evaluate(players[0], "Reversi-6x6", players[1], games=games, opening_plies=1).standard_error
            for games in (80, 400)
        ]
    assert errors[0] == pytest.approx(errors[1])


def test_a_sequential_test_may_run_out_of_games():
    assert tournament(["random", "random"], "Reversi-4x4", games=8, sprt=5).sequential_test.stronger is None


def test_at_the_stated_lead_the_wrong_player_is_chosen_about_once_in_twenty():
    rng = np.random.default_rng(0)
    chance = 1 / (1 + 10 ** (-50 / 400))
    chosen = []
    for _ in range(1000):
        scores = rng.binomial(2, chance, size=1000) / 2
        tests = (sequential.judge(scores[:pairs], 50, ["strong", "weak"]) for pairs in range(4, 1000, 4))
        chosen.append(next(test.stronger for test in tests if test.stronger))
    assert 0.01 < chosen.count("weak") / len(chosen) < 0.06


@pytest.mark.parametrize(("players", "elo", "message"), [(3, 20, "between two players"), (2, 0, "above 0")])
def test_a_bad_sequential_test_is_refused(players, elo, message):
    with pytest.raises(GamesenvError, match=message):
        tournament(["random"] * players, "Stones-21", sprt=elo)

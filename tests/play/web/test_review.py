"""What the browser app's review says."""

import numpy as np
import pytest

import gamesenv
from gamesenv.arena.matches import play_games
from gamesenv.core.game.game import replay_states
from gamesenv.play.web import lessons, reviewing
from gamesenv.play.web.player_catalog import adviser
from gamesenv.players.review import JudgedMove
from tests.support import every_id, outside_data


def reviewed(game, record, people=()):
    name, agent = adviser(game)
    running = reviewing.RunningReview(replay_states(game, record, 0), agent, name, people)
    while not (result := running.advance())["done"]:
        pass
    return result


def test_it_leads_with_the_last_move_that_threw_the_game_away():
    # The winner leaves 9, 5 and 1. Red misses 9, Blue misses it too, and Red then misses 5.
    result = reviewed(gamesenv.load("Stones-21", target=12), "1 3 2 1 1 3 1")
    assert [(mistake["ply"], mistake["better"]) for mistake in result["mistakes"]] == [
        (1, ["3"]),
        (2, ["2"]),
        (3, ["3"]),
    ]
    assert (result["lead"], result["leadPly"]) == ("Move 3 decided the game.", 3)
    assert result["bestMoves"] == [(1, 3), (2, 3)]


def test_a_seat_that_never_had_a_chance_is_told_so():
    result = reviewed(gamesenv.load("Stones-21", target=9), "1 3 2 2 1")
    assert (result["lead"], result["mistakes"]) == ("Red was lost from the start against the best play.", [])


def moves_with_values(*values):
    return [JudgedMove(ply, 0, "a", ["b"], before, after) for ply, (before, after) in enumerate(values, start=1)]


def test_a_mistake_that_the_seat_recovered_from_did_not_decide_the_game():
    moves = moves_with_values((0.9, -0.9), (0.2, -0.4), (-0.4, -0.6))
    assert lessons.lesson_of_a_loss(moves, 0.3).move.ply == 2


def test_without_pretrained_weights_plain_search_judges_every_move(monkeypatch):
    monkeypatch.setattr(reviewing, "SOLVER_SECONDS", 0.001)
    # Blue steps aside when it is one square from its goal, and Red then gets there.
    result = reviewed(gamesenv.load("Quoridor-9x9", height=5), "d1 e4 d2 e3 d3 e2 d4 f2 d5")
    assert (result["agent"], result["judged"]) == ("MCTS", 9)
    assert (result["leadPly"], result["mistakes"][-1]["better"]) == (8, ["e1"])


@pytest.mark.slow
@every_id
def test_a_loss_of_random_to_level_8_is_explained(env_id, monkeypatch):
    monkeypatch.setattr(reviewing, "SOLVER_SECONDS", 1.0)
    monkeypatch.setattr(reviewing, "AGENT_SECONDS", 1.0)
    game = gamesenv.load(env_id)
    strong = gamesenv.player("level:8", game)
    if hasattr(strong, "seconds"):
        strong.seconds = 0.02
    seating = [gamesenv.player("random", game), *[strong] * (game.num_players - 1)]
    ends = (play_games([game.start_state(0)], [seating], np.random.default_rng(seed))[0].state for seed in range(50))
    end = next(end for end in ends if end.returns[0] < 0)
    result = reviewed(game, end.history, people=[0])
    assert result["judged"] == result["total"]
    named = [mistake["seat"] for mistake in result["mistakes"] if mistake["ply"] == result["leadPly"]]
    assert named == [0] or "lost from the start" in result["lead"]


@pytest.mark.slow
@pytest.mark.parametrize("line", [1, 9, 10])
def test_the_marks_near_the_end_of_a_tournament_game_are_the_solvers(line, monkeypatch):
    monkeypatch.setattr(reviewing, "AGENT_SECONDS", 0.5)
    game = gamesenv.load("Reversi-8x8")
    record = outside_data("othello-games.txt")[line - 1].split("\t")[0]
    states = replay_states(game, record, 0)
    plies = [ply for ply, move in enumerate(states[-1].history, start=1) if move != "pass"][-17:]
    worse = [ply for ply in plies if states[ply].history[-1] not in gamesenv.solve(states[ply - 1]).best_moves]
    marks = [(each["ply"], each["judge"]) for each in reviewed(game, record)["mistakes"] if each["ply"] in plies]
    assert marks == [(ply, "solver") for ply in worse]


@pytest.mark.slow
def test_a_game_so_long_that_searches_are_stopped_before_they_start_is_reviewed():
    game = gamesenv.load("Counting-30", target=400)
    result = reviewed(game, " ".join(["1"] * 400))
    assert result["judged"] == result["total"] == 400

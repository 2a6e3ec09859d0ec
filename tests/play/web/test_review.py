"""What the browser app's review says."""

import gc
import re
import runpy
import weakref

import gymnasium as gym
import numpy as np
import pytest

import gamesenv
from gamesenv.arena.matches import play_games
from gamesenv.core.game.game import replay_states
from gamesenv.play.web import lessons, reviewing
from gamesenv.play.web.player_catalog import adviser
from gamesenv.players import review
from gamesenv.players.review import JudgedMove
from gamesenv_agents import MaskedDQN
from gamesenv_agents.dqn.player import DQNPlayer
from tests.support import ROOT, every_id, outside_data, random_game
from tests.toys import Share, loaded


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


def test_a_mistake_that_the_seat_recovered_from_did_not_decide_the_game():
    states = replay_states(gamesenv.load("Stones-21", target=6), "1 1 1 1 1 1", 0)
    moves = [JudgedMove(ply, 1, "1", ["2"], *values) for ply, values in {2: (0.9, -0.9), 4: (0.2, -0.6)}.items()]
    values = {1: (-0.9, 0.9), 3: (-0.2, 0.2), 5: (0.7, -0.7), 6: (1, -1)}
    lesson = lessons.lesson(lessons.Findings(states, moves, moves, values, len(states), "MCTS"), [])
    assert lesson == ("Move 4 probably decided the game.", moves[1])


def lost_by_luck():
    """Return the record of a game of Tricolore in which both sides play perfectly, and one of them loses."""
    for centre in (0, 1):
        state = gamesenv.load("Tricolore-5x5").start_state(centre)
        while not state.done:
            state = state.play(gamesenv.solve(state).best_moves[0])
        if any(state.returns):
            return f'[Format "1"] [Environment "Tricolore-5x5-v0"] [Centre "{centre}"] {" ".join(state.history)}'
    raise AssertionError("Both games were drawn.")


@pytest.mark.parametrize("name", ["Quoridor-3x3", "Reversi-4x4", "Tricolore-5x5", "Counting-30"])
def test_a_move_is_called_deciding_exactly_if_it_lost_the_game_for_good(name):
    game = gamesenv.load(name, **({"players": 4} if name == "Counting-30" else {}))
    leads = set()
    for seed in range(8):
        states = [state.public() for state in random_game(game, seed)]
        if min(states[-1].returns) == 0:
            continue
        seat = states[-1].returns.index(-1)
        running = reviewing.RunningReview(states, adviser(game)[1], "", [seat])
        while not (result := running.advance())["done"]:
            pass
        values = [gamesenv.solve(state).seat_values[seat] for state in states]
        last_even = max((index for index, value in enumerate(values) if value >= 0), default=None)
        if re.fullmatch(r"Move \d+ decided the game.", result["lead"]):
            outcomes = states[last_even].chances(states[last_even + 1].history[-1])
            assert (result["leadPly"] - 1, states[last_even].mover) == (last_even, seat)
            assert {gamesenv.solve(after).seat_values[seat] for _, after in outcomes} == {-1}
            leads.add("decided")
        elif "lost from the start" in result["lead"]:
            assert set(values) == {-1}
        else:
            assert game.has_chance
    assert leads


def test_in_a_dice_game_the_loser_of_perfect_play_was_unlucky():
    game = loaded(runpy.run_path(ROOT / "train" / "scripts" / "pig.py")["Pig"], goal=8)
    states = [game.start_state(3)]
    while not states[-1].done:
        states.append(states[-1].play(gamesenv.solve(states[-1]).best_moves[0]))
    result = reviewed(game, states[-1].history)
    assert (result["lead"].partition(".")[0], result["mistakes"]) == ("Luck decided the game", [])


def test_a_player_that_discounts_does_not_call_it_a_mistake_to_hasten_a_certain_loss():
    # Red is lost throughout. A wall at move 5 would delay the end, which the network's values reward.
    game = gamesenv.load("Quoridor-5x5")
    states = replay_states(game, "c2 c4 c3 c2 c4 c1", 0)
    found = review.by_player(states, gamesenv.player("pretrained@400", game), None, 0.15)
    assert [mistake.ply for mistake in found.mistakes if mistake.seat == 0] == []


def test_a_dqn_tells_a_review_its_discount():
    game = gamesenv.load("Stones-21")
    player = DQNPlayer(game, [MaskedDQN(gym.make(game.id), gamma=0.9, buffer_size=100)])
    (opinion,) = player.opinions([game.new()], np.zeros(1, np.int64))
    assert opinion.discount == 0.9


def test_the_noise_of_a_few_playouts_is_not_taken_for_mistakes():
    # So far from the end, every move is worth the same to random playouts.
    game = gamesenv.load("Counting-30", target=300)
    states = replay_states(game, "1 2 3 " * 8, 0)
    assert review.by_player(states, gamesenv.player("mcts:30", game, 0), None, 0.15).mistakes == []


class Bids(Share):
    """A game whose returns are not just wins and losses."""

    def returns(self, position):
        return (position[0] - position[1] / 2, position[1] / 2 - position[0]) if len(position) == 2 else None


@pytest.mark.parametrize(
    ("game", "values", "is_certain", "words"),
    [
        (gamesenv.load("Reversi-4x4"), (1, 0), True, "turns a win into a draw"),
        (gamesenv.load("Tricolore-5x5"), (1, 0), False, "cuts the chance of winning from 100% to 50%"),
        (gamesenv.load("Reversi-8x8"), (-0.5, -0.9), False, "cuts the chance of winning from 25% to 5%"),
        (gamesenv.load("Quoridor-5x5", players=4), (0, -1 / 3), False, "cuts the chance of winning from 25% to 0%"),
        (gamesenv.load("Stones-21", players=4), (1 / 3, -1), True, "turns a win into a loss if all the others play"),
        (Share, (0.9, 0.1), True, "turns a win into a loss"),
        (Bids, (0.5, -0.5), True, "lowers the expected return from +0.50 to -0.50"),
    ],
)
def test_a_cost_is_worded_on_the_scale_of_its_game(game, values, is_certain, words):
    game = loaded(game) if isinstance(game, type) else game  # Registering it any earlier would outlast the test.
    assert JudgedMove(1, 0, "a", ["b"], *values, None, is_certain).cost(game).startswith(words)


def test_a_search_that_is_stopped_before_it_starts_has_no_values():
    state = gamesenv.load("Stones-21").new()
    (opinion,) = gamesenv.player("mcts:100", state.game).opinions([state], np.ones(1, np.int64))
    assert (opinion.seat_values, set(opinion.by_action.values())) == (None, {1 / 3})


def test_reviews_that_are_kept_do_not_keep_their_solvers():
    kept, solvers = [], []
    for target in range(5, 10):
        game = gamesenv.load("Stones-21", target=target)
        kept.append(reviewing.RunningReview(random_game(game, 0), adviser(game)[1], "", []))
        kept[-1].advance()
        solvers.append(weakref.ref(reviewing._solver(game)))
    gc.collect()
    assert [solver() is not None for solver in solvers] == [False, False, False, True, True]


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
    monkeypatch.setattr(reviewing, "TABLE_POSITIONS", 0)  # A browser test builds the large table.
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
    assert named == [0] or re.search("lost from the start|Luck decided", result["lead"])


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

"""The rules against figures and games from elsewhere."""

import json

import numpy as np
import pyspiel
import pytest

import gamesenv
from tests.support import DATA, outside_data

VECTORS = [json.loads(line) for line in (DATA / "games.jsonl").read_text().splitlines()]
PERFT = [
    ("Reversi-8x8", {}, [4, 12, 56, 244, 1396, 8200, 55092, 390216, 3005288, 24571284, 212258800]),
    ("Tricolore-5x5", {"centre": 0}, [4, 12, 40, 102, 320, 866, 2522]),
    ("Tricolore-5x5", {"centre": 1}, [4, 14, 44, 146, 406, 1326, 3598]),
    ("Tricolore-6x6", {}, [4, 28, 204, 1428, 9884, 79880]),
    ("Quoridor-9x9", {}, [131, 16677, 2062264, 247569030]),
    ("Quoridor-5x5", {}, [35, 1109, 31540]),
    ("Quoridor-3x3", {}, [11, 77, 317, 1189, 3515]),
]


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["game"])
def test_game_agrees_with_an_independent_implementation(vector):
    state = gamesenv.load(vector["game"], **vector["options"]).new()
    for move, legal in zip(vector["moves"], vector["legal"], strict=True):
        assert sorted(state.legal_moves()) == legal.split()
        state = state.play(move)
    assert state.done
    assert list(state.returns) == vector["returns"]


@pytest.mark.parametrize(
    ("name", "options", "depth", "leaves"),
    [
        pytest.param(name, options, depth, leaves, marks=[pytest.mark.slow] * (leaves > 10**7))
        for name, options, counts in PERFT
        for depth, leaves in enumerate(counts, start=1)
    ],
)
def test_perft(name, options, depth, leaves):
    assert gamesenv.load(name, **options).perft(depth) == leaves


def test_reversi_4x4_has_60060_games():
    assert gamesenv.load("Reversi-4x4").perft(30) == 60060


@pytest.mark.parametrize(
    ("name", "options", "count"),
    [("Reversi-4x4", {}, 62789), ("Tricolore-5x5", {"centre": 0}, 57777), ("Tricolore-5x5", {"centre": 1}, 65942)],
)
def test_number_of_positions(name, options, count):
    seen = frontier = {gamesenv.load(name, **options).new()}
    while frontier:
        frontier = {state.play(action) for state in frontier for action in state.legal_actions()} - seen
        seen = seen | frontier
    assert len(seen) == count


@pytest.mark.parametrize(
    ("record", "count"), [("e2 e8 e3 e7 e4 e6 e3v e6v", 123), ("e2 e8 e3 e7 e4 e6 c3v", 128), ("c3h a3h f3h h3h", 119)]
)
def test_quoridor_moves_after_known_openings(record, count):
    assert len(gamesenv.load("Quoridor-9x9").replay(record).legal_moves()) == count


def test_reversi_4x4_by_action_number():
    state = gamesenv.load("Reversi-4x4").replay([4, 8, 12, 2, 3, 0, 1, 16, 15])
    assert (state.done, state.returns) == (True, (1, -1))
    assert state.observation(0).sum(axis=(1, 2)).tolist() == [11, 1]


def test_tournament_games_replay_to_their_scores():
    game, lines = gamesenv.load("Reversi-8x8"), outside_data("othello-games.txt")
    assert len(lines) == 300
    for line in lines:
        moves, score, discs, passes, _ = line.split("\t")
        state = game.replay(moves)
        black, white = map(int, score.split("-"))
        assert state.done
        assert "{:.0f}-{:.0f}".format(*state.observation(0).sum(axis=(1, 2))) == discs
        assert state.history.count("pass") == int(passes)
        assert state.returns[0] == np.sign(black - white)
        assert gamesenv.solve(state).score == (white - black if state.mover else black - white)


@pytest.mark.parametrize(
    ("name", "theirs", "games"),
    [
        ("Reversi-8x8", "othello", 100),
        ("Quoridor-3x3", "quoridor(board_size=3,wall_count=1)", 200),
        ("Quoridor-5x5", "quoridor(board_size=5,wall_count=3)", 100),
        ("Quoridor-7x7", "quoridor(board_size=7,wall_count=6)", 20),
        ("Quoridor-9x9", "quoridor(board_size=9,wall_count=10)", 20),
    ],
)
def test_random_games_agree_with_openspiel(name, theirs, games):
    game, peer, rng = gamesenv.load(name), pyspiel.load_game(theirs), np.random.default_rng(0)

    def our_name(move):
        """OpenSpiel numbers Quoridor's ranks from the other side."""
        if name.startswith("Reversi"):
            return move
        return f"{move[0]}{int(name[-1]) + (len(move) == 2) - int(move[1])}{move[2:]}"

    for _ in range(games):
        ours, other = game.new(), peer.new_initial_state()
        while not other.is_terminal():
            moves = {our_name(other.action_to_string(action)): action for action in other.legal_actions()}
            assert (sorted(ours.legal_moves()), ours.mover) == (sorted(moves), other.current_player())
            move = str(rng.choice(sorted(moves)))
            ours = ours.play(move)
            other.apply_action(moves[move])
        assert ours.done
        # OpenSpiel calls a win on the very last ply a draw.
        if len(ours.history) != peer.max_game_length() or name.startswith("Reversi"):
            assert list(ours.returns) == other.returns()

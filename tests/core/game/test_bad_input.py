"""Bad games, options, positions and moves are refused before a kernel sees them."""

import re

import pytest

import gamesenv
from gamesenv import GamesenvError
from gamesenv.games.kit import Option


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("tricolor-5x5", {}, "Unknown game 'tricolor-5x5'. Did you mean 'Tricolore-5x5'?"),
        ("Reversi-8x8-v1", {}, "no version v1"),
        ("Quoridor-5x5", {"wall": 3}, "option 'wall'. Did you mean 'walls'?"),
        ("Reversi-8x8", {"size": 3}, "'size': there are none"),
        ("Tricolore-6x6", {"centre": 0}, "option 'centre'"),
        ("Quoridor-5x5", {"walls": 11}, "from 0 to 10, got 11"),
        ("Quoridor-5x5", {"walls": True}, "got True"),
        ("Quoridor-5x5", {"walls": 2.0}, "got 2.0"),
        ("Quoridor-5x5", {"width": 4}, "3, 5, 7 or 9, got 4"),
        ("Quoridor-5x5", {"players": 4, "height": 6}, "square board, got 5x6"),
        ("Counting-30", {"target": 1001}, "from 2 to 1000"),
        ("Tricolore-5x5", {"backs": "shut"}, "'hidden' or 'open', got 'shut'"),
    ],
)
def test_a_bad_game_or_option_is_refused_by_name(name, options, message):
    with pytest.raises(GamesenvError, match=re.escape(message)):
        gamesenv.load(name, **options)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("Reversi-4x4", "XO-- X", "16 cells"),
        ("Reversi-4x4", "XO-- ---- ---- ---Z X", "'Z'"),
        ("Tricolore-5x5", "?---- ----- ----- ----- ----- X", "Only c3"),
        ("Stones-21", "22 0", "from 0 to 21"),
        ("Counting-30", "3 2", "The mover"),
        ("Quoridor-3x3", "b1 b3", "pawns / walls"),
        ("Quoridor-3x3", "b1 d3 / / 1 1 / 0", "'d3' is not a square"),
        ("Quoridor-3x3", "b2 b2 / / 1 1 / 0", "share a square"),
        ("Quoridor-3x3", "b1 b3 / a1h a1v / 0 0 / 0", "a1v overlaps"),
        ("Quoridor-3x3", "b3 b1 / / 0 0 / 0", "Only one pawn"),
        ("Quoridor-5x5", "a1 c5 / a1v a2h / 0 0 / 0", "cut the pawn on a1"),
    ],
)
def test_an_impossible_position_is_refused(name, text, message):
    with pytest.raises(GamesenvError, match=re.escape(message)):
        gamesenv.load(name).position(text)


@pytest.mark.parametrize("move", ["a1", "z9", -1, 65, 64, 1.0, None])
def test_play_raises_value_error(move):
    with pytest.raises(ValueError, match=re.escape(str(move))):
        gamesenv.load("Reversi-8x8").new().play(move)


def test_kernels_are_never_given_another_games_row():
    with pytest.raises(GamesenvError, match="got one of Counting-30"):
        gamesenv.load("Quoridor-9x9").observe([gamesenv.load("Counting-30").new()])


@pytest.mark.parametrize(
    ("allowed", "words"), [((1,), "1"), (range(3, 10, 2), "a whole number from 3 to 9 in steps of 2")]
)
def test_an_options_error_states_exactly_the_allowed_values(allowed, words):
    with pytest.raises(GamesenvError, match=f"size to be {words},"):
        Option("size", allowed, "The size").check("Mine", 4)

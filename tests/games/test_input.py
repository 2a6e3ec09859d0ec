"""Names, options, positions and records as users give them."""

import json
import re

import pytest

import gamesenv
from gamesenv import GamesenvError
from tests.support import DATA

RECORDS = json.loads((DATA / "records.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", RECORDS, ids=lambda case: case["form"])
def test_records_as_people_write_them(case):
    game = gamesenv.load(case["game"])
    if "history" in case:
        assert list(game.replay(case["text"]).history) == case["history"]
        return
    with pytest.raises(GamesenvError) as error:
        game.replay(case["text"])
    assert all(name in str(error.value).partition("Legal moves")[0] for name in case["error_names"])


@pytest.mark.parametrize(
    ("name", "text", "history"),
    [
        ("Reversi-8x8", "f5-d6-c3!? d3?", "f5 d6 c3 d3"),
        ("Reversi-8x8", "1. f5\r1... d6\r# b2 next\r2) c3.", "f5 d6 c3"),
        ("Reversi-8x8", '[Event “a] b1 \\" c1”] f5', "f5"),
        ("Reversi-4x4", "a2a3a4c1d1a1b1PAd4 11–1", "a2 a3 a4 c1 d1 a1 b1 pass d4"),  # noqa: RUF001
        ("Reversi-4x4", "(;GM[Othello]PB[a1]PW[b2]BO[4 *O-- ---- ---- ---- O]W[PA]B[c1];)", "pass c1"),
        ("Quoridor-9x9", "e2e8e3hh4v", "e2 e8 e3h h4v"),
        ("Tricolore-6x6", "D2D1Wb4w", "d2 d1w b4w"),
        ("Counting-30", "1. 3 2 2. 1 1 3. 2 1-0", "3 2 1 1 2"),
        ("Counting-30", "3 2-1", "3 2 1"),
    ],
)
def test_more_forms_of_records(name, text, history):
    assert gamesenv.load(name).replay(text).history == tuple(history.split())


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("Counting-30", "3. 1. 2.", "Move 1 of the record: '3.'"),
        ("Counting-30", "3 1 2.", "Move 3 of the record: '2.'"),
        ("Counting-30", "312", "'312' is not a move"),
        ("Reversi-8x8", "f5 d6 1-0 c3", "Move 3"),
        ("Reversi-8x8", "f5 {never closed d6", "Move 2 of the record: '{never'"),
        ("Reversi-8x8", "f5 d10", "'d10' is not a move"),
        ("Reversi-8x8", "(;B[f5];)(;B[f5];)", "one game"),
        ("Reversi-8x8", '[FEN "8/8"] f5', "FEN"),
        ("Reversi-8x8", '[Format "2"] [Environment "Reversi-8x8-v0"] f5', "format '2'"),
        ("Reversi-8x8", '[Format "1"] [Environment "Reversi-6x6-v0"] c4', "a game of 'Reversi-6x6-v0'"),
        ("Tricolore-5x5", '[Centre "2"] c1', "centre '2'"),
        ("Reversi-8x8", b"f5", "text or a list"),
        ("Reversi-8x8", ["f5", 1.5], "Move 2"),
        ("Reversi-8x8", ["f5", ["d6"]], "Move 2"),
    ],
)
def test_a_bad_record_is_refused_by_name(name, text, message):
    with pytest.raises(GamesenvError, match=re.escape(message)):
        gamesenv.load(name).replay(text)


@pytest.mark.parametrize("filler", ["{", "[", '[a "', "1", "a", "(;A", "\\"])
def test_a_megabyte_of_junk_gives_a_short_message(filler):
    with pytest.raises(GamesenvError) as error:
        gamesenv.load("Reversi-8x8").replay(filler * (999_999 // len(filler)))
    assert len(str(error.value)) < 200


def test_the_limit_on_records_is_one_megabyte():
    game = gamesenv.load("Reversi-8x8")
    assert game.replay("f5".ljust(1_000_000)).history == ("f5",)
    for text in ("f5".ljust(1_000_001), "\u3000" * 400_000):
        with pytest.raises(GamesenvError, match="1 MB"):
            game.replay(text)


def test_a_record_finds_the_centre_under_which_it_is_legal():
    moves = "c1 a3 e2 e3 d1 a4 e4 b5 c5 d5 a2 a1 b1 e1 pass e5"
    assert {gamesenv.load("Tricolore-5x5").replay(moves, seed).returns for seed in range(8)} == {(-1, 1)}
    with pytest.raises(GamesenvError, match="not legal"):
        gamesenv.load("Tricolore-5x5", centre=1).replay(moves)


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

"""Records as people write them."""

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

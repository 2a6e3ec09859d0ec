"""Files in the forms that archives, programs and people use."""

import json

import numpy as np
import pytest

import gamesenv
from gamesenv import GamesenvError
from tests.records.writers import WRITERS, placed
from tests.support import DATA, random_game

ARCHIVES = DATA / "archives"
CASES = [json.loads(line) for line in (ARCHIVES / "expected.jsonl").read_text(encoding="utf-8").splitlines()]
REVERSI = gamesenv.load("Reversi-8x8")


def read(content, game=REVERSI, **keywords):
    """The moves of each game without its passes, or its error."""
    entries = gamesenv.read_records(content.encode() if isinstance(content, str) else content, game, **keywords)
    return [entry.error or [move for move in entry.states[-1].history if move != "pass"] for entry in entries]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_a_file_gives_its_games_or_an_error_that_names_the_cause(case):
    found = read(ARCHIVES / case["file"], case["game"])
    errors = [each for each in found if isinstance(each, str)]
    if len(errors) == len(found):
        assert all(name in " ".join(errors) for name in case["error_names"])
        return
    entries = [entry for entry in gamesenv.read_records(ARCHIVES / case["file"], case["game"]) if not entry.error]
    assert [placed(entry.states) for entry in entries] == [[m for m in game if m != "pass"] for game in case["games"]]
    assert len(errors) == case.get("bad_records", 0)
    assert list(entries[0].names) == case.get("names", list(entries[0].names))


@pytest.mark.parametrize("name", WRITERS)
def test_random_games_are_read_back_from_each_format(name):
    rng = np.random.default_rng(0)
    games = [random_game(REVERSI, seed) for seed in range(24)]
    games = [each if rng.random() < 0.7 else each[: rng.integers(5, 50)] for each in games]
    assert any("pass" in each[-1].history for each in games)
    assert read(WRITERS[name](games)) == [placed(each) for each in games]


def test_quoridors_other_notations_are_read_back():
    game = gamesenv.load("Quoridor-9x9")
    for seed in range(10):
        moves = list(random_game(game, seed)[-1].history[:40])
        direction_first = [move[2] + move[:2] if len(move) == 3 else move for move in moves]
        assert read(" ".join(direction_first), game) == read("/".join(moves), game) == [moves]


def test_full_width_moves_in_shift_jis_and_a_named_encoding():
    wide = "".join(chr(ord(letter) + 0xFEE0) for letter in "F5D6C3D3C4")
    assert read(wide.encode("cp932")) == [["f5", "d6", "c3", "d3", "c4"]]
    (entry,) = gamesenv.read_records('[Black "Иван"]\nf5 d6'.encode("koi8-r"), REVERSI, encoding="koi8-r")
    assert entry.names[0] == "Иван"
    with pytest.raises(GamesenvError, match="Unknown encoding"):
        read("f5", encoding="utf-9")


@pytest.mark.parametrize(
    ("text", "game", "cause"),
    [
        ("3 3 3 3 3 3,1", "Stones-21", "--column"),
        ("1,3 3 3 3 3 3", "Stones-21", "--column"),
        ("f5 d6, c3 d33, c4 f4", "Reversi-8x8", "d33"),
        ("-f4+f5", "Reversi-8x8", "other side"),
        ("(;FF[4]GM[2];W[fd];B[fe])", "Reversi-8x8", "other side"),
        ("(;FF[4]GM[1]SZ[8];B[fe])", "Reversi-8x8", r"GM[1]"),
        ("(;FF[4]GM[2];B[fe];W[df]", "Reversi-8x8", "not whole SGF"),
        ('[Event "a"] ' * 60 + "stray", "Reversi-8x8", "stray"),
    ],
)
def test_what_cannot_be_read_is_reported_with_its_cause(text, game, cause):
    (error,) = read(text, game)
    assert cause in error


def test_the_column_can_be_named_or_numbered():
    assert read("3 3 3,1", "Stones-21", column=1) == read("id,line\n1,3 3 3", "Stones-21", column="line") == [["3"] * 3]


def test_a_wthor_file_that_is_cut_short_gives_its_whole_games_and_says_so():
    *games, error = read((ARCHIVES / "federation.wtb").read_bytes()[:-10])
    assert (len(games), "cut short" in error) == (2, True)


def test_ids_that_a_spreadsheet_wrote_with_a_point_are_no_move_numbers():
    assert read("id,moves,score\n1.0,f5d6,12.0\n2.0,d3c5,-4.0\n") == [["f5", "d6"], ["d3", "c5"]]

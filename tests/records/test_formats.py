"""Files in the forms that archives, programs and people use."""

import csv
import io
import json
import struct

import numpy as np
import pytest

import gamesenv
from gamesenv import GamesenvError
from tests.support import DATA, random_game

ARCHIVES = DATA / "archives"
CASES = [json.loads(line) for line in (ARCHIVES / "expected.jsonl").read_text().splitlines()]
REVERSI = gamesenv.load("Reversi-8x8")


def read(content, game=REVERSI, **keywords):
    """The moves of each game without its passes, or its error."""
    entries = gamesenv.read_records(content.encode() if isinstance(content, str) else content, game, **keywords)
    return [entry.error or [move for move in entry.states[-1].history if move != "pass"] for entry in entries]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_a_file_gives_its_games_or_an_error_that_names_the_cause(case):
    found = read(ARCHIVES / case["file"], case["game"])
    if found != case.get("games"):
        errors = " ".join(each for each in found if isinstance(each, str))
        assert all(name in errors for name in case["error_names"])
        assert all(isinstance(each, str) for each in found)


def turns(states):
    return [(state.mover, move) for state, move in zip(states, states[-1].history, strict=False)]


def placed(states):
    return [move for move in states[-1].history if move != "pass"]


def as_wthor(games):
    header = struct.pack("<4BI2H4B", 20, 26, 1, 2, len(games), 0, 2026, 8, 0, 22, 0)
    codes = [bytes(10 * int(move[1]) + ord(move[0]) - 96 for move in placed(states)) for states in games]
    return header + b"".join(struct.pack("<3H2B60s", 1, 2, 3, 32, 32, each) for each in codes)


def as_sgf(games):
    def node(seat, move):
        return f";{'BW'[seat]}[{'' if move == 'pass' else move[0] + chr(96 + int(move[1]))}]C[a \\] and a (;]"

    return "\n".join(f"(;FF[4]GM[2]SZ[8]PB[A]\n{''.join(node(*turn) for turn in turns(each))})" for each in games)


def as_ggf(games):
    def moves(states):
        return "".join(f"{'BW'[seat]}[{'PA' if move == 'pass' else move.upper()}//0.1]" for seat, move in turns(states))

    return "\n".join(f"(;GM[Othello]PB[a]PW[b]TY[8]{moves(states)};)" for states in games)


def as_pgn(games):
    def movetext(moves):
        rounds = [" ".join(moves[index : index + 2]) for index in range(0, len(moves), 2)]
        return "\n".join(f"{number}. {text} ; a1 is bad" for number, text in enumerate(rounds, start=1))

    return "\n".join(f'[Event "The "Open" cup"]\n[Black "A"]\n\n{movetext(placed(each))}\n' for each in games)


def as_signed(games):
    return "\n".join("".join("+-"[seat] + move for seat, move in turns(each) if move != "pass") for each in games)


def as_table(delimiter, quoting=csv.QUOTE_MINIMAL):
    def write(games):
        file = io.StringIO()
        writer = csv.writer(file, delimiter=delimiter, quoting=quoting)
        writer.writerows([["Club games, 2026"], [], ["id", "black", "moves", "score"]])
        writer.writerows([number, "Müller, J.", " ".join(placed(each)), -12] for number, each in enumerate(games))
        return file.getvalue()

    return write


WRITERS = {
    "wthor": as_wthor,
    "sgf": as_sgf,
    "ggf": as_ggf,
    "pgn": as_pgn,
    "signed": as_signed,
    "compact": lambda games: "\n".join("".join(placed(each)).upper() for each in games),
    "csv": as_table(","),
    "csv with semicolons": as_table(";", csv.QUOTE_ALL),
    "tsv": as_table("\t"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_random_games_are_read_back_from_each_format(name):
    rng = np.random.default_rng(0)
    games = [random_game(REVERSI, seed) for seed in range(24)]
    games = [each if rng.random() < 0.7 else each[: rng.integers(5, 50)] for each in games]
    assert any("pass" in each[-1].history for each in games)
    assert read(WRITERS[name](games)) == [placed(each) for each in games]


@pytest.mark.parametrize("name", ["sgf", "ggf", "pgn", "compact", "csv", "tsv"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_a_file_reads_the_same_as_windows_saves_it(name, encoding):
    games = [random_game(REVERSI, seed) for seed in range(3)]
    text = WRITERS[name](games).replace("\r\n", "\n").replace("\n", "\r\n") + "\r\n"
    assert read(text.encode(encoding)) == [placed(each) for each in games]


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

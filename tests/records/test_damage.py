"""One damaged record costs that record alone, and the way a file was saved changes nothing."""

import os

import numpy as np
import pytest

import gamesenv
from tests.records.writers import WRITERS, placed
from tests.support import random_game

REVERSI = gamesenv.load("Reversi-8x8")
GAMES = [random_game(REVERSI, seed) for seed in range(4)]
TEXT_FORMATS = [name for name in WRITERS if name != "wthor"]
SIGNS = ['"', "{", "}", "(", ")", "[", "]", ";", ",", "\t", "#", "\\", "x", "7", " ", "\n", "(;", ";)", "é"]
TRIALS = int(os.environ.get("GAMESENV_TEST_TRIALS", "60"))


def games_in(content):
    entries = gamesenv.read_records(content.encode() if isinstance(content, str) else content, REVERSI)
    return [entry.error or placed(entry.states) for entry in entries]


def damaged(record, rng):
    at = rng.integers(len(record))
    sign = SIGNS[rng.integers(len(SIGNS))]
    before, after = record[:at], record[at:]
    return [before + sign + after, before + sign + after[1:], before + after[1:], before, after][rng.integers(5)]


@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_the_other_records_are_read_when_one_is_damaged(name):
    rng = np.random.default_rng(0)
    write = WRITERS[name]
    text = write(GAMES)
    ends = [len(write(GAMES[:count]).rstrip()) for count in range(len(GAMES) + 1)]
    for _ in range(TRIALS):
        victim = rng.integers(len(GAMES))
        record = text[ends[victim] : ends[victim + 1]].lstrip()
        start = ends[victim + 1] - len(record)
        spoilt = damaged(record, rng)
        found = games_in(text[:start] + spoilt + text[ends[victim + 1] :])
        others = [placed(each) for index, each in enumerate(GAMES) if index != victim]
        assert [game for game in found if game in others] == others, spoilt


def test_the_other_games_of_a_wthor_file_are_read_when_one_is_damaged():
    rng = np.random.default_rng(0)
    for _ in range(TRIALS):
        content = bytearray(WRITERS["wthor"](GAMES))
        victim = rng.integers(len(GAMES))
        content[16 + 68 * victim + rng.integers(68)] = rng.integers(256)
        found = games_in(bytes(content))
        assert all(found[index] == placed(each) for index, each in enumerate(GAMES) if index != victim)


SAVED = {
    "Notepad": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(),
    "Notepad as Unicode": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "Notepad as ANSI": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "an old Mac": lambda text: text.replace("\n", "\r").encode(),
    "DOS": lambda text: (text.replace("\n", "\r\n") + "\r\n\x1a").encode("cp1252"),
    "with spaces left over": lambda text: ("\n\n" + text.replace("\n", "  \n") + "\n\n").encode(),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_a_file_gives_the_same_games_however_it_was_saved(name, saved):
    assert games_in(SAVED[saved](WRITERS[name](GAMES))) == list(map(placed, GAMES))


@pytest.mark.parametrize("name", ["Ａ［黒］", "Ｂ，＂Ｃ＂", "Łódź"])  # noqa: RUF001
@pytest.mark.parametrize(
    "form",
    [
        "(;FF[4]GM[2]PB[{}];B[fe];W[df])",
        "(;GM[Othello]PB[{}]TY[8]B[F5]W[D6];)",
        '[Black "{}"]\nf5 d6',
        "black,moves\n{},f5d6",
    ],
)
def test_a_name_stays_as_it_is_written(form, name):
    (entry,) = gamesenv.read_records(form.format(name).encode(), REVERSI)
    assert (entry.error, entry.names[:1]) == (None, (name,))


@pytest.mark.parametrize(
    ("declared", "saved", "name"),
    [
        ("ISO-8859-2", "iso-8859-2", "Łódź"),
        ("ISO-8859-2", "utf-8", "Łódź"),
        ("Shift_JIS", "cp932", "表"),
        ("GB2312", "gb2312", "黑方"),
        ("UTF-8", "cp1252", "Müller"),
    ],
)
def test_sgf_is_read_in_its_declared_encoding_unless_it_was_saved_again(declared, saved, name):
    (entry,) = gamesenv.read_records(f"(;FF[4]GM[2]CA[{declared}]PB[{name}];B[fe])".encode(saved), REVERSI)
    assert entry.names[0] == name


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("first,second\nf5d6c3,c4e3f6", "columns 'first' and 'second' could each"),
        ("f5d6c3,f5f6e6", "columns 1 and 2 could each"),
        ("(;GM[Othello]TY[s8ra]B[F5];)", "anti-Othello"),
    ],
)
def test_a_refusal_names_its_true_cause(text, cause):
    (error,) = games_in(text)
    assert cause in error


def test_a_remark_is_no_row():
    assert games_in("# From the club, f5d6 mostly\n#f5,d6,c3\nf5d6\n% f5f6, later") == [["f5", "d6"]]

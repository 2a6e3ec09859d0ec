"""Every line that is not empty becomes an entry, a part of one, or a line that is reported as skipped."""

import csv
import io
import os

import numpy as np
import pytest

import gamesenv
from gamesenv.games import catalog
from tests.records.writers import WRITERS
from tests.support import random_game

TRIALS = int(os.environ.get("GAMESENV_TEST_TRIALS", "25"))
STRAY_LINES = ["Club games", "Round 2, board 3", "# a remark", "% f5", ",,,", "```", "-----", "{a comment}", "1-0"]
STRAY_LINES += ["全日本選手権", "Ann,Bob,", "XXOO", "z9 z9", "12", "?"]


def moves_of(states):
    return " ".join(states[-1].history)


def row(delimiter, *cells):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerow(cells)
    return file.getvalue().strip("\r\n")


def numbered(states):
    return "\n".join(f"{number}. {move}" for number, move in enumerate(states[-1].history, start=1))


# Each format has a header, and a function that writes one record.
FOR_EVERY_GAME = {
    "plain": ("", moves_of),
    "pgn": ("", lambda states: f'[Event "A"]\n[Round "1"]\n\n{numbered(states)} *'),
    "pgn on one line": ("", lambda states: f'[Event "A"] {moves_of(states)}'),
    "csv": ("name,moves", lambda states: row(",", "Ann", moves_of(states))),
    "tsv": ("moves\tname", lambda states: row("\t", moves_of(states), "Ann")),
    "table of positions": ("name;position", lambda states: row(";", "Ann", states[len(states) // 2].text())),
}
FOR_BOARDS = {"positions": ("", lambda states: states[len(states) // 2].text())}
FOR_OTHELLO = {
    name: ("", lambda states, name=name: WRITERS[name]([states])) for name in ("sgf", "ggf", "signed", "compact")
} | {"problems": ("", lambda states: f"{states[-9].text()}; A1:+2; H8:-4;")}
FORMATS = FOR_EVERY_GAME | FOR_BOARDS | FOR_OTHELLO
CASES = [(game, form) for game in catalog.names() for form in FOR_EVERY_GAME]
CASES += [(game, "positions") for game in catalog.names() if not game.startswith(("Counting", "Stones"))]
CASES += [("Reversi-8x8", form) for form in FOR_OTHELLO]


@pytest.mark.parametrize(("name", "form"), CASES)
def test_each_record_and_each_stray_line_is_accounted_for_once(name, form):
    game = gamesenv.load(name)
    header, write = FORMATS[form]
    records = [write(random_game(game, seed)) for seed in range(3)]
    rng = np.random.default_rng(0)
    for _ in range(TRIALS // 5):
        parts = [header] * bool(header) + records
        for stray in rng.choice(STRAY_LINES, rng.integers(4)):
            parts.insert(rng.choice([0, rng.integers(len(parts) + 1)]), str(stray))
        text = "\n".join(parts)
        first_lines = np.cumsum([1] + [part.count("\n") + 1 for part in parts[:-1]]).tolist()
        found = gamesenv.read_records(text.encode(), game)
        entries = list(found)
        assert sorted(each.line for each in [*entries, *found.skipped]) == first_lines, text
        assert all(each.text == text.split("\n")[each.line - 1] for each in found.skipped)
        of_records = {line for line, part in zip(first_lines, parts, strict=True) if part in records}
        assert of_records <= {entry.line for entry in entries if not entry.error}, text


def test_skipped_lines_have_their_kinds_and_titles_are_logged(caplog):
    found = gamesenv.read_records(b"Club games\n# 2026\nid,moves\n1,f5\n,\n", "Reversi-8x8")
    assert next(found).line == 4
    assert list(found) == []
    assert found.skipped == [
        (1, "Club games", "title"),
        (2, "# 2026", "remark"),
        (3, "id,moves", "header"),
        (5, ",", "filler"),
    ]
    assert caplog.messages == ["The file, line 1: skipped the title 'Club games'."]


def test_a_game_between_sgf_games_is_read():
    text = b"(;FF[4]GM[2];B[fe])\nRound two\nd3 c5\n(;FF[4]GM[2];B[ef])"
    assert [entry.states[-1].history for entry in gamesenv.read_records(text, "Reversi-8x8")] == [
        ("f5",),
        ("d3", "c5"),
        ("e6",),
    ]


def test_a_data_set_reports_titles_and_records_without_moves(caplog):
    game = gamesenv.load("Reversi-4x4")
    text = f"Club games\n{game.new().text()}\na2a3a4c1d1a1b1d4"
    with pytest.warns(UserWarning, match="line 2 is left out. It has no moves"):
        gamesenv.dataset(game, records=text.encode(), labels="solver")
    assert "line 1: skipped the title" in caplog.text


def test_each_of_several_joined_tables_is_read_by_its_own_header():
    found = gamesenv.read_records(b"id,moves\n1,3 3\nmoves,position\n2 1,9 1\n", "Stones-21")
    assert [(entry.states[0].text(), entry.states[-1].text()) for entry in found] == [("21 0", "15 0"), ("9 1", "6 1")]
    assert [each.line for each in found.skipped] == [1, 3]


def test_a_table_without_rows_has_no_entries():
    found = gamesenv.read_records(b"id,moves\n", "Reversi-8x8")
    assert (list(found), found.skipped) == ([], [(1, "id,moves", "header")])

import io

import pytest

from gamesenv_train import cli


@pytest.fixture
def session(monkeypatch, capsys):
    def run(line, *typed):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{each}\n" for each in typed)))
        assert cli.run(["play", *line.split()]) == 0
        return capsys.readouterr().out

    return run


def test_names_and_cell_numbers_play_and_mistakes_ask_again(session):
    output = session("Reversi-4x4 --opponent person", "z9", "a1", "99", "", " A2 ", "8", "quit", "a4")
    assert all(part in output for part in ("'z9' is not a move", "would turn none", "from 0 to 16", "Type a move"))
    assert output.endswith('[Environment "Reversi-4x4-v0"] a2 a3\n')


def test_the_hint_and_the_default_opponent_know_the_winning_moves(session):
    assert "Hint: 1" in session("Counting-30", "hint")
    assert session("Stones-21", "1", "2", "3").endswith("] 1 3 2 2 3 1\n")


def test_undo_takes_back_the_reply_too(session):
    output = session("Quoridor-3x3 --opponent greedy", "undo", "a1", "undo", "c1")
    assert "no move to take back" in output
    assert output.split()[-2] == "c1"


def test_the_result_and_passes_are_announced(session):
    output = session("Reversi-4x4 --opponent person --moves a2a3a4c1d1a1", "b1", "d4")
    assert "White has no move and passes." in output
    assert "Black wins." in output


def test_backs_show_only_on_request(session):
    line = "Tricolore-6x6 --opponent person --moves e3"
    assert ("X ? X" in session(line), "X o X" in session(line + " --memory")) == (True, True)

"""A hyphen or an x may join the two cells of a move, and still separates moves in games that have no such moves."""

import pytest

import gamesenv
from gamesenv import GamesenvError
from tests.core.python_games.pieces import NamedPawns, Pawns
from tests.support import random_game
from tests.toys import loaded


@pytest.mark.parametrize("joint", ["", "-", "x", "\u2013"])
def test_a_record_reads_the_same_with_any_joint_whether_moves_are_named_or_numbered(joint, tmp_path):
    named = loaded(NamedPawns)
    end = random_game(named, 3)[-1]
    record = " ".join(f"{ply}. {move[:2].upper()}{joint}{move[2:]}" for ply, move in enumerate(end.history, 1))
    assert named.replay(f"{record} 1-0").history == end.history
    assert loaded(Pawns).replay(f"{record} 1-0").position == end.position
    (tmp_path / "games.csv").write_text(f"id,moves\n7,{record}\n", encoding="utf-8")
    assert [entry.states[-1] for entry in gamesenv.read_records(tmp_path / "games.csv", named)] == [end]


def test_a_game_that_names_its_captures_with_an_x_takes_a_hyphen_too():
    def name_moves(self, seat):
        return [name[:2] + "x" + name[2:] for name in NamedPawns.name_moves(self, seat)]

    game = loaded(type("Captures", (NamedPawns,), {"name_moves": name_moves}))
    assert game.replay("b2-b3 c4c3").history == ("b2xb3", "c4xc3")


def test_a_hyphen_still_separates_the_moves_of_other_games():
    reversi = gamesenv.load("Reversi-8x8")
    assert reversi.replay("f5-d6").history == reversi.replay("+f5-d6").history == ("f5", "d6")
    assert gamesenv.load("Quoridor-9x9").replay("e2-e8-e3h").history == ("e2", "e8", "e3h")
    with pytest.raises(GamesenvError, match="'f5-d6' is not a move"):
        reversi.new().play("f5-d6")


@pytest.mark.parametrize("typed", ["1-9", "-19", "b2--b3", "b-2b3", "b2-", "b2-b3-b4"])
def test_a_hyphen_elsewhere_makes_no_move(typed):
    with pytest.raises(GamesenvError, match="Legal moves"):
        loaded(Pawns).new().play(typed)

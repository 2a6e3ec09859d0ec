"""`check_game` refuses a game that a person could not click or that ignores a part of its appearance."""

import pytest

import gamesenv
from gamesenv import GamesenvError
from gamesenv.envs.contract import appearance_checks
from gamesenv.games import kit
from gamesenv.games.counting import Stones
from tests.core.python_games.pieces import DrawnPawns, NamedPawns, Numbers, OverlappingPawns, Pawns
from tests.toys import loaded


def check_appearance(game):
    return [check(game) for check in appearance_checks.CHECKS]


@pytest.mark.parametrize(
    ("family", "options"), [(Pawns, {}), (NamedPawns, {}), (DrawnPawns, {}), (Numbers, {"actions": 362})]
)
def test_derived_pictures_and_marks_with_origins_pass(family, options):
    assert not any(check_appearance(loaded(family, **options)))


def test_check_game_names_two_moves_whose_marks_overlap():
    with pytest.raises(GamesenvError, match="the marks of 'a2a3' and 'b2a3' overlap after the moves ''"):
        gamesenv.check_game(loaded(OverlappingPawns))


PIECE = kit.Circle(0, 0, 0.4, "#000000", piece="p")


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([kit.Circle(0, 0, 0.4, None, move="1"), kit.Circle(0.3, 0, 0.1, None, move="2")], "'1' and '2' overlap"),
        ([kit.Rect(0, 0, 2, 2, None, move="1"), kit.Circle(1.8, 1.8, 0.1, None, move="2")], "'1' and '2' overlap"),
        ([kit.Rect(0, 0, 2, 0.2, None, move=move) for move in "12"], "'1' and '2' overlap"),
        ([PIECE, *(kit.Circle(1, 1, 0.1, None, move=move, origin="p") for move in "12")], "'1' and '2' overlap"),
        (
            [PIECE, kit.Circle(1, 1, 0.1, None, move="1", origin="p"), kit.Circle(0, 0, 0.1, None, move="2")],
            "the piece 'p' and '2' overlap",
        ),
        ([PIECE, kit.Circle(1, 1, 0.1, None, move="1", origin="q")], "has the origin 'q', but no Rect or Circle"),
    ],
)
def test_a_game_with_kernels_is_checked_too(shapes, message):
    family = type("Drawn", (Stones,), {"picture": lambda self, state: kit.Picture(3, 3, tuple(shapes))})
    with pytest.raises(AssertionError, match=message):
        appearance_checks.a_click_tells_the_marks_of_moves_apart(loaded(family, target=5, max_take=2, players=2))


@pytest.mark.parametrize(
    ("member", "value", "message"),
    [
        ("move_label", lambda self, position, move: move, "only a game with kernels can define move_label"),
        ("refusal", lambda self, position: "", r"only if it is a method refusal\(self, position, action\)"),
        ("describe_rules", "Run.", r"only if it is a method describe_rules\(self\)"),
        ("describe_ending", lambda self, position: None, "describe_ending must give a string"),
        ("name_moves", lambda self, seat: NamedPawns.name_moves(self, 0), "changes other cells than it names"),
    ],
)
def test_a_member_that_would_be_ignored_or_would_mislead_is_named(member, value, message):
    with pytest.raises((AssertionError, GamesenvError), match=message):
        check_appearance(loaded(type("Faulty", (NamedPawns,), {member: value})))

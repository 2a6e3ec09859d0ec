import pickle

import numpy as np
import pytest

import gamesenv
from tests.support import random_game


def test_mover_without_a_flip_may_only_pass():
    state = gamesenv.load("Reversi-4x4").position("XO-- ---- ---- ---- O")
    assert state.legal_moves() == ["pass"]
    assert state.play("pass").text() == "XO-- ---- ---- ---- X"


def test_a_tie_returns_zero_to_both():
    state = gamesenv.load("Reversi-4x4").position("XXXX XXXX OOOO OOOO X")
    assert (state.done, state.returns) == (True, (0, 0))


def test_a_run_does_not_wrap_around_the_edge():
    assert gamesenv.load("Reversi-4x4").position("--XO ---- ---- ---- X").legal_moves() == ["pass"]


def test_tricolore_turns_discs_over_whoever_owns_them():
    state = gamesenv.load("Tricolore-5x5").position("XOox- ----- ----- ----- ----- X")
    assert state.play("e1").text() == "XoOXX ----- ----- ----- ----- O"


def test_a_white_disc_turns_both_colours():
    state = gamesenv.load("Tricolore-6x6").position("xXO--- ------ ------ ------ ------ XO---- O")
    assert state.play("d1w").text() == "xxoo-- ------ ------ ------ ------ XO---- X"


@pytest.mark.parametrize(
    ("backs", "own", "other"), [("remembered", [0], [1]), ("hidden", [], []), ("open", [0], [1, 12])]
)
def test_backs_decide_what_is_seen_of_white_discs(backs, own, other):
    state = gamesenv.load("Tricolore-5x5", backs=backs, centre=1).position("xoX-- ----- --?-- ----- O---- X")
    planes = [np.flatnonzero(plane).tolist() for plane in state.observation(0)]
    assert planes == [[2], [20], [0, 1, 12], own, other]
    assert np.array_equal(state.observation(1), state.observation(0)[[1, 0, 2, 4, 3]])


def test_the_centre_is_drawn_evenly():
    game = gamesenv.load("Tricolore-5x5", backs="open")
    assert 450 < sum(game.new(seed).text().count("x") for seed in range(1000)) < 550


@pytest.mark.parametrize("backs", ["remembered", "hidden"])
def test_nothing_shown_depends_on_the_unturned_centre(backs):
    red, blue = (gamesenv.load("Tricolore-5x5", backs=backs, centre=centre) for centre in (0, 1))
    compared = 0
    for seed in range(60):
        for state in random_game(red, seed):
            if "?" not in state.text():
                break
            twin, compared = blue.replay(state.history), compared + 1
            assert twin != state
            assert pickle.dumps(twin.public()) == pickle.dumps(state.public())
            assert (str(twin), repr(twin), twin.legal_moves()) == (str(state), repr(state), state.legal_moves())
            assert blue.picture(twin) == red.picture(state)
            assert all(np.array_equal(twin.observation(seat), state.observation(seat)) for seat in (0, 1))
    assert compared > 60


def test_outcomes_split_only_where_the_centre_is_turned():
    state = gamesenv.load("Tricolore-5x5", centre=1).new()
    assert [outcome.text().split()[2] for _, outcome in state.chances("c1")] == ["-XXO-", "-XOO-"]
    assert [outcome.text().split()[2] for _, outcome in state.chances("d1")] == ["-X?O-"]


def test_an_endgame_problem_is_read_with_its_notes():
    text = "-" * 27 + "OX------XO" + "-" * 27 + " X; F5:+0; % the start"
    assert gamesenv.load("Reversi-8x8").position(text) == gamesenv.load("Reversi-8x8").new()

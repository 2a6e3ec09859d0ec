"""The names, ids and refusals of games from OpenSpiel, and the names of their moves."""

import pickle
import re
import subprocess
import sys

import gymnasium as gym
import pettingzoo
import pyspiel
import pytest
from open_spiel.python.games import tic_tac_toe

import gamesenv
from gamesenv import GamesenvError
from gamesenv.games.catalog import is_registered

SMALL = "breakthrough(rows=6,columns=6)"


def test_every_way_to_name_a_game_gives_the_same_one():
    game = gamesenv.from_openspiel(SMALL)
    assert (game.name, game.id) == (
        "openspiel:breakthrough(columns=6,rows=6)",
        "openspiel-breakthrough-columns-6-rows-6-v0",
    )
    assert game == gamesenv.from_openspiel(pyspiel.load_game("breakthrough", {"rows": 6, "columns": 6}))
    assert game == gamesenv.load("openspiel:breakthrough(columns=6, rows=6)") == gamesenv.load(game.id)
    assert game == gamesenv.load("openspiel:breakthrough(rows=5)", rows=6, columns="6")
    assert game != gamesenv.from_openspiel("breakthrough") == gamesenv.from_openspiel("breakthrough(rows=8)")


def test_a_parameter_at_its_usual_value_is_kept_if_another_one_changes_that_default():
    assert gamesenv.from_openspiel("hex(board_size=5,num_cols=11,num_rows=5)").num_actions == 55


@pytest.mark.parametrize(
    "name",
    [
        "go(board_size=3,komi=-2)",
        "nim(is_misere=false,pile_sizes=2;10)",
        "nim(pile_sizes=4)",
        "start_at(game=misere(game=mnk(m=3,n=4,k=3)),history=1;2)",
    ],
)
def test_an_id_suits_gymnasium_and_windows_and_loads_the_same_game(name):
    game = gamesenv.load(f"openspiel:{name}")
    assert re.fullmatch(r"[\w.-]+", game.id)
    assert gamesenv.load(game.id) == gamesenv.load(game.name) == pickle.loads(pickle.dumps(game)) == game
    assert gym.make(game.id).unwrapped.game == pettingzoo.make("aec", game.id).unwrapped.game == game


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("goofspiel", "simultaneous moves"),
        ("kuhn_poker", "imperfect information"),
        ("mfg_crowd_modelling", "mean-field"),
        ("stones_and_gems", "sampled chance"),
        ("catch", "only one player"),
        ("yacht(players=1)", "only one player"),
        ("pig(players=5)", "5 players"),
        ("yacht(num_dice=6)", "46,656 chance outcomes"),
        ("hex(board_size=1000)", "1,000,000 actions"),
        ("misere(game=kuhn_poker())", "imperfect information"),
        ("nim(pile_sizes=0;0)", "over before the first move"),
    ],
)
def test_another_kind_of_game_is_refused_with_the_reason(name, reason):
    for given in (name, pyspiel.load_game(name)):
        with pytest.raises(GamesenvError, match=reason):
            gamesenv.from_openspiel(given)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("breakthru", "Did you mean 'breakthrough'"),
        ("breakthrough(row=6)", "Did you mean 'rows'"),
        ("breakthrough(rows=six)", "rows to be a whole number"),
        ("breakthrough(rows=-6)", "rows to be a whole number"),
        ("breakthrough(rows=6", r"like breakthrough\(rows=6,columns=6\)"),
        ("breakthrough(rows=1)", "cannot set up"),
        ("gomoku(dims=27)", "too large"),
        ("misere", "needs the parameter game"),
        ("start_at(game=tic_tac_toe(),history=4;4)", "Action 4 in the history"),
        ("misere(game=" * 60 + "nim()" + ")" * 60, "too long"),
        (7, "Expected the name of an OpenSpiel game"),
    ],
)
def test_bad_input_is_named(given, message):
    with pytest.raises(GamesenvError, match=message):
        gamesenv.from_openspiel(given)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("openspiel:efg_game(filename=game.efg)", {}),
        ("openspiel:efg_game", {"filename": "game.efg"}),
        ("openspiel-efg_game-filename-game.efg-v0", {}),
        ("openspiel:misere(game=efg_game(filename=game.efg))", {}),
        ("openspiel:misere", {"game": {"name": "nfg_game", "filename": "game.nfg"}}),
        ("openspiel:turn_based_simultaneous_game(game=nfg_game(filename=game.nfg))", {}),
        ("openspiel:bargaining(instances_file=game.txt)", {}),
        ("openspiel:antichess(fen=game.txt)", {}),
        ("openspiel:nim", {"name": "efg_game"}),
        ("openspiel:nim", {"pile_sizes": "1),filename=(game.efg"}),
    ],
)
def test_a_name_that_could_refer_to_a_file_never_reaches_openspiel(name, options, monkeypatch):
    monkeypatch.setattr(pyspiel, "load_game", lambda *arguments: pytest.fail(f"OpenSpiel was asked for {arguments}"))
    with pytest.raises(GamesenvError):
        gamesenv.load(name, **options)


def test_a_game_without_a_name_can_be_registered():
    game = gamesenv.from_openspiel(tic_tac_toe.TicTacToeGame())
    assert not is_registered(game)
    gamesenv.register("Noughts", game)
    env = gym.make("Noughts-v0", seat=1)
    assert env.reset(seed=0)[0]["action_mask"].sum() == 8
    assert pickle.loads(pickle.dumps(env.unwrapped.game_state)) == env.unwrapped.game_state


def test_a_missing_openspiel_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    with pytest.raises(GamesenvError, match=r"gamesenv\[openspiel\]"):
        gamesenv.load("openspiel:clobber(rows=2,columns=7)")


@pytest.mark.slow
def test_openspiel_is_imported_only_on_use_and_a_pickle_opens_in_a_new_process():
    code = (
        "import pickle, sys, gamesenv, gymnasium; gamesenv.player('random', 'Stones-21');"
        "assert 'pyspiel' not in sys.modules; state = pickle.load(sys.stdin.buffer);"
        "print(gymnasium.make(gamesenv.load(state.game.name).id).action_space.n, state.play('a2a3').mover)"
    )
    state = gamesenv.from_openspiel(SMALL).replay("a5a4")
    done = subprocess.run([sys.executable, "-c", code], input=pickle.dumps(state), capture_output=True, check=True)
    assert done.stdout.split() == [b"432", b"0"]


def test_moves_may_be_given_by_openspiel_s_names():
    chess = gamesenv.from_openspiel("chess")
    assert chess.replay("1. f3 e5 2. g4 Qh4").returns == (1, -1)  # Black is seat 0.
    state = chess.replay("b3 d5 Bb2 d4 a3 Nf6 c3 e5 h3 dxc3")
    assert str(state.play("dxc3")) != str(state.play("Bxc3")) == str(state.play("bxc3"))
    state = chess.replay("d3 d5 Bd2 d4 c3 dxc3")
    assert [chess.move_label(state, state.play(name).history[-1]) for name in ("bxc3", "Bxc3")] == ["bxc3", "Bxc3"]
    with pytest.raises(GamesenvError, match="could mean several moves"):
        state.play("BXC3")
    with pytest.raises(GamesenvError, match="'e9' is not a legal move here"):
        state.play("e9")
    assert gamesenv.from_openspiel("go(board_size=3)").replay("a1 pass").history == ("0", "9")
    assert gamesenv.from_openspiel(SMALL).replay("a5-a4") == gamesenv.from_openspiel(SMALL).replay("A5A4")


def test_a_backgammon_move_is_not_mistaken_for_a_chance_outcome():
    game = gamesenv.from_openspiel("backgammon")
    start = next(each for each in game.starts() if re.search("Dice: (56|65)", str(each)))
    assert game.move_label(start, start.play("24/18/13").history[0]).endswith(" - 24/18/13")


def test_chess_and_shogi_are_shown_as_boards_with_the_coordinates_of_their_moves():
    lines = str(gamesenv.from_openspiel("chess").replay("e4")).splitlines()
    assert (lines[0], lines[4], lines[8]) == ("8 r n b q k b n r", "4 . . . . P . . .", "  a b c d e f g h")
    lines = str(gamesenv.from_openspiel("shogi").replay("7g7f")).splitlines()
    assert (lines[5], lines[9]) == ("f . . P . . . . . .", "  9 8 7 6 5 4 3 2 1")

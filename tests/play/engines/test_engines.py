"""`gamesenv engine`, and the `nboard:` player."""

import sys

import numpy as np
import pytest

import gamesenv
from gamesenv import GamesenvError
from gamesenv.core.system import command_lines
from gamesenv.play.engines import gtp, nboard
from gamesenv_train import cli
from tests.support import first_legal, random_game

GAME = gamesenv.load("Reversi-8x8")
START = "(;GM[Othello]TY[8]BO[8 ---------------------------O*------*O--------------------------- *]{};)"


def talk(protocol, *lines, game=GAME):
    return [answer.strip() for answer in protocol.answers(game, gamesenv.player(first_legal, game), "1.0", lines)]


@pytest.mark.parametrize("protocol", ["gtp", "nboard"])
@pytest.mark.slow
def test_through_either_protocol_a_player_makes_the_moves_that_it_makes_directly(protocol):
    command = [sys.executable, "-m", "gamesenv_train", "engine", "Reversi-6x6", "--player", "pretrained@8"]
    game = gamesenv.load("Reversi-6x6")
    states = [state for seed in range(12) for state in random_game(game, seed)[:-1]]
    assert any("pass" in state.history for state in states)
    engine = gamesenv.player(f"{protocol}:{command_lines.join([*command, '--protocol', protocol])}", game)
    assert [engine.act(state) for state in states] == gamesenv.player("pretrained@8", game).act_batch(states)
    engine.close()


def test_gtp_answers_by_number_and_names_what_it_refuses():
    commands = ["1 protocol_version", "", "# a comment", "2 play black F5", "3 genmove w", "undo", "play w a1"]
    assert talk(gtp, *commands) == ["=1 2", "=2", "=3 F4", "=", "? illegal move"]
    commands = ["boardsize 19", "fly", "play black", "undo", "final_score", "quit", "name"]
    refusals = ["unacceptable size", "unknown command", "syntax error", "cannot undo", "cannot score"]
    assert talk(gtp, *commands) == [*(f"? {refusal}" for refusal in refusals), "="]


def test_gtp_scores_the_shortest_game_as_a_wipe_out():
    moves = ["e6", "f4", "e3", "f6", "g5", "d6", "e7", "f5", "c5"]
    commands = [f"play {'bw'[ply % 2]} {move}" for ply, move in enumerate(moves)]
    assert talk(gtp, *commands, "final_score")[-1] == "= B+64"


def test_nboard_follows_a_game_and_ignores_what_it_does_not_know():
    commands = ["nboard 2", "set depth 4", "set contempt 0", f"set game {START.format('B[F5/1.5/0.2]')}", "ping 7"]
    name, pong, first, second = talk(nboard, *commands, "go", "move F4/0.0/1", "go")
    assert (name, pong, first[:6], second[:6]) == ("set myname gamesenv-1.0", "pong 7", "=== F4", "=== C3")


def test_nboard_does_not_move_after_a_move_that_it_could_not_follow():
    assert [answer.split()[0] for answer in talk(nboard, "move A1", "go")] == ["status", "status"]


def test_nboard_neither_sends_nor_takes_a_pass_that_is_illegal():
    wipe_out = "".join(
        f"{'BW'[ply % 2]}[{move}]" for ply, move in enumerate(["E6", "F4", "E3", "F6", "G5", "D6", "E7", "F5", "C5"])
    )
    assert talk(nboard, f"set game {START.format(wipe_out)}", "go") == ["status The game is over."]
    assert [answer.split()[0] for answer in talk(nboard, "move PA", "go")] == ["status", "status"]


def test_an_nboard_hint_searches_once():
    positions = []

    def counting(observations, masks):
        positions.append(len(masks))
        return np.zeros(masks.shape), np.zeros((len(masks), 2))

    hint, _ = nboard.answers(GAME, gamesenv.GuidedSearch(GAME, counting, 30), "1.0", ["hint 1"])
    assert hint.startswith("search")
    assert sum(positions) <= 31


@pytest.mark.parametrize("command", ["go", "hint 1"])
@pytest.mark.parametrize("spec", ["pretrained@3600s", "alphabeta:40", "mcts:100000000"])
def test_an_nboard_ping_ends_a_search_that_would_take_hours(spec, command):
    assert list(nboard.answers(GAME, gamesenv.player(spec, GAME), "1.0", [command, "ping 1"]))[-1] == "pong 1"


def test_an_engine_for_another_game_is_refused(capsys):
    assert cli.run(["engine", "Quoridor-5x5"]) == 2
    assert "protocols for Reversi" in capsys.readouterr().err


def fake_engine(on_go):
    code = f"""
import sys, time
for line in sys.stdin:
    if line.startswith("set depth"):
        depth = line.split()[2]
    if line.startswith("ping"):
        print("pong 1", flush=True)
    if line.startswith("go"):
        {on_go}
"""
    return "nboard:" + command_lines.join([sys.executable, "-c", code])


def test_an_nboard_engine_is_told_its_depth():
    spec = fake_engine("print('=== D' + depth + '/0.5/0.1', flush=True)") + "@3"
    assert gamesenv.player(spec, GAME).act(GAME.new()) == GAME.new().action("d3")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("nboard:no-such-engine", "did not start"),
        (fake_engine("sys.exit(3)"), "exited with status 3 at 'go'"),
        (fake_engine("time.sleep(60)"), "did not answer .* within 2 seconds"),
        (fake_engine("print('=== A1', flush=True)"), "answered 'a1', which is not a legal move"),
        (fake_engine("pass") + "@0", "from 1 to 60"),
    ],
    ids=["absent", "dead", "silent", "illegal", "depth"],
)
def test_a_broken_nboard_engine_gives_a_clear_error(spec, message, monkeypatch):
    monkeypatch.setenv("GAMESENV_GTP_TIMEOUT", "2")
    with pytest.raises(GamesenvError, match=message):
        gamesenv.player(spec, GAME).act(GAME.new())

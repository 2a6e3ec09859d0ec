import copy
import sys

import gymnasium as gym
import pytest

import gamesenv
from gamesenv import GamesenvError
from gamesenv.core.system import command_lines
from tests.support import first_legal, grhino, random_game

GAME = gamesenv.load("Reversi-8x8")


def fake_engine(on_genmove):
    code = f"""
import sys, time
for line in sys.stdin:
    if line.startswith("genmove"):
        {on_genmove}
    else:
        print("=\\n", flush=True)
"""
    return "gtp:" + command_lines.join([sys.executable, "-c", code])


def test_grhino_beats_random_over_interleaved_games():
    result = gamesenv.evaluate(f"gtp:{grhino()} -l 1 -b 0", GAME, games=10)
    assert result.wins >= 9
    assert result.illegal_moves == 0


def test_grhino_plays_on_after_a_pass():
    player, asked = gamesenv.player(f"gtp:{grhino()} -l 1 -b 0", GAME), 0
    for state in (state for seed in range(20) for state in random_game(GAME, seed)[:-1]):
        if "pass" in state.history[-2:]:
            assert state.is_legal(player.act(state))
            asked += 1
    assert asked > 3
    player.close()


def test_an_engine_is_an_opponent_that_can_be_copied():
    env = gym.make("Reversi-8x8-v0", opponent=f"gtp:{grhino()} -l 1 -b 0", seat=1)
    observation, _ = env.reset(seed=0)
    twin = copy.deepcopy(env)
    for one in (env, twin):
        one.step(first_legal(observation))
        assert len(one.game_state.history) == 3
        one.close()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("gtp:no-such-engine", "did not start"),
        (fake_engine("sys.exit(3)"), "exited with status 3 at 'genmove black'"),
        (fake_engine("time.sleep(60)"), "did not answer .* within 2 seconds"),
        (fake_engine("while True: print('thinking')"), "did not answer .* within 2 seconds"),
        (fake_engine("print('= a1\\n', flush=True)"), "answered 'a1', which is not a legal move"),
        (fake_engine("print('? no\\n', flush=True)"), "refused 'genmove black': 'no'"),
    ],
    ids=["absent", "dead", "silent", "chatty", "illegal", "refusing"],
)
def test_a_broken_engine_gives_a_clear_error(spec, message, monkeypatch):
    monkeypatch.setenv("GAMESENV_GTP_TIMEOUT", "2")
    with pytest.raises(GamesenvError, match=message):
        gamesenv.player(spec, GAME).act(GAME.new())


def test_no_shell_sees_the_command(tmp_path):
    spec = fake_engine("print('= F5\\n', flush=True)") + f" ; touch {tmp_path}/a $(touch {tmp_path}/b)"
    assert GAME.moves[0][gamesenv.player(spec, GAME).act(GAME.new())] == "f5"
    assert list(tmp_path.iterdir()) == []


def test_other_games_and_set_up_positions_are_refused():
    with pytest.raises(GamesenvError, match="play Reversi, not Tricolore"):
        gamesenv.player("gtp:engine", "Tricolore-5x5")
    with pytest.raises(GamesenvError, match="set-up position"):
        gamesenv.player("gtp:engine", GAME).act(GAME.position("XO" + "-" * 62 + "X"))

"""A game from outside the package. Each test has a process of its own, as registering cannot be undone."""

import re

import numpy as np
import pytest

import gamesenv
from gamesenv import GamesenvError
from gamesenv.games import kit
from tests.support import PRECISION, ROOT, SEED, python

EXAMPLE = ROOT / "train" / "scripts" / "connect_four.py"
IMPORTED = f"import sys; sys.path.insert(0, {str(EXAMPLE.parent)!r}); import connect_four, gamesenv\n"


@pytest.mark.slow
def test_the_example_keeps_the_contract_and_agrees_with_open_spiel_and_published_counts():
    code = """
import numpy as np, pyspiel
from gamesenv.search.exact.solver import whole_game
gamesenv.check_game("ConnectFour")
rng = np.random.default_rng(0)
for _ in range(200):
    ours, theirs = gamesenv.load("ConnectFour").new(), pyspiel.load_game("connect_four").new_initial_state()
    while not theirs.is_terminal():
        assert ours.legal_actions() == theirs.legal_actions()
        theirs.apply_action(action := rng.choice(theirs.legal_actions()))
        ours = ours.play(action)
    assert ours.done and list(ours.returns) == theirs.returns()
small = gamesenv.load("ConnectFour", width=4, height=4)
print(len(whole_game(small).rows), gamesenv.solve(small.new()).value)
"""
    # John Tromp's count of the positions of 4x4, which is a draw.
    assert python(IMPORTED + code).stdout == "161029 0.0\n"


@pytest.mark.slow
@pytest.mark.learning
def test_all_three_agents_learn_it_and_the_commands_take_it(tmp_path):
    code = f"""
import sys; sys.path.append({str(ROOT)!r})
import pytest
from gamesenv_train import cli
from tests import measuring
measuring.sparingly(pytest.MonkeyPatch())
for line in "dqn --steps=100000", "alphazero --iterations=20 --precision={PRECISION}", "genetic --generations=40":
    assert cli.run(["--games", {str(EXAMPLE)!r}, "train", *line.split(), "ConnectFour", "--seed={SEED}", "--json"]) == 0
"""
    returns = re.findall(r'(?s)"against_random".*?"mean_return": (.*?),', python(code, cwd=tmp_path).stdout)
    assert len(returns) == 3
    assert min(map(float, returns)) > 0.5


@pytest.mark.slow
def test_faults_in_a_games_rules_are_named(tmp_path):
    faults = {
        "for index in range(len(observation)):": ("for index in range(len(observation) - 1):", "must set every entry"),
        "row[RESULT] = kit.won_by(mover)": ("row[RESULT] = 2 << mover", "set it to DRAWN, won_by or lost_by"),
        "np.zeros(DISCS + 2,": ("np.zeros(DISCS + 1,", "make start_row longer"),
        "row[MOVER] = 1 - mover": ("row[MOVER] = 1 + mover", "the mover is seat 2"),
    }
    code = f"""
import gamesenv
for right, (wrong, _) in {faults}.items():
    exec(open({str(EXAMPLE)!r}).read().replace(right, wrong), {{"__name__": "faulty"}})
    try:
        gamesenv.check_game("ConnectFour")
    except gamesenv.GamesenvError as error:
        print(error)
"""
    errors = python(code).stdout.splitlines()
    assert [named in error for (_, named), error in zip(faults.values(), errors, strict=True)] == [True] * 4


class Sketch(kit.Game):
    kernels, num_actions, observation_shape = gamesenv.load("Stones-21").kernels, 2, (3,)

    def configure(self):
        self.params = np.array([2, 2, 2], np.uint64)

    def start_row(self, secret):
        return np.zeros(kit.HEADER + 1, np.uint64)

    def name_moves(self, seat):
        return ["one", "both"]

    def diagram(self, state):
        return "| |"


def test_a_game_needs_neither_a_picture_nor_a_notation():
    game = Sketch("Sketch", {}, {})
    assert game.replay("1. one, one").returns == (1, -1)
    assert [shape.move for shape in game.picture(game.replay("one")).shapes if getattr(shape, "move", None)] == ["one"]
    with pytest.raises(GamesenvError, match="no notation"):
        game.position(game.new().text())


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("Reversi-8x8", {}, "one of gamesenv's own"),
        ("Mine-v0", {}, "without '-v0'"),
        ("CartPole", {"version": 1}, "another environment"),
        ("Mine", {"num_players": 5}, "num_players"),
        ("Mine", {"start_row": lambda self, secret: np.zeros(4)}, "uint64"),
        ("Mine", {"name_moves": lambda self, seat: ["A", "B"]}, "lower case"),
    ],
)
def test_a_game_that_cannot_work_is_not_registered(name, changes, message):
    before = gamesenv.names()
    with pytest.raises(GamesenvError, match=message):
        gamesenv.register(name, type("Mine", (Sketch,), changes))
    assert gamesenv.names() == before

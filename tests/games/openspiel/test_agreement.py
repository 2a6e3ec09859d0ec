"""Games from OpenSpiel agree with OpenSpiel itself, and equal positions have equal futures."""

import pickle
import re
from contextlib import suppress
from functools import cache

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import minimax
from open_spiel.python.games import tic_tac_toe

import gamesenv
from tests.support import ROOT

LISTED = (ROOT / "docs" / "openspiel.md").read_text(encoding="utf-8")
NAMES = re.findall(r"`(\w+)`", "".join(re.findall(r"^\| With(?:out)? chance .*", LISTED, re.MULTILINE)))
VARIANTS = [
    "backgammon(scoring_type=full_scoring)",
    "chess(chess960=True)",
    "chinese_checkers(players=3,max_moves=60)",
    "dots_and_boxes(utility_margin=True,num_rows=3)",
    "go(board_size=5,komi=-0.5)",
    "hex(board_size=4,swap=True)",
    "maedn(players=4)",
    "misere(game=nim(pile_sizes=2;3))",
    "pig(players=3,winscore=12)",
    "pig(horizon=5)",
    "pig(horizon=20)",
    "quoridor(players=4,board_size=5)",
    "start_at(game=pig(winscore=9),history=0;3)",
    "zerosum(game=connect_four())",
]


def chance_paths(theirs, probability=1.0):
    """Return (probability, actions) for each way through the chance nodes that begin at `theirs`."""
    if not theirs.is_chance_node():
        return [(probability, [])]
    return [
        (odds, [action, *rest])
        for action, first in theirs.chance_outcomes()
        for odds, rest in chance_paths(theirs.child(action), probability * first)
    ]


def play_side_by_side(game, source, seed, plies=10**6):
    """Play a random game in both libraries, compare them at every ply, and return our last state."""
    rng = np.random.default_rng(seed)
    scale = max(1, source.max_utility(), -source.min_utility())
    low, high = game.observation_bounds
    ours = game.new(seed)
    theirs = source.new_initial_state()
    for action in game.pyspiel_state(ours).history():
        assert action in dict(theirs.chance_outcomes())
        theirs.apply_action(action)
    for ply in range(plies):
        assert (ours.done, ours.legal_actions()) == (theirs.is_terminal(), theirs.legal_actions())
        seat = ply % game.num_players if ours.done or ply % 3 == 0 else ours.mover
        observation = ours.observation(seat)
        assert list(observation.shape) == source.observation_tensor_shape()
        assert observation.ravel().tolist() == theirs.observation_tensor(seat)
        assert low <= observation.min() <= observation.max() <= high
        if ours.done:
            assert ours.returns == pytest.approx(np.array(theirs.returns()) / scale)
            break
        assert ours.mover == theirs.current_player()
        action = int(rng.choice(theirs.legal_actions()))
        if ply % 16 == 0:
            assert ours.action(theirs.action_to_string(action)) == action
        theirs.apply_action(action)
        paths = chance_paths(theirs)
        assert np.allclose(ours.odds(action), [odds for odds, _ in paths], rtol=1e-9)
        assert len(paths) <= game.most_outcomes
        ours = ours.play(action)
        for outcome in paths[int(ours.history[-1].partition("/")[2] or 1) - 1][1]:
            theirs.apply_action(outcome)
    return ours


def test_the_manual_lists_exactly_the_games_that_are_accepted():
    accepted = []
    for name in pyspiel.registered_names():
        with suppress(gamesenv.GamesenvError):
            gamesenv.from_openspiel(name)
            accepted.append(name)
    assert sorted(name for name in accepted if not name.startswith("python_")) == sorted(NAMES)


@pytest.mark.parametrize("name", NAMES + VARIANTS)
def test_a_random_game_agrees_at_every_ply(name):
    play_side_by_side(gamesenv.from_openspiel(name), pyspiel.load_game(name), 0, 12 if name == "yacht" else 120)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES + VARIANTS)
def test_whole_random_games_agree_at_every_ply_and_can_be_drawn_and_pickled(name):
    for seed in (1,) if name == "yacht" else (1, 2):
        end = play_side_by_side(gamesenv.from_openspiel(name), pyspiel.load_game(name), seed)
        assert end.done
        assert end.game.picture(end).height == end.game.picture(end.game.new(0)).height
        assert pickle.loads(pickle.dumps(end)) == end


def test_a_game_in_python_agrees():
    source = tic_tac_toe.TicTacToeGame()
    assert play_side_by_side(gamesenv.from_openspiel(source), source, 0).done


COINS = pyspiel.GameType(
    "coins",
    "Coins",
    pyspiel.GameType.Dynamics.SEQUENTIAL,
    pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    pyspiel.GameType.Information.PERFECT_INFORMATION,
    pyspiel.GameType.Utility.ZERO_SUM,
    pyspiel.GameType.RewardModel.TERMINAL,
    *(2, 2, False, False, False, True),
)


class Coins(pyspiel.Game):
    """Chance gives the first seat 0 or 1 points. It then takes a point, or tosses three coins for a point each."""

    def __init__(self):
        super().__init__(COINS, pyspiel.GameInfo(2, 2, 2, -4.0, 4.0, 0.0, 1), {})

    def new_initial_state(self):
        return CoinsState(self)

    def make_py_observer(self, kind=None, params=None):
        return CoinsObserver()


class CoinsState(pyspiel.State):
    def current_player(self):
        if self.is_terminal():
            return pyspiel.PlayerId.TERMINAL
        return 0 if len(self.history()) == 1 else pyspiel.PlayerId.CHANCE

    def is_terminal(self):
        return len(self.history()) == 5 or self.history()[1:] == [1]

    def chance_outcomes(self):
        return [(0, 0.25), (1, 0.75)]

    def returns(self):
        return [sum(self.history()), -sum(self.history())]

    def _legal_actions(self, player):
        return [0, 1]

    def _apply_action(self, action):
        pass

    def _action_to_string(self, player, action):
        return ["toss", "take"][action]

    def __str__(self):
        return "The string does not identify the position."


class CoinsObserver:
    def __init__(self):
        self.tensor = np.zeros(1, np.float32)
        self.dict = {"points": self.tensor}

    def set_from(self, state, player):
        self.tensor[0] = sum(state.history())

    def string_from(self, state, player):
        return ""


def test_chains_of_chance_a_random_start_and_large_returns_are_translated():
    source = Coins()
    game = gamesenv.from_openspiel(source)
    for seed in range(6):
        assert play_side_by_side(game, source, seed).done
    assert list(game.start_odds) == [0.25, 0.75]
    assert [gamesenv.solve(start).value for start in game.starts()] == pytest.approx([2.25 / 4, 3.25 / 4])


MERGED = [
    "amazons(board_size=6)",
    "breakthrough(rows=4,columns=3)",
    "clobber(rows=3,columns=3)",
    "connect_four(rows=3,columns=4)",
    "dots_and_boxes(num_rows=1)",
    "gomoku(size=3,connect=3)",
    "havannah(board_size=3,swap=True)",
    "hex(board_size=3,swap=True)",
    "mnk(m=3,n=3,k=3)",
    "nim",
    "pig(winscore=6)",
    "quoridor(board_size=3)",
    "y(board_size=4)",
]


@pytest.mark.parametrize("name", MERGED)
def test_transpositions_are_found_and_openspiel_plays_on_alike_from_both(name):
    game = gamesenv.from_openspiel(name)
    rng = np.random.default_rng(0)
    seen = {}
    transpositions = 0
    for seed in range(100):
        state = game.new(seed)
        while not state.done and len(state.history) < 12:
            state = state.play(int(rng.choice(state.legal_actions()[: 2 + seed % 2])))
            twin = seen.setdefault(state, state)
            if twin.history != state.history and transpositions < 20:
                transpositions += 1
                one, other = map(game.pyspiel_state, (state, twin))
                while not one.is_terminal():
                    assert one.legal_actions() == other.legal_actions()
                    action = rng.choice(one.legal_actions())
                    one.apply_action(action)
                    other.apply_action(action)
                assert (other.is_terminal(), other.returns()) == (True, one.returns())
    assert transpositions


def test_positions_that_differ_only_in_their_repetitions_are_not_merged():
    game = gamesenv.from_openspiel("chess")
    repeated = game.replay("Nf3 Nf6 Ng1 Ng8 Nf3 Nf6 Ng1")
    fresh = game.replay("Nf3 Nf6 Nd4 Nd5 Nf3 Nf6 Ng1")
    assert str(repeated) == str(fresh)
    assert repeated != fresh
    assert (repeated.play("Ng8").done, fresh.play("Ng8").done) == (True, False)


@pytest.mark.parametrize(
    "name", ["nim(pile_sizes=1;2;3)", "hex(board_size=3)", "clobber(rows=2,columns=4)", "go(board_size=2,komi=0.5)"]
)
def test_the_solver_agrees_with_openspiel_s_alpha_beta(name):
    value, _ = minimax.alpha_beta_search(pyspiel.load_game(name), maximum_depth=100)
    assert gamesenv.solve(gamesenv.from_openspiel(name).new()).value == value


@pytest.mark.parametrize("horizon", [3, 6, 1000])
def test_pig_is_solved_with_its_horizon(horizon):
    @cache
    def value(own, other, at_stake, plies):
        """Return the mover's value in a race to 5 with a die of three sides, by the published rules."""
        if plies == 0:
            return 0
        stop = 1 if own + at_stake >= 5 else -value(other, own + at_stake, 0, plies - 1)
        rolls = [value(own, other, at_stake + pips, plies - 1) for pips in (2, 3)] if stop < 1 else []
        return max(stop, (sum(rolls) - value(other, own, 0, plies - 1)) / 3) if rolls else stop

    game = gamesenv.from_openspiel(f"pig(winscore=5,diceoutcomes=3,horizon={horizon})")
    assert gamesenv.solve(game.new(0)).value == pytest.approx(value(0, 0, 0, min(horizon, 150)), abs=1e-6)

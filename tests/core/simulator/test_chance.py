"""Games with kernels that roll dice, start at random, and end with any returns."""

import gymnasium as gym
import numpy as np
import pytest

import gamesenv
from gamesenv import GamesenvError
from gamesenv.games import kit
from tests.dice import GOAL, LEAP, WALK, Dice, expectimax

MINE, THEIRS = kit.HEADER, kit.HEADER + 1
LEAP_ODDS = 1 / 3, 2 / 3
STAKE = 0.5


@kit.kernel
def legal(params, row, actions):
    actions[0], actions[1] = WALK, LEAP
    return 2


@kit.kernel
def odds(params, row, action, written):
    if action == WALK:
        written[0] = 1
        return 1
    written[0], written[1] = LEAP_ODDS
    return 2


@kit.kernel
def apply(params, row, action):
    mine, theirs, mover = kit.int64(row[MINE]), kit.int64(row[THEIRS]), kit.int64(row[kit.MOVER])
    if action == WALK:
        mine += 1
    elif kit.draw_outcome(row, LEAP_ODDS) == 0:
        mine = min(mine + 4, GOAL)
    else:
        theirs += 1
    row[MINE], row[THEIRS], row[kit.MOVER] = theirs, mine, 1 - mover
    if max(mine, theirs) == GOAL:
        kit.set_return(row, mover, STAKE if mine == GOAL else -STAKE)
        kit.set_return(row, 1 - mover, -STAKE if mine == GOAL else STAKE)


@kit.kernel
def observe(params, row, seat, observation):
    is_mover = seat == kit.int64(row[kit.MOVER])
    observation[0] = row[MINE if is_mover else THEIRS] / GOAL
    observation[1] = row[THEIRS if is_mover else MINE] / GOAL


class Race(gamesenv.Game):
    """The game of tests/dice.py for half the stake. One time in four, the first seat starts two steps ahead."""

    kernels = kit.Kernels(legal, apply, observe, odds=odds)
    most_outcomes = 2
    start_odds = 0.75, 0.25
    is_zero_sum = False

    def configure(self):
        self.num_actions, self.observation_shape = 2, (2,)

    def start_row(self, secret):
        row = np.zeros(THEIRS + 1 + 2, np.uint64)
        row[MINE] = 2 * secret
        return row

    def name_moves(self, seat):
        return Dice.move_names

    def diagram(self, state):
        return str(state.row[MINE : THEIRS + 1])


@pytest.fixture
def game():
    gamesenv.register("Race", Race)
    return gamesenv.load("Race")


def test_it_keeps_the_contract_and_has_the_values_of_expectimax(game):
    gamesenv.check_game(game)
    values = [gamesenv.solve(start).value for start in game.starts()]
    assert values == pytest.approx([STAKE * expectimax(0, 0), STAKE * expectimax(2, 0)])
    assert gamesenv.grade("alphabeta:15", game).exploitability < 1e-3


def test_a_batch_draws_by_the_odds_and_pays_the_returns(game):
    envs = gym.make_vec(game.id, 4000, opponent=None)
    before = envs.reset(seed=0)[0]["observation"][:, 0].copy()
    assert (before > 0).mean() == pytest.approx(0.25, abs=0.03)
    assert (envs.step(np.full(4000, LEAP))[0]["observation"][:, 1] > before).mean() == pytest.approx(1 / 3, abs=0.03)
    rewards = {reward for _ in range(8) for reward in envs.step(np.full(4000, LEAP))[1].tolist()}
    assert rewards == {-STAKE, 0, STAKE}


def test_the_searches_weigh_uneven_odds(game):
    def zeros(observations, masks):
        return np.zeros(masks.shape), np.zeros((len(masks), 2))

    state = game.replay('[Deal "0"] walk leap/1 walk walk walk walk walk walk')  # The mover has 4, against 7.
    for player in ("alphabeta:2", "mcts:300", gamesenv.GuidedSearch(game, zeros, 100)):
        assert gamesenv.player(player, game, seed=0).act(state) == LEAP
    assert gamesenv.GuidedSearch(game, zeros, 400).analyze(state).value == pytest.approx(STAKE * -1 / 3, abs=0.06)


@kit.kernel
def even_odds(params, row, action, written):
    written[0] = written[1] = 0.5
    return 2


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"kernels": Race.kernels._replace(odds=even_odds)}, "apply and odds disagree"),
        ({"kernels": Race.kernels._replace(odds=None)}, "needs an odds kernel"),
        ({"most_outcomes": 1, "kernels": Race.kernels._replace(odds=None)}, "a row without dice"),
        ({"most_outcomes": 1}, "must set most_outcomes"),
        ({"is_zero_sum": True}, "must set is_zero_sum = False"),
        ({"start_odds": (0.5, 0.4)}, "sum to 1"),
    ],
)
def test_a_wrong_declaration_is_named(members, message):
    def register_and_check():
        gamesenv.register("Wrong", type("Wrong", (Race,), members))
        gamesenv.check_game("Wrong")

    with pytest.raises(GamesenvError, match=message):
        register_and_check()

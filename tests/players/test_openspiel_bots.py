"""OpenSpiel's bots as players."""

import gymnasium as gym
import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import mcts
from open_spiel.python.bots.uniform_random import UniformRandomBot

import gamesenv
from gamesenv import GamesenvError

pytestmark = pytest.mark.filterwarnings("ignore:.*distinct")


class Follower(pyspiel.Bot):
    """A bot that fails unless it has been told of every action since its last restart."""

    def __init__(self):
        super().__init__()
        self.seen = None
        self.restarts = 0

    def restart_at(self, state):
        self.seen = state.history()
        self.restarts += 1

    def inform_action(self, state, player, action):
        assert (state.history(), state.current_player()) == (self.seen, player)
        self.seen.append(action)

    def step(self, state):
        assert state.history() == self.seen
        self.seen.append(state.legal_actions()[-1])
        state.apply_action(self.seen[-1])  # This must not reach gamesenv's own state.
        return self.seen[-1]


@pytest.mark.parametrize("language", ["C++", "Python"])
def test_a_searching_bot_beats_random_from_both_seats(language):
    source = pyspiel.load_game("tic_tac_toe")
    rng = np.random.RandomState(0)
    if language == "C++":
        bot = pyspiel.MCTSBot(source, pyspiel.RandomRolloutEvaluator(1, 0), 2.0, 300, 100, True, 0, False)
    else:
        bot = mcts.MCTSBot(source, 2.0, 60, mcts.RandomRolloutEvaluator(1, rng), random_state=rng)
    assert gamesenv.evaluate(bot, gamesenv.from_openspiel(source), "random", games=30).mean_return > 0.4


@pytest.mark.parametrize("name", ["connect_four", "pig(winscore=10)", "einstein_wurfelt_nicht"])
def test_stateful_bots_follow_openings_dice_and_interleaved_games(name):
    source = pyspiel.load_game(name)
    game = gamesenv.from_openspiel(source)
    in_cpp = {seat: pyspiel.make_stateful_random_bot(source, seat, 0) for seat in range(2)}
    shared = Follower()
    result = gamesenv.tournament([in_cpp, shared, gamesenv.player(shared, game)], game, games=4, opening_plies=3)
    assert len(result.standings) == 3
    envs = gym.make_vec(game.id, 3, opponent=shared)
    observations, _ = envs.reset(seed=0)
    for _ in range(10):
        observations, *_ = envs.step(observations["action_mask"].argmax(axis=1))
    assert shared.restarts > 3


def test_a_bot_is_restarted_once_for_each_game():
    bot = Follower()
    gamesenv.evaluate(bot, "openspiel:connect_four", "random", games=6)
    assert bot.restarts == 6


@pytest.mark.parametrize(
    "make", [lambda: pyspiel.make_uniform_random_bot(0, 0), lambda: UniformRandomBot(0, np.random.RandomState(0))]
)
def test_a_bot_that_was_made_for_one_seat_is_refused_in_another(make):
    game = gamesenv.from_openspiel("tic_tac_toe")
    player = gamesenv.player(make(), game)
    after = game.new().play(player.act(game.new()))
    with pytest.raises(GamesenvError, match="not made for seat 1"):
        player.act(after)


def test_a_bot_needs_a_game_from_openspiel():
    with pytest.raises(GamesenvError, match="from_openspiel"):
        gamesenv.player(Follower(), "Stones-21")

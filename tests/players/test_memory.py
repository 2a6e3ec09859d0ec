"""Players whose moves depend on what they saw earlier in the game."""

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import RecurrentPPO

import gamesenv
from gamesenv import GamesenvError
from tests.support import SEED


class Recall(gamesenv.PythonGame):
    """Seat 0 is shown a coin, and two moves later must name it unseen. Seat 1 only waits."""

    num_actions = 2
    observation_shape = (3,)

    def start(self):
        return 0, 0, 0

    def mover(self, position):
        return position[0] % 2

    def legal_actions(self, position):
        return [0, 1]

    def outcomes(self, position, action):
        ply, coin, _ = position
        return [(0.5, (1, side, 0)) for side in (0, 1)] if ply == 0 else [(1, (ply + 1, coin, action))]

    def returns(self, position):
        ply, coin, guess = position
        return None if ply < 5 else ((1, -1) if guess == coin else (-1, 1))

    def observe(self, position, seat):
        ply, coin, _ = position
        return [ply == 2 and coin == 0, ply == 2 and coin == 1, ply == 4]


class Remembering(gamesenv.Player):
    def reset_memory(self):
        self.seen = []

    def act(self, state):
        self.seen.append(state.observation())
        return int(max(observation[1] for observation in self.seen))


@pytest.fixture
def recall():
    gamesenv.register("Recall", Recall)
    return gamesenv.load("Recall")


@pytest.mark.filterwarnings("ignore:Only . of")
def test_a_player_has_one_memory_for_each_game_and_seat(recall):
    assert gamesenv.evaluate(Remembering(), recall, games=200, seat=0).mean_return == 1
    assert gamesenv.evaluate("random", recall, Remembering(), games=200, seat=1).mean_return == -1
    envs = gym.make_vec("Recall-v0", 8, opponent=Remembering(), seat=1)
    envs.reset(seed=0)
    rewards = np.array([envs.step(np.zeros(8, int))[1] for _ in range(30)])
    assert set(rewards.ravel()) == {0, -1}


def test_an_exact_grade_is_refused_with_the_reason(recall):
    with pytest.raises(GamesenvError, match="has memory"):
        gamesenv.grade(Remembering(), recall)


@pytest.mark.slow
@pytest.mark.learning
@pytest.mark.filterwarnings("ignore:Only . of")
def test_recurrent_ppo_is_evaluated_as_it_plays_in_its_own_loop(recall):
    network = {"lstm_hidden_size": 16, "net_arch": []}
    env = gym.make("Recall-v0", seat=0)
    model = RecurrentPPO("MultiInputLstmPolicy", env, 0.01, n_steps=192, n_epochs=4, policy_kwargs=network, seed=SEED)
    model.learn(6000)
    assert gamesenv.evaluate(model, recall, games=200, seat=0).mean_return > 0.9
    assert gamesenv.evaluate("random", recall, model, games=200, seat=1).mean_return < -0.9
    with pytest.raises(GamesenvError, match="has memory"):
        gamesenv.grade(model, recall)

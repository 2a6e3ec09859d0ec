"""The batched environment, beyond the contract that every id shares."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

import gamesenv
from gamesenv import GamesenvError
from gamesenv.core.simulator import streams
from gamesenv.envs.contract.vector import compare_with_sync
from gamesenv.envs.episodes import batch
from tests.support import first_legal

pytestmark = pytest.mark.filterwarnings("ignore:.*illegal action")


class ByHistory(gamesenv.Player):
    def act(self, state):
        assert state == state.public()
        return state.legal_actions()[len("".join(state.history)) % len(state.legal_actions())]


class FirstLegalModel:
    def __init__(self, game):
        self.observation_space, self.batches = gym.make(f"{game}-v0").observation_space, []

    def predict(self, observation, deterministic):
        self.batches.append(len(observation["action_mask"]))
        return observation["action_mask"].argmax(axis=-1), None


def played(envs, steps, seed=0):
    results = [envs.reset(seed=seed)] if seed is not None else []
    return results + [envs.step(envs.random_actions()) for _ in range(steps)]


def test_a_stream_draws_what_numpy_does():
    stream, rng = streams.seeded(2**40 + 1), np.random.default_rng(2**40 + 1)
    for _ in range(500):
        assert (streams.next_word(stream), streams.next_index(stream, 131)) == (
            rng.bit_generator.random_raw(),
            int(rng.random() * 131),
        )


@pytest.mark.parametrize("mode", AutoresetMode, ids=lambda mode: mode.value)
@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("Tricolore-5x5", {"opponent": first_legal, "seat": 1}),
        ("Tricolore-5x5", {"opponent": ByHistory(), "opening_plies": 5, "centre": 1}),
        ("Tricolore-5x5", {"opponent": ByHistory(), "options": {"moves": "c1"}}),
        ("Tricolore-6x6", {"opponent": "mcts:20"}),
        ("Reversi-4x4", {"opponent": FirstLegalModel("Reversi-4x4"), "max_episode_steps": 4}),
        ("Counting-30-3p", {"opponent": ["random", "alphabeta:3", first_legal], "opening_plies": 40}),
        ("Stones-21", {"seat": 1, "options": {"position": "3 0"}}),
        ("Quoridor-5x5", {"opponent": ["greedy", ByHistory()], "players": 4}),
    ],
)
def test_it_steps_like_sync_vector_env_with_any_opponent_and_start(name, keywords, mode):
    assert compare_with_sync(gamesenv.load(name), mode, **keywords) is None


@pytest.mark.parametrize("opponent", ["random", "mcts:8", None, first_legal])
def test_results_do_not_depend_on_the_number_of_threads(opponent, monkeypatch):
    monkeypatch.setattr(batch, "THREADS_FROM", 1)
    results = []
    for threads in "137":
        monkeypatch.setenv("GAMESENV_THREADS", threads)
        results.append(played(gym.make_vec("Tricolore-5x5-v0", 50, opponent=opponent), 25))
    assert data_equivalence(results[0], results[1], exact=True)
    assert data_equivalence(results[0], results[2], exact=True)


def test_a_model_is_asked_once_a_step_for_all_games():
    model = FirstLegalModel("Reversi-6x6")
    played(gym.make_vec("Reversi-6x6-v0", 200, opponent=model, seat=1), 40)
    assert len(model.batches) <= 41
    assert model.batches[:5] == [200] * 5


def test_what_a_step_returned_stays_as_it_was_for_as_long_as_it_is_held():
    envs = gym.make_vec("Reversi-6x6-v0", 8)
    envs.reset(seed=0)
    held, copies = [], []
    for _ in range(12):
        observations, *_, info = envs.step(envs.random_actions())
        held.append((observations["observation"][3], observations["action_mask"][2:], info["action_mask"].T))
        copies.append(copy.deepcopy(held[-1]))
    assert data_equivalence(held, copies, exact=True)
    observations["action_mask"][...] = 0
    assert info["action_mask"].any()
    assert not envs.step(envs.random_actions())[4]["illegal_action"].any()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["copy", "pickle"])
def test_a_copy_in_mid_game_goes_on_alike(clone):
    envs = gym.make_vec("Quoridor-3x3-v0", 6, opponent=["random", "greedy"])
    played(envs, 3)
    assert data_equivalence(played(clone(envs), 20, None), played(envs, 20, None), exact=True)


def test_a_new_opponent_takes_over_from_each_games_next_reset():
    def always(amount):
        return lambda observation: min(amount, observation["action_mask"].sum()) - 1

    envs = gym.make_vec("Counting-30-v0", 2, opponent=always(1), seat=1, autoreset_mode="SameStep")
    envs.reset(seed=0)
    envs.set_attr("opponent", [always(2), always(3)])
    assert not any(envs.step([2, 0])[2].any() for _ in range(7))
    assert [set(envs.game_state(index).history[::2]) for index in (0, 1)] == [{"1"}, {"1"}]
    envs.step([0, 0])
    assert [set(envs.game_state(index).history[::2]) for index in (0, 1)] == [{"2"}, {"1"}]


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([1], "takes 2 whole numbers"),
        ([1.0, 1.0], "float64"),
        ([1, 17], "Environment 1: An action of Reversi-4x4 is a whole number from 0 to 16, got 17"),
        ([-1, 1], "Environment 0"),
        ([1, 0], r"Environment 1: Action 0 \(a1\) is not legal"),
    ],
)
def test_a_refused_step_changes_no_game(actions, message):
    envs = gym.make_vec("Reversi-4x4-v0", 2, seat=0, illegal="raise")
    with pytest.raises(ResetNeeded):
        envs.step([1, 1])
    envs.reset()
    with pytest.raises(GamesenvError, match=message):
        envs.step(actions)
    assert [state.history for state in envs.get_attr("game_state")] == [(), ()]


def test_the_action_for_a_finished_game_is_not_looked_at():
    envs = gym.make_vec("Stones-21-v0", 1, target=3, seat=0, illegal="raise")
    envs.reset()
    assert envs.step([2])[2].all()
    assert envs.step([999])[0]["action_mask"].all()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"num_envs": 0}, "num_envs"),
        ({"autoreset_mode": "same"}, "SameStep"),
        ({"opponent": None, "seat": 0}, "every seat"),
        ({"opponent": lambda observation: 2, "seat": 1, "target": 2}, "broke the rules"),
        ({"players": 4, "target": 2, "seat": 3}, "ends before seat 3"),
    ],
)
def test_bad_use_is_refused_with_the_reason(keywords, message):
    with pytest.raises(GamesenvError, match=message):
        gym.make_vec("Stones-21-v0", **keywords).reset()


def test_it_renders_each_game_and_takes_gymnasiums_vector_wrappers():
    envs = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec("Stones-21-v0", 3, render_mode="ansi"))
    observations, _ = envs.reset(seed=0)
    assert envs.render() == tuple(map(str, envs.unwrapped.get_attr("game_state")))
    for _ in range(30):
        observations, *_ = envs.step(observations["action_mask"].argmax(axis=1))
    assert set(envs.return_queue) == {-1, 1}


@pytest.mark.parametrize(
    ("form", "board", "mask"),
    [("flat", None, None), ("rllib", "observations", "action_mask"), ("tianshou", "obs", "mask")],
)
def test_adapters_reshape_all_three_kinds_of_environment(form, board, mask):
    state = gamesenv.load("Reversi-4x4").new()
    single = gamesenv.adapt(gym.make("Reversi-4x4-v0", seat=0), form)
    vector = gamesenv.adapt(gym.make_vec("Reversi-4x4-v0", 1, seat=0, autoreset_mode="SameStep"), form)
    multi = gamesenv.adapt(pettingzoo.make("aec", "Reversi-4x4-v0"), form)
    multi.reset()
    seen = [single.reset()[0], vector.reset()[0], multi.last()[0]]
    spaces = [single.observation_space, vector.observation_space, multi.observation_space("player_0")]
    for env, observation, space in zip((single, vector, multi), seen, spaces, strict=True):
        assert observation in space
        assert (observation[board] if board else observation).ravel().tolist() == state.observation().ravel().tolist()
        assert (observation[mask] if mask else env.action_masks()).ravel().tolist() == state.action_mask().tolist()
    assert vector.step([0])[4]["final_obs"][0] in single.observation_space

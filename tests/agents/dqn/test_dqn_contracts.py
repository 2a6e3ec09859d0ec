"""What SB3's tools may expect of `MaskedDQN`, both in self-play and against an opponent."""

import io
import math
import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy as evaluate_masked
from stable_baselines3.common.buffers import DictReplayBuffer, NStepReplayBuffer
from stable_baselines3.common.callbacks import BaseCallback, CallbackList, CheckpointCallback, EvalCallback
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

import gamesenv
from gamesenv import GamesenvError
from gamesenv_agents import MaskedDQN, make_vec_env
from gamesenv_agents.dqn.policy import MaskedDQNPolicy
from gamesenv_agents.runs import checkpoints

GAME = gamesenv.load("Reversi-4x4")


def self_play(game=GAME, **settings):
    return MaskedDQN.self_play(game, **{"envs": 4, "layers": [8], "seed": 0, "buffer_size": 400} | settings)


def ordinary(env=None, **keywords):
    small = {"seed": 0, "buffer_size": 400, "batch_size": 8, "learning_starts": 8, "policy_kwargs": {"net_arch": [8]}}
    return MaskedDQN(env or make_vec_env(GAME, 4), **small | keywords)


def single():
    return ordinary(Monitor(gym.make(GAME.id)))


def normalized():
    return VecNormalize(make_vec_env(GAME, 4), norm_obs_keys=["observation"])


def same_weights(one, other):
    return all(map(torch.equal, one.q_net.parameters(), other.q_net.parameters()))


class Watcher(BaseCallback):
    """Fails on an illegal move. It calls `then` at step `at`, and stops training there if there is no `then`."""

    def __init__(self, at=None, then=None):
        super().__init__()
        self.at = at
        self.then = then

    def _on_step(self):
        assert not any(info["illegal_action"] for info in self.locals["infos"])
        if self.n_calls == self.at and self.then:
            self.then()
        return self.n_calls != self.at or self.then is not None


# Stopping and going on.


@pytest.mark.parametrize("make", [self_play, ordinary, single, lambda: ordinary(normalized())])
def test_no_move_is_illegal_after_a_callback_has_stopped_training_or_raised(make):
    def interrupt():
        raise KeyboardInterrupt

    model = make()
    for steps in np.random.default_rng(0).integers(1, 20, 6):
        model.learn(10**6, Watcher(steps), reset_num_timesteps=False)
        with pytest.raises(KeyboardInterrupt):
            model.learn(10**6, Watcher(steps, interrupt), reset_num_timesteps=False)
    assert model._n_updates > 0


def test_the_step_at_which_training_stops_is_stored():
    model = ordinary().learn(10**6, Watcher(5))
    assert model.replay_buffer.size() * 4 == model.num_timesteps == 20


def test_self_play_that_is_stopped_and_checkpointed_learns_what_it_would_have_without_a_stop(tmp_path):
    def make():
        model = self_play()
        model.lr_schedule = model.exploration_schedule = lambda _: 0.01  # Schedules depend on the length of `learn`.
        return model

    whole = make().learn(4 * 32)
    stopped = make().learn(10**6, Watcher(21))
    assert not same_weights(stopped, whole)
    checkpoints.write(tmp_path, stopped.checkpoint())
    resumed = make()
    resumed.restore(checkpoints.latest(tmp_path))
    for model in (stopped, resumed):
        assert same_weights(model.learn(4 * 11, reset_num_timesteps=False), whole)


@pytest.mark.parametrize("make_env", [lambda: make_vec_env(GAME, 4), lambda: Monitor(gym.make(GAME.id)), normalized])
def test_no_move_is_illegal_after_an_evaluation_on_the_training_environment(make_env):
    env = make_env()
    model = ordinary(env)
    for _ in range(5):
        model.learn(12, Watcher(), reset_num_timesteps=False)
        evaluate_policy(model, env, 2)
    model.learn(120, [Watcher(), EvalCallback(env, n_eval_episodes=2, eval_freq=3, verbose=0)])
    assert model._n_updates > 0


# Evaluation.


@pytest.mark.parametrize("evaluate", [evaluate_policy, evaluate_masked])
def test_evaluate_policy_refuses_the_self_play_environment_and_measures_against_an_opponent(evaluate):
    model = self_play("Stones-21").learn(10**6, Watcher(5))
    for env in (model.get_env(), VecMonitor(model.get_env().unwrapped)):
        with pytest.raises(GamesenvError, match=r"no opponent.*make_vec_env\('Stones-21-v0'"):
            evaluate(model, env)
    model.learn(128, Watcher(), reset_num_timesteps=False)
    # With 21 stones, the first seat always loses against perfect play.
    assert evaluate(model, make_vec_env("Stones-21", 2, opponent="perfect", seat=0)) == (-1, 0)


def test_other_users_of_the_self_play_environment_are_refused_before_they_train():
    model = self_play()
    with pytest.raises(GamesenvError, match="no opponent"):
        model.learn(64, CallbackList([EvalCallback(model.get_env())]))
    assert model.num_timesteps == 0
    with pytest.raises(GamesenvError, match="no opponent"):
        MaskablePPO("MultiInputPolicy", model.get_env(), n_steps=16).learn(64)
    with pytest.raises(GamesenvError, match="cannot run under VecNormalize"):
        model.set_env(VecNormalize(model.get_env(), norm_obs_keys=["observation"]))
    assert model.get_vec_normalize_env() is None


@pytest.mark.parametrize(("stones", "first_seats_return"), [(3, -1), (4, 1)])
def test_a_monitor_in_self_play_reports_the_first_seats_return(stones, first_seats_return):
    """Each seat takes one stone at a time, so the first seat takes the last of an odd number, and loses."""
    model = self_play(gamesenv.load("Stones-21", target=stones), opening_plies=0, exploration_final_eps=0)
    model.exploration_schedule = model.lr_schedule = lambda _: 0
    model.q_net.q_net[-1].bias.data[0] = 100
    model.set_env(VecMonitor(model.get_env().unwrapped))
    assert {episode["r"] for episode in model.learn(64).ep_info_buffer} == {first_seats_return}


def test_the_usual_callbacks_work_in_self_play(tmp_path):
    judge = EvalCallback(make_vec_env(GAME, 2), eval_freq=10, best_model_save_path=tmp_path, verbose=0)
    watched = self_play().learn(128, [judge, CheckpointCallback(32, tmp_path, save_replay_buffer=True)])
    assert same_weights(watched, self_play().learn(128))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["best_model.zip", "rl_model_128_steps.zip"]


def test_action_masks_narrow_the_choice():
    model, state = ordinary(), GAME.new()
    observation = {"observation": state.observation(), "action_mask": state.action_mask()}
    model.exploration_rate = 1
    for action in state.legal_actions():
        for deterministic in (True, False):
            only = np.arange(GAME.num_actions) == action
            assert model.predict(observation, deterministic=deterministic, action_masks=only)[0] == action
    with pytest.raises(GamesenvError, match="every legal action"):
        model.predict(observation, action_masks=state.action_mask() == 0)


# Changing the environment.


@pytest.mark.parametrize("force_reset", [True, False])
def test_a_model_goes_from_self_play_to_an_opponent_and_back(force_reset):
    model = self_play().learn(10**6, Watcher(21))
    own_env = model.get_env()
    assert model.replay_buffer is None
    model.set_env(make_vec_env(GAME, 8), force_reset)
    buffer = model.learn(80, Watcher(), reset_num_timesteps=False).replay_buffer
    assert (buffer.buffer_size * buffer.n_envs, buffer.size()) == (400, 10)
    assert set(buffer.dones.flat) == {0, 1}

    model.set_env(own_env, force_reset)
    updates = model._n_updates
    model.learn(64, Watcher(), reset_num_timesteps=False)
    assert (model._n_updates, model.replay_buffer.size()) == (updates + 1, 10)
    with pytest.raises(GamesenvError, match="n_envs=8"):
        model.set_env(make_vec_env(GAME, 4))
    assert model.get_env() is own_env


@pytest.mark.parametrize("make", [self_play, ordinary])
@pytest.mark.parametrize("make_env", [lambda: self_play().get_env(), lambda: make_vec_env(GAME, 4)])
def test_either_kind_of_model_learns_on_in_either_kind_of_environment(make, make_env, tmp_path):
    model = make()
    model.learn(128, Watcher(3, lambda: model.set_env(make_env()))).save(tmp_path / "run")
    later = MaskedDQN.load(tmp_path / "run")
    with pytest.raises(GamesenvError, match="set_env"):
        later.learn(64)
    later.set_env(make_env())
    for loaded in (later, MaskedDQN.load(tmp_path / "run", make_env())):
        assert not same_weights(loaded.learn(64, Watcher(), reset_num_timesteps=False), model)


def test_an_environment_that_shows_other_observations_is_refused(tmp_path):
    with pytest.raises(GamesenvError, match="spaces"):
        ordinary().set_env(make_vec_env("Stones-21", 4))
    reads_patterns = MaskedDQN(make_vec_env(GAME, 4), patterns=True, buffer_size=8)
    with pytest.raises(GamesenvError, match="unchanged observations"):
        reads_patterns.set_env(normalized())

    flipped = gym.wrappers.TransformObservation(
        gym.make(GAME.id), lambda seen: {**seen, "observation": 1 - seen["observation"]}, None
    )
    for name, env in {"VecNormalize": normalized(), "TransformObservation": flipped}.items():
        model = ordinary(env)
        model.save(path := tmp_path / name)
        plain = make_vec_env(GAME, model.n_envs)
        for call, *arguments in (
            (model.set_env, plain),
            (MaskedDQN.load, path, plain),
            (ordinary().set_parameters, path),
            (lambda source: ordinary(init_from=source), path),
        ):
            with pytest.raises(GamesenvError, match=f"trained under {name}"):
                call(*arguments)
        assert MaskedDQN.load(path, env).learn(16).num_timesteps == 16


def test_a_new_vec_normalize_receives_the_saved_statistics(tmp_path):
    trained, new = normalized(), normalized()
    ordinary(trained).learn(200).save(tmp_path / "run")
    new.reset()
    MaskedDQN.load(tmp_path / "run", new)
    seen = make_vec_env(GAME, 4, opening_plies=6).reset()
    assert np.allclose(new.normalize_obs(seen)["observation"], trained.normalize_obs(seen)["observation"])


def test_augmented_boards_are_normalized_by_the_statistics_of_their_new_cells():
    env = normalized()
    batch = ordinary(env, augment=True).learn(200)._sample_batch(64)
    raw = env.unnormalize_obs({key: tensor.numpy() for key, tensor in batch.observations.items()})["observation"]
    is_clipped = batch.observations["observation"].abs().numpy() >= env.clip_obs
    assert np.allclose(raw[~is_clipped], raw[~is_clipped].round(), atol=1e-3)


# Replay buffers.


class Discounting(DictReplayBuffer):
    def __init__(self, *args, discount=0.5, limit=1.0, **kwargs):
        super().__init__(*args, **kwargs)
        self.discount = discount
        self.limit = limit

    def sample(self, batch_size, env=None):
        return super().sample(batch_size, env)._replace(discounts=torch.full((batch_size, 1), self.discount))


def test_a_buffers_discounts_replace_gamma():
    model = ordinary(replay_buffer_class=Discounting, replay_buffer_kwargs={"discount": 0.25}, dueling=False).learn(40)
    model.q_net_target.q_net[-1].weight.data[:] = 0
    model.q_net_target.q_net[-1].bias.data[:] = 1
    batch = model.replay_buffer.sample(32)
    assert torch.equal(model.targets(batch), batch.rewards + 0.25 * (1 - batch.dones))


def test_replay_settings_are_saved_and_a_users_class_must_be_given_again(tmp_path):
    keywords = {"discount": 0.25, "limit": math.inf, "handle_timeout_termination": False}
    model = ordinary(replay_buffer_class=Discounting, replay_buffer_kwargs=keywords, stats_window_size=7)
    model.save(run := tmp_path / "run")
    with pytest.raises(GamesenvError, match=r"your own Discounting.*replay_buffer_class"):
        MaskedDQN.load(run, make_vec_env(GAME, 4))
    for given in ({"replay_buffer_class": Discounting}, {"custom_objects": {"replay_buffer_class": Discounting}}):
        loaded = MaskedDQN.load(run, make_vec_env(GAME, 4), **given).learn(16)
        assert {name: getattr(loaded.replay_buffer, name) for name in keywords} == keywords
        assert loaded.ep_info_buffer.maxlen == 7
    assert gamesenv.player(run, GAME).act(GAME.new()) == model.act(GAME.new())
    assert same_weights(ordinary(init_from=run, seed=1), model)


def test_a_users_policy_class_must_be_given_again(tmp_path):
    class Mine(MaskedDQNPolicy):
        pass

    MaskedDQN(Mine, make_vec_env(GAME, 1)).save(tmp_path / "run")
    with pytest.raises(GamesenvError, match=r"Mine.*policy_class"):
        MaskedDQN.load(tmp_path / "run")
    assert type(MaskedDQN.load(tmp_path / "run", policy_class=Mine).policy) is Mine


@pytest.mark.parametrize(
    ("name", "value"), [("n_steps", 3), ("optimize_memory_usage", True), ("replay_buffer_class", NStepReplayBuffer)]
)
def test_replay_settings_that_sb3_lacks_for_dict_observations_are_refused(name, value):
    with pytest.raises(GamesenvError, match=name):
        ordinary(**{name: value})


@pytest.mark.parametrize("chosen", [None, Discounting])
def test_a_saved_replay_buffer_comes_back_with_its_settings(chosen, tmp_path):
    model = ordinary(replay_buffer_class=chosen, replay_buffer_kwargs={"handle_timeout_termination": False}).learn(40)
    model.observation_space.sample()  # The spaces now hold random generators.
    model.save_replay_buffer(tmp_path / "buffer")
    other = ordinary(replay_buffer_class=chosen, buffer_size=40)
    other.load_replay_buffer(tmp_path / "buffer")
    assert np.array_equal(other.replay_buffer.actions, model.replay_buffer.actions)
    assert (other.buffer_size, other.replay_buffer_kwargs) == (400, {"handle_timeout_termination": False})
    assert other.learn(16).replay_buffer.size() == model.replay_buffer.size() + 4


def test_a_replay_buffer_that_does_not_fit_is_refused_and_the_models_own_is_kept(tmp_path):
    class MakesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    from_old_self_play = ordinary().learn(16).replay_buffer
    from_old_self_play.dones[0] = 2
    model = ordinary().learn(16)
    own = model.replay_buffer
    for reason, content in {
        "self-play steps": pickle.dumps(from_old_self_play),
        "n_envs=1": pickle.dumps(single().replay_buffer),
        "same game": pickle.dumps(ordinary(make_vec_env("Stones-21", 4)).replay_buffer),
        "replay_buffer_class": pickle.dumps(ordinary(replay_buffer_class=Discounting).replay_buffer),
        "runs no code": pickle.dumps(MakesAFile()),
        "holds a list": pickle.dumps([]),
        "cannot be read": pickle.dumps(own)[:200],
    }.items():
        with pytest.raises(GamesenvError, match=reason):
            model.load_replay_buffer(io.BytesIO(content))
    assert model.replay_buffer is own
    assert not (tmp_path / "ran").exists()
    with pytest.raises(GamesenvError, match="none to save"):
        self_play().save_replay_buffer(tmp_path / "buffer")
    with pytest.raises(GamesenvError, match="give the model an opponent"):
        self_play().load_replay_buffer(io.BytesIO(pickle.dumps(own)))

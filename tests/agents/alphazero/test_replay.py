"""How AlphaZero stores its examples: by legal action, in memory, in checkpoints and in those of earlier releases."""

import pickle
import shutil

import numpy as np
import pytest

import gamesenv
import gamesenv_train
from gamesenv.core.simulator import packing
from gamesenv_agents import AlphaZero
from gamesenv_agents.alphazero.examples import Examples, Policies
from gamesenv_agents.alphazero.replay import ReplayBuffer
from gamesenv_agents.runs import checkpoints, tensor_files
from tests.dice import Dice
from tests.support import DATA
from tests.toys import Moves

TINY = {"width": 4, "blocks": 0, "games": 4, "plies": 5, "search_simulations": 4, "batch_size": 8}


def numbered(numbers):
    """Example n has the value n, a position of n % 7 + 1 words that are all n, and n % 5 probabilities of n."""
    widths, counts = numbers % 7 + 1, (numbers % 5).astype(np.int32)
    positions = numbers[:, None] * (np.arange(widths.max(initial=1)) < widths[:, None])
    return Examples(positions, Policies(counts, numbers.repeat(counts).astype(np.float16)), numbers[:, None])


@pytest.mark.parametrize("largest_batch", [4, 30, 250])
def test_replay_holds_exactly_the_latest_window(largest_batch):
    rng = np.random.default_rng(largest_batch)
    buffer = ReplayBuffer(100, numbered(np.arange(0)))
    buffer.add(numbered(np.arange(1)))
    while buffer.added < 700:
        buffer.add(numbered(buffer.added + np.arange(rng.integers(largest_batch))))
        sample = buffer.take(buffer.draw(2000, rng))
        assert set(sample.values.ravel()) == set(range(max(buffer.added - 100, 0), buffer.added))
        expected = numbered(sample.values.ravel())
        assert np.array_equal(sample.positions, expected.positions)
        assert all(map(np.array_equal, sample.policies, expected.policies))


@pytest.mark.parametrize("seed", range(20))
def test_packed_positions_lose_nothing_however_they_are_padded(seed):
    rng = np.random.default_rng(seed)
    count, size, actions = rng.integers((0, 1, 1), (9, 70, 300))
    observations = rng.choice(np.float32([0, 0, 1, 1, -0.0, 0.3, -7, np.nan, 1e-42]), (count, size))
    masks = (rng.random((count, actions)) < rng.random()).astype(np.int8)
    padded = np.pad(packing.pack(observations, masks), [(0, 0), (0, seed % 3)])
    found_observations, found_masks = packing.unpack(padded, size, actions)
    assert found_observations.tobytes() == observations.tobytes()
    assert np.array_equal(found_masks, masks)


def test_stored_examples_do_not_grow_with_the_action_space():
    def stored_bytes(actions):
        class Wide(Moves):
            num_actions = actions

            def legal_actions(self, position):
                return [0, actions - 1]

            def observe(self, position, seat):
                return [len(position) / 3, 0]

            def returns(self, position):
                return None if len(position) < 3 else (0, 0)

            perfect_information = True

        gamesenv.register(f"Wide{actions}", Wide)
        agent = AlphaZero(f"Wide{actions}", seed=0, opening_plies=0, **TINY).learn(2)
        assert len(agent._trainer.replay) == 36
        return len(pickle.dumps(agent.checkpoint()["loop"]["replay"]))

    assert stored_bytes(5000) == stored_bytes(2)


@pytest.mark.parametrize(
    ("run", "version"),
    [("alphazero-format-2", 1), ("alphazero-checkpoint-2", 2), ("alphazero-in-python-checkpoint-2", 2)],
)
def test_an_older_checkpoint_keeps_every_example(run, version):
    gamesenv.register("Dice", Dice)
    (path,) = (DATA / run / checkpoints.FOLDER).iterdir()
    assert tensor_files.read_tensors(path)[1]["format"] == version
    old = checkpoints.latest(DATA / run)["state"]
    agent = AlphaZero.load(DATA / run)
    agent.restore(old)
    new = agent.checkpoint()["loop"]
    simulator = agent.game.simulator

    def check(stored, positions, policies, values):
        observations, masks = simulator.unpack(stored[0])
        assert np.array_equal(stored[0] if simulator.is_compiled else np.hstack([observations, masks]), positions)
        assert np.array_equal(Policies(*stored[1]).dense(masks), policies)
        assert np.allclose(stored[2][:, : values.shape[1]], values, atol=1e-7, equal_nan=True)

    assert new["replay"]["added"] == old["loop"]["replay"]["added"] > 0
    check(new["replay"]["rows"], *old["loop"]["replay"]["rows"])
    assert ("games" in new) == simulator.is_compiled
    if simulator.is_compiled:
        games = [actor["games"] for actor in old["loop"]["actors"]]
        assert np.array_equal(new["games"][0], np.concatenate([each[1] for each in games]))
        waiting = [[array[ply[-1]] for array in ply[:3]] for each in games for ply in each[3]]
        check(new["log"]["examples"], *map(np.concatenate, zip(*waiting, strict=True)))
        assert np.array_equal(np.bincount(new["log"]["notes"][0], minlength=len(new["games"][1])), new["games"][1])


@pytest.mark.parametrize(
    ("run", "name"), [("alphazero-in-python-checkpoint-2", "Dice"), ("alphazero-checkpoint-3", "Reversi-4x4")]
)
def test_a_stored_run_resumes_with_its_replay_buffer(run, name, tmp_path, monkeypatch):
    monkeypatch.setattr(gamesenv_train.training.final_evaluation, "GAMES_WITH_SEARCH", 2)
    monkeypatch.setattr(gamesenv_train.training.final_evaluation, "GAMES_AGAINST_GREEDY", 2)
    monkeypatch.setattr("gamesenv_train.training.monitor.can_be_graded", lambda game: False)
    gamesenv.register("Dice", Dice)
    folder = shutil.copytree(DATA / run, tmp_path / "run")
    resumed = gamesenv_train.train("alphazero", name, out=folder, resume=True, iterations=5)
    assert resumed.agent.iterations == 5
    assert resumed.metrics[-1]["train/replay_window"] == 40


def test_an_agent_that_an_earlier_release_pickled_goes_on_learning_from_its_examples():
    agent = pickle.loads((DATA / "pickles-0.4.0" / "alphazero.pickle").read_bytes())
    replay = agent._trainer.replay
    examples = replay.take(replay.draw(200, np.random.default_rng(0)))
    _, masks = agent.game.simulator.unpack(examples.positions)
    assert len(agent._trainer.replay) == 40
    assert examples.policies.dense(masks).sum(axis=1) == pytest.approx(1, abs=2e-3)
    assert agent.learn(3).iterations == 9


@pytest.mark.parametrize("damage", ["a count moves", "a probability is lost", "an action does not exist"])
def test_stored_examples_that_do_not_fit_the_game_are_refused(damage):
    gamesenv.register("Dice", Dice)
    game = gamesenv.load("Dice")
    positions = game.simulator.pack(game.stack([game.new(0)] * 2))
    counts, probabilities, values = np.int32([2, 2]), np.float16([1, 0, 0, 1]), np.zeros((2, 2))
    Examples.restored([positions, [counts, probabilities], values], game.simulator)
    if damage == "a count moves":
        counts = np.int32([1, 3])
    elif damage == "a probability is lost":
        probabilities = probabilities[1:]
    else:
        positions[0, -1] = 2
    with pytest.raises(ValueError, match=r"stored|not observations"):
        Examples.restored([positions, [counts, probabilities], values], game.simulator)

import json
import pickle
import shutil

import gymnasium as gym
import numpy as np
import pytest
import torch

import gamesenv
from gamesenv import GamesenvError
from gamesenv_agents import AlphaZero, BoardFeatures, MaskedDQN
from gamesenv_agents.runs import folders
from tests.support import DATA, python, random_game


@pytest.fixture
def model():
    policy = {"net_arch": [8], "activation_fn": torch.nn.Tanh, "features_extractor_kwargs": {"channels": [2]}}
    return MaskedDQN(gym.make("Tricolore-5x5-v0", centre=1), policy_kwargs=policy, learning_starts=10, seed=0).learn(64)


@pytest.fixture
def run(model, tmp_path):
    model.save(tmp_path / "run")
    return tmp_path / "run"


def edit_config(run, change):
    config = json.loads((run / folders.CONFIG).read_text())
    change(config)
    (run / folders.CONFIG).write_text(json.dumps(config))


@pytest.mark.slow
def test_a_run_loads_in_a_new_process_from_its_path_alone(model, run):
    game = gamesenv.load("Tricolore-5x5")
    expected = gamesenv.evaluate(model, game, games=100)
    code = """
import sys, gymnasium as gym, gamesenv
gym.make("Tricolore-5x5-v0", opponent=sys.argv[1], seat=1).reset()
print(gamesenv.evaluate(sys.argv[1], "Tricolore-5x5", games=100))
"""
    assert python(code, run).stdout.strip() == str(expected)
    assert expected.illegal_moves == 0


def test_a_loaded_agent_is_the_same_and_learns_on(model, run):
    torch_state = torch.get_rng_state()
    loaded = MaskedDQN.load(run, env=gym.make("Tricolore-5x5-v0"), learning_starts=0)
    assert torch.equal(torch.get_rng_state(), torch_state)
    assert loaded.policy_kwargs == model.policy_kwargs
    assert all(torch.equal(tensor, loaded.tensors()[name]) for name, tensor in model.tensors().items())
    assert loaded.learn(32, reset_num_timesteps=False).num_timesteps == 96
    assert not all(torch.equal(tensor, loaded.tensors()[name]) for name, tensor in model.tensors().items())


@pytest.mark.parametrize("name", ["dqn-format-1", "duel-format-1"])
def test_runs_of_format_1_still_load_and_play_perfectly(name):
    result = gamesenv.grade(DATA / name, gamesenv.load("Stones-21", target=9))
    assert (result.worst_case, result.exploitability) == ((-1, 1), 0)


def test_a_duel_is_loaded_one_seat_at_a_time():
    with pytest.raises(GamesenvError, match="seat=0 or seat=1"):
        MaskedDQN.load(DATA / "duel-format-1")
    first, second = (MaskedDQN.load(DATA / "duel-format-1", seat=seat).tensors() for seat in (0, 1))
    assert not any(torch.equal(first[name], second[name]) for name in first)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def flip_last_byte(path):
    content = path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda run: (run / folders.WEIGHTS).unlink(), "damaged: it has no weights"),
        (lambda run: (run / folders.WEIGHTS).write_bytes((run / folders.WEIGHTS).read_bytes()[:-9]), "not a whole"),
        (lambda run: (run / folders.WEIGHTS).write_bytes(pickle.dumps(Trap(run / "sprung"))), "not a whole"),
        (lambda run: flip_last_byte(run / folders.WEIGHTS), "checksum"),
        (lambda run: (run / folders.CONFIG).unlink(), "has no config.json"),
        (lambda run: (run / folders.CONFIG).write_text("{"), "not JSON"),
        (lambda run: (run / folders.CONFIG).write_text("[]"), "not a JSON object"),
        (lambda run: edit_config(run, lambda c: c.update(format=6)), "has format 6"),
        (lambda run: edit_config(run, lambda c: c.pop("model")), "model: Field required"),
        (lambda run: edit_config(run, lambda c: c.update(agent="chess")), "'chess' agent"),
        (lambda run: edit_config(run, lambda c: c["game"].update(id="Tricolore-5x5-v7")), "no version v7"),
        (lambda run: edit_config(run, lambda c: c["model"].pop("settings")), "does not describe a DQN"),
        (lambda run: edit_config(run, lambda c: c["model"]["policy_kwargs"].update(net_arch=[9])), "do not fit"),
        (
            lambda run: edit_config(
                run, lambda c: c["model"]["policy_kwargs"].update(activation_fn={"class": "os.system"})
            ),
            "does not describe a DQN",
        ),
    ],
)
def test_a_damaged_run_says_so(run, harm, message):
    harm(run)
    with pytest.raises(GamesenvError, match=message):
        gamesenv.player(run, "Tricolore-5x5")
    assert not (run / "sprung").exists()


def test_a_run_for_another_game_says_so(run):
    with pytest.raises(GamesenvError, match="trained on Tricolore-5x5, not on Reversi-4x4"):
        gym.make("Reversi-4x4-v0", opponent=run)
    with pytest.raises(GamesenvError, match=r"not on Tricolore-5x5 \(backs=hidden\)"):
        MaskedDQN.load(run, env=gym.make("Tricolore-5x5-v0", backs="hidden"))


def test_an_sb3_zip_is_not_opened(tmp_path):
    (tmp_path / "model.zip").write_bytes(b"PK")
    with pytest.raises(GamesenvError, match="can run code"):
        MaskedDQN.load(tmp_path / "model.zip")


def test_nothing_is_overwritten_unasked(model, run, tmp_path):
    other = MaskedDQN(gym.make("Stones-21-v0"))
    (run / "notes.txt").write_text("mine")
    with pytest.raises(GamesenvError, match="already holds a run"):
        other.save(run)
    with pytest.raises(GamesenvError, match="is not a run"):
        other.save(tmp_path, overwrite=True)
    model.save(run)
    other.save(run, overwrite=True)
    assert folders.read(run).config.game.id == "Stones-21-v0"
    assert sorted(path.name for path in tmp_path.rglob("*")) == [folders.CONFIG, "notes.txt", "run", folders.WEIGHTS]


def test_a_full_disk_leaves_the_last_run_whole(model, run, monkeypatch, tmp_path):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    before = shutil.copytree(run, tmp_path / "before")
    monkeypatch.setattr("os.fsync", full)
    for write in (lambda: model.learn(16).save(run), lambda: folders.write_weights(run, model.tensors(), {})):
        with pytest.raises(OSError, match="No space"):
            write()
    assert {p.name: p.read_bytes() for p in run.iterdir()} == {p.name: p.read_bytes() for p in before.iterdir()}


def test_a_users_own_class_is_asked_for_and_not_imported(tmp_path):
    class Mine(BoardFeatures):
        pass

    policy = {"features_extractor_class": Mine}
    model = MaskedDQN(gym.make("Stones-21-v0"), policy_kwargs=policy)
    model.save(tmp_path / "run")
    with pytest.raises(GamesenvError, match="Mine, and a run stores no code"):
        MaskedDQN.load(tmp_path / "run")
    game = gamesenv.load("Stones-21")
    players = [gamesenv.player(m, game) for m in (model, MaskedDQN.load(tmp_path / "run", policy_kwargs=policy))]
    assert np.array_equal(*(player.act_batch(random_game(game, 0)[:-1]) for player in players))


@pytest.mark.parametrize(("name", "share_of_size"), [("Tricolore-5x5", 0.51), ("Reversi-8x8", 0.32)])
def test_compact_weights_are_smaller_and_load_close_to_the_whole_ones(name, share_of_size, tmp_path):
    model = AlphaZero(name, seed=0)
    with torch.no_grad():
        for weights in model.network.parameters():
            weights.normal_()
    model.save(tmp_path / "whole")
    folders.create(tmp_path / "compact", model.run_config(), folders.compact(model.tensors()), model.counters(), False)
    sizes = [(tmp_path / name / folders.WEIGHTS).stat().st_size for name in ("whole", "compact")]
    assert sizes[1] < share_of_size * sizes[0]
    for key, tensor in AlphaZero.load(tmp_path / "compact").tensors().items():
        assert (tensor - model.tensors()[key]).abs().max() <= model.tensors()[key].abs().max() / 200

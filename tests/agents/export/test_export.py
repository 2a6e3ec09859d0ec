"""Exported networks, in onnxruntime."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

import gamesenv
from gamesenv_agents import AlphaZero
from gamesenv_agents.common import user_code
from gamesenv_agents.runs import folders
from gamesenv_train import cli
from tests.agents.own_network import Net
from tests.examples import connect_four
from tests.support import DATA, random_game

pytestmark = pytest.mark.slow


def outputs_in_onnx(folder, words, game):
    """It computes the features by the call that the file's own description gives."""
    assert cli.run(["export", *map(str, words), "--onnx", str(folder / "net.onnx")]) == 0
    assert b"site-packages" not in (folder / "net.onnx").read_bytes()
    assert [(each.domain, each.version) for each in onnx.load(folder / "net.onnx").opset_import] == [("", 18)]
    session = onnxruntime.InferenceSession(folder / "net.onnx")
    description = json.loads(session.get_modelmeta().custom_metadata_map["gamesenv"])
    states = random_game(game, 0)[:-1][:40]
    inputs = {"observation": np.array([state.observation() for state in states])}
    inputs["action_mask"] = np.array([state.action_mask() for state in states], np.float32)
    for name in description["inputs"].keys() - inputs.keys():
        inputs[name] = eval(description["inputs"][name]["meaning"].partition(": ")[2], {"gamesenv": gamesenv, **inputs})
    return inputs, session.run(list(description["outputs"]), inputs)


def check_alphazero(agent, inputs, outputs):
    legal = inputs["action_mask"] > 0
    logits, values = agent.evaluator(inputs["observation"], legal)
    assert outputs[0][legal] == pytest.approx(logits[legal], abs=2e-3)
    assert np.array_equal(outputs[0] > -1e20, legal)
    assert outputs[1] == pytest.approx(values, abs=1e-4)


@pytest.mark.parametrize("name", ["Reversi-8x8", "Quoridor-9x9-4p"])
def test_a_pretrained_network_gives_what_the_compiled_one_does(name, tmp_path):
    game = gamesenv.load(name)
    check_alphazero(
        AlphaZero.load("pretrained", game), *outputs_in_onnx(tmp_path, ["pretrained", "--game", name], game)
    )


@pytest.mark.parametrize("network", ["patterns", Net])
def test_a_users_game_in_which_pieces_drop_is_exported_with_our_network_or_theirs(network, tmp_path):
    game = connect_four(7, 6)
    agent = AlphaZero(game, network=network, seed=0)
    with torch.no_grad():
        for weights in agent.network.parameters():
            weights.normal_(0, 0.05, generator=torch.Generator().manual_seed(0))
    agent.save(tmp_path / "run")
    with user_code.offering([Net]):
        check_alphazero(agent, *outputs_in_onnx(tmp_path, [tmp_path / "run"], game))


@pytest.mark.parametrize("source", ["Reversi-6x6", "Quoridor-5x5", "duel-format-2"])
def test_a_dqn_gives_its_q_values(source, tmp_path):
    run = DATA / source
    if not run.exists():
        run = tmp_path / "run"
        assert cli.run(["train", "dqn", source, "--steps", "3000", "--set", "eval_games=4", "--out", str(run)]) == 0
    game = folders.read(run).game()
    inputs, outputs = outputs_in_onnx(tmp_path, [run], game)
    for player, found in zip(gamesenv.player(run, game).players, outputs, strict=True):
        with torch.no_grad():
            expected = player.model.q_net({name: torch.tensor(inputs[name]) for name in ("observation", "action_mask")})
        assert found == pytest.approx(expected.numpy(), abs=1e-4, rel=1e-4)


def test_a_genetic_run_has_no_network(tmp_path, capsys):
    assert cli.run(["export", str(DATA / "genetic-format-4"), "--onnx", str(tmp_path / "net.onnx")]) == 2
    assert "have a network to export" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []

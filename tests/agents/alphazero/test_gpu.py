"""The fast path for a GPU. Each test runs on a stand-in for CUDA, and also on a real device if there is one."""

import pickle
import threading

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

import gamesenv
from gamesenv import GamesenvError
from gamesenv_agents import AlphaZero
from gamesenv_agents.alphazero.gpu.cuda import Cuda
from gamesenv_agents.alphazero.gpu.fusing import FusedConvolution
from gamesenv_agents.alphazero.gpu.graph_evaluator import GraphEvaluator
from gamesenv_agents.alphazero.self_play import actor_pool
from gamesenv_agents.alphazero.torch_evaluator import TorchEvaluator
from tests.support import random_game

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
GAME = gamesenv.load("Reversi-4x4")


class StandIn(Cuda):
    """As in a CUDA graph, a replay repeats the recorded operations on the recorded tensors, and runs no Python."""

    buffer = staticmethod(torch.zeros)

    def finish(self):
        pass

    def captured(self, functions):
        return [Recording(function) for function in functions]

    @staticmethod
    def convolve(inputs, weight, bias, like, added):
        result = functional.conv2d(inputs, weight, bias, like.stride, like.padding, like.dilation, like.groups)
        assert added is None or added.shape == result.shape
        return (result if added is None else result + added).relu()


class Recording(torch.overrides.TorchFunctionMode):
    def __init__(self, function):
        self.calls = []
        with self:
            function()

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        result = function(*arguments, **keywords or {})
        if torch.is_tensor(result):
            self.calls.append((function, arguments, keywords or {}, result))
        return result

    @torch.no_grad()
    def __call__(self):
        for function, arguments, keywords, result in self.calls:
            result.copy_(function(*arguments, **keywords))


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_cuda)])
def cuda(request):
    return (StandIn if request.param == "cpu" else Cuda)(torch.device(request.param))


class ResNet(nn.Module):
    """A network as users write it, with batch normalisation, a shared ReLU, `+=` and `view`."""

    def __init__(self, shape, actions, seats):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(shape[0], 8, 3, padding=1, bias=False), nn.BatchNorm2d(8), nn.ReLU())
        self.first, self.second = (nn.Conv2d(8, 8, 3, padding=1) for _ in range(2))
        self.norm = nn.BatchNorm2d(8)
        self.relu = nn.ReLU(inplace=True)
        self.policy = nn.Linear(8 * shape[1] * shape[2], actions)
        self.value = nn.Linear(8 * shape[1] * shape[2], seats)

    def forward(self, boards):
        stem = self.stem(boards)
        hidden = self.norm(self.second(functional.relu(self.first(stem))))
        hidden += stem
        flat = self.relu(hidden).view(boards.shape[0], -1)
        return self.policy(flat), self.value(flat).tanh()


class Untraceable(ResNet):
    def forward(self, boards):
        flat = self.stem(boards).reshape(len(boards), -1)
        return self.policy(flat), self.value(flat).tanh()


class Broadcasting(ResNet):
    """cuDNN cannot fuse a sum with another shape."""

    def forward(self, boards):
        stem = self.stem(boards)
        flat = (self.first(stem) + stem.mean(dim=(2, 3), keepdim=True)).relu().flatten(1)
        return self.policy(flat), self.value(flat).tanh()


class Branching(ResNet):
    def forward(self, boards):
        return super().forward(boards if boards.sum() > 0 else -boards)


class NeedsPrecision(ResNet):
    def forward(self, boards):
        logits, values = super().forward(boards)
        return logits, (values + 2048) - 2048


def scrambled(network, seed):
    generator = torch.Generator().manual_seed(seed)
    for name, tensor in network.state_dict().items():
        if tensor.is_floating_point():
            numbers = torch.randn(tensor.shape, generator=generator) * (tensor[0].numel() + 3) ** -0.5
            tensor.copy_(numbers.abs() + 0.5 if "running_var" in name else numbers)
    return network.eval()


def made(cuda, **settings):
    network = scrambled(AlphaZero(GAME, **settings).network.to(cuda.device), 0)
    return network, GraphEvaluator(network, GAME, cuda)


def assert_agrees(evaluator, network, count):
    states = [state for seed in range(count // 5 + 1) for state in random_game(GAME, seed)[:-1]][:count]
    observations, masks = GAME.simulator.observe(GAME.stack(states))
    for found, wanted in zip(
        evaluator(observations, masks), TorchEvaluator(network, GAME)(observations, masks), strict=True
    ):
        assert found.shape == wanted.shape
        assert np.abs(found - wanted).max() < 0.02


def fused_count(evaluator):
    return sum(isinstance(module, FusedConvolution) for module in evaluator._form.network.modules())


@pytest.mark.parametrize(
    ("settings", "fusions"),
    [
        ({"network": "convolutions", "width": 8, "blocks": 2, "action_features": True, "margins": True}, 6),
        ({"network": ResNet}, 3),
        ({"network": Untraceable}, 1),
        ({"network": Broadcasting}, 0),
    ],
)
def test_graphs_agree_with_plain_torch_and_follow_new_weights(cuda, settings, fusions):
    network, evaluator = made(cuda, **settings)
    for count in 9, 1, 70, 16:
        assert_agrees(evaluator, network, count)
    lanes = list(evaluator._form.idle_lanes)
    evaluator.load(scrambled(network, 1))
    assert_agrees(evaluator, network, 20)
    assert fused_count(evaluator) == fusions
    assert evaluator._form.idle_lanes == lanes
    assert_agrees(pickle.loads(pickle.dumps(evaluator)), network, 3)


@pytest.mark.parametrize(
    ("network_class", "reason"), [(Branching, "meta"), (NeedsPrecision, "differ from those in float32")]
)
def test_plain_torch_takes_over_from_a_network_that_the_fast_path_gets_wrong(cuda, network_class, reason, caplog):
    network, evaluator = made(cuda, network=network_class)
    assert_agrees(evaluator, network, 12)
    assert not evaluator.is_fast
    assert reason in caplog.text


def test_an_overflow_is_computed_again_and_nan_is_still_refused(cuda):
    network, evaluator = made(cuda, network=ResNet)
    assert_agrees(evaluator, network, 4)
    huge = np.full((2, GAME.observation_size), 1e6, np.float32), np.ones((2, GAME.num_actions), np.int8)
    assert np.allclose(evaluator(*huge)[0], TorchEvaluator(network, GAME)(*huge)[0], rtol=1e-2)
    assert evaluator.is_fast
    with pytest.raises(GamesenvError, match="NaN"):
        evaluator(huge[0] * np.nan, huge[1])


def test_self_play_captures_its_graphs_once_and_before_its_threads_start(monkeypatch):
    captures = []

    class Watched(StandIn):
        def captured(self, functions):
            captures.append(threading.current_thread())
            return super().captured(functions)

    def frozen(network, game, precision, old):
        if old:
            old.load(network)
        return old or GraphEvaluator(network, game, Watched(torch.device("cpu")))

    monkeypatch.setattr(actor_pool, "frozen_evaluator", frozen)
    agent = AlphaZero(GAME, seed=0, network=ResNet, actors=3, games=4, plies=6, search_simulations=2, batch_size=16)
    agent.learn(4)
    assert captures == [threading.current_thread()] * 3
    assert agent._trainer.learner.updates > 0
    assert agent._trainer.actors._evaluator.is_fast


@needs_cuda
@pytest.mark.learning
@pytest.mark.parametrize("network", ["convolutions", ResNet])
def test_it_learns_on_a_gpu_through_the_fast_path(network):
    agent = AlphaZero(GAME, seed=0, network=network, device="cuda", width=32, actors=4, games=64, batch_size=256)
    agent.learn(150)
    assert agent._trainer.actors._evaluator.is_fast
    agent.simulations = 0
    assert gamesenv.evaluate(agent, GAME, games=400).mean_return > 0.4


@needs_cuda
def test_an_update_does_not_wait_for_the_gpu():
    trainer = AlphaZero(GAME, seed=0, network="convolutions", device="cuda", actors=1, games=64).learn(6)._trainer
    learner = trainer.learner
    rng = np.random.default_rng(0)
    with learner._in_training_mode(rng):
        learner.update([learner._prepare(trainer.replay.take(trainer.replay.draw(64, rng)))])
        torch.cuda.set_sync_debug_mode("error")
        try:
            losses = learner.update([learner._prepare(trainer.replay.take(trainer.replay.draw(64, rng)))])
        finally:
            torch.cuda.set_sync_debug_mode("default")
    assert losses.is_cuda

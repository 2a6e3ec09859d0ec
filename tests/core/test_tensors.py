"""Environments and evaluators accept torch tensors, on every device that this machine has."""

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
import torch
from gymnasium.utils.env_checker import data_equivalence

import gamesenv

NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="This machine has no CUDA device.")
pytestmark = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NO_GPU)])


def test_step_takes_actions_as_tensors(device):
    for make, action in ((gym.make, 2), (lambda name: gym.make_vec(name, 3), [0, 1, 2])):
        with_tensors, with_numbers = make("Stones-21-v0"), make("Stones-21-v0")
        with_tensors.reset(seed=0)
        with_numbers.reset(seed=0)
        assert data_equivalence(with_tensors.step(torch.tensor(action, device=device)), with_numbers.step(action))
    turns = pettingzoo.make("aec", "Stones-21-v0")
    turns.reset(seed=0)
    turns.step(torch.tensor(2, device=device))
    assert turns.unwrapped.game_state.history == ("3",)


def test_an_evaluator_may_return_half_precision_tensors_that_need_gradients(device):
    logits = torch.tensor([0.0, 4.0, 0.0], dtype=torch.bfloat16, device=device, requires_grad=True)

    def evaluator(observations, masks):
        return logits.expand(len(masks), 3), torch.zeros(len(masks), 2, dtype=torch.half, device=device)

    analysis = gamesenv.GuidedSearch("Stones-21", evaluator, 0).analyze(gamesenv.load("Stones-21").new())
    assert analysis.probabilities == pytest.approx(np.exp([0, 4, 0]) / (2 + np.exp(4)), abs=1e-5)

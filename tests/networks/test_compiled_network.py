"""The network inside the search, and the sparse training of its tables, beside torch's own arithmetic."""

from itertools import pairwise

import numba
import numpy as np
import pytest
import torch

import gamesenv
from gamesenv.networks.forward import CompiledNetwork, evaluate_batch
from gamesenv.search.guided.search import Search
from gamesenv.search.guided.settings import SearchSettings
from gamesenv_agents import AlphaZero
from gamesenv_agents.alphazero.examples import Examples, Policies
from gamesenv_agents.alphazero.inference import compile_network, frozen_evaluator
from gamesenv_agents.alphazero.learner import Changes, Learner
from gamesenv_agents.alphazero.targets import Targets
from gamesenv_agents.alphazero.torch_evaluator import TorchEvaluator
from gamesenv_agents.runs import checkpoints
from tests.support import every_id, every_variant, random_game


def live_rows(game, games=3):
    return game.stack([state.public() for seed in range(games) for state in random_game(game, seed)[:-1][:80]])


def randomised(agent):
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for parameter in agent.network.parameters():
            parameter.copy_(0.1 * torch.randn(parameter.shape, generator=generator))
    return agent


def assert_agrees_with_torch(agent):
    observations, masks = agent.game.simulator.observe(live_rows(agent.game))
    logits, values = evaluate_batch(agent.game, compile_network(agent.network), observations, masks)
    torch_logits, torch_values = TorchEvaluator(agent.network, agent.game)(observations, masks)
    assert np.abs(logits - torch_logits)[masks > 0].max() < 1e-4
    assert np.abs(values - torch_values[:, : agent.game.num_players]).max() < 1e-4


@every_id
def test_every_shipped_network_agrees_with_torch(env_id):
    assert_agrees_with_torch(gamesenv.player("pretrained", env_id))


@every_variant
def test_a_network_of_an_odd_width_agrees_with_torch(game):
    assert_agrees_with_torch(randomised(AlphaZero(game, width=37, blocks=2, action_features=True)))


@pytest.mark.parametrize("gumbel", [True, False])
@pytest.mark.parametrize("name", ["Tricolore-5x5", "Reversi-6x6", "Quoridor-9x9-4p"])
def test_the_compiled_search_and_the_batched_one_grow_the_same_trees(name, gumbel):
    game = gamesenv.load(name)
    network = compile_network(gamesenv.player("pretrained", game).network)
    search = Search(
        game.simulator, 40, SearchSettings(gumbel, scale=1.0, stride=0.1, greedy_rivals=0.8 * (game.num_players > 2))
    )

    def in_python(observations, masks):
        return tuple(map(np.ascontiguousarray, evaluate_batch(game, network, observations, masks)))

    rows = live_rows(game, games=1)
    for compiled, batched in zip(search.run(rows, network)[:-1], search.run(rows, in_python)[:-1], strict=True):
        assert np.allclose(compiled, batched, atol=1e-6)


def test_torch_and_the_compiled_network_give_a_search_the_same_margins():
    agent = randomised(AlphaZero("Reversi-6x6"))
    search = Search(agent.game.simulator, 10, SearchSettings(gumbel=False, scale=1.0, margin_weight=0.5))
    rows = live_rows(agent.game, games=1)
    compiled = search.run(rows, compile_network(agent.network))
    in_torch = search.run(rows, TorchEvaluator(agent.network, agent.game))
    assert np.abs(compiled.margins).max() > 0.1
    assert np.median(np.abs(compiled.margins - in_torch.margins)) < 1e-4
    assert compiled.margins[-1] == pytest.approx(in_torch.margins[-1])


def test_convolutions_stay_in_torch():
    game = gamesenv.load("Reversi-4x4")
    assert isinstance(frozen_evaluator(AlphaZero(game).network, game), CompiledNetwork)
    assert isinstance(frozen_evaluator(AlphaZero(game, recipe="classic").network, game), TorchEvaluator)


def test_search_follows_weights_that_are_changed_by_hand():
    agent = AlphaZero("Stones-21", simulations=0, seed=0)
    before = agent.analyze([]).value
    agent.network.trunk[-1].bias.data += 1
    assert agent.analyze([]).value == pytest.approx(np.tanh(np.arctanh(before) + 1), abs=1e-4)


def by_autograd(patterns, observations, masks):
    """The look-up in plain torch, from the layout's own description."""
    layout = patterns.layout
    own, other = observations.reshape(len(masks), 2, -1).transpose(1, 0, 2)
    codes = (own + 2 * other) @ layout.code_layer[:-3] + layout.code_layer[-1]
    entries = torch.from_numpy(layout.entries[codes[:, : layout.patterns].astype(int)]).long()
    spots = [layout.spots[first:last].T for first, last in pairwise(layout.first_spots[:-1])]
    logits = [patterns.logits[entries[:, pattern, column]].sum(dim=1) for pattern, column in spots]
    regions = np.split(layout.by_region, layout.region_starts[1:-1])
    sums = [patterns.vectors[entries[:, region, 0]].sum(dim=1) for region in regions]
    return torch.cat(sums, dim=1), torch.stack(logits, dim=1) * torch.from_numpy(masks)


def test_a_sparse_step_is_rmsprop_on_the_gradient_that_autograd_finds():
    game = gamesenv.load("Reversi-6x6")
    patterns = randomised(AlphaZero(game)).network.patterns
    observations, masks = game.simulator.observe(live_rows(game))

    def backward(features, logits):
        (features.sin().sum() + logits.square().sum()).backward()

    plain = by_autograd(patterns, observations, masks)
    backward(*plain)
    expected = []
    for table in patterns.parameters():
        gradient = table.grad.view(len(table), -1)
        step = 0.01 * gradient / (gradient.square().mean(dim=1, keepdim=True).sqrt() + 1e-8)
        expected.append(table.detach() - step.view_as(table))

    outputs = patterns(torch.from_numpy(observations), torch.from_numpy(masks))
    assert all(torch.allclose(*pair, atol=1e-5) for pair in zip(outputs, plain, strict=True))
    backward(*outputs)
    patterns.step(torch.optim.AdamW(patterns.parameters(), lr=0.01))
    for table, wanted in zip(patterns.parameters(), expected, strict=True):
        assert torch.allclose(table, wanted, atol=1e-4)


def test_training_goes_on_from_the_moments_of_dense_tables():
    """Checkpoints of format 1 hold them, and so do older ones from a GPU."""
    game = gamesenv.load("Reversi-6x6")
    rows = live_rows(game)
    observations, masks = game.simulator.observe(rows)
    policies = Policies.of(masks / masks.sum(axis=1, keepdims=True), masks)
    batch = Examples(rows, policies, np.tile(np.float32([0.5, -0.5]), (len(rows), 1)))
    agent = AlphaZero(game, seed=0, margins=False)
    dense = torch.optim.AdamW(agent.network.parameters())
    sum(part.sum() for part in by_autograd(agent.network.patterns, observations, masks)).backward()
    dense.step()
    dense.zero_grad()
    learner = Learner(agent.network, game.simulator, agent.settings, Changes(Targets({}, game), None, None))
    learner.restore(checkpoints.network_checkpoint(agent.network, dense))
    with learner._in_training_mode(np.random.default_rng(0)):
        value_losses = [learner.update([learner._prepare(batch)])[1].item() for _ in range(4)]
    assert value_losses == sorted(value_losses, reverse=True)
    assert set(learner.checkpoint()["moments"]["0"]) == {"step", "row_moments"}


def test_every_compiled_network_has_the_same_numba_type():
    """Self-play calls its kernel through an entry point that does not check types."""
    games = "Stones-21", "Reversi-6x6", "Tricolore-6x6", "Quoridor-5x5"
    networks = [compile_network(AlphaZero(game).network) for game in games]
    assert len({numba.typeof(network) for network in networks}) == 1

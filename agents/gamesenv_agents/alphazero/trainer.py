"""The training loop of both recipes.

In one iteration the actors play with a frozen network while the learner trains on what earlier
iterations left. Each has a random stream of its own, and their results are taken in a fixed order,
so the number of threads changes nothing.
"""

import copy
import math
from collections import Counter
from functools import partial

import numpy as np
import torch
from torch.nn import functional

from gamesenv.core.rows import Ints
from gamesenv.search.guided.search import Search
from gamesenv.search.guided.simulator import GameSimulator
from gamesenv_agents import checkpoints
from gamesenv_agents.alphazero import promotion
from gamesenv_agents.alphazero.actor_pool import PoolFactory
from gamesenv_agents.alphazero.network import Network
from gamesenv_agents.alphazero.replay import Examples, ReplayBuffer
from gamesenv_agents.alphazero.settings import AlphaZeroSettings
from gamesenv_agents.augmentation import SymmetryAugmenter
from gamesenv_agents.progress import finite_loss

_WARM_UP_UPDATES = 50
_FINAL_RATE_SHARE = 0.02


class Trainer:
    def __init__(
        self,
        network: Network,
        search: Search,
        settings: AlphaZeroSettings,
        rng: np.random.Generator,
        make_pool: PoolFactory,
    ) -> None:
        """Trains `network` in place; with promotion matches it trains a copy, and `network` is the best so far."""
        simulator = search.simulator
        self._simulator = simulator
        self._best_network = network
        self._settings = settings
        self._rng = rng
        self._device = next(network.parameters()).device
        self._learner = copy.deepcopy(network) if settings.promotion_every else network
        self._optimizer = torch.optim.AdamW(self._learner.parameters(), weight_decay=settings.weight_decay, fused=True)
        self._pool = make_pool(search, settings, rng.spawn(settings.actors))
        columns = np.empty((0, simulator.actions), np.float16), np.empty((0, simulator.seats), np.float32)
        self._replay = ReplayBuffer(settings.window, Examples(simulator.pack(simulator.starts(0, rng)), *columns))
        self._augmenter = (
            SymmetryAugmenter(simulator.game, torch.device("cpu")) if isinstance(simulator, GameSimulator) else None
        )
        self._iterations = 0
        self._updates = 0
        self._samples_due = 0.0
        """Positions that the learner still has to train on."""

    def _update(self, batch: Examples) -> tuple[float, float]:
        columns = *self._simulator.unpack(batch.positions), batch.policies, batch.values
        observations, masks, policies, values = map(torch.from_numpy, columns)
        if self._augmenter:
            observations = self._augmenter.observations(observations)
            masks = self._augmenter.by_action(masks)
            policies = self._augmenter.by_action(policies)
        extras = map(torch.from_numpy, self._learner.extras(observations.numpy(), masks.numpy()))
        masks = masks.to(self._device)
        policies = policies.to(self._device).float()
        values = values.to(self._device)
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._settings.precision == "bfloat16"):
            logits, predicted = self._learner(*(tensor.to(self._device) for tensor in (observations, *extras)))
        policy_loss = functional.cross_entropy(logits.masked_fill(masks == 0, -1e4), policies)
        value_loss = functional.mse_loss(predicted, values)
        losses = finite_loss(policy_loss.item()), finite_loss(value_loss.item())
        (policy_loss + 2 * value_loss).backward()  # type: ignore[no-untyped-call]
        self._optimizer.step()
        self._optimizer.zero_grad()
        return losses

    def _train(self, progress: float, losses: list[tuple[float, float]], stop: Ints) -> None:
        settings = self._settings
        rate = settings.learning_rate * (
            _FINAL_RATE_SHARE + (1 - _FINAL_RATE_SHARE) * (1 + math.cos(math.pi * progress)) / 2
        )
        while self._samples_due >= settings.batch_size and not stop[0]:
            self._samples_due -= settings.batch_size
            self._updates += 1
            self._optimizer.param_groups[0]["lr"] = rate * min(self._updates / _WARM_UP_UPDATES, 1)
            losses.append(self._update(self._replay.sample(settings.batch_size, self._rng)))

    def iterate(self, progress: float) -> tuple[Counter[str], dict[str, float]]:
        """One iteration, at this share of the training. Returns self-play's counts, and the learner's metrics."""
        losses = list[tuple[float, float]]()
        total_counts = Counter[str]()
        for examples, counts in self._pool.play(self._best_network, partial(self._train, progress, losses)):
            self._replay.add(examples)
            self._samples_due += self._settings.reuse * len(examples.values)
            total_counts.update(counts)
        self._iterations += 1
        metrics = {"train/replay_window": float(len(self._replay)), **self._promote()}
        if losses:
            metrics["train/policy_loss"], metrics["train/value_loss"] = np.mean(losses, axis=0).tolist()
        return total_counts, metrics

    def _promote(self) -> dict[str, float]:
        settings = self._settings
        if not settings.promotion_every or self._iterations % settings.promotion_every:
            return {}
        matches = promotion.make_matches(self._simulator, settings.promotion_games, settings.actors, self._rng)
        games = self._simulator.seats * sum(len(match.starts) for match in matches)
        result = self._pool.challenge(self._learner, self._best_network, matches) / games
        if result >= promotion.MARGIN:
            self._best_network.load_state_dict(self._learner.state_dict())
        return {"promotion/return": result, "promotion/promoted": float(result >= promotion.MARGIN)}

    def snapshot(self) -> checkpoints.Snapshot:
        return {
            "learner": checkpoints.network_snapshot(self._learner, self._optimizer),
            "actors": self._pool.snapshots(),
            "replay": self._replay.snapshot(),
            "rng": self._rng.bit_generator.state,
            "counts": [self._iterations, self._updates, self._samples_due],
        }

    def restore(self, snapshot: checkpoints.Snapshot) -> None:
        checkpoints.restore_network(snapshot["learner"], self._learner, self._optimizer)
        self._pool.restore(snapshot["actors"])
        self._simulator.check(snapshot["replay"]["rows"][0])
        self._replay.restore(snapshot["replay"])
        self._rng.bit_generator.state = snapshot["rng"]
        self._iterations, self._updates, self._samples_due = snapshot["counts"]

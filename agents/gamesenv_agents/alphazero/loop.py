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

from gamesenv.games.rows import Ints
from gamesenv.search.guided.search import Search
from gamesenv.search.guided.world import GameWorld
from gamesenv_agents import checkpoints
from gamesenv_agents.alphazero import promotion
from gamesenv_agents.alphazero.crew import Hire
from gamesenv_agents.alphazero.network import Network
from gamesenv_agents.alphazero.replay import Examples, Replay
from gamesenv_agents.alphazero.settings import AlphaZeroSettings
from gamesenv_agents.devices import quick_at_bfloat16
from gamesenv_agents.progress import finite_loss
from gamesenv_agents.symmetries import Symmetries

_WARM_UP_UPDATES = 50
_LAST_RATE = 0.02


class Loop:
    def __init__(
        self, network: Network, search: Search, settings: AlphaZeroSettings, rng: np.random.Generator, hire: Hire
    ) -> None:
        """Trains `network` in place; with promotion matches it trains a copy, and `network` is the best so far."""
        self._world = world = search.world
        self._best, self._settings, self._rng, self._device = network, settings, rng, next(network.parameters()).device
        self._learner = copy.deepcopy(network) if settings.promotion_every else network
        self._optimizer = torch.optim.AdamW(self._learner.parameters(), weight_decay=settings.weight_decay, fused=True)
        self._crew = hire(search, settings, rng.spawn(settings.actors))
        columns = np.empty((0, world.actions), np.float16), np.empty((0, world.seats), np.float32)
        self._replay = Replay(settings.window, Examples(world.pack(world.starts(0, rng)), *columns))
        self._symmetries = Symmetries(world.game, torch.device("cpu")) if isinstance(world, GameWorld) else None
        self._iterations = self._updates = 0
        self._owed, self._bfloat16 = 0.0, quick_at_bfloat16(self._device)

    def _update(self, batch: Examples) -> tuple[float, float]:
        columns = *self._world.unpack(batch.positions), batch.policies, batch.values
        observations, masks, policies, values = map(torch.from_numpy, columns)
        if self._symmetries:
            observations = self._symmetries.observations(observations)
            masks, policies = self._symmetries.by_action(masks), self._symmetries.by_action(policies)
        extras = map(torch.from_numpy, self._learner.extras(observations.numpy(), masks.numpy()))
        masks, policies, values = masks.to(self._device), policies.to(self._device).float(), values.to(self._device)
        with torch.autocast("cpu", torch.bfloat16, enabled=self._bfloat16):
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
        rate = settings.learning_rate * (_LAST_RATE + (1 - _LAST_RATE) * (1 + math.cos(math.pi * progress)) / 2)
        while self._owed >= settings.batch_size and not stop[0]:
            self._owed, self._updates = self._owed - settings.batch_size, self._updates + 1
            self._optimizer.param_groups[0]["lr"] = rate * min(self._updates / _WARM_UP_UPDATES, 1)
            losses.append(self._update(self._replay.sample(settings.batch_size, self._rng)))

    def iterate(self, progress: float) -> tuple[Counter[str], dict[str, float]]:
        """One iteration, at this share of the training. Returns self-play's counts, and the learner's metrics."""
        losses, tally = list[tuple[float, float]](), Counter[str]()
        for examples, counts in self._crew.play(self._best, partial(self._train, progress, losses)):
            self._replay.add(examples)
            self._owed += self._settings.reuse * len(examples.values)
            tally.update(counts)
        self._iterations += 1
        metrics = {"train/replay_window": float(len(self._replay)), **self._promote()}
        if losses:
            metrics["train/policy_loss"], metrics["train/value_loss"] = np.mean(losses, axis=0).tolist()
        return tally, metrics

    def _promote(self) -> dict[str, float]:
        settings = self._settings
        if not settings.promotion_every or self._iterations % settings.promotion_every:
            return {}
        matches = promotion.share_out(self._world, settings.promotion_games, settings.actors, self._rng)
        games = self._world.seats * sum(len(match.starts) for match in matches)
        result = self._crew.challenge(self._learner, self._best, matches) / games
        if result >= promotion.MARGIN:
            self._best.load_state_dict(self._learner.state_dict())
        return {"promotion/return": result, "promotion/promoted": float(result >= promotion.MARGIN)}

    def snapshot(self) -> checkpoints.Snapshot:
        return {
            "learner": checkpoints.of_network(self._learner, self._optimizer),
            "actors": self._crew.snapshots(),
            "replay": self._replay.snapshot(),
            "rng": self._rng.bit_generator.state,
            "counts": [self._iterations, self._updates, self._owed],
        }

    def restore(self, snapshot: checkpoints.Snapshot) -> None:
        checkpoints.into_network(snapshot["learner"], self._learner, self._optimizer)
        self._crew.restore(snapshot["actors"])
        self._world.check(snapshot["replay"]["rows"][0])
        self._replay.restore(snapshot["replay"])
        self._rng.bit_generator.state = snapshot["rng"]
        self._iterations, self._updates, self._owed = snapshot["counts"]

"""The training loop of both recipes.

In one iteration the actors play with a frozen network while the learner trains on what earlier
iterations left, each in a thread. Each has a random stream of its own, and their results are taken in
a fixed order, so the number of threads changes nothing.
"""

import copy
import math
from collections import Counter
from functools import partial

import numpy as np
import torch
from torch.nn import functional

from gamesenv.games.rows import Ints
from gamesenv.search import workers
from gamesenv.search.guided.search import Evaluator, Search
from gamesenv.search.guided.world import GameWorld
from gamesenv_agents.alphazero import promotion
from gamesenv_agents.alphazero.actor import Actor
from gamesenv_agents.alphazero.inference import fastest_evaluator
from gamesenv_agents.alphazero.network import Network
from gamesenv_agents.alphazero.replay import Examples, Replay
from gamesenv_agents.alphazero.settings import AlphaZeroSettings
from gamesenv_agents.devices import quick_at_bfloat16
from gamesenv_agents.symmetries import Symmetries

_WARM_UP_UPDATES = 50
_LAST_RATE = 0.02


class Loop:
    def __init__(self, network: Network, search: Search, settings: AlphaZeroSettings, rng: np.random.Generator) -> None:
        """Trains `network` in place; with promotion matches it trains a copy, and `network` is the best so far."""
        world, self._device = search.world, next(network.parameters()).device
        self._best, self._search, self._settings, self._rng = network, search, settings, rng
        self._learner = copy.deepcopy(network) if settings.promotion_every else network
        self._optimizer = torch.optim.AdamW(self._learner.parameters(), weight_decay=settings.weight_decay, fused=True)
        self._actors = [Actor(search, settings, stream) for stream in rng.spawn(settings.actors)]
        self._replay = Replay(settings.window, math.prod(world.observation_shape), world.actions, world.seats)
        self._symmetries = Symmetries(world.game, torch.device("cpu")) if isinstance(world, GameWorld) else None
        self._iterations = self._updates = 0
        self._owed, self._bfloat16 = 0.0, quick_at_bfloat16(self._device)

    def _update(self, batch: Examples) -> tuple[float, float]:
        observations, masks, policies, values = (torch.from_numpy(column) for column in batch)
        if self._symmetries:
            observations = self._symmetries.observations(observations)
            masks, policies = self._symmetries.by_action(masks), self._symmetries.by_action(policies)
        observations = observations.float()
        extras = torch.from_numpy(self._learner.extras(observations.numpy(), masks.numpy()))
        masks, policies, values = masks.to(self._device), policies.to(self._device).float(), values.to(self._device)
        with torch.autocast("cpu", torch.bfloat16, enabled=self._bfloat16):
            logits, predicted = self._learner(observations.to(self._device), extras.to(self._device))
        policy_loss = functional.cross_entropy(logits.masked_fill(masks == 0, -1e4), policies)
        value_loss = functional.mse_loss(predicted, values)
        self._optimizer.zero_grad()
        (policy_loss + 2 * value_loss).backward()  # type: ignore[no-untyped-call]
        self._optimizer.step()
        return policy_loss.item(), value_loss.item()

    def _train(self, progress: float, losses: list[tuple[float, float]], stop: Ints) -> None:
        settings = self._settings
        rate = settings.learning_rate * (_LAST_RATE + (1 - _LAST_RATE) * (1 + math.cos(math.pi * progress)) / 2)
        while self._owed >= settings.batch_size and not stop[0]:
            self._owed, self._updates = self._owed - settings.batch_size, self._updates + 1
            self._optimizer.param_groups[0]["lr"] = rate * min(self._updates / _WARM_UP_UPDATES, 1)
            losses.append(self._update(self._replay.sample(settings.batch_size, self._rng)))

    def iterate(self, progress: float) -> tuple[Counter[str], dict[str, float]]:
        """One iteration, at this share of the training. Returns self-play's counts, and the learner's metrics."""
        evaluate, losses = fastest_evaluator(self._best), list[tuple[float, float]]()
        played: dict[int, tuple[Examples, Counter[str]]] = {}

        def act(index: int, stop: Ints) -> None:
            played[index] = self._actors[index].play(evaluate, stop)

        workers.run([partial(self._train, progress, losses), *(partial(act, i) for i in range(len(self._actors)))])
        tally: Counter[str] = Counter()
        for _, (examples, counts) in sorted(played.items()):
            self._replay.add(examples)
            self._owed += self._settings.reuse * len(examples.masks)
            tally.update(counts)
        self._iterations += 1
        metrics = {"train/replay_window": float(len(self._replay)), **self._promote(evaluate)}
        if losses:
            metrics["train/policy_loss"], metrics["train/value_loss"] = np.mean(losses, axis=0).tolist()
        return tally, metrics

    def _promote(self, best: Evaluator) -> dict[str, float]:
        settings = self._settings
        if not settings.promotion_every or self._iterations % settings.promotion_every:
            return {}
        challenger = fastest_evaluator(self._learner)
        result = promotion.challenge(self._search, challenger, best, settings.promotion_games, self._rng)
        if result >= promotion.MARGIN:
            self._best.load_state_dict(self._learner.state_dict())
        return {"promotion/return": result, "promotion/promoted": float(result >= promotion.MARGIN)}

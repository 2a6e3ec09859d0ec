"""`AlphaZero`: the agent that users hold. It learns, plays, and is saved and loaded."""

import math
import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray

import gamesenv
from gamesenv import Game, GamesenvError, State
from gamesenv.core.errors import checked_int, short_repr
from gamesenv.core.rows import Ints, Rows
from gamesenv.core.seeding import Seed
from gamesenv.players.base import Opinion, RowPlayer, require_live
from gamesenv.search import workers
from gamesenv.search.guided.search import Search, SearchResult
from gamesenv.search.guided.simulator import GameSimulator, Positions, Simulator
from gamesenv_agents import checkpoints, runs
from gamesenv_agents.alphazero.actor import sample_actions
from gamesenv_agents.alphazero.actor_pool import PoolFactory, ThreadActorPool
from gamesenv_agents.alphazero.external import ExternalSimulator
from gamesenv_agents.alphazero.inference import TorchEvaluator
from gamesenv_agents.alphazero.network import Network
from gamesenv_agents.alphazero.settings import MAX_SIMULATIONS, AlphaZeroSettings, defaults
from gamesenv_agents.alphazero.trainer import Trainer
from gamesenv_agents.devices import usable_device
from gamesenv_agents.files import Tensors
from gamesenv_agents.progress import Callback, Progress

SIMULATIONS = 64
_COUNTERS = ("steps", "iterations", "games")
_SLICE = 256
"""Positions searched as one batch when playing. Fixed, so that the number of threads changes nothing."""


class Analysis(NamedTuple):
    action: int
    probabilities: NDArray[np.float32]
    """For each action: the search's policy, or with no simulations the network's."""
    value: float
    """The mover's expected return."""
    seat_values: tuple[float, ...]


def _simulator(env: Any) -> Simulator:
    game = gamesenv.load(env) if isinstance(env, str) else getattr(getattr(env, "unwrapped", env), "game", env)
    if isinstance(game, Game):
        return GameSimulator(game)
    if not hasattr(env, "agent_iter"):
        raise GamesenvError(f"AlphaZero needs a PettingZoo AEC environment or one of ours, got {short_repr(env)}.")
    return ExternalSimulator(env)


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """The cores are shared out among whole batches, which beats splitting each small product."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class AlphaZero(RowPlayer, runs.Learner):
    """Built on a PettingZoo AEC environment, one of our Gymnasium ones, or a game or its name.

    It plays with `simulations` simulations a move, 0 being the bare network. At `temperature` 0 it is
    deterministic; above that it draws from the search's policy. Other keywords are `AlphaZeroSettings`.
    """

    def __init__(
        self,
        env: Any,
        *,
        simulations: int = SIMULATIONS,
        temperature: float = 0.0,
        seed: Seed = None,
        device: str = "cpu",
        **settings: Any,
    ) -> None:
        super().__init__(seed)
        self._simulator = simulator = _simulator(env)
        if isinstance(simulator, GameSimulator):
            self.game = simulator.game.public
        self.simulations = simulations
        self.temperature = temperature
        self._checked_simulations()
        self.settings = AlphaZeroSettings.checked(defaults(simulator, settings.get("recipe")) | settings)
        if isinstance(simulator, ExternalSimulator) and self.settings.actors > 1:
            raise GamesenvError("Someone else's environment is stepped by one actor: leave out `actors`.")
        # A stream of its own, so that playing in between does not change what is learnt.
        self._learning_rng = self.rng.spawn(1)[0]
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(int(self._learning_rng.integers(2**63)))
            self.network = Network(simulator, self.settings)
        self.network.to(usable_device(device))
        self.iterations = self.positions = self.games = 0
        self.make_pool: PoolFactory = ThreadActorPool
        """Makes the crew that plays the games, when learning first starts."""

    def _search(self, simulations: int) -> Search:
        s = self.settings
        gumbel = s.recipe == "default"
        return Search(
            self._simulator, simulations, gumbel, s.candidates, s.search_scale, s.discount, s.prior_temperature
        )

    def _checked_simulations(self) -> int:
        if not isinstance(self.temperature, int | float) or not 0 <= self.temperature < math.inf:
            raise GamesenvError(f"temperature must be a number from 0 up, got {short_repr(self.temperature)}.")
        return checked_int("simulations", self.simulations, 0, MAX_SIMULATIONS)

    # Learning.

    @cached_property
    def _trainer(self) -> Trainer:
        search = self._search(self.settings.search_simulations)
        return Trainer(self.network, search, self.settings, self._learning_rng, self.make_pool)

    def learn(
        self, iterations: int | None = None, callback: Callback | None = None, *, minutes: float | None = None
    ) -> Self:
        """Learn for so many iterations, which a seed repeats exactly, or so many minutes."""
        return self.follow(Progress("iterations", iterations, minutes), callback)

    def follow(self, progress: Progress, callback: Callback | None) -> Self:
        """`learn`, for a schedule that may have begun."""
        while progress.share < 1:
            before = time.monotonic()
            with one_torch_thread():
                tally, metrics = self._trainer.iterate(progress.share)
            self.iterations += 1
            self.positions = self.positions + tally["positions"]
            self.games = self.games + tally["games"]
            progress.advance()
            if callback:
                callback(progress.share, metrics | _self_play_metrics(tally, time.monotonic() - before))
        return self

    # Playing.

    def _think(self, positions: Positions, stop: Ints | None = None) -> SearchResult:
        search = self._search(self._checked_simulations())
        evaluate = TorchEvaluator(self.network)
        parts = {}

        def think(start: int, stop: Any) -> None:
            parts[start] = search.run(positions[start : start + _SLICE], evaluate, None, stop)

        with one_torch_thread():
            if stop is not None or len(positions) <= _SLICE:
                for start in range(0, len(positions), _SLICE):
                    think(start, stop)
            else:
                workers.run([partial(think, start) for start in range(0, len(positions), _SLICE)])
        found = SearchResult(*map(np.concatenate, zip(*(parts[start] for start in sorted(parts)), strict=True)))
        if not self.temperature:
            return found
        weights = (found.policies / found.policies.max(axis=1, keepdims=True)).astype(np.float64) ** (
            1 / self.temperature
        )
        return found._replace(actions=sample_actions(weights, self.rng))

    def _positions(self, states: Sequence[State]) -> Positions:
        if not isinstance(self._simulator, GameSimulator):
            raise GamesenvError("This agent was built on someone else's environment: give analyze that, not a State.")
        return self.game.stack([require_live(state).public() for state in states])

    def choose_rows(self, rows: Rows) -> Ints:
        return self._think(rows).actions

    def act_until(self, state: State, stop: Ints) -> int:
        return int(self._think(self._positions([state]), stop).actions[0])

    def opinions(self, states: Sequence[State], stop: Ints) -> list[Opinion]:
        found = self._think(self._positions(states), stop)
        return [
            Opinion({action: policy[action] for action in state.legal_actions()}, seat_values=tuple(values))
            for state, policy, values in zip(states, found.policies.tolist(), found.values.tolist(), strict=True)
        ]

    def analyze(self, position: Any, *, seed: int = 0) -> Analysis:
        """Search one position: a `State`, an environment in mid-game, or the actions since `reset(seed)`."""
        simulator = self._simulator
        state = getattr(getattr(position, "unwrapped", None), "game_state", position)
        listed = isinstance(position, Sequence | np.ndarray)
        if isinstance(simulator, ExternalSimulator) and not isinstance(position, State):
            positions = simulator.after(position, seed) if listed else simulator.at(position)
        elif listed or isinstance(state, State):
            positions = self._positions([self.game.replay(position, seed) if listed else state])
        else:
            raise GamesenvError(
                f"analyze takes a State, an environment or a list of actions, got {short_repr(position)}."
            )
        status = simulator.status(positions)
        if status.done[0]:
            raise GamesenvError("The game is over, so there is no move to choose.")
        found = self._think(positions)
        values = tuple(found.values[0].tolist())
        return Analysis(int(found.actions[0]), found.policies[0], values[status.movers[0]], values)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[NDArray[np.int64], None]:
        """SB3's call, for one Dict observation or a batch. Search needs a state, so this is the bare network."""
        simulator = self._simulator
        masks = np.asarray(observation["action_mask"])
        boards = np.array(observation["observation"], np.float32)
        if boards.shape != (*masks.shape[:-1], *simulator.observation_shape) or masks.shape[-1] != simulator.actions:
            raise GamesenvError(f"Expected observations of shape {simulator.observation_shape}, got {boards.shape}.")
        legal = (masks > 0).reshape(-1, simulator.actions)
        logits, _ = TorchEvaluator(self.network)(boards.reshape(len(legal), -1), legal.astype(np.int8))
        noise = 0.0 if deterministic else self.rng.gumbel(size=logits.shape)
        return np.where(legal, logits + noise, -np.inf).argmax(axis=1).reshape(masks.shape[:-1]), None

    # Storing.

    def _sizes(self) -> dict[str, Any]:
        simulator = self._simulator
        return {
            "observation_shape": list(simulator.observation_shape),
            "actions": simulator.actions,
            "seats": simulator.seats,
        }

    def run_config(self) -> runs.RunConfig:
        stamp = runs.GameReference.of(self.game) if isinstance(self._simulator, GameSimulator) else None
        return runs.RunConfig(
            agent="alphazero", game=stamp, model={**self._sizes(), "settings": self.settings.model_dump()}
        )

    def tensors(self) -> Tensors:
        return self.network.state_dict()

    def counters(self) -> dict[str, Any]:
        return {"steps": self.positions, "iterations": self.iterations, "games": self.games}

    def snapshot(self) -> checkpoints.Snapshot:
        weights = checkpoints.to_arrays(self.tensors())
        return {"weights": weights, "counters": self.counters(), "loop": self._trainer.snapshot()}

    def restore(self, snapshot: checkpoints.Snapshot) -> None:
        self.network.load_state_dict(checkpoints.to_tensors(snapshot["weights"]))
        self.positions, self.iterations, self.games = (snapshot["counters"][name] for name in _COUNTERS)
        if "loop" in snapshot:
            self._trainer.restore(snapshot["loop"])

    @classmethod
    def load(cls, path: str | os.PathLike[str], env: Any = None, **keywords: Any) -> Self:
        """The agent in a run folder. One trained on someone else's environment needs it again, as `env`."""
        return cls.from_run(runs.read(path), env, **keywords)

    @classmethod
    def from_run(cls, run: runs.Run, env: Any = None, **keywords: Any) -> Self:
        config = run.config
        if config.agent != "alphazero":
            raise GamesenvError(f"The run {run.path} holds a {config.agent!r} agent, not AlphaZero.")
        try:
            stored = AlphaZeroSettings.checked(config.model["settings"]).model_dump()
            counters = [int(run.counters[name]) for name in _COUNTERS]
        except (KeyError, TypeError, ValueError) as error:
            raise runs.damaged(run.path, f"it does not describe an AlphaZero ({error}).") from None
        agent = cls(run.game() if env is None else env, **(stored | keywords))
        if isinstance(agent._simulator, GameSimulator):
            run.check_game(agent.game)
        if any(config.model.get(name) != size for name, size in agent._sizes().items()):
            raise GamesenvError(f"The run {run.path} was not trained on an environment with {agent._sizes()}.")
        try:
            agent.network.load_state_dict(run.tensors)
        except RuntimeError as error:
            raise runs.damaged(run.path, f"its weights and settings do not fit together ({error}).") from None
        agent.positions, agent.iterations, agent.games = counters
        return agent


def _self_play_metrics(tally: Counter[str], seconds: float) -> dict[str, float]:
    metrics = {"selfplay/games_per_second": tally["games"] / seconds}
    if tally["games"]:
        metrics["selfplay/length"] = tally["plies"] / tally["games"]
        metrics["selfplay/ended_by_limit"] = tally["cut_short"] / tally["games"]
    return metrics

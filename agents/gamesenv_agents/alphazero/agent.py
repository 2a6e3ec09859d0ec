"""`AlphaZero`: the agent that users hold. It learns, plays, and is saved and loaded."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray

import gamesenv
from gamesenv import Game, GamesenvError, Player, State
from gamesenv.core.errors import checked_int, short_repr
from gamesenv.core.rows import Ints, Rows
from gamesenv.core.seeding import Seed
from gamesenv.players.base import Opinion, RowPlayer, require_live
from gamesenv.players.run_config import GameReference, RunConfig, damaged
from gamesenv.search import workers
from gamesenv.search.guided.search import Search, SearchResult
from gamesenv.search.guided.simulator import GameSimulator, Positions, Simulator
from gamesenv_agents import checkpoints, runs
from gamesenv_agents.agent import Agent
from gamesenv_agents.alphazero.actor import sample_actions
from gamesenv_agents.alphazero.actor_pool import PoolFactory, ThreadActorPool
from gamesenv_agents.alphazero.defaults import default_settings
from gamesenv_agents.alphazero.external import ExternalSimulator
from gamesenv_agents.alphazero.inference import TorchEvaluator
from gamesenv_agents.alphazero.network import Network
from gamesenv_agents.alphazero.settings import MAX_SIMULATIONS, AlphaZeroRunSettings, AlphaZeroSettings
from gamesenv_agents.alphazero.trainer import Trainer
from gamesenv_agents.devices import usable_device
from gamesenv_agents.files import Tensors
from gamesenv_agents.presets import Traits
from gamesenv_agents.progress import Callback, Progress

if TYPE_CHECKING:
    from stable_baselines3.common.logger import Logger

SIMULATIONS = 64
_MOST_ACTORS = 64
_COUNTERS = ("steps", "iterations", "games")
_BATCH = 256
"""Positions searched as one batch when playing. Fixed, so that the number of threads changes nothing."""


class Analysis(NamedTuple):
    """What `AlphaZero.analyze` returns.

    Attributes:
        action: The action that the agent would play.
        probabilities: For each action, the search's policy. With no simulations it is the network's.
        value: The mover's expected return.
        seat_values: Each seat's expected return.
    """

    action: int
    probabilities: NDArray[np.float32]
    value: float
    seat_values: tuple[float, ...]


def _simulator(env: Any) -> Simulator:
    if isinstance(env, str):
        env = gamesenv.load(env)
    unwrapped = getattr(env, "unwrapped", env)
    game = getattr(unwrapped, "game", env)
    if isinstance(game, Game):
        return GameSimulator(game)
    if not hasattr(env, "agent_iter"):
        raise GamesenvError(f"AlphaZero needs a PettingZoo AEC environment or one of ours, got {short_repr(env)}.")
    return ExternalSimulator(env)


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Give each core a whole batch, which is faster than letting torch split each small product."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class AlphaZero(RowPlayer, Agent):
    """A network and a tree search that learn by self-play. It is a `Player`.

    Args:
        env: A PettingZoo AEC environment, one of our Gymnasium ones, a game or its name.
            Of our environments it uses only the game, and no wrapper.
        simulations: Simulations for each move when it plays. With 0 it plays by the bare network.
        temperature: At 0 it is deterministic. Above that it samples from the search's policy.
        seed: Seeds the first weights, training and sampling.
        device: A torch device.
        **settings: Any of AlphaZero's settings, in place of the defaults for this game.

    Examples:
        >>> agent = AlphaZero("Stones-21", seed=0).learn(iterations=2)
        >>> action, probabilities, value, seat_values = agent.analyze(gamesenv.load("Stones-21").new())
        >>> probabilities.shape
        (3,)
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
        simulator = _simulator(env)
        self._simulator = simulator
        game = simulator.game if isinstance(simulator, GameSimulator) else None
        if game:
            self.game = game.public
        self.simulations = simulations
        self.temperature = temperature
        self._checked_simulations()
        traits = Traits(game, simulator.observation_shape, simulator.actions)
        self.settings = AlphaZeroSettings.checked(default_settings(traits, settings.get("recipe")) | settings)
        if traits.external and self.settings.actors > 1:
            raise GamesenvError("An external environment is stepped by one actor: leave out `actors`.")
        # A stream of its own, so that playing in between does not change what is learnt.
        self._learning_rng = self.rng.spawn(1)[0]
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(int(self._learning_rng.integers(2**63)))
            self.network = Network(simulator, self.settings)
        self.network.to(usable_device(device))
        self.iterations = 0
        self.positions = 0
        self.games = 0
        self.make_pool: PoolFactory = ThreadActorPool

    @classmethod
    def from_settings(cls, game: Game, settings: AlphaZeroRunSettings) -> Self:
        given = settings.given(among=AlphaZeroSettings)
        if settings.minutes:  # A timed run cannot be repeated anyway, so it may depend on the machine.
            given.setdefault("actors", min(max(workers.cores(), 2), _MOST_ACTORS))
        agent = cls(game, seed=settings.seed, device=settings.device, **given)
        agent.run_settings = settings.model_copy(update=agent.settings.model_dump())
        return agent

    def _make_search(self, simulations: int) -> Search:
        settings = self.settings
        gumbel = settings.recipe == "default"
        return Search(
            self._simulator,
            simulations,
            gumbel,
            settings.candidates,
            settings.search_scale,
            settings.discount,
            settings.prior_temperature,
        )

    def _checked_simulations(self) -> int:
        if not isinstance(self.temperature, int | float) or not 0 <= self.temperature < math.inf:
            raise GamesenvError(f"temperature must be a number from 0 up, got {short_repr(self.temperature)}.")
        return checked_int("simulations", self.simulations, 0, MAX_SIMULATIONS)

    # Learning.

    @cached_property
    def _trainer(self) -> Trainer:
        search = self._make_search(self.settings.search_simulations)
        return Trainer(self.network, search, self.settings, self._learning_rng, self.make_pool)

    def _iterate(self, progress: Progress) -> dict[str, float]:
        """One iteration of self-play and training. Returns its metrics."""
        started = time.monotonic()
        with one_torch_thread():
            counts, metrics = self._trainer.iterate(progress.share)
        self.iterations += 1
        self.positions += counts["positions"]
        self.games += counts["games"]
        progress.advance()
        return metrics | _self_play_metrics(counts, time.monotonic() - started)

    def learn(
        self, iterations: int | None = None, callback: Callback | None = None, *, minutes: float | None = None
    ) -> Self:
        """Learn by self-play. Each call runs the whole schedule of the learning rate.

        Args:
            iterations: How many rounds of self-play and training. A seed repeats them exactly.
            callback: Called after each with the share of training that is done, and a dict of metrics.
            minutes: A time to learn for, in place of `iterations`.
        """
        progress = Progress("iterations", iterations, minutes)
        while progress.share < 1:
            metrics = self._iterate(progress)
            if callback:
                callback(progress.share, metrics)
        return self

    # Playing.

    def learn_on_schedule(self, progress: Progress, logger: "Logger", after_round: Callable[[], None]) -> None:
        while progress.share < 1:
            for name, value in self._iterate(progress).items():
                logger.record_mean(name, value)
            after_round()

    def _search_positions(self, positions: Positions, stop: Ints | None = None) -> SearchResult:
        search = self._make_search(self._checked_simulations())
        evaluate = TorchEvaluator(self.network)
        starts = range(0, len(positions), _BATCH)
        parts = {}

        def search_batch(start: int, stop: Any) -> None:
            parts[start] = search.run(positions[start : start + _BATCH], evaluate, None, stop)

        with one_torch_thread():
            if stop is not None or len(starts) == 1:
                for start in starts:
                    search_batch(start, stop)
            else:
                workers.run([partial(search_batch, start) for start in starts])
        columns = zip(*(parts[start] for start in starts), strict=True)
        result = SearchResult(*map(np.concatenate, columns))
        if not self.temperature:
            return result
        relative = (result.policies / result.policies.max(axis=1, keepdims=True)).astype(np.float64)
        return result._replace(actions=sample_actions(relative ** (1 / self.temperature), self.rng))

    def _positions(self, states: Sequence[State]) -> Positions:
        if not isinstance(self._simulator, GameSimulator):
            raise GamesenvError("This agent was built on an external environment: give analyze that, not a State.")
        return self.game.stack([require_live(state).public() for state in states])

    def choose_rows(self, rows: Rows) -> Ints:
        return self._search_positions(rows).actions

    def act_until(self, state: State, stop: Ints) -> int:
        return int(self._search_positions(self._positions([state]), stop).actions[0])

    def opinions(self, states: Sequence[State], stop: Ints) -> list[Opinion]:
        result = self._search_positions(self._positions(states), stop)
        return [
            Opinion({action: policy[action] for action in state.legal_actions()}, seat_values=tuple(values))
            for state, policy, values in zip(states, result.policies.tolist(), result.values.tolist(), strict=True)
        ]

    def analyze(self, position: Any, *, seed: int = 0) -> Analysis:
        """Search one position.

        Args:
            position: A `State`, an environment in mid-game, or the list of actions since `reset(seed)`.
            seed: The seed of that `reset`.
        """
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
        result = self._search_positions(positions)
        values = tuple(result.values[0].tolist())
        return Analysis(int(result.actions[0]), result.policies[0], values[status.movers[0]], values)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[NDArray[np.int64], None]:
        """SB3's call, for one Dict observation or a batch. Search needs a state, so this uses the bare network."""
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

    def run_config(self) -> RunConfig:
        game = GameReference.of(self.game) if isinstance(self._simulator, GameSimulator) else None
        return RunConfig(agent="alphazero", game=game, model={**self._sizes(), "settings": self.settings.model_dump()})

    @classmethod
    def player_from_run(cls, run: runs.Run, game: Game, simulations: int | None) -> Player:
        return cls.from_run(run, game, simulations=SIMULATIONS if simulations is None else simulations)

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
    def from_run(cls, run: runs.Run, env: Any = None, **keywords: Any) -> Self:
        config = run.config
        if config.agent != "alphazero":
            raise GamesenvError(f"The run {run.path} holds a {config.agent!r} agent, not AlphaZero.")
        try:
            stored = AlphaZeroSettings.checked(config.model["settings"]).model_dump()
            counters = [int(run.counters[name]) for name in _COUNTERS]
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(run.path, f"it does not describe an AlphaZero ({error}).") from None
        agent = cls(run.game() if env is None else env, **(stored | keywords))
        if isinstance(agent._simulator, GameSimulator):
            run.check_game(agent.game)
        if any(config.model.get(name) != size for name, size in agent._sizes().items()):
            raise GamesenvError(f"The run {run.path} was not trained on an environment with {agent._sizes()}.")
        try:
            agent.network.load_state_dict(run.tensors)
        except RuntimeError as error:
            raise damaged(run.path, f"its weights and settings do not fit together ({error}).") from None
        agent.positions, agent.iterations, agent.games = counters
        return agent


def _self_play_metrics(counts: Counter[str], seconds: float) -> dict[str, float]:
    metrics = {"selfplay/games_per_second": counts["games"] / seconds}
    if counts["games"]:
        metrics["selfplay/length"] = counts["plies"] / counts["games"]
        metrics["selfplay/ended_by_limit"] = counts["cut_short"] / counts["games"]
    return metrics

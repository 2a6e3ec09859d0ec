"""The public `AlphaZero` class, which learns by self-play, plays with search, and can be saved and loaded."""

import math
import os
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import torch
from numpy.typing import NDArray

import gamesenv
from gamesenv import Game, GamesenvError, Player, State
from gamesenv.core.errors import short_repr
from gamesenv.core.game.trials import require_fair_search
from gamesenv.core.seeding import Seed
from gamesenv.core.simulator.rows import Floats, Ints, Rows
from gamesenv.envs.external.game import ExternalGame
from gamesenv.games.catalog import as_game, is_registered
from gamesenv.networks import layouts
from gamesenv.players.analysis import Analysis
from gamesenv.players.guided import GuidedPlayer, PuctConstants
from gamesenv.search.guided.roots import SearchResult
from gamesenv.search.guided.search import Evaluator, Search
from gamesenv.search.guided.settings import SearchSettings
from gamesenv.search.guided.user_selection import SelectionRule
from gamesenv_agents import pretrained
from gamesenv_agents.agent import Agent
from gamesenv_agents.alphazero import scaling, storage
from gamesenv_agents.alphazero.defaults import default_settings
from gamesenv_agents.alphazero.inference import PublicEvaluator, frozen_evaluator
from gamesenv_agents.alphazero.learner import Changes, OptimizerFactory
from gamesenv_agents.alphazero.losses import Loss
from gamesenv_agents.alphazero.network import make_network
from gamesenv_agents.alphazero.self_play.actor_pool import PoolFactory, ThreadActorPool
from gamesenv_agents.alphazero.settings import OUR_NETWORKS, AlphaZeroRunSettings, AlphaZeroSettings
from gamesenv_agents.alphazero.targets import TargetFunctions, Targets
from gamesenv_agents.alphazero.torch_evaluator import TorchEvaluator
from gamesenv_agents.alphazero.trainer import Trainer
from gamesenv_agents.common import origins, user_code
from gamesenv_agents.common.devices import usable_device
from gamesenv_agents.common.process_state import one_torch_thread, own_torch_generators, seed_torch
from gamesenv_agents.common.progress import Callback, Progress
from gamesenv_agents.common.user_code import NetworkClass
from gamesenv_agents.common.wrappers import our_game, wrappers_that_matter
from gamesenv_agents.runs import checkpoints, folders, migrations
from gamesenv_agents.runs.config import GameReference, RunConfig, damaged
from gamesenv_agents.runs.tensor_files import Tensors

SIMULATIONS = 64
_CPU = torch.device("cpu")
_COUNTERS = ("steps", "iterations", "games")
_MARGIN_WEIGHT = 0.5
_NEVER = 2.0
"""A value of `SearchSettings.sure` that no return reaches, so that no proven result ends a search early."""


def _game_of(env: Any) -> Game:
    """Return the game for a name, a game or an environment. Refuse a Gymnasium wrapper that changes the game."""
    if isinstance(env, str | Game):
        return as_game(env)
    is_aec = hasattr(env, "agent_iter")
    if game := our_game(env):
        wrappers = wrappers_that_matter(env)
        if not wrappers:
            return game
        if not is_aec:
            raise GamesenvError(
                f"AlphaZero plays every seat, so it cannot learn under {', '.join(wrappers)}, which is for one seat. "
                "Pass the game's name, or wrap its PettingZoo environment."
            )
    if not is_aec:
        raise GamesenvError(f"AlphaZero needs a PettingZoo AEC environment or one of ours, got {short_repr(env)}.")
    return gamesenv.from_pettingzoo(env)


def _short_search(settings: AlphaZeroSettings) -> SearchSettings:
    """Return the settings of the search in self-play, which also plays at up to 100 simulations."""
    classic = settings.recipe == "classic"
    return SearchSettings(
        gumbel=not classic,
        scale=float(settings.search_scale),
        candidates=settings.candidates,
        discount=float(settings.discount),
        plain=classic,
        margin_weight=_MARGIN_WEIGHT * settings.margins,
        greedy_rivals=float(settings.greedy_seats),
    )


class AlphaZero(GuidedPlayer, Agent):
    """A network and a tree search that learn by self-play. It is a `Player`.

    Args:
        env: A PettingZoo AEC environment, one of our Gymnasium ones, a game or its name.
            A Gymnasium environment must have no wrapper that changes the game.
        network: "mlp", "convolutions", "patterns", or a torch module's class. That is made with
            `(observation_shape, num_actions, num_seats)`, and maps observations to logits and values.
        targets: Auxiliary targets to predict. A dict maps each name to a function from a final `State` and a seat to
            a number or an array. Our own networks get a linear head for each.
        loss: A function from the network's outputs and a batch to a tensor, like `alphazero_loss`.
        optimizer: A function from a list of parameters to a torch optimizer. The schedule scales its rate.
        selection: A function from a move's `prior`, `q_value`, `visits` and `parent_visits` to a score. Each
            simulation follows the highest score. It is compiled into the search, in self-play and in play.
        init_from: A run folder or "pretrained", whose network and weights it starts from.
        simulations: Simulations for each move in play. With 0, the agent plays by the network's policy alone.
        seconds: A time for each move, in place of `simulations`. The search then reuses its tree and solves endgames.
        temperature: At 0 the agent plays the search's best move. Above 0 it samples from the search's policy.
        seed: Seeds the first weights, training and sampling.
        device: A torch device.
        **settings: Any of AlphaZero's settings, in place of the defaults for this game.

    Examples:
        >>> agent = AlphaZero("Stones-21", seed=0).learn(iterations=2)
        >>> action, probabilities, value, seat_values = agent.analyze(gamesenv.load("Stones-21").new())
        >>> probabilities.shape
        (3,)
    """

    _fit: Callable[..., AlphaZeroSettings] | None = None
    """A function that fits the settings to the machine. An agent from an earlier release's pickle has none."""

    def __init__(
        self,
        env: Any,
        *,
        network: str | NetworkClass | None = None,
        targets: TargetFunctions | str | None = None,
        loss: Loss | str | None = None,
        optimizer: OptimizerFactory | str | None = None,
        selection: SelectionRule | str | None = None,
        init_from: origins.Source | None = None,
        simulations: int = SIMULATIONS,
        seconds: float | None = None,
        temperature: float = 0.0,
        seed: Seed = None,
        device: str = "cpu",
        **settings: Any,
    ) -> None:
        game = _game_of(env)
        simulator = game.simulator
        if isinstance(network, torch.nn.Module):
            raise GamesenvError(f"network takes the class {type(network).__name__} itself, not an instance of it.")
        seams = {"network": network, "targets": targets, "loss": loss, "optimizer": optimizer, "selection": selection}
        names, self._code = user_code.with_names({name: given for name, given in seams.items() if given is not None})
        settings |= names
        defaults = default_settings(game, settings.get("recipe"))
        if targets:  # A resigned game has no final state to compute the targets from.
            defaults["decided"] = 1.0
        if settings.get("network", "mlp") not in OUR_NETWORKS:  # A user's network returns no margin.
            defaults["margins"] = False
        if init_from is not None:
            source, self.origin = origins.read(init_from, game, "alphazero")
            defaults = storage.defaults_from(source, game, defaults, settings)
        on_device = usable_device(device)
        self._fit = partial(
            scaling.fitted, AlphaZeroSettings.checked(defaults | settings), set(settings), game, on_device.type
        )
        self.settings = self._fit(uses_all_cores=False)
        if self.settings.targets and self.settings.decided < 1:
            raise GamesenvError("targets are read from the end of a game, so self-play must not resign: set decided=1.")
        self.network_class = network if callable(network) else None
        if self.network_class is None and self.settings.network not in OUR_NETWORKS:
            self.network_class = user_code.find(self.settings.network)
        self.temperature = temperature
        super().__init__(simulator, _short_search(self.settings), simulations, seconds, seed, self._own("selection"))
        self._frozen: tuple[object, Evaluator] | None = None
        # Learning has its own generator, so that playing between iterations does not change what is learnt.
        self._learning_rng = self.rng.spawn(1)[0]
        with own_torch_generators(_CPU):
            seed_torch(int(self._learning_rng.integers(2**63)), _CPU)
            self.network = make_network(simulator, self.settings, self.network_class)
        if init_from is not None:
            storage.load_weights(self.network, self.settings.network, source, game)
        self.network.to(on_device)
        self.iterations = 0
        self.positions = 0
        self.games = 0
        self.make_pool: PoolFactory = ThreadActorPool

    @classmethod
    def from_settings(cls, game: Game, settings: AlphaZeroRunSettings, **code: Any) -> Self:
        """Make an untrained agent. `code` holds the user's objects that the settings name."""
        require_fair_search(game, "AlphaZero")
        given = settings.given(among=AlphaZeroSettings) | code
        agent = cls(game, seed=settings.seed, device=settings.device, init_from=settings.init_from, **given)
        if settings.minutes:
            agent._use_all_cores()
        _ = agent._targets  # Building them now refuses bad ones before a run folder is made.
        agent.run_settings = settings.model_copy(update=agent.settings.model_dump())
        return agent

    def _use_all_cores(self) -> None:
        """Fit the defaults to this machine, unless training has begun. A timed run cannot be repeated anyway."""
        if self._fit and "_trainer" not in vars(self):
            self.settings = self._fit(uses_all_cores=True)

    def _own(self, setting: str) -> Any:
        """Return the user's object for a setting, or None if the setting is not used."""
        name = getattr(self.settings, setting)
        return name and (self._code[setting] if setting in self._code else user_code.find(name, setting))

    # Learning.

    @cached_property
    def _targets(self) -> Targets:
        """The auxiliary targets. They are built on demand, since a loaded agent can play without their functions."""
        return Targets(self._own("targets") or {}, self.game)

    @cached_property
    def _trainer(self) -> Trainer:
        require_fair_search(self.game, "AlphaZero")
        settings = self.settings
        # To learn margins, self-play must look for the best win, and not stop at the first.
        of_self_play = self._short_search._replace(sure=_NEVER) if settings.margins else self._short_search
        search = Search(self._simulator, settings.search_simulations, of_self_play, settings.prior_temperature)
        changes = Changes(self._targets, self._own("loss"), self._own("optimizer"))
        return Trainer(self.network, search, settings, changes, self._learning_rng, self.make_pool)

    def learn_round(self, share: float) -> dict[str, float]:
        """Run one iteration of self-play and training, and return its metrics. `share` of the training is done."""
        started = time.perf_counter()
        self._frozen = None
        with one_torch_thread():
            counts, metrics = self._trainer.iterate(share)
        self.iterations += 1
        self.positions += counts["positions"]
        self.games += counts["games"]
        return metrics | _self_play_metrics(counts, time.perf_counter() - started)

    def learn(
        self, iterations: int | None = None, callback: Callback | None = None, *, minutes: float | None = None
    ) -> Self:
        """Learn by self-play. Each call runs the whole schedule of the learning rate.

        Args:
            iterations: The number of rounds of self-play and training. A seed repeats them exactly.
            callback: A function that is called after each iteration with the share of training that is done, from 0 to
                1, and a dict of metrics.
            minutes: A time to learn for, in place of `iterations`. If the agent has not learnt before, and `actors`
                was not given, it gets an actor for each core.

        Returns:
            The agent itself.

        Raises:
            GamesenvError: If both or neither of `iterations` and `minutes` are given, or if training diverges.
        """
        progress = Progress("iterations", iterations, minutes)
        if minutes:
            self._use_all_cores()
        return self._learn(progress, callback)

    # Playing.

    @property
    def is_deterministic(self) -> bool:
        return not self.temperature and super().is_deterministic

    def probabilities(self, states: Sequence[State]) -> Floats | None:
        if not self.temperature or self.seconds is not None:
            return None
        weights = self._sampling_weights(self._search_positions(self._positions(states)))
        shares: Floats = weights / weights.sum(axis=1, keepdims=True)
        return shares

    def _sampling_weights(self, result: SearchResult) -> Floats:
        relative: Floats = (result.policies / result.policies.max(axis=1, keepdims=True)).astype(np.float64)
        return relative ** (1 / self.temperature)

    def _check_effort(self) -> None:
        if not isinstance(self.temperature, int | float) or not 0 <= self.temperature < math.inf:
            raise GamesenvError(f"temperature must be a number from 0 up, got {short_repr(self.temperature)}.")
        super()._check_effort()

    def current_evaluator(self) -> Evaluator:
        """Return a frozen copy of the network for search. It is cached until the weights change."""
        # Torch counts versions of a tensor, but not changes through `.data`. Those show in its first number.
        fingerprint = [
            (weights.data_ptr(), weights._version, weights.detach().flatten()[0].item())
            for weights in self.network.parameters()
        ]
        if self._frozen is None or self._frozen[0] != fingerprint:
            if not all(weights.isfinite().all() for weights in self.network.parameters()):
                raise GamesenvError("The network's weights hold NaN or infinity.")
            self._frozen = fingerprint, frozen_evaluator(self.network, self.game)
        return self._frozen[1]

    @property
    def evaluator(self) -> PublicEvaluator:
        """A frozen copy of the network, as an evaluator for `gamesenv.GuidedSearch`."""
        return PublicEvaluator(self.current_evaluator(), self.game)

    def _search_positions(self, positions: Rows, stop: Ints | None = None) -> SearchResult:
        with one_torch_thread():
            result = super()._search_positions(positions, stop)
        if not self.temperature:
            return result
        weights = self._sampling_weights(result)
        return result._replace(actions=(weights / self.rng.exponential(size=weights.shape)).argmax(axis=1))

    def analyze(self, position: Any, *, seed: int = 0) -> Analysis:
        """Search one position.

        Args:
            position: A `State`, an environment in mid-game, or the list of actions since `reset(seed)`.
            seed: The seed of that `reset`.

        Returns:
            The chosen action, the search's probability for each action, and the expected return of the mover and of
            each seat.

        Raises:
            GamesenvError: If `position` is none of these, or its game is over.
        """
        if isinstance(position, Sequence | np.ndarray):
            state = self.game.replay(cast(Any, position), seed)
        elif isinstance(self.game, ExternalGame) and hasattr(position, "agent_iter"):
            state = self.game.state_of(position)
        else:
            state = getattr(getattr(position, "unwrapped", None), "game_state", position)
        if not isinstance(state, State):
            raise GamesenvError(
                f"analyze takes a State, an environment or a list of actions, got {short_repr(position)}."
            )
        return self._analysis(self._positions([state]))

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[NDArray[np.int64], None]:
        """Choose actions as an SB3 model does. Search needs a `State`, so this uses the network's policy alone.

        Args:
            observation: One Dict observation with `observation` and `action_mask`, or a batch of them.
            state: Ignored.
            episode_start: Ignored.
            deterministic: If true, take the legal action with the highest logit. Otherwise sample from the policy.

        Returns:
            The actions, with the shape of the batch, and None in place of a recurrent state.
        """
        simulator = self._simulator
        masks = np.asarray(observation["action_mask"])
        boards = np.array(observation["observation"], np.float32)
        if boards.shape != (*masks.shape[:-1], *simulator.observation_shape) or masks.shape[-1] != simulator.actions:
            raise GamesenvError(f"Expected observations of shape {simulator.observation_shape}, got {boards.shape}.")
        legal = (masks > 0).reshape(-1, simulator.actions)
        logits, _ = TorchEvaluator(self.network, self.game)(boards.reshape(len(legal), -1), legal.astype(np.int8))
        noise = 0.0 if deterministic else self.rng.gumbel(size=logits.shape)
        return np.where(legal, logits + noise, -np.inf).argmax(axis=1).reshape(masks.shape[:-1]), None

    # Storing.

    def run_config(self) -> RunConfig:
        model = {**pretrained.sizes_of(self.game), "settings": self.settings.model_dump()}
        model[storage.PUCT] = self._puct._asdict()
        if self.settings.network == "patterns":
            model["patterns"] = layouts.digest(self.game)
        if self.network_class:
            model[storage.BEHAVIOUR] = storage.behaviour_of(self.network, self.game)
        if isinstance(self.network_class, partial):
            model[storage.ARGUMENTS] = storage.arguments_of(self.network_class)
        features = None if self.network_class else self.game.features.version
        reference = GameReference.of(self.game)
        return RunConfig(agent="alphazero", game=reference, model=model, init_from=self.origin, features=features)

    @classmethod
    def load(cls, path: str | os.PathLike[str], env: Any = None, **keywords: Any) -> Self:
        """Load the agent in a run folder. Loading runs no code.

        Args:
            path: The run folder, or "pretrained". A run that `train` or `sweep` returned brings its own code along.
            env: The environment, if the agent was trained on an external one. With "pretrained", pass the game.
            **keywords: Replacements for stored settings. A run needs its `network` and `selection` again in order to
                play, and its `targets`, `loss` and `optimizer` in order to learn.
        """
        if path != pretrained.NAME or env is None:
            return cls.from_run(folders.read(path), env, **{**getattr(path, "code", {}), **keywords})
        game = _game_of(env)
        return cls.from_run(storage.pretrained_run(game), game, **keywords)

    @classmethod
    def player_from_run(cls, run: folders.Run, game: Game, effort: Mapping[str, Any]) -> Player:
        """Return the run as a player. Of several offered networks with the run's name, it takes the one that fits."""
        networks = [] if "network" in effort else user_code.candidates(storage.settings_of(run)["network"])
        for network in networks[:-1]:
            with suppress(GamesenvError):  # Loading refuses a class that computes something else than the run's did.
                return cls.from_run(run, game, network=network, **effort)
        return cls.from_run(run, game, **effort, **({"network": networks[-1]} if networks else {}))

    def check_continues(self, folder: Path, config: RunConfig) -> None:
        """Refuse a run of another network class, and adopt the search constants that the run plays with."""
        storage.check_same_network(self.network, self.settings.network, folder, config, self.game)
        self._puct = storage.puct_of(folder, config)

    def tensors(self) -> Tensors:
        return self.network.state_dict()

    def counters(self) -> dict[str, Any]:
        return {"steps": self.positions, "iterations": self.iterations, "games": self.games}

    def checkpoint(self) -> checkpoints.Checkpoint:
        return super().checkpoint() | {"loop": self._trainer.checkpoint()}

    def restore(self, checkpoint: checkpoints.Checkpoint) -> None:
        self.network.load_state_dict(checkpoints.to_tensors(checkpoint["weights"]))
        self.positions, self.iterations, self.games = (checkpoint["counters"][name] for name in _COUNTERS)
        if "loop" in checkpoint:
            self._trainer.restore(checkpoint["loop"])

    @classmethod
    def from_run(cls, run: folders.Run, env: Any = None, **keywords: Any) -> Self:
        stored = storage.settings_of(run)
        try:
            counters = [int(run.counters[name]) for name in _COUNTERS]
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(run.path, f"it does not describe an AlphaZero ({error}).") from None
        game = run.game() if env is None else _game_of(env)
        if is_registered(game):
            run.check_game(game)
        run.check_features(game)
        storage.check_fit(run, game, keywords)
        agent = cls(game, **(stored | keywords))
        storage.load_weights(agent.network, agent.settings.network, run, game)
        agent.positions, agent.iterations, agent.games = counters
        agent.origin = run.config.init_from
        agent._puct = storage.puct_of(run.path, run.config)
        return agent

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_puct": self._puct}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_puct" not in state:
            self._puct = PuctConstants(**migrations.puct_before_format_5(self.game.num_actions))


def _self_play_metrics(counts: Counter[str], seconds: float) -> dict[str, float]:
    metrics = {"selfplay/games_per_second": counts["games"] / seconds}
    if counts["games"]:
        metrics["selfplay/length"] = counts["plies"] / counts["games"]
        metrics["selfplay/ended_by_limit"] = counts["cut_short"] / counts["games"]
    return metrics

"""Read a stored AlphaZero, and check that it fits the game, the caller's settings and the caller's network class."""

import copy
import dataclasses
import math
import re
import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field

from gamesenv import Game, GamesenvError
from gamesenv.players.guided import PuctConstants
from gamesenv_agents import pretrained
from gamesenv_agents.alphazero.network import Network
from gamesenv_agents.alphazero.settings import ARCHITECTURE, OUR_NETWORKS, AlphaZeroSettings
from gamesenv_agents.common import origins, user_code
from gamesenv_agents.common.process_state import own_torch_generators, seed_torch
from gamesenv_agents.common.run_settings import Settings
from gamesenv_agents.runs import folders
from gamesenv_agents.runs.config import GameReference, RunConfig, damaged

_FINE_TUNING_RATE = 0.2
"""The share of the usual learning rate that an agent with `init_from` uses.

The first games are few, and at the full rate the network would forget more than they teach.
"""
BEHAVIOUR = "behaviour"
"""The key, in the config of a run with a user's network, of the numbers from `behaviour_of`."""
ARGUMENTS = "network_arguments"
"""The key, in a run's config, of the arguments of a network that was given as a `functools.partial`."""
PUCT = "puct"
"""The key, in a run's config, of the `PuctConstants` that the run plays with."""
_PROBE_POSITIONS = 2
_PROBE_LOGITS = 6
_PROBE_TOLERANCE = 2e-3
"""The tolerance in comparing results of `behaviour_of`. Processors and versions of torch round differently."""
_warned: set[Game] = set()


class _StoredPuct(Settings):
    scale: float = Field(gt=0)
    policy_temperature: float = Field(gt=0)
    caution: float = Field(ge=0)


def puct_of(folder: Path, config: RunConfig) -> PuctConstants:
    """Return the search constants that a run has stored. Raise `GamesenvError` if they are damaged."""
    try:
        return PuctConstants(**_StoredPuct.checked(config.model[PUCT]).model_dump())
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(folder, f"it has no valid search constants under {PUCT!r} ({error}).") from None


def settings_of(run: folders.Run) -> dict[str, Any]:
    """Return a run's AlphaZero settings by name. Raise `GamesenvError` if it holds another agent or is damaged."""
    if run.config.agent != "alphazero":
        raise GamesenvError(f"The run {run.path} holds a {run.config.agent!r} agent, not AlphaZero.")
    try:
        return AlphaZeroSettings.checked(run.config.model["settings"]).model_dump()
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(run.path, f"it does not describe an AlphaZero ({error}).") from None


def check_fit(run: folders.Run, game: Game, given: Mapping[str, Any]) -> None:
    """Refuse a game, or settings of the caller's, that the run's weights do not fit."""
    sizes = pretrained.sizes_of(game)
    if any(run.config.model.get(name) != size for name, size in sizes.items()):
        raise GamesenvError(f"The run {run.path} was not trained on an environment with {sizes}.")
    stored = settings_of(run)
    for name in given.keys() & ARCHITECTURE:
        wanted = user_code.name_of(given[name]) if callable(given[name]) else given[name]
        # Whether one class of the user's can stand in for another shows when the weights are loaded.
        both_are_the_users = name == "network" and stored[name] not in OUR_NETWORKS and wanted not in OUR_NETWORKS
        if wanted != stored[name] and not both_are_the_users:
            raise origins.misfit(run.path, name, stored[name], wanted)


def defaults_from(run: folders.Run, game: Game, usual: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the default settings of an agent that starts from a run's weights.

    They are the game's `usual` defaults, with the run's architecture and a lower learning rate. The settings that the
    caller has `given` are checked against that architecture.
    """
    check_fit(run, game, given)
    stored = settings_of(run)
    rate = usual.get("learning_rate", AlphaZeroSettings.model_fields["learning_rate"].default)
    return {
        **usual,
        **{name: stored[name] for name in ARCHITECTURE},
        "learning_rate": round(rate * _FINE_TUNING_RATE, 8),
    }


def arguments_of(network: partial[Any]) -> str:
    """Return a partial's arguments as text, without memory addresses. Reports tell runs of one class apart by it."""
    words = [*map(repr, network.args), *(f"{name}={value!r}" for name, value in sorted(network.keywords.items()))]
    return re.sub(r" at 0x[0-9A-Fa-f]+", "", ",".join(words))[:1000]


def behaviour_of(network: torch.nn.Module, game: Game) -> list[float]:
    """Return a fingerprint of a network class: a few of its outputs for fixed random weights and observations.

    It tells apart two classes whose weights have the same names and shapes, but which compute different things.
    """
    cpu = torch.device("cpu")
    rng = np.random.RandomState(0)  # NumPy promises never to change this stream.
    probe = copy.deepcopy(network).to(cpu, torch.float32).eval()
    with torch.no_grad(), own_torch_generators(cpu):
        seed_torch(0, cpu)
        for _, tensor in sorted(probe.state_dict().items()):
            if not tensor.is_floating_point():
                continue
            numbers = rng.uniform(0.1, 0.5, tensor.shape)  # The tensor may be a variance, so it must be positive.
            if tensor.ndim > 1:
                numbers = rng.normal(0, 1 / math.sqrt(max(tensor[0].numel(), 1)), tensor.shape)
            tensor.copy_(torch.as_tensor(numbers))
        observations = rng.uniform(0, 1, (_PROBE_POSITIONS, *game.observation_shape))
        logits, values, *_ = probe(torch.from_numpy(observations).float())
    outputs = torch.cat([logits[:, :_PROBE_LOGITS], values.clamp(-1, 1)], dim=1)
    return [round(number, 5) for number in outputs.nan_to_num(0, 0, 0).flatten().tolist()]


def check_same_network(network: torch.nn.Module, name: str, folder: Path, config: RunConfig, game: Game) -> None:
    """Refuse a user's network class that is not the run's. Before format 4, only the names can be compared."""
    if isinstance(network, Network):
        return
    stored_name = str(config.model["settings"]["network"])
    if stored := config.model.get(BEHAVIOUR):
        found = behaviour_of(network, game)
        is_same = len(stored) == len(found) and np.allclose(stored, found, _PROBE_TOLERANCE, _PROBE_TOLERANCE)
    else:
        is_same = name.partition(":")[2] == stored_name.partition(":")[2]
    if not is_same:
        raise GamesenvError(
            f"The weights of {folder} are for the network {stored_name} as it was then, and {name} computes "
            "something else from them. Pass the class that the run was trained with."
        )


def load_weights(network: torch.nn.Module, name: str, run: folders.Run, game: Game) -> None:
    """Load a run's weights into a network called `name`. Raise `GamesenvError` if they do not fit it."""
    try:
        network.load_state_dict(run.tensors)
    except RuntimeError as error:
        if isinstance(network, Network):
            raise damaged(run.path, f"its weights and settings do not fit together ({error}).") from None
        reason = " ".join(str(error).split())[:300]
        raise GamesenvError(f"The weights of {run.path} do not fit {type(network).__name__}. {reason}") from None
    check_same_network(network, name, run.path, run.config, game)


def pretrained_run(game: Game) -> folders.Run:
    """Return the pretrained run as a run for this game. Warn once if the game's options are not the defaults."""
    run = folders.read(pretrained.required_folder(game))
    if game.public.changed_options and game.public not in _warned:
        _warned.add(game.public)
        warnings.warn(
            f"pretrained was trained on {game.name} with its default options, so it may be weaker on {game.public}.",
            stacklevel=3,
        )
    return dataclasses.replace(run, config=run.config.model_copy(update={"game": GameReference.of(game)}))

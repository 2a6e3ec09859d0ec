"""Whether a stored AlphaZero fits a game and the caller's settings, and its weights into a network."""

import dataclasses
import re
import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import torch

from gamesenv import Game, GamesenvError
from gamesenv_agents import pretrained
from gamesenv_agents.alphazero.behaviour import behaviour_of, is_same_behaviour
from gamesenv_agents.alphazero.network import Network
from gamesenv_agents.alphazero.settings import ARCHITECTURE, OUR_NETWORKS, AlphaZeroSettings
from gamesenv_agents.common import origins, user_code
from gamesenv_agents.runs import folders
from gamesenv_agents.runs.config import GameReference, RunConfig, damaged

_FINE_TUNING_RATE = 0.2
"""Of the usual learning rate. The first games are few, and the full rate would forget more than they teach."""
BEHAVIOUR = "behaviour"
"""In the config of a run with a user's network."""
ARGUMENTS = "network_arguments"
"""The key, in a run's config, of the arguments of a network that was given as a `functools.partial`."""
_warned: set[Game] = set()


def settings_of(run: folders.Run) -> dict[str, Any]:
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
    """The default settings of an agent that starts from a run."""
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


def check_same_network(network: torch.nn.Module, name: str, folder: Path, config: RunConfig, game: Game) -> None:
    """Refuse a user's class other than the run's. A run from before format 4 can tell it only by its name."""
    if isinstance(network, Network):
        return
    stored_name = str(config.model["settings"]["network"])
    if stored := config.model.get(BEHAVIOUR):
        is_same = is_same_behaviour(stored, behaviour_of(network, game))
    else:
        is_same = name.partition(":")[2] == stored_name.partition(":")[2]
    if not is_same:
        raise GamesenvError(
            f"The weights of {folder} are for the network {stored_name} as it was then, and {name} computes "
            "something else from them. Pass the class that the run was trained with."
        )


def load_weights(network: torch.nn.Module, name: str, run: folders.Run, game: Game) -> None:
    try:
        network.load_state_dict(run.tensors)
    except RuntimeError as error:
        if isinstance(network, Network):
            raise damaged(run.path, f"its weights and settings do not fit together ({error}).") from None
        reason = " ".join(str(error).split())[:300]
        raise GamesenvError(f"The weights of {run.path} do not fit {type(network).__name__}. {reason}") from None
    check_same_network(network, name, run.path, run.config, game)


def pretrained_run(game: Game) -> folders.Run:
    """As a run for this game. It warns once if the game has other options."""
    run = folders.read(pretrained.required_folder(game))
    if game.public.changed_options and game.public not in _warned:
        _warned.add(game.public)
        warnings.warn(
            f"pretrained was trained on {game.name} with its default options, so it may be weaker on {game.public}.",
            stacklevel=3,
        )
    return dataclasses.replace(run, config=run.config.model_copy(update={"game": GameReference.of(game)}))

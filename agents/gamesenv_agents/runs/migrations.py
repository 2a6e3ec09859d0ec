"""Upgrade the configs, weights and checkpoints of older runs, so that no other code needs to know the older formats."""

import copy
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gamesenv import Game
from gamesenv.core.simulator import packing
from gamesenv.core.simulator.interface import Simulator
from gamesenv.games.quoridor.game import Quoridor

if TYPE_CHECKING:
    from torch import Tensor

Json = dict[str, Any]
_WITH_FEATURES = ("Reversi-", "Tricolore-", "Quoridor-")
"""The prefixes of the only games that had features before format 4. Those features are now version 1."""
_DEFAULT_DQN_RATE = 2e-3
_ADDED_QUORIDOR_FEATURES = 264
"""The number of features that version 0.4.0 appended to those that AlphaZero reads of a Quoridor position."""
_UNPACKED_AT_ONCE = 1024


def _features_of(config: Json) -> int:
    """Return the version of the features that a run from before format 4 read."""
    return int((config["game"] or {}).get("id", "").startswith(_WITH_FEATURES))


def _dqn(config: Json) -> None:
    model = config["model"]
    training = config.get("training")
    model.setdefault("action_features", False)
    model["trained_under"] = []
    model["patterns"] = None
    # Only the first rate was stored. Our own schedule falls from there to a hundredth.
    first = model["settings"]["learning_rate"]
    is_ours = training is not None or first == _DEFAULT_DQN_RATE
    model["learning_rates"] = [first, first / 100 if is_ours else first]
    if training:
        training.setdefault("action_features", False)
        training["patterns"] = False
    if training and config["agent"] == "dqn" and training["opponent"] == "self":
        training["opponent"] = "snapshots"
    if model["action_features"]:
        config["features"] = _features_of(config)


def _alphazero(config: Json) -> None:
    settings = config["model"]["settings"]
    for each in filter(None, (settings, config.get("training"))):
        each |= {"margins": False, "quarters": False}
        if "action_hints" in each:
            each["action_features"] = each.pop("action_hints")
    if ":" not in settings.get("network", ""):
        config["features"] = _features_of(config)


def _genetic(config: Json) -> None:
    model = config["model"]
    # Any opponent but a baseline was stored as "random". Only the settings of `gamesenv train` name it.
    model["opponent"] = (config.get("training") or {}).get("opponent") or model["opponent"]
    model["yours"] = {}
    if model["genome"]["kind"] == "features":
        config["features"] = _features_of(config)


_TO_FORMAT_4 = {"dqn": _dqn, "dqn-duel": _dqn, "alphazero": _alphazero, "genetic": _genetic}


def _move_digests_out_of_names(config: Json) -> None:
    """Split format 4's names of user code, `module:name#digest`. Reports still tell runs apart by the digests."""
    digests = {}
    for settings in filter(None, (config["model"]["settings"], config.get("training"))):
        for setting in ("targets", "loss", "optimizer", "selection"):
            if signed := re.fullmatch(r"(.*)#([0-9a-f]{8})", settings.get(setting) or "", re.DOTALL):
                settings[setting], digests[setting] = signed.groups()
    if digests:
        config["model"]["code_digests"] = digests


def puct_before_format_5(actions: int) -> dict[str, float]:
    """Return the `PuctConstants` that AlphaZero played with before runs stored them, by the number of actions."""
    if actions > 70:
        return {"scale": 1.4, "policy_temperature": 1.5, "caution": 0.0}
    return {"scale": 1.1, "policy_temperature": 2.2, "caution": 1.3}


def upgraded_first_layer(stored: "Tensor", game: Game, inputs: int, action_features: int) -> "Tensor":
    """Add zero columns to the first layer of a Quoridor AlphaZero from before 0.4.0, so that it plays as it did.

    Args:
        stored: The layer's weights or one of their optimizer moments, of shape (units, stored inputs).
        game: The game that the network is for.
        inputs: The number of inputs that the layer has today.
        action_features: The number of inputs that follow the position's features.

    Returns:
        A tensor of shape (units, inputs), or `stored` itself if it is not from such a network.
    """
    if not isinstance(game, Quoridor) or stored.shape[1:] != (inputs - _ADDED_QUORIDOR_FEATURES,):
        return stored
    start = inputs - action_features - _ADDED_QUORIDOR_FEATURES
    widened = stored.new_zeros(len(stored), inputs)
    widened[:, :start] = stored[:, :start]
    widened[:, inputs - action_features :] = stored[:, start:]
    return widened


def upgraded_examples(stored: Sequence[Any], simulator: Simulator) -> Sequence[Any]:
    """Return AlphaZero's stored positions, policies and values in the layout of checkpoint format 3.

    Formats 1 and 2 held a probability for every action. For a game in Python, they held each position as its float32
    observation followed by its mask.

    Raises:
        ValueError: If the positions are not those of the simulator's game.
    """
    positions, policies, values = stored
    if not isinstance(policies, np.ndarray):
        return stored
    if positions.dtype == np.float32:
        size = simulator.game.observation_size
        if positions.shape[1:] != (size + simulator.actions,):
            raise ValueError(f"these are not observations of {simulator.game}")
        positions = packing.pack(positions[:, :size], positions[:, size:].astype(np.int8))
    is_legal = np.empty(policies.shape, bool)
    for start in range(0, len(positions), _UNPACKED_AT_ONCE):
        part = slice(start, start + _UNPACKED_AT_ONCE)
        is_legal[part] = simulator.unpack(simulator.checked(positions[part]))[1]
    return positions, (is_legal.sum(axis=1, dtype=np.int32), policies[is_legal]), values


def _logged_ply(ply: Sequence[Any], first_slot: int, simulator: Simulator) -> list[NDArray[Any]]:
    """Return the arrays of a game log for one ply of an actor of format 2, without the games that have ended."""
    positions, (counts, probabilities), values = upgraded_examples(ply[:3], simulator)
    movers, use_search_value, _, _, waiting = ply[3:]
    values = np.pad(values, [(0, 0), (0, simulator.seats + 1 - values.shape[1])])
    arrays = positions, counts, values, first_slot + np.arange(len(waiting)), movers, use_search_value
    return [probabilities[waiting.repeat(counts)], *(array[waiting] for array in arrays)]


def upgraded_training_loop(stored: Json, simulator: Simulator) -> Json:
    """Return AlphaZero's training loop in the layout of checkpoint format 3.

    In formats 1 and 2, each actor held its own games, with a list of their plies that had a row for each game.
    """
    if "actors" not in stored:
        return stored
    loop = stored | {"counts": [*stored["counts"], 0]}
    games: list[tuple[Any, ...]] = []
    plies: list[list[NDArray[Any]]] = []
    for actor in stored["actors"]:
        if actor and "games" in actor:
            _, positions, lengths, history = actor["games"]
            plies += [_logged_ply(ply, len(games) * len(positions), simulator) for ply in history]
            games.append(
                (positions, lengths, actor.get("greedy_seats", np.zeros((len(lengths), simulator.seats), bool)))
            )
    if games:
        loop["games"] = [np.concatenate(arrays) for arrays in zip(*games, strict=True)]
    if plies:
        probabilities, positions, counts, values, *notes = map(np.concatenate, zip(*plies, strict=True))
        loop["log"] = {"examples": [positions, [counts, probabilities], values], "notes": notes}
    return loop


class Actor:
    """The attributes of an actor in a pickled AlphaZero of an earlier release."""


class _Ply(tuple[Any, ...]):
    """One ply of such an actor's games."""

    def __new__(cls, *fields: Any) -> "_Ply":
        return super().__new__(cls, fields)


def pickled_training_loop(trainer: Mapping[str, Any]) -> tuple[Any, Json] | None:
    """Take apart the trainer of an AlphaZero that an earlier release pickled, given its attributes.

    Returns:
        Its `Search`, and a checkpoint of format 2. None if the trainer is of today.
    """
    if "_log" in trainer:
        return None
    pool, learner, replay = (vars(trainer[name]) for name in ("actors", "learner", "replay"))
    actors = [
        {
            "games": [None, actor._positions, actor._lengths, [[*ply[0], *ply[1:]] for ply in actor._history]],
            "greedy_seats": actor._greedy,
        }
        for actor in pool["_actors"]
        if trainer["_simulator"].is_compiled
    ]
    slots = np.arange(max(replay["added"] - replay["_capacity"], 0), replay["added"]) % replay["_capacity"]  # A ring.
    checkpoint = {
        "learner": trainer["learner"].checkpoint(),
        "actors": actors,
        "replay": {"added": replay["added"], "rows": [column[slots] for column in replay["_rows"]]},
        "rng": trainer["_rng"].bit_generator.state,
        "counts": [trainer["_iterations"], learner["updates"], learner["samples_due"]],
    }
    return copy.copy(pool["_search"]), checkpoint


def upgraded(config: Json) -> Json:
    """Upgrade `config` in place and return it. Its `format` stays the number that is on the disk."""
    if config["format"] < 4 and config["agent"] in _TO_FORMAT_4:
        _TO_FORMAT_4[config["agent"]](config)
    if config["format"] < 5 and config["agent"] == "alphazero":
        _move_digests_out_of_names(config)
        config["model"]["puct"] = puct_before_format_5(config["model"]["actions"])
    return config

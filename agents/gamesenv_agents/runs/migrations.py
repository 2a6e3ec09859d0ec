"""Brings the config of an older run up to today's format, so that no other code need know the older ones."""

import re
from typing import Any

Json = dict[str, Any]
_WITH_FEATURES = ("Reversi-", "Tricolore-", "Quoridor-")
"""Until format 4 only these games had features, and they are what is now version 1."""
_DEFAULT_DQN_RATE = 2e-3


def _features_of(config: Json) -> int:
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
    """Format 4 named a user's function `module:name#digest`. Reports still use the digests to keep such runs apart."""
    digests = {}
    for settings in filter(None, (config["model"]["settings"], config.get("training"))):
        for setting in ("targets", "loss", "optimizer", "selection"):
            if signed := re.fullmatch(r"(.*)#([0-9a-f]{8})", settings.get(setting) or "", re.DOTALL):
                settings[setting], digests[setting] = signed.groups()
    if digests:
        config["model"]["code_digests"] = digests


def upgraded(config: Json) -> Json:
    """Upgrade `config` in place and return it. Its `format` stays the number that is on the disk."""
    if config["format"] < 4 and config["agent"] in _TO_FORMAT_4:
        _TO_FORMAT_4[config["agent"]](config)
    if config["format"] < 5 and config["agent"] == "alphazero":
        _move_digests_out_of_names(config)
    return config

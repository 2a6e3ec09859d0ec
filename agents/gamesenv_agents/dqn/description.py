"""Converts a DQN's settings and spaces to and from JSON and tensors, where SB3 would pickle them.

Classes are stored by name. Loading looks names up in a fixed list and never imports one.
"""

import math
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import DictReplayBuffer
from stable_baselines3.common.torch_layers import CombinedExtractor
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

from gamesenv import GamesenvError
from gamesenv.networks import layouts
from gamesenv_agents.dqn.features import BoardFeatures
from gamesenv_agents.dqn.policy import MaskedDQNPolicy
from gamesenv_agents.runs import folders
from gamesenv_agents.runs.config import CONFIG, damaged
from gamesenv_agents.runs.tensor_files import Tensors

T = TypeVar("T")
_SCHEDULE_SAMPLES = 201
_NORMALIZER = "normalizer."
GAME_KEYWORD_OF = {"action_features": "features_of", "patterns": "patterns_of"}
"""The policy keyword that receives the game when the setting `action_features` or `patterns` is on."""
GAME_KEYWORDS = tuple(GAME_KEYWORD_OF.values())

SETTINGS = (
    "learning_rate",
    "buffer_size",
    "learning_starts",
    "batch_size",
    "tau",
    "gamma",
    "train_freq",
    "gradient_steps",
    "target_update_interval",
    "max_grad_norm",
    "double",
    "augment",
    "exploration_fraction",
    "exploration_initial_eps",
    "exploration_final_eps",
)
"""The model keywords that every run stores. Loading takes only these and `OPTIONAL_SETTINGS` from a file."""
OPTIONAL_SETTINGS = ("replay_buffer_class", "replay_buffer_kwargs", "optimize_memory_usage", "stats_window_size")
"""The keywords that older runs lack. They matter only for further training."""

_CLASSES: dict[str, type] = {
    known.__name__: known
    for known in (
        *(getattr(nn, name) for name in nn.modules.activation.__all__),
        *(getattr(torch.optim, name) for name in ("Adam", "AdamW", "NAdam", "RAdam", "RMSprop", "SGD")),
        BoardFeatures,
        CombinedExtractor,
        DictReplayBuffer,
    )
}


def _bound_to_json(values: np.ndarray[Any, Any]) -> Any:
    """Return a Box's bound as one value if all are equal. Values are stored as text, since JSON has no infinity."""
    texts = values.astype(str)
    return str(texts.flat[0]) if np.all(values == values.flat[0]) else texts.tolist()


def _bound_from_json(stored: Any, shape: list[int], dtype: np.dtype[Any]) -> np.ndarray[Any, Any]:
    texts = np.array(stored)
    return np.full(shape, texts == "True" if dtype.kind == "b" else texts.astype(dtype))


def space_to_json(space: spaces.Space[Any]) -> dict[str, Any]:
    """Return a JSON description of a Gymnasium space. Raise a `GamesenvError` for an unsupported kind of space."""
    if isinstance(space, spaces.Dict):
        return {"dict": {key: space_to_json(part) for key, part in space.spaces.items()}}
    if isinstance(space, spaces.Box):
        return {
            "box": list(space.shape),
            "dtype": str(space.dtype),
            "low": _bound_to_json(space.low),
            "high": _bound_to_json(space.high),
        }
    if isinstance(space, spaces.Discrete):
        return {"discrete": int(space.n)}
    if isinstance(space, spaces.MultiBinary):
        return {"multi_binary": np.asarray(space.n).tolist()}
    if isinstance(space, spaces.MultiDiscrete):
        return {"multi_discrete": space.nvec.tolist()}
    raise GamesenvError(f"MaskedDQN cannot store the space {space}.")


def space_from_json(stored: dict[str, Any]) -> spaces.Space[Any]:
    """Return the Gymnasium space that `space_to_json` described."""
    if "dict" in stored:
        return spaces.Dict([(key, space_from_json(part)) for key, part in stored["dict"].items()])
    if "box" in stored:
        dtype = np.dtype(stored["dtype"])
        low = _bound_from_json(stored["low"], stored["box"], dtype)
        high = _bound_from_json(stored["high"], stored["box"], dtype)
        return spaces.Box(low, high, dtype=dtype.type)
    if "discrete" in stored:
        return spaces.Discrete(stored["discrete"])
    if "multi_binary" in stored:
        return spaces.MultiBinary(stored["multi_binary"])
    return spaces.MultiDiscrete(stored["multi_discrete"])


def keywords_to_json(value: Any) -> Any:
    """Return a keyword's value in a form that JSON can hold.

    A known class becomes `{"class": name}`, and any other object becomes `{"yours": name}`.
    """
    if isinstance(value, dict):
        return {key: keywords_to_json(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [keywords_to_json(part) for part in value]
    if isinstance(value, np.generic):
        return keywords_to_json(value.item())
    if isinstance(value, float) and not math.isfinite(value):  # JSON has no infinity.
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, type) and _CLASSES.get(value.__name__) is value:
        return {"class": value.__name__}
    return {"yours": getattr(value, "__qualname__", type(value).__qualname__)}


def keywords_from_json(value: Any, keyword: str) -> Any:
    """Undo `keywords_to_json`. If `value` needs the user's own code, the error asks for `keyword`."""
    if isinstance(value, list):
        return [keywords_from_json(part, keyword) for part in value]
    if not isinstance(value, dict):
        return value
    if list(value) == ["yours"]:
        raise GamesenvError(
            f"The run uses your own {value['yours']}, and a run stores no code: pass the same {keyword} to load."
        )
    if list(value) == ["class"]:
        return _CLASSES[value["class"]]
    if list(value) == ["float"]:
        return float(value["float"])
    return {key: keywords_from_json(part, keyword) for key, part in value.items()}


class SampledSchedule(NamedTuple):
    """A learning-rate schedule as evenly spaced samples, from the start of training to the end.

    A run cannot store a schedule's code, so it stores these samples, and interpolates between them after loading.
    """

    values: list[float]

    @classmethod
    def of(cls, schedule: Callable[[float], float]) -> "SampledSchedule":
        """Sample an SB3 schedule. A linear one is reduced to its first and last values."""
        values = [float(schedule(float(remaining))) for remaining in np.linspace(1, 0, _SCHEDULE_SAMPLES)]
        is_linear = np.allclose(values, np.linspace(values[0], values[-1], len(values)), rtol=1e-9, atol=0)
        return cls([values[0], values[-1]] if is_linear else values)

    def __call__(self, progress_remaining: float) -> float:
        return float(np.interp(1 - progress_remaining, np.linspace(0, 1, len(self.values)), self.values))


def _learning_rate(stored: list[float]) -> float | SampledSchedule:
    values = [float(value) for value in stored]
    return values[0] if len(set(values)) < 2 else SampledSchedule(values)


def describe(model: DQN) -> dict[str, Any]:
    """Return the `model` entry of a run's config."""
    settings = {name: getattr(model, name) for name in (*SETTINGS, *OPTIONAL_SETTINGS) if name != "stats_window_size"}
    settings["stats_window_size"] = model._stats_window_size
    settings["learning_rate"] = float(model.lr_schedule(1.0))
    frequency: Any = model.train_freq
    settings["train_freq"] = [frequency.frequency, frequency.unit.value]
    return {
        "observation_space": space_to_json(model.observation_space),
        "action_space": space_to_json(model.action_space),
        "settings": keywords_to_json(settings),
        "learning_rates": SampledSchedule.of(model.lr_schedule).values,
        "policy_class": None if model.policy_class is MaskedDQNPolicy else keywords_to_json(model.policy_class),
        "trained_under": getattr(model, "trained_under", []),
        "policy_kwargs": keywords_to_json({k: v for k, v in model.policy_kwargs.items() if k not in GAME_KEYWORDS}),
        "action_features": "features_of" in model.policy_kwargs,
        "patterns": layouts.digest(model.policy_kwargs.get("patterns_of")),
    }


class StoredNormalizer(NamedTuple):
    """The statistics with which a `VecNormalize` scaled the key `observation`, for a loaded run to reuse."""

    mean: NDArray[np.float64]
    deviation: NDArray[np.float64]
    clip: NDArray[np.float64]

    @classmethod
    def of(cls, normalizer: VecNormalize | None) -> "StoredNormalizer | None":
        """Return the statistics of `normalizer`, or None if it does not normalize the key `observation`."""
        if normalizer is None or not normalizer.norm_obs or "observation" not in (normalizer.norm_obs_keys or ()):
            return None
        statistics: Any = normalizer.obs_rms
        board = statistics["observation"]
        return cls(board.mean, np.sqrt(board.var + normalizer.epsilon), np.array([normalizer.clip_obs], np.float64))

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> "StoredNormalizer | None":
        """Return the statistics among a run's tensors, or None if it has none."""
        return (
            cls(*(tensors[_NORMALIZER + name].numpy() for name in cls._fields))
            if _NORMALIZER + "mean" in tensors
            else None
        )

    def give_to(self, normalizer: VecNormalize, steps: int) -> None:
        """Give these statistics, worth `steps` observations, to a `VecNormalize` that has seen fewer."""
        board = cast(Any, normalizer).obs_rms["observation"]
        if board.count < max(steps, 1):
            board.mean = self.mean.copy()
            board.var = np.maximum(self.deviation**2 - normalizer.epsilon, 0)
            board.count = max(steps, 1)
            normalizer.clip_obs = float(self.clip[0])

    def tensors(self) -> Tensors:
        """Return the statistics as named tensors, to be stored with the weights."""
        return {_NORMALIZER + name: torch.tensor(array) for name, array in self._asdict().items()}

    def normalize_obs(self, observation: dict[str, Any]) -> dict[str, Any]:
        """Return a copy of a Dict observation whose key `observation` is standardized and clipped."""
        scaled = (observation["observation"] - self.mean) / self.deviation
        return {**observation, "observation": scaled.clip(-self.clip, self.clip).astype(np.float32)}


class Stored(NamedTuple):
    """The spaces, constructor keywords, weights and counters that a run stores for one DQN."""

    spaces: tuple[spaces.Space[Any], spaces.Space[Any]]
    """The observation space and the action space."""
    keywords: dict[str, Any]
    tensors: Tensors
    normalizer: StoredNormalizer | None
    steps: int
    updates: int
    exploration_rate: float
    trained_under: list[str]
    """The names of the wrappers that changed the observations during training."""


def of_seat(weights: Mapping[str, T], seat: int | None) -> dict[str, T]:
    """Return the weights of one seat's network from those of a duel, without the seat's prefix in their names."""
    prefix = f"seat{seat}."
    return {name.removeprefix(prefix): value for name, value in weights.items() if name.startswith(prefix)}


def _tensors(run: folders.Run, seat: int | None) -> Tensors:
    if run.config.agent == "dqn":
        return run.tensors
    if run.config.agent != "dqn-duel":
        raise GamesenvError(f"The run {run.path} holds a {run.config.agent!r} agent, not a DQN.")
    tensors = of_seat(run.tensors, seat)
    if not tensors:
        raise GamesenvError(f"The run {run.path} is a duel, with a DQN for each seat: pass seat=0 or seat=1.")
    return tensors


def read(
    run: folders.Run, seat: int | None, policy_kwargs: dict[str, Any] | None, optional: Collection[str] = ()
) -> Stored:
    """Return the spaces, keywords, weights and counters that a run stores for one DQN.

    Args:
        run: The run of a DQN or of a duel.
        seat: The seat whose network to read from a duel.
        policy_kwargs: Policy keywords that replace the stored ones of the same name.
        optional: The names of the `OPTIONAL_SETTINGS` to read.

    Raises:
        GamesenvError: If the run holds no DQN, is damaged, or needs code of the user's that was not given.
    """
    tensors = _tensors(run, seat)
    model = run.config.model
    given = policy_kwargs or {}
    try:
        kept = {name: value for name, value in model["policy_kwargs"].items() if name not in given}
        names = [*SETTINGS, *(name for name in optional if name in model["settings"])]
        keywords = {name: keywords_from_json(model["settings"][name], name) for name in names}
        keywords["learning_rate"] = _learning_rate(model["learning_rates"])
        keywords["train_freq"] = tuple(keywords["train_freq"])
        keywords["policy_kwargs"] = {**keywords_from_json(kept, "policy_kwargs"), **given}
        keywords["action_features"] = bool(model["action_features"])
        keywords["patterns"] = bool(model["patterns"])
        return Stored(
            spaces=(space_from_json(model["observation_space"]), space_from_json(model["action_space"])),
            keywords=keywords,
            tensors={name: tensor for name, tensor in tensors.items() if not name.startswith(_NORMALIZER)},
            normalizer=StoredNormalizer.from_tensors(tensors),
            steps=int(run.counters["steps"]),
            updates=int(run.counters["updates"]),
            exploration_rate=float(run.counters["exploration_rate"]),
            trained_under=[str(name) for name in model["trained_under"]],
        )
    except GamesenvError:
        raise
    except (AssertionError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise damaged(run.path, f"{CONFIG} does not describe a DQN ({error!r}).") from None


def check_needs_no_policy_class(run: folders.Run) -> None:
    """Refuse a run whose policy was of the user's own class."""
    if stored := run.config.model.get("policy_class"):
        name = stored.get("yours") if isinstance(stored, dict) else stored
        raise GamesenvError(f"The run uses your own {name}, and a run stores no code: pass policy_class= to load.")


def network_settings(stored: Stored) -> dict[str, Any]:
    """Return the settings of `gamesenv train dqn` that build a network like the stored one."""
    policy = stored.keywords["policy_kwargs"]
    if stored.keywords["action_features"] and not stored.keywords["patterns"]:
        return {"action_features": True, "patterns": False, "layers": policy["net_arch"]}
    channels = (policy.get("features_extractor_kwargs") or {}).get("channels", [])
    network = {"layers": policy["net_arch"], "channels": channels, "dueling": policy["dueling"]}
    return network | {name: stored.keywords[name] for name in ("action_features", "patterns")}


def custom_keywords(custom_objects: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of SB3's `custom_objects` that replace something that a run stores. SB3 ignores the others too."""
    known = (*SETTINGS, *OPTIONAL_SETTINGS, "policy_class", "policy_kwargs")
    keywords = {name: value for name, value in custom_objects.items() if name in known}
    if "lr_schedule" in custom_objects:
        keywords.setdefault("learning_rate", custom_objects["lr_schedule"])
    return keywords

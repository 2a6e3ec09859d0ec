"""The statistics of a `VecNormalize`, which a run stores so that it plays as it was trained to."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecNormalize

from gamesenv_agents.files import Tensors

PREFIX = "normalizer."


class StoredNormalizer(NamedTuple):
    """For the board of a Dict observation."""

    mean: NDArray[np.float64]
    deviation: NDArray[np.float64]
    clip: NDArray[np.float64]

    @classmethod
    def of(cls, normalizer: VecNormalize | None) -> "StoredNormalizer | None":
        if normalizer is None or not normalizer.norm_obs or "observation" not in (normalizer.norm_obs_keys or ()):
            return None
        statistics: Any = normalizer.obs_rms
        board = statistics["observation"]
        return cls(board.mean, np.sqrt(board.var + normalizer.epsilon), np.array([normalizer.clip_obs], np.float64))

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> "StoredNormalizer | None":
        return cls(*(tensors[PREFIX + name].numpy() for name in cls._fields)) if PREFIX + "mean" in tensors else None

    def tensors(self) -> Tensors:
        return {PREFIX + name: torch.tensor(array) for name, array in self._asdict().items()}

    def normalize_obs(self, observation: dict[str, Any]) -> dict[str, Any]:
        scaled = (observation["observation"] - self.mean) / self.deviation
        return {**observation, "observation": scaled.clip(-self.clip, self.clip).astype(np.float32)}

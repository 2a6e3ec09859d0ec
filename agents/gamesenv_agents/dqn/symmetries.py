"""Replayed transitions under the game's symmetries."""

import torch
from stable_baselines3.common.type_aliases import DictReplayBufferSamples

from gamesenv_agents.augmentation import SymmetryAugmenter


def augmented(batch: DictReplayBufferSamples, symmetries: SymmetryAugmenter) -> DictReplayBufferSamples:
    def image(observation: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        return {
            "observation": symmetries.observations(observation["observation"]),
            "action_mask": symmetries.by_action(observation["action_mask"]),
        }

    return batch._replace(
        observations=image(batch.observations),
        next_observations=image(batch.next_observations),
        actions=symmetries.actions(batch.actions),
    )

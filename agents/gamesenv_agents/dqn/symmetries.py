"""Turning and mirroring replayed transitions, so that one game teaches all its images."""

import numpy as np
import torch
from stable_baselines3.common.type_aliases import DictReplayBufferSamples

from gamesenv import Game


class Augmenter:
    """Uses the symmetries that leave the start as it is: the others give positions that no game reaches."""

    def __init__(self, game: Game, device: torch.device) -> None:
        start = game.new(seed=0)
        kept = [symmetry for index, symmetry in enumerate(game.symmetries) if start.transformed(index) == start]
        self._boards = torch.as_tensor(np.array([s.observation for s in kept]), device=device)
        self._masks = torch.as_tensor(np.array([s.actions for s in kept]), device=device)
        self._actions = self._masks.argsort(dim=1)

    def __call__(self, batch: DictReplayBufferSamples) -> DictReplayBufferSamples:
        """The batch is a random draw already, so its rows can take the symmetries in turn."""
        which = torch.arange(len(batch.actions), device=self._boards.device) % len(self._boards)
        boards, masks = self._boards[which], self._masks[which]

        def image(observation: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
            board = observation["observation"]
            return {
                "observation": board.flatten(1).gather(1, boards).view_as(board),
                "action_mask": observation["action_mask"].gather(1, masks),
            }

        return batch._replace(
            observations=image(batch.observations),
            next_observations=image(batch.next_observations),
            actions=self._actions[which].gather(1, batch.actions.long()),
        )

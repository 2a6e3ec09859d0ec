"""Implements the look-up in pattern tables with tensor operations that ONNX supports."""

import numpy as np
import torch
from torch import nn

from gamesenv.networks.patterns import PHASES
from gamesenv_agents.common.pattern_tables import PatternTables


class PlainTables(nn.Module):
    """A frozen copy of `PatternTables` that computes the same outputs in plain torch."""

    def __init__(self, tables: PatternTables) -> None:
        super().__init__()
        layout = tables.layout
        reading = layout.reading
        self._cells = reading.cells
        self._places = torch.tensor(reading.plane_starts + reading.cell_stride * np.arange(reading.cells)[:, None])
        self._plane_bits = 2 ** torch.arange(len(reading.plane_starts))
        self._state_of = torch.tensor(reading.state_of)
        self._code_weights = torch.tensor(layout.code_layer[: reading.cells + 2, : layout.patterns])
        self._first_entries = torch.tensor(layout.code_layer[-1, : layout.patterns])
        self._entries = torch.tensor(layout.entries)
        self._vectors = tables.vectors.detach()
        regions = np.split(layout.by_region, layout.region_starts[1:-1])
        members = np.array([np.isin(np.arange(layout.patterns), region) for region in regions])
        self._patterns_of_regions = torch.tensor(members).float()
        self._logits = tables.logits.detach()
        self._spot_patterns, self._spot_columns = torch.tensor(layout.spots).unbind(1)
        targets = len(layout.first_spots) - 1
        target_of_spot = np.repeat(np.arange(targets), np.diff(layout.first_spots))
        self._spots_to_targets = torch.eye(targets)[target_of_spot]
        self._landings = torch.tensor(layout.landings)

    def _targets(self, states: torch.Tensor) -> torch.Tensor:
        """Return each action's target cell, shape (n, actions): its first empty candidate, or else its last."""
        targets = self._landings[:, -1].expand(states.shape[0], -1)
        for cells in reversed(self._landings.unbind(1)[:-1]):
            is_free = (cells >= self._cells) | (states[:, cells.clamp(max=self._cells - 1)] == 0)
            targets = torch.where(is_free, cells, targets)
        return targets

    def forward(self, observations: torch.Tensor, masks: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the summed pattern vectors, shape (n, length), and the summed logits, shape (n, actions).

        `observations` has the shape (n, observation size), and `masks` the shape (n, actions). The logit of an illegal
        action is 0.
        """
        planes = ((observations[:, self._places] != 0) * self._plane_bits).sum(dim=2)
        states = self._state_of[planes]
        pieces = (planes != 0).sum(dim=1, keepdim=True)
        board = torch.cat([states, pieces.float(), (pieces * PHASES // (self._cells + 1)).float()], dim=1)
        found = (board @ self._code_weights + self._first_entries).round().long()
        vectors = (self._patterns_of_regions @ self._vectors[self._entries[found, 0].long()]).flatten(1)
        by_spot = self._logits[self._entries[found[:, self._spot_patterns], self._spot_columns].long()]
        return vectors, (by_spot @ self._spots_to_targets).gather(1, self._targets(states)) * (masks > 0)

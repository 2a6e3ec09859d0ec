"""Pattern tables as a torch module. `gamesenv.networks.patterns` says how a board is looked up in them.

A look-up costs far less than a layer, and learns from every position in which the same cells recur.
"""

import torch
from torch import nn
from torch.nn import functional

from gamesenv import Game
from gamesenv.networks.patterns import VECTOR_LENGTH, PatternLayout, lay_out, look_up

_LOGITS_KEY = "likings"
"""The name of the table of pattern logits in stored weights."""


class Patterns(nn.Module):
    def __init__(self, game: Game) -> None:
        super().__init__()
        self._game = game
        self.vectors = nn.Parameter(torch.zeros(self.layout.vector_count, VECTOR_LENGTH))
        self.register_parameter(_LOGITS_KEY, nn.Parameter(torch.zeros(self.layout.logit_count)))

    @property
    def layout(self) -> PatternLayout:
        return lay_out(self._game)

    @property
    def pattern_logits(self) -> torch.Tensor:
        logits: torch.Tensor = getattr(self, _LOGITS_KEY)
        return logits

    def forward(self, observations: torch.Tensor, masks: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The sum of the vectors, shape (positions, VECTOR_LENGTH), and of the logits, shape (positions, actions)."""
        indices = look_up(self.layout, observations.cpu().numpy(), masks.to(torch.int8).cpu().numpy())
        vector_rows, logit_rows, targets = (torch.from_numpy(array).to(observations.device) for array in indices)
        features = functional.embedding_bag(vector_rows, self.vectors, mode="sum")
        table = self.pattern_logits
        logits = table.new_zeros(masks.numel()).index_add(0, targets, table.index_select(0, logit_rows))
        return features, logits.view_as(masks)

"""The result of analysing one position with a guided search."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.drawing import display
from gamesenv.core.game import State

_MOVES_SHOWN = 8


class _Findings(NamedTuple):
    action: int
    probabilities: NDArray[np.float32]
    value: float
    seat_values: tuple[float, ...]


class Analysis(_Findings):
    """The result of `analyze` for one position. It unpacks as a tuple of its first four attributes.

    Attributes:
        action: The action that the player would choose.
        probabilities: The search's policy, shape (actions,). With no simulations it is the evaluator's policy.
        value: The mover's expected return.
        seat_values: Each seat's expected return.
        state: The position.
    """

    state: State

    def _repr_html_(self) -> str:
        state = self.state
        names = state.game.moves[state.mover]
        ranked = sorted(state.legal_actions(), key=lambda action: -self.probabilities[action])[:_MOVES_SHOWN]
        rows = [(names[action], f"{self.probabilities[action]:.0%}") for action in ranked]
        caption = (
            f"It plays {names[self.action]}, and expects {self.value:+.2f} for {state.game.seat_names[state.mover]}."
        )
        return display.side_by_side(state._repr_html_(), display.table(["Move", "Probability"], rows, caption))

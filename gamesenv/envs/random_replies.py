"""A game against `random` in which a whole step is one compiled call: the move, the replies and the observation.

It draws from the environment's own generator, so it plays the games that `RandomPlayer` would.
"""

import ctypes
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gamesenv.core.bits import Bits, int64
from gamesenv.core.game import Game, State
from gamesenv.core.jit import EntryPoint, routine
from gamesenv.core.move_log import MoveLog, append_ply, logged_moves
from gamesenv.core.openings import MAX_PLIES, drawn_action
from gamesenv.core.rows import MOVER, RESULT, Ints, Mask, Observation, Row, payoff
from gamesenv.core.rules import Rules

# The numbers that the kernel keeps. A scratch list of actions follows them.
_SEAT, _PLIES, _DRAW_FUNCTION, _GENERATOR, _ACTIONS = range(5)
DECLINED = 2.0
"""No reward: the step was not played."""
LIVE = 3.0
"""No reward: the game goes on."""


def _draw_typer(context: Any, function: Any, generator: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = ir.IntType(8).as_pointer()
        callee = builder.inttoptr(arguments[0], ir.FunctionType(ir.DoubleType(), [pointer]).as_pointer())
        return builder.call(callee, [builder.inttoptr(arguments[1], pointer)])

    return types.float64(types.int64, types.int64), generate


_draw = cast(Callable[[int, int], float], intrinsic(_draw_typer))
"""`rng.random()`, from the addresses of a bit generator's `next_double` and of its state."""


@routine
def _step(
    rules: Rules, row: Row, log: MoveLog, numbers: Ints, mask: Mask, action: int, observation: Observation
) -> float:
    if not mask[action] or numbers[_PLIES] > MAX_PLIES:
        return DECLINED
    params = rules.params
    seat = numbers[_SEAT]
    actions = numbers[_ACTIONS:]
    while True:
        numbers[_PLIES] = append_ply(log, numbers[_PLIES], action, int64(row[MOVER]), rules.players)
        rules.apply(params, row, action)
        if row[RESULT] or int64(row[MOVER]) == seat:
            break
        draw = _draw(numbers[_DRAW_FUNCTION], numbers[_GENERATOR])
        action = drawn_action(rules.legal, params, row, draw, actions, mask)
    rules.observe(params, row, seat, observation.reshape(-1))
    mask.fill(0)
    if row[RESULT]:
        return payoff(row[RESULT], seat, rules.players)
    for slot in range(rules.legal(params, row, actions)):
        mask[Bits(actions[slot])] = 1
    return LIVE


class RandomReplies:
    """It is not pickled, since it holds addresses."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self._rules = game.rules
        self._log = np.empty(2 * MAX_PLIES, np.uint16)
        self._numbers = np.empty(_ACTIONS + game.num_actions, np.int64)
        self._step = EntryPoint(_step)
        self.rng: np.random.Generator | None = None

    def begin(self, state: State, rng: np.random.Generator) -> None:
        """Go on from a state in which the agent is to move."""
        numbers = self._numbers
        if rng is not self.rng:
            self.rng = rng
            interface = rng.bit_generator.ctypes
            numbers[_DRAW_FUNCTION] = ctypes.cast(interface.next_double, ctypes.c_void_p).value or 0
            numbers[_GENERATOR] = interface.state_address
        numbers[_SEAT] = state.mover
        numbers[_PLIES] = 0
        self._start = state
        self._row = state.row
        self.mask = state.action_mask()

    def step(self, action: int, observation: Observation) -> float:
        """For an action within the space. Returns the final reward, `LIVE`, or `DECLINED` if it is illegal."""
        outcome: float = self._step.call(
            self._rules, self._row, self._log, self._numbers, self.mask, action, observation
        )
        return outcome

    def state(self) -> State:
        moves = logged_moves(self._game, self._log[: self._numbers[_PLIES]])
        return State(self._game, self._row.copy(), self._start.history + moves)
